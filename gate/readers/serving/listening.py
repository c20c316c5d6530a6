"""The calls with which code opens a port."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gate.readers.env_reads.values import (
    Call,
    Constant,
    Function,
    Got,
    Items,
    Outside,
    Read,
    Table,
    Thing,
    entry,
    text_of,
)
from gate.readers.serving.addresses import listening, listening_at, port_of
from gate.readers.serving.run import Event, Run
from policies.model.serving import Listener
from policies.model.source import UNKNOWN, Value
from policies.patterns import lazy_pattern

_LOCAL, _ANY = "127.0.0.1", "0.0.0.0"


class Opener(NamedTuple):
    """`parameters` are in their order. `address` is a `host:port`, and `app` what answers the requests."""

    function: str  # a regular expression
    parameters: str
    host: str = _ANY
    port: str = UNKNOWN
    is_http: bool = True


_OPENERS = (
    Opener(r"uvicorn\.(?:run|Config)", "app host port", _LOCAL, "8000"),
    Opener(r"(?:flask\.Flask|quart\.Quart)\(\)\.run", "host port", _LOCAL, "5000"),
    Opener(r"flask_socketio\.SocketIO\(\)\.run", "app host port", _LOCAL, "5000"),
    Opener(r"(?:waitress\.serve|aiohttp\.web\.run_app)", "app", port="8080"),
    Opener(r"prometheus_client\.start_(?:http|wsgi)_server", "port addr"),
    Opener(r"wsgiref\.simple_server\.make_server", "host port app", UNKNOWN),
    Opener(r"http\.server\.\w*HTTPServer|socketserver\.\w*TCPServer", "pair", UNKNOWN, is_http=False),
    Opener(r".*\.(?:add_(?:in)?secure_port|bindAsync)", "address", is_http=False),
    Opener(r"net/http\.ListenAndServe", "address app"),
    Opener(r"net/http\.ListenAndServeTLS", "address _ _ app", is_http=False),
    Opener(r"net\.Listen", "_ address", is_http=False),
    Opener(r".*/(?:gin\.\w+\(\)\.Run|echo(?:/v\d)?\.New\(\)\.Start|fiber/v\d\.New\(\)\.Listen)", "address"),
)
_MAY_OPEN = lazy_pattern("(?i)run|config|serve|listen|start|port|bind|launch|spin")  # spares the longer patterns
_IN_JAVASCRIPT = Opener(r".*\.listen", "port host")
_KEYWORDS_FOR = {"addr": "host", "listen": "address"}
_HIDE_THE_ADDRESS = {"**", "uds", "fd", "sock", "sockets", "unix_socket", "path"}
# Code that may open a port, or start something that does. Where it was not understood, more may be listening.
_MAY_LISTEN = lazy_pattern(  # it reads every imported file, and one `\b` for all is six times as fast as one for each
    r"\.(?:listen\(|bind\(\(|bindAsync\(|(?:Run|Start)\w*\(.*(?:\":|[Aa]ddr|[Pp]ort)|run\(.*\bport\b)"
    r"|\b(?:(?:Listen\w*|(?:HTTP|TCP|WSGI|Socket\.?)Server|TCPSite|(?:start|make|create)_\w*server\w*|run_app|serve"
    r"|Popen|os\.(?:system|exec\w+)|spawn|execFile)\(|exec\.Command|syscall\.Exec)"
    r"|secure_port\(|uvicorn\.Config\(|Prometheus(?:Exporter|MetricReader)\(|NewManager\(|Microservice\("
    r"|startStandaloneServer\("
)
_STARTS_UNKNOWN_SERVER = lazy_pattern(
    r"(?!\.|asyncio|subprocess|uvicorn|net/http|.*(?:grpc|cron|otel|[Ss]chedul|profiler))"
    r".*\.(?:[Rr]un|launch|Serve|Start|Spin)"
)
_STARTS_THE_APPLICATION = lazy_pattern(r"\.run\(|\bserve\(")


def opened(run: Run) -> Iterator[tuple[Listener, Thing, Event]]:
    """Each listener, with what answers its requests and the call that opens it."""
    for event in run.events:
        if not _MAY_OPEN.search(event.word):
            continue
        is_javascript = not event.call.at.path.endswith((".py", ".go"))
        if event.word in ("ListenAndServe", "ListenAndServeTLS") and isinstance(event.owner, Table):
            opener = Opener("", "", is_http=event.word == "ListenAndServe")
            given = {"address": entry(event.owner, "Addr"), "app": _handler_of(event.owner, event.call)}
        elif event.word == "listen" and is_javascript:
            opener, given = _of_javascript(run, event)
        elif found := next((one for one in _OPENERS if re.fullmatch(one.function, event.name)), None):
            opener, given = found, dict(zip(found.parameters.split(), event.call.args, strict=False))
            given |= {_KEYWORDS_FOR.get(name, name): value for name, value in event.call.keywords.items()}
        else:
            continue
        has_tls = any(re.search("ssl|cert", name) for name in given)
        listener = _listener(run, opener, given, event)._replace(is_sure=event.is_sure)
        listener = listener._replace(unset="" if listener.port else _unset_in(run, opener, given))
        yield listener._replace(is_plain_http=opener.is_http and not has_tls), given.get("app", event.owner), event


def _listener(run: Run, opener: Opener, given: dict[str, Thing], event: Event) -> Listener:
    def value(name: str, usual: str) -> Value:
        found = given.get(name)
        if name not in given or (isinstance(found, Constant) and found.value is None):
            return Value(UNKNOWN if _HIDE_THE_ADDRESS & given.keys() else usual, event.call.at)
        return run.as_value(found, event.call.at)

    if isinstance(pair := given.get("pair"), Items):
        given |= dict(zip(("host", "port"), pair.items, strict=False))
    if "address" in given:
        listener = listening_at(value("address", UNKNOWN))
        return listener._replace(rebind=f"Listen on `{_ANY}:{listener.port or 'PORT'}`.")
    port = value("port", opener.port)
    if event.word == "Run":  # gin
        found = run.settled(Got((Read(event.call.at, "PORT"),), "empty"))
        port = Value("8080", event.call.at) if text_of(found) == "" else run.as_value(found, event.call.at)
    return listening(value("host", opener.host), port)._replace(rebind=f"Give it the host `{_ANY}`.")


def _unset_in(run: Run, opener: Opener, given: dict[str, Thing]) -> str:
    """For `listen(process.env.PORT)` and `":" + os.Getenv("PORT")`."""
    found = given.get("address") or given.get("port")
    if not isinstance(found, Constant) or opener.port != UNKNOWN or found.at.label in run.env.values:
        return ""
    return found.at.label if found.value is None or str(found.value).endswith(":") else ""


def _handler_of(server: Table, call: Call) -> Thing:
    return entry(server, "Handler") if "Handler" in server.entries else Constant(None, call.at)


def _of_javascript(run: Run, event: Event) -> tuple[Opener, dict[str, Thing]]:
    args = [one for one in event.call.args if not isinstance(one, Function)]
    given: dict[str, Thing] = dict(zip(("port", "host"), args, strict=False))
    if args and isinstance(args[0], Table):
        given = {name: value for name, (value, _) in args[0].entries.items()} or {"**": None}
    elif not args or not isinstance(args[0], Constant):
        given["**"] = None  # it may be an object with a host in it
    maker = event.owner.calls[0] if isinstance(event.owner, Outside) and event.owner.calls else Call(event.call.at)
    is_fastify = any("fastify" in one.name for one in (event.owner, *maker.args) if isinstance(one, Outside))
    if re.match(r"https?\.(?:createServer|Server)\(", event.name) and maker.args:
        given["app"] = maker.args[-1]
    is_plain = re.match(r"(?:express|koa|http)\b", event.name) or (
        re.match(r"fastify|@nestjs", event.name) and "https" not in run.text(maker.at.path)
    )
    return _IN_JAVASCRIPT._replace(host="localhost" if is_fastify else _ANY, is_http=bool(is_plain)), given


def may_open_more(run: Run, files: Iterable[str], understood: Iterable[Event], is_served: bool) -> bool:
    """`is_served` says that the command is a server, so that the code's own way to start one is not taken."""
    lines = {(event.call.at.path, line) for event in understood for line in event.lines}
    starts = (
        event for event in run.events if _MAY_OPEN.search(event.word) and _STARTS_UNKNOWN_SERVER.fullmatch(event.name)
    )
    if any((event.call.at.path, event.call.at.line) not in lines for event in starts):
        return True
    for path in files:
        text, number, counted = run.text(path), 1, 0
        for found in _MAY_LISTEN.finditer(text):
            number, counted = number + text.count("\n", counted, found.start()), found.start()
            before = text[text.rfind("\n", 0, counted) + 1 : counted].lstrip()
            is_idle = before.startswith(("#", "//", "* ", "def ", "async def ", "func ")) or (
                is_served and _STARTS_THE_APPLICATION.match(found[0])
            )
            if not (is_idle or (path, number) in lines or any(number in dead for dead in run.dead.get(path, ()))):
                return True
    return run.is_cut_short and not is_served


def ports_given_to_libraries(run: Run) -> Iterator[int]:
    """Any library may listen on a port that it is handed."""
    for event in run.events:
        tables = (one.entries.items() for one in event.arguments if isinstance(one, Table))
        named = [*event.call.keywords.items(), *((name, one[0]) for table in tables for name, one in table)]
        texts = [
            str(one.value) for name, one in named if isinstance(one, Constant) and re.search("(?i)port|addr", name)
        ]
        texts += (text for one in event.call.args if re.fullmatch(r"(?:0\.0\.0\.0)?:\d+", text := text_of(one) or ""))
        if not re.search(r"(?i)log|print|console|fmt\.|zap|flag\.|env", event.name):
            yield from filter(None, (port_of(text.rpartition(":")[2]) for text in texts))
