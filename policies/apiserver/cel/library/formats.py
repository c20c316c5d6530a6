"""The named formats, such as `format.dns1123Label()`."""

from typing import NamedTuple

from policies.apiserver.cel.library.table import Body, provide, succeeds
from policies.apiserver.cel.library.times import timestamp
from policies.apiserver.cel.library.urls import request_uri
from policies.apiserver.cel.values import NONE, TYPE_NAMES, Optional, cel_type
from policies.apiserver.validation.checks import Check
from policies.apiserver.validation.formats import (
    DNS_LABEL,
    LABEL_VALUE,
    QUALIFIED,
    RFC_1035_LABEL,
    SUBDOMAIN,
    as_prefix,
    shaped,
)
from policies.model.submission import Problem

_BASE64 = "[A-Za-z0-9+/]"


@cel_type("kubernetes.NamedFormat")
class Format(NamedTuple):
    name: str


def _parsed_by(parse: Body, what: str) -> Check:
    return lambda text: () if succeeds(parse)(text) else [Problem((), f"must be {what}", "")]


_NAMES = {"dns1123Label": DNS_LABEL, "dns1123Subdomain": SUBDOMAIN, "dns1035Label": RFC_1035_LABEL}
_CHECKS: dict[str, Check] = {
    **_NAMES,
    **{f"{name}Prefix": as_prefix(check) for name, check in _NAMES.items()},
    "qualifiedName": QUALIFIED,
    "labelValue": LABEL_VALUE,
    "uri": _parsed_by(request_uri, "a URI"),
    "uuid": shaped(r"(?i)[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", "a UUID"),
    "byte": shaped(f"(?:{_BASE64}{{4}})*(?:{_BASE64}{{2}}==|{_BASE64}{{3}}=|{_BASE64}{{4}})", "base64"),
    "date": _parsed_by(lambda text: timestamp(f"{text}T00:00:00Z"), "a date"),
    "datetime": _parsed_by(lambda text: timestamp(text.upper()), "a date and time"),
}


def _validate(format: Format, text: str) -> Optional:
    complaints = [problem.message for problem in _CHECKS[format.name](text)]
    return Optional(True, complaints) if complaints else NONE


def _constant(name: str) -> Body:
    return lambda: Format(name)


_F = TYPE_NAMES[Format]
provide(
    {
        **{f"format.{name}() -> {_F}": _constant(name) for name in _CHECKS},
        f"format.named(string) -> optional_type<{_F}>": lambda name: (
            Optional(True, Format(name)) if name in _CHECKS else NONE
        ),
        f".validate({_F}, string) -> optional_type<list<string>>": _validate,
    },
    since=32,
)
