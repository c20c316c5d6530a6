"""A container's variables, and the downward API."""

from collections.abc import Iterator, Sequence

from policies.apiserver.validation.checks import (
    Check,
    at_least_one,
    at_most_one,
    before,
    each,
    exactly_one,
    fields,
    needed,
    on,
    one_of,
    only_on,
    with_gate,
)
from policies.apiserver.validation.formats import (
    DATA_KEY,
    DNS_LABEL,
    NO_BACKSTEPS,
    QUALIFIED,
    SUBDOMAIN,
    as_prefix,
    shaped,
)
from policies.apiserver.validation.resources import amount
from policies.model.submission import Object, Problem
from policies.wording import listed, shown

_STRICT_NAME = shaped(r"(?!\.\Z|\.\.)[-._a-zA-Z][-._a-zA-Z0-9]*", "letters, digits, `_`, `-` and `.`, no digit first")
_BYTE_UNITS = ("1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei")
_RESOURCE = one_of(
    "limits.cpu limits.memory limits.ephemeral-storage requests.cpu requests.memory requests.ephemeral-storage"
)


def _variable_name(name: str) -> Sequence[Problem]:
    if not _STRICT_NAME(name):
        return ()
    if "=" in name or not (name.isascii() and name.isprintable()):
        # What follows an `=` is a value, and may be a secret.
        return [Problem((), "must be printable ASCII with no `=`", "Give only the name here, and the rest as `value`.")]
    return only_on(before(32), _STRICT_NAME(name))


def field_reference(words: str) -> Check:
    plain = one_of(f"metadata.name metadata.namespace metadata.uid {words}")

    def field_path(path: str) -> Sequence[Problem]:
        field, bracket, key = path.removesuffix("']").partition("['")
        if bracket and path.endswith("']") and field in ("metadata.labels", "metadata.annotations"):
            return list(QUALIFIED(key if field == "metadata.labels" else key.lower()))
        found = list(plain("spec.nodeName" if path == "spec.host" else path))
        if path.startswith(("metadata.labels", "metadata.annotations")):
            return [problem._replace(fix="Name one key, as `metadata.labels['app']`.") for problem in found]
        return found

    return fields(apiVersion=one_of("v1"), fieldPath=needed(field_path))


def _resource(name: str) -> Sequence[Problem]:
    return () if name.startswith(("limits.hugepages-", "requests.hugepages-")) else list(_RESOURCE(name))


def _divisor(reference: Object) -> Iterator[Problem]:
    units = ("1", "1m") if reference.get("resource", "").endswith(".cpu") else _BYTE_UNITS
    if amount(divisor := reference.get("divisor")) and divisor not in units:
        message = f"must be {listed(units)}, and is {shown(divisor)}"
        yield Problem(("divisor",), message, "Use one of those.", others=(("resource",),))


RESOURCE_REFERENCE = fields(_divisor, resource=needed(_resource))
_KEY_REFERENCE = fields(name=needed(SUBDOMAIN), key=needed(DATA_KEY))
_SOURCES = "secretKeyRef configMapKeyRef fieldRef resourceFieldRef"
_SOURCE = fields(
    at_least_one(f"{_SOURCES} fileKeyRef"),
    at_most_one(_SOURCES),
    on(with_gate("EnvFiles"), at_most_one(f"{_SOURCES} fileKeyRef")),
    fieldRef=field_reference(
        "spec.nodeName spec.serviceAccountName status.hostIP status.hostIPs status.podIP status.podIPs"
    ),
    resourceFieldRef=RESOURCE_REFERENCE,
    configMapKeyRef=_KEY_REFERENCE,
    secretKeyRef=_KEY_REFERENCE,
    fileKeyRef=on(with_gate("EnvFiles"), fields(key=needed(), volumeName=needed(DNS_LABEL), path=needed(NO_BACKSTEPS))),
)
_WHOLE_REFERENCE = fields(name=needed(as_prefix(SUBDOMAIN)))

ENV = each(fields(at_most_one("value valueFrom"), name=needed(_variable_name), valueFrom=_SOURCE))
ENV_FROM = each(
    fields(
        exactly_one("configMapRef secretRef"),
        prefix=_variable_name,
        configMapRef=_WHOLE_REFERENCE,
        secretRef=_WHOLE_REFERENCE,
    )
)
