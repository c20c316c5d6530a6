"""What a Django project's settings say of the requests that it answers."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from gate.readers.env_reads.values import Constant, Imported, Items, Outside, Thing, items_of, text_of
from gate.readers.serving.frameworks import PASSIVE
from gate.readers.serving.routers import is_mentioned
from gate.readers.serving.run import Run
from policies.model.code import Code
from policies.model.serving import Application, Route
from policies.model.source import UNKNOWN, Location

_COMMON, _SECURITY = "django.middleware.common.CommonMiddleware", "django.middleware.security.SecurityMiddleware"
_MOST_NESTED = 8


class Django:
    def __init__(self, run: Run, code: Code, settings: str) -> None:
        self._run, self._code, self._settings = run, code, settings
        self._middleware = [text_of(one) or UNKNOWN for one in items_of(self._setting("MIDDLEWARE"))]

    def application(self, files: Sequence[str], is_wrapped: bool) -> Application:
        """`is_wrapped` says that something stands between the server and Django."""
        own = {name: self._file(name.rpartition(".")[0]) for name in self._middleware if not PASSIVE.match(name)}
        urls = self._setting("ROOT_URLCONF")
        routes = list(self._routes(self._included(urls), "", "", Location(self._settings), 0))
        files = [*files, *filter(None, own.values()), *self._run.sources]
        hosts = self._setting("ALLOWED_HOSTS")
        listed = [self._run.as_value(one, Location(self._settings)) for one in items_of(hosts)]
        has_hosts = not is_wrapped and self._comes_first(_COMMON) and all(one.known for one in listed)
        redirect = self._setting("SECURE_SSL_REDIRECT")
        redirects = (
            not is_wrapped and self._comes_first(_SECURITY) and not self._is_set("SECURE_(?:REDIRECT_EXEMPT|SSL_HOST)")
        )
        return Application(
            self._place("ROOT_URLCONF"),
            routes,
            is_wrapped or None in own.values() or self._run.is_cut_short,
            lambda path: (
                is_mentioned(self._run, files, path)
                or any(path.strip("/") in self._run.text(file) for file in own.values() if file)
            ),
            listed if has_hosts else None,
            self._place("ALLOWED_HOSTS"),
            self._place("SECURE_SSL_REDIRECT")
            if redirects and isinstance(redirect, Constant) and redirect.value
            else None,
        )

    def _setting(self, name: str) -> Thing:
        return self._run.named(self._settings, name)

    def _is_set(self, name: str) -> bool:
        return any(re.search(rf"(?m)^\s*{name}\b", self._run.text(path)) for path in self._run.sources)

    def _place(self, name: str) -> Location:
        for path in (self._settings, *self._run.sources):
            if (text := self._run.reading.text(path)) and (found := re.search(rf"(?m)^\s*({name})\b", text.value)):
                return text.locate(found.start(1), len(name))
        return Location(self._settings)

    def _comes_first(self, name: str) -> bool:
        """Whether a request gets to this middleware before any that may answer a probe by itself."""
        return name in self._middleware and all(map(PASSIVE.match, self._middleware[: self._middleware.index(name)]))

    def _file(self, module: str) -> str | None:
        return self._code.resolve(module, posixpath.dirname(self._settings)) if module else None

    def _included(self, thing: Thing) -> Thing:
        """The list of patterns that `include` is given, by itself or as a module."""
        if isinstance(thing, Items) and len(thing.items) == 2 and isinstance(thing.items[1], Constant):
            thing = thing.items[0]
        path = thing.path if isinstance(thing, Imported) else self._file(text_of(thing) or "")
        return self._run.named(path, "urlpatterns") if path else thing

    def _routes(self, patterns: Thing, path: str, pattern: str, at: Location, depth: int) -> Iterator[Route]:
        for one in items_of(patterns):
            name = one.name if isinstance(one, Outside) and one.calls and depth < _MOST_NESTED else ""
            if name.endswith((".static()", ".staticfiles_urlpatterns()")):
                continue
            call = one.calls[-1] if isinstance(one, Outside) and name else None
            written = text_of(call.get(0, "route")) if call else None
            if (
                not call
                or written is None
                or UNKNOWN in written
                or not re.fullmatch(r"django\..*\.(?:path|re_path|url)\(\)", name)
            ):
                yield Route(f"/{path}*", at, f"/{pattern}.*")
                continue
            whole, own = path + written.strip("^$"), pattern + _pattern(written, name.endswith(".path()"))
            view = call.get(1, "view")
            if isinstance(view, Outside) and view.name.endswith(".include()"):
                yield from self._routes(self._included(view.calls[-1].get(0, "arg")), whole, own, call.at, depth + 1)
            elif isinstance(view, Items) or (isinstance(view, Outside) and view.name.endswith("urls")):
                yield Route(f"/{whole}*", call.at, f"/{own}?.*")
            else:
                appends = _COMMON in self._middleware and not self._is_set(r"APPEND_SLASH\s*=\s*False")
                yield Route("/" + whole, call.at, "/" + own + "?" * (appends and own.endswith("/")))


def _pattern(written: str, is_plain: bool) -> str:
    """A regular expression is taken only as far as it is plain text."""
    if is_plain:
        parts = re.split(r"(<[^>]*>)", written)
        return "".join(
            ".+" if part.startswith("<path:") else "[^/]+" if part[:1] == "<" else re.escape(part) for part in parts
        )
    if plain := re.fullmatch(r"\^([\w/-]*(?:/\?)?)\$", written):
        return plain[1]
    start = re.match(r"\^([\w/-]*?)(?:[\w/-]?[?*{]|[^\w/-]|$)", written)
    return (start[1] if start and "|" not in written else "") + ".*"
