"""URLs, as Go's `net/url` reads them: absolute ones, and absolute paths."""

from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_plus, unquote_to_bytes

from policies.apiserver.cel.library.table import provide, succeeds
from policies.apiserver.cel.outcomes import Failure
from policies.apiserver.cel.values import cel_type
from policies.patterns import lazy_pattern

_PARTS = lazy_pattern(r"(?s)(?:([A-Za-z][A-Za-z0-9+.-]*):(?://([^/?]*))?)?([^?]*)\??(.*)")
_CONTROL, _BAD_ESCAPE = lazy_pattern(r"[\x00-\x1f\x7f]"), lazy_pattern(r"%(?![0-9A-Fa-f]{2})")
_LOGIN = lazy_pattern(r"[A-Za-z0-9._:~!$&'()*+,;=%@-]*")
_HOST = lazy_pattern(r"""(?:[A-Za-z0-9._~!$&'()*+,;=:\[\]<>"-]|[^\x00-\x7f]|%25|%[89A-Fa-f][0-9A-Fa-f])*""")
_PORT = lazy_pattern(r"(?s)(\[.*\]|(?!\[)[^:]*|(?!\[).*(?=:))(?::([0-9]*))?")
_ESCAPED_PATH = lazy_pattern(r"[A-Za-z0-9._~!$&'()*+,;=:@\[\]%/-]*")


@cel_type("kubernetes.URL")
class Url(NamedTuple):
    scheme: str
    host: str
    hostname: str
    port: str
    path: str
    query: str


def request_uri(text: str) -> Url:
    """A request has no fragment, so `#` is nothing special here."""
    parts = _PARTS.fullmatch(text)
    assert parts
    scheme, authority, path, query = parts.groups("")
    if scheme and not path.startswith("/"):
        path = ""  # as in `mailto:someone`
    login, _, host = authority.rpartition("@")
    is_absolute = scheme or path.startswith("/") or text == "*"
    is_clean = not (_CONTROL.search(text) or _BAD_ESCAPE.search(path) or _BAD_ESCAPE.search(login))
    address = _PORT.fullmatch(unquote(host)) if _HOST.fullmatch(host) and _LOGIN.fullmatch(login) else None
    if not (is_absolute and is_clean and address):
        raise Failure("URL parse error during conversion from string")
    escaped = path if _ESCAPED_PATH.fullmatch(path) else quote(unquote_to_bytes(path), safe="$&+,/:;=@")
    hostname = address[1][1:-1] if address[1].startswith("[") else address[1]
    return Url(scheme.lower(), address[0], hostname, address[2] or "", escaped, query)


def _url(text: str) -> Url:
    request_uri(text)
    text = text.partition("#")[0]
    if text.startswith("//") and not text.startswith("///"):
        return request_uri(f"any:{text}")._replace(scheme="")
    return request_uri(text)


def _query(url: Url) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for pair in url.query.split("&"):
        if pair and ";" not in pair and not _BAD_ESCAPE.search(pair):
            key, _, value = pair.partition("=")
            values.setdefault(unquote_plus(key), []).append(unquote_plus(value))
    return values


provide(
    {
        "url(string) -> kubernetes.URL": _url,
        "isURL(string) -> bool": succeeds(request_uri),
        ".getScheme(kubernetes.URL) -> string": lambda url: url.scheme,
        ".getHost(kubernetes.URL) -> string": lambda url: url.host,
        ".getHostname(kubernetes.URL) -> string": lambda url: url.hostname,
        ".getPort(kubernetes.URL) -> string": lambda url: url.port,
        ".getEscapedPath(kubernetes.URL) -> string": lambda url: url.path,
        ".getQuery(kubernetes.URL) -> map<string,list<string>>": _query,
    }
)
