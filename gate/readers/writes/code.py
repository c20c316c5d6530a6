"""The files that the repository's own code surely writes as it starts."""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from gate.readers.env_reads.calls import last_word, only_fails
from gate.readers.env_reads.values import Call, Constant, Function, Outside, Table, Thing, entry, text_of
from gate.readers.serving.launch import Launch
from gate.readers.serving.run import Event, Run
from gate.readers.serving.tracer import Tracer
from gate.readers.writes.programs import temporary_folders
from policies.model.source import UNKNOWN, Location
from policies.model.write import Write


class _Writer(NamedTuple):
    function: str  # a regular expression
    keyword: str = ""  # of the path, as an argument or in a table of options
    if_missing: bool = False
    position: int | None = 0


_FS = r"fs(?:-extra)?"
_WRITERS = (
    _Writer(rf"os\.(?:makedirs|mkdir|Mkdir|MkdirAll)|<path>\.mkdir|{_FS}\.(?:mkdir|ensureDir)Sync", "name", True),
    _Writer(r"multer", "dest", True),
    _Writer(r"sqlite3\.(?:connect|(?:verbose\(\)\.)?Database)|aiosqlite\.connect|better-sqlite3", "database", True),
    _Writer(r"logging\.(?:handlers\.)?\w*FileHandler|winston\.transports\.File", "filename"),
    _Writer(r"logging\.basicConfig", "filename", position=None),
    _Writer(r"loguru\.logger\.add|open|<path>\.(?:open|touch|write_text|write_bytes)|os\.(?:Create|WriteFile)", "file"),
    _Writer(rf"{_FS}\.(?:writeFileSync|appendFileSync|createWriteStream)"),
)
_JOINS = r"pathlib\.(?:Posix)?Path|(?:os\.|path/file)?path\.[jJ]oin|path\.resolve|<path>\.joinpath"
_UNCHANGED = r"os\.(?:path\.(?:abspath|realpath|normpath)|fspath)|<path>\.(?:resolve|absolute|as_posix)"
_METHODS = ("mkdir", "open", "touch", "write_text", "write_bytes", "joinpath", "resolve", "absolute", "as_posix")
_NAMES_A_PLACE = r"PATH|DIR|FILE|FOLDER|ROOT|LOG|ENV|DEBUG"


class _PathTracer(Tracer):
    """A path is a text to it."""

    def value(self, node: ast.expr) -> Thing:
        match node:
            case ast.Name(id="__file__" | "__dirname"):
                path = cast("_PathRun", self.run).in_image(self.source.path)
                return (
                    Constant(posixpath.dirname(path) if node.id == "__dirname" else path, self.at(node))
                    if path
                    else None
                )
            case ast.BinOp(op=ast.Div()):
                return _joined([self.value(node.left), self.value(node.right)], self.at(node))
        return super().value(node)

    def member(self, owner: Thing, name: str, node: ast.expr) -> Thing:
        if text_of(owner) and name == "parent":
            return _above(owner)
        if text_of(owner) and name in _METHODS:
            return Outside(f"<path>.{name}", (Call(self.at(node), (owner,)),))
        return super().member(owner, name, node)

    def _of_library(self, callee: Outside, call: Call, node: ast.Call) -> Thing:
        args = (*(callee.calls[0].args if callee.name.startswith("<path>") else ()), *call.args)
        if re.fullmatch(_JOINS, callee.name):
            return _joined(
                args, call.at, restarts=not callee.name.endswith(("Join", "path.join")) or callee.name.startswith("os.")
            )
        if args and callee.name in ("os.path.dirname", "path.dirname"):
            return _above(args[0])
        if callee.name in ("os.getcwd", "process.cwd", "pathlib.Path.cwd"):
            return Constant(".", call.at)
        return args[0] if args and re.fullmatch(_UNCHANGED, callee.name) else super()._of_library(callee, call, node)

    def _if(self, node: ast.If) -> None:
        made = (isinstance(one, ast.Expr) and re.match("(?i)mkdir|makedirs", last_word(one.value)) for one in node.body)
        match node.test:
            case ast.UnaryOp(op=ast.Not()) if re.match("exists|is_?dir", last_word(node.test.operand)) and any(made):
                self.block(node.body)
            case _:
                super()._if(node)

    def _try(self, body: Sequence[ast.stmt], handlers: Sequence[ast.ExceptHandler]) -> None:
        goes_on = any(not only_fails(one.body) and "Exists" not in ast.dump(one.type or one) for one in handlers)
        self.run.doubt += goes_on
        super()._try(body, handlers)
        self.run.doubt -= goes_on

    def _caught(self, body: Sequence[ast.stmt], handler: Sequence[ast.stmt]) -> None:
        self._try(body, [ast.ExceptHandler(None, None, list(handler))])

    def run_callback(self, function: Thing, *args: Thing) -> None:
        if isinstance(function, Function) and re.search("lifespan|startup", getattr(function.node, "name", "")):
            self.run_function(function, Call(self.at(function.node), args, {"**": None}))


class _PathRun(Run):
    tracer = _PathTracer

    def __init__(self, launch: Launch) -> None:
        # What a pod takes from out of sight is presumed not to move a file; an image alone may be given anything.
        super().__init__(launch.code, launch.env._replace(open=not launch.process.deployed), launch.words)
        self._place = launch.command.place

    def in_image(self, path: str) -> str:
        return next(iter(self._place.standing(path)), "")


def written_by_code(launch: Launch, write: Write) -> Iterator[Write]:
    run = _PathRun(launch)
    run.start(launch.entries)
    unseen = " ".join(run.asked - launch.env.values.keys()) if launch.env.open else ""
    write = write._replace(what="the code writes", is_sure=write.is_sure and not re.search(_NAMES_A_PLACE, unseen))
    moves = any(event.word in ("chdir", "Chdir") for event in run.events) or launch.given("--chdir")
    found = [*(one for event in run.events if event.is_sure for one in _of_call(launch, event, write))]
    for one in (*found, *_of_django(launch, run, write)):
        is_default_database = "SQLite" in one.what and re.search("DATABASE|DB|SQL|DSN|PG|POSTGRES", unseen)
        if not is_default_database and not (moves and not one.paths[0].startswith("/")):
            yield one


def _of_call(launch: Launch, event: Event, write: Write) -> Iterator[Write]:
    call, write = event.call, write._replace(at=event.call.at)
    if event.name.startswith("<path>"):
        call = call._replace(args=(event.owner, *call.args))
    if re.fullmatch(r"tempfile\.(?:mk[sd]temp|gettempdir|\w*Temporary(?:File|Directory))", event.name):
        yield from [] if call.has(2, "dir") else [write._replace(paths=temporary_folders(launch))]
    elif re.fullmatch(r"os\.(?:Create|Mkdir)Temp", event.name) and text_of(call.get(0, "")) == "":
        yield write._replace(paths=(*(one.text for one in launch.given("TMPDIR")), "/tmp")[:1])
    elif re.fullmatch(r"sql(?:alchemy|model)\..*create_(?:async_)?engine", event.name):
        if found := re.fullmatch(r"sqlite[+\w]*:///([^:?]+)", text_of(call.get(0, "url")) or ""):
            yield write._replace(paths=(found[1],), what="SQLite makes", if_missing=True)
    elif writer := next((one for one in _WRITERS if re.fullmatch(one.function, event.name)), None):
        given = call.get(writer.position, writer.keyword)
        path = text_of(entry(given, writer.keyword) if isinstance(given, Table) else given)
        only_reads = event.word == "open" and not re.search("[wax]", text_of(call.get(1, "mode")) or "")
        if path and not (only_reads or re.match("file:|:memory:", path) or call.has(None, "delay")):
            what = "SQLite makes" if "sqlite" in event.name else write.what
            yield write._replace(paths=(path,), what=what, if_missing=writer.if_missing)


def _of_django(launch: Launch, run: Run, write: Write) -> Iterator[Write]:
    settings = launch.entries[-1].path
    if "settings" not in settings or run.is_cut_short:
        return
    handlers = entry(run.named(settings, "LOGGING"), "handlers")
    for handler, _ in handlers.entries.values() if isinstance(handlers, Table) else ():
        if isinstance(file := entry(handler, "filename"), Constant) and not entry(handler, "delay"):
            yield write._replace(paths=(str(file.value),), at=file.at, what="Django logs to")
    database = entry(run.named(settings, "DATABASES"), "default")
    file = entry(database, "NAME")
    if (
        "migrate" in launch.args
        and "sqlite" in (text_of(entry(database, "ENGINE")) or "")
        and isinstance(file, Constant)
    ):
        yield from [write._replace(paths=(str(file.value),), at=file.at, what="SQLite makes", if_missing=True)] * (
            ":" not in str(file.value)
        )
    if "collectstatic" in launch.args and (root := text_of(run.named(settings, "STATIC_ROOT"))):
        built = launch.process.dockerfile.commands if launch.process.dockerfile else ()
        is_remote = any(re.search(r"storages\b", run.text(path)) for path in run.sources)
        if not is_remote and not any("collectstatic" in one.args for one in built):
            yield write._replace(paths=(root,), what="`collectstatic` fills", advice="run it in the build")


def _joined(parts: Sequence[Thing], at: Location, restarts: bool = True) -> Thing:
    """In Node's and Go's `join`, a part that starts with `/` does not start the path anew."""
    first, *rest = [text_of(part) or UNKNOWN for part in parts] or ["."]
    path = posixpath.join(first, *(part if restarts else part.lstrip("/") for part in rest))
    return None if path.startswith(UNKNOWN) else Constant(path, at)


def _above(path: Thing) -> Thing:
    return path._replace(value=posixpath.dirname(str(path.value)) or ".") if isinstance(path, Constant) else None
