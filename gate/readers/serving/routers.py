"""The paths that an application routes, from the calls that were made on it and on its routers."""

import re
from collections.abc import Iterator, Sequence

from gate.readers.env_reads.values import (
    Call,
    Class,
    Constant,
    Function,
    Items,
    Outside,
    Table,
    Thing,
    entry,
    items_of,
    text_of,
)
from gate.readers.serving import frameworks
from gate.readers.serving.frameworks import FASTAPI, GO_MUX, PASSIVE, Framework, framework_of, pattern_of
from gate.readers.serving.run import Event, Run
from policies.model.serving import Application, Route
from policies.model.source import UNKNOWN, Location
from policies.model.topology import grouped
from policies.patterns import lazy_pattern

_PATH_IN_QUOTES = lazy_pattern(r"""(?<!["'])["'`](?:[A-Z]+ )?\^?(/[\w./-]+)\$?["'`]|kube-probe""")
_PASSES_ON = lazy_pattern(r"\b(?:next|Next|ServeHTTP|404|NOT_FOUND|NotFound|notFound)")
_MOST_NESTED = 12


def application_of(run: Run, served: Thing, files: Sequence[str], at: Location) -> Application | None:
    """A `nil` stands for Go's default mux."""
    routers = _Routers(run)
    if isinstance(served, Constant) and served.value is None and at.path.endswith(".go"):
        routers.read_default_mux(at)
    elif isinstance(served, Outside) and served.name.startswith("@nestjs/core.NestFactory.create()"):
        routers.read_nest(served)
    elif root := _router_in(served):
        at = root.calls[0].at
        routers.read(root, "", 0)
    else:
        return None
    is_open = routers.is_open or run.is_cut_short
    found = Application(at, routers.routes, is_open, lambda path: is_mentioned(run, files, path))
    if is_open or routers.has_own_middleware:
        return found
    if routers.hosts:
        hosts = [run.as_value(one, at) for one in items_of(routers.hosts.get(None, "allowed_hosts"))]
        found = found._replace(hosts=hosts if all(one.known for one in hosts) else None, hosts_at=routers.hosts.at)
    return found._replace(https_redirect=routers.redirect)


def is_mentioned(run: Run, files: Sequence[str], path: str) -> bool:
    """Whether the path, or its end, is written anywhere but in a route that was seen: middleware may answer it."""
    routed = (one for event in run.events if _is_on_router(event) for one in _texts_in(event.arguments))
    seen = {(one.at.path, one.at.line) for one in routed}
    path = path.rstrip("/")
    if any(one.endswith((path, path + ".html", path + "/index.html")) for one in run.reading.index.paths if path):
        return True  # a static file
    for file in files:
        for found in _PATH_IN_QUOTES.finditer(text := run.text(file)):
            written = (found[1] or path).rstrip("/")
            is_prefix = path.startswith(written) and re.search("(?i)startswith|prefix\\(", text[: found.start()][-60:])
            if (path.endswith(written) or is_prefix) and (file, text.count("\n", 0, found.start()) + 1) not in seen:
                return True
    return False


class _Routers:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.routes: list[Route] = []
        self.is_open = self.has_own_middleware = False
        self.redirect: Location | None = None
        self.hosts: Call | None = None  # the call that lists the only hosts that it takes
        # By the `id` of the call that made a router: the calls on it, and those that it is handed to.
        self._methods = grouped(
            (id(one.owner.calls[-1]), one) for one in run.events if isinstance(one.owner, Outside) and one.owner.calls
        )
        others = (event for event in run.events if not _is_on_router(event))
        self._handed = grouped((id(one.calls[0]), event) for event in others for one in _routers_in(event.arguments))
        self._is_lax = any("strict_slashes" in event.name for event in run.events)

    def read_default_mux(self, at: Location) -> None:
        self._add("/debug/", at, GO_MUX)
        for event in self._run.events:
            if event.name in ("net/http.Handle", "net/http.HandleFunc"):
                self._route(event, "", GO_MUX)

    def read_nest(self, application: Outside) -> None:
        """Its controllers are not read, but a global prefix holds them all."""
        events = self._methods.get(id(application.calls[-1]), [])
        prefixes = [one.call for one in events if one.word == "setGlobalPrefix" and one.is_sure]
        self.is_open = len(prefixes) != 1 or len(prefixes[0].args) != 1
        for call in prefixes:
            self._add(f"/{_text(call.get(0, '')).strip('/')}/*", call.at, FASTAPI)
        for event in (one for one in events if one.word == "use"):
            self._mount(event, "", FASTAPI, 0)
        self.is_open |= any(re.match("get(?:Http|Inst)|register|useStatic", one.word) for one in events)

    def read(self, router: Outside, prefix: str, depth: int, has_own_prefix: bool = True) -> None:
        framework, maker = framework_of(router.name), router.calls[-1]
        if not framework or depth > _MOST_NESTED:
            self.is_open = True
            return
        if len(router.calls) == 1:
            prefix += (_prefix_in(maker) or "") if has_own_prefix else ""
            self._made(router, prefix, framework, depth)
        for event in self._methods.get(id(maker), ()):
            self._method(event, prefix, framework, depth)

    def _made(self, router: Outside, prefix: str, framework: Framework, depth: int) -> None:
        maker = router.calls[0]
        for path in framework.own_paths if not depth else ():
            self._add(path, maker.at, framework)
        for name, usual in frameworks.DOCUMENTATION.items() if router.name.endswith("FastAPI()") else ():
            if not isinstance(given := maker.keywords.get(name), Constant) or given.value:
                self._add(prefix + (text_of(given) or usual), maker.at, framework)
        if "root_path" in maker.keywords:
            self.read(router._replace(calls=(maker, maker)), prefix + _text(maker.keywords["root_path"]), depth + 1)
        self.is_open |= bool({"routes", "middleware", "static_url_path", "**"} & maker.keywords.keys())
        for event in self._handed.get(id(maker), ()):
            self._library(event.name, event.call)

    def _method(self, event: Event, prefix: str, framework: Framework, depth: int) -> None:
        method, call = event.name.rpartition("().")[2].removeprefix("router."), event.call
        word, first = method.lower(), call.get(0, "")
        result = Outside(event.name + "()", (*event.owner.calls, call)) if isinstance(event.owner, Outside) else None
        is_group = word == "route" and not call.at.path.endswith(".py") and not isinstance(first, Table)
        self.has_own_middleware |= word == "middleware" or isinstance(first, Class)
        if word == "register" and not isinstance(first, Function):
            self._middleware(first, prefix, call, framework, depth)
        elif is_group or word in frameworks.GROUPS:
            options = call.get(1, "") if word == "register" else None
            own = _text(entry(options, "prefix")) if isinstance(options, Table) and "prefix" in options.entries else ""
            prefix += (
                own if word in ("register", "with") or isinstance(first, Function) or not call.args else _text(first)
            )
        elif word in (*frameworks.TAKE_GET, *frameworks.TAKE_NO_GET):
            self._route(event, prefix, framework)
        elif word in frameworks.MOUNTS:
            self._mount(event, prefix, framework, depth)
        elif "handler" in word or word == "add_exception_handler":
            is_for_404 = any(one.value == 404 for one in call.args if isinstance(one, Constant))
            self.is_open |= is_for_404 and self._redirects(call)
        elif frameworks.OPEN_METHODS.fullmatch(method):
            is_proxy_fix = isinstance(first, Outside) and PASSIVE.match(first.name)
            self.is_open |= not is_proxy_fix
        elif (text_of(first) or "").startswith("/"):
            self._add(prefix.rstrip("/") + _text(first).rstrip("/") + "/*", call.at, framework)
        if result and method.isidentifier():
            self.read(result, prefix, depth + 1)  # a group, or the router again in a chain of calls

    def _redirects(self, call: Call) -> bool:
        """Whether a handler of 404 may answer with something else, as one for a single-page application does."""
        after = self._run.text(call.at.path).split("\n")[call.at.line :][:8]
        return not any("404" in line for line in after)

    def _route(self, event: Event, prefix: str, framework: Framework) -> None:
        call = event.call
        given = call.get(0, "path" if "path" in call.keywords else "rule")
        if event.name == "express().get" and len(call.args) == 1:
            return
        if ".route()" in event.name and isinstance(given, Function):
            given = Constant("", call.at)
        if event.word == "Handle" and (text_of(given) or "").isalpha():  # gin takes the method first
            given = call.get(1, "")
        methods = [text_of(one) for one in items_of(call.keywords.get("methods"))]
        takes_get = event.word.lower() in frameworks.TAKE_GET and any(
            (one or "GET").upper() == "GET" for one in methods
        )
        if "strict_slashes" in call.keywords or self._is_lax:
            framework = framework._replace(drops_slash=True)
        for path in items_of(entry(given, "url") if isinstance(given, Table) else given):
            method, _, path_only = _text(path).rpartition(" ")
            whole = prefix.rstrip("/") + "/" * (path_only[:1] not in ("/", "", "*", UNKNOWN)) + path_only
            self._add(whole, call.at, framework, takes_get and method.strip() in ("", "GET"))

    def _mount(self, event: Event, prefix: str, framework: Framework, depth: int) -> None:
        call, things = event.call, list(event.call.args or event.call.keywords.values())
        paths = [""]
        if things and (event.word.lower() == "mount" or isinstance(things[0], Constant | Items)):
            paths = [_text(path) for path in items_of(things.pop(0))]
        elif (given := _prefix_in(call)) is not None:
            paths = [given]
        if event.word.lower() != "use":
            things = things[:1] or [call.keywords.get("app")]
        for path in paths:
            for thing in things:
                if event.word == "register_blueprint" and isinstance(thing, Outside) and thing.calls:
                    self.read(thing, prefix.rstrip("/") + path, depth + 1, "url_prefix" not in call.keywords)
                else:
                    self._middleware(thing, prefix.rstrip("/") + path, call, framework, depth)

    def _middleware(self, thing: Thing, prefix: str, call: Call, framework: Framework, depth: int) -> None:
        """Or a router. What may answer requests by itself answers all that lie below its prefix."""
        if isinstance(thing, Outside) and thing.calls and framework_of(thing.name):
            self.read(thing, prefix, depth + 1)
        elif isinstance(thing, Outside) and (PASSIVE.match(thing.name) or frameworks.ADD_METRICS.match(thing.name)):
            self._library(thing.name, thing.calls[-1] if thing.calls else call)
        elif isinstance(thing, Outside) and thing.name == "express.static()":
            self.routes.append(Route(prefix + "/*", call.at, re.escape(prefix.rstrip("/")) + r"(?:/?|/.*\..*)"))
        elif not (isinstance(thing, Function | Class) and self._passes_on(thing)):
            self._add(prefix.rstrip("/") + "/*", call.at, framework)

    def _passes_on(self, own: Function | Class) -> bool:
        lines = self._run.text(own.path).split("\n")[own.node.lineno - 1 : own.node.end_lineno]
        is_for_errors = isinstance(own, Function) and len(own.node.args.args) == 4
        text = "\n".join(lines)
        return isinstance(own, Class) or is_for_errors or bool(_PASSES_ON.search(text) and "sendFile" not in text)

    def _library(self, name: str, call: Call) -> None:
        if frameworks.ADD_METRICS.match(name):
            self._add("/metrics", call.at, FASTAPI)
        elif name.endswith("HTTPSRedirectMiddleware") and self._is_sure(call):
            self.redirect = call.at
        elif name.endswith("TrustedHostMiddleware") and self._is_sure(call):
            self.hosts = call
        elif not PASSIVE.match(name) and not name.endswith(("middleware", ".ServeHTTP")):
            self.is_open = True

    def _is_sure(self, call: Call) -> bool:
        return any(event.is_sure for event in self._run.events if event.call is call)

    def _add(self, path: str, at: Location, framework: Framework, takes_get: bool = True) -> None:
        known, unknown, _ = path.partition(UNKNOWN)
        path = known + "*" * bool(unknown) or "/"
        self.routes.append(Route(path, at, pattern_of(path, framework), takes_get))


def _router_in(thing: Thing, depth: int = 0) -> Outside | None:
    """The router itself, or the one that a library or a function of the repository wraps."""
    if isinstance(thing, Outside) and thing.calls and framework_of(thing.name):
        return thing._replace(name=thing.name.partition("()")[0] + "()", calls=thing.calls[:1])
    inside: Sequence[Thing] = ()
    if isinstance(thing, Outside) and thing.calls and (PASSIVE.match(thing.name) or "HandlerFunc" in thing.name):
        inside = thing.calls[-1].args
    elif isinstance(thing, Function) and depth and len(thing.names.maps) > 1:
        inside = list(thing.names.maps[0].values())
    found = [router for one in inside if depth < _MOST_NESTED and (router := _router_in(one, depth + 1))]
    return found[0] if len(found) == 1 else None


def _routers_in(things: Sequence[Thing]) -> Iterator[Outside]:
    return (one for one in things if isinstance(one, Outside) and one.name.endswith("()") and framework_of(one.name))


def _is_on_router(event: Event) -> bool:
    return event.name.startswith(("net/http.Handle", "django.urls.")) or bool(framework_of(event.name + "()"))


def _texts_in(things: Sequence[Thing]) -> Iterator[Constant]:
    for thing in things:
        inside = [value for value, _ in thing.entries.values()] if isinstance(thing, Table) else [thing]
        yield from (one for one in inside if isinstance(one, Constant))


def _prefix_in(call: Call) -> str | None:
    return next((_text(call.keywords[name]) for name in ("prefix", "url_prefix", "**") if name in call.keywords), None)


def _text(thing: Thing) -> str:
    if isinstance(thing, Constant):
        return "" if thing.value is None else str(thing.value)
    return UNKNOWN
