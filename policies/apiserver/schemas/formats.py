"""The `pattern` and `format` keywords of a CRD. Where the server's test of a format is odd, this one is wider."""

from collections.abc import Callable, Mapping

from policies.apiserver.schemas.scalars import base64, is_date
from policies.patterns import lazy_pattern


def matches(text: str, pattern: str) -> bool | None:
    """By the CEL engine's RE2, which has Go's syntax and takes linear time. None if the pattern cannot be run."""
    from policies.apiserver.cel import engine
    from policies.apiserver.cel.outcomes import Failure, Undecided

    try:
        return bool(engine.run(engine.MATCHES, text, pattern))
    except (Failure, Undecided, RuntimeError, TypeError, UnicodeError):
        return None


def _shape(pattern: str) -> Callable[[str], object]:
    compiled = lazy_pattern(f"(?si){pattern}")
    return lambda text: compiled.fullmatch(text)


def _is_address(text: str, mark: str, is_network: bool = False) -> bool:
    from policies.apiserver.validation.addresses import parsed

    return mark in text and parsed(text, is_network) is not None


def _uuid(version: str = "[0-9a-f]", variant: str = "[0-9a-f]") -> Callable[[str], object]:
    return _shape(f"[0-9a-f]{{8}}-?[0-9a-f]{{4}}-?{version}[0-9a-f]{{3}}-?{variant}[0-9a-f]{{3}}-?[0-9a-f]{{12}}")


_CLOCK = _shape(r"t([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[-+]\d\d:\d\d)(t.*)?")
# By name without its dashes: the test, and an example. The server ignores a format that it does not know.
_FORMATS: Mapping[str, tuple[Callable[[str], object], str]] = {
    "byte": (base64, "aGVsbG8="),
    "cidr": (lambda text: _is_address(text, "/", is_network=True), "10.0.0.0/16"),
    "date": (is_date, "2026-01-31"),
    "datetime": (lambda text: is_date(text[:10]) and _CLOCK(text[10:]), "2026-01-31T12:00:00Z"),
    "duration": (_shape(r"[-+]?0|.*[\d.]\s*[nuµμmshdw].*"), "1h30m"),
    "email": (_shape(r".+@.+"), "name@example.com"),
    "hexcolor": (_shape(r"#?([0-9a-f]{3}){1,2}"), "#ffffff"),
    "hostname": (_shape(r"(?!-)[^\s/:@_*,]{1,255}(?<![-.])"), "shop.example.com"),
    "ipv4": (lambda text: _is_address(text, "."), "10.1.2.3"),
    "ipv6": (lambda text: _is_address(text, ":"), "fd00::1"),
    "mac": (_shape(r"[0-9a-f]{2,4}([-:.]?[0-9a-f]{2}){4,19}"), "00:00:5e:00:53:01"),
    "uri": (_shape(r"\*|(/|[a-z][a-z0-9+.-]*:).*"), "https://example.com/path"),
    "uuid": (_uuid(), "123e4567-e89b-12d3-a456-426614174000"),
    "uuid3": (_uuid("3"), "123e4567-e89b-32d3-a456-426614174000"),
    "uuid4": (_uuid("4", "[89ab]"), "123e4567-e89b-42d3-a456-426614174000"),
    "uuid5": (_uuid("5", "[89ab]"), "123e4567-e89b-52d3-a456-426614174000"),
}


def lacks_format(text: str, name: str) -> str | None:
    """An example of the format, if the text is not in it."""
    test, example = _FORMATS.get(name.replace("-", ""), (None, None))
    return example if test and not test(text) else None
