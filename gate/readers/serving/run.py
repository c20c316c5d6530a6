"""One start of the repository's code with one container's variables, and the calls into libraries that it makes."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from gate.readers.env_reads.codebase import Codebase
from gate.readers.env_reads.source import Source
from gate.readers.env_reads.values import Call, Constant, Function, Got, Imported, Read, Thing, items_of
from gate.readers.serving.tracer import Tracer
from policies.model.env_read import AMBIENT, Entry
from policies.model.source import UNKNOWN, Env, Location, Value

_MOST_FILES, _MOST_STEPS, _DEEPEST = 120, 20_000, 16


class Event(NamedTuple):
    """A call of something that is not the repository's own."""

    name: str  # `express().listen`; `.listen` when what it is called on is unknown
    call: Call
    owner: Thing  # what it is a method of
    is_sure: bool
    lines: range

    @property
    def word(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def arguments(self) -> list[Thing]:
        return [item for given in (*self.call.args, *self.call.keywords.values()) for item in items_of(given)]


class Run(Codebase):
    tracer = Tracer

    def __init__(self, code: Codebase, env: Env, words: Sequence[Value]) -> None:
        vars(self).update(vars(code))  # its texts and trees
        self.sources, self._following = {}, set()
        self.env, self.words = env, words
        self.events: list[Event] = []
        self.dead: dict[str, list[range]] = {}  # by file, the lines that do not run with these variables
        self.asked: set[str] = set()  # the variables that it has looked up
        self.mains: set[str] = set()
        self.doubt = 0  # how many of the calls that led here may not be made
        self.is_cut_short = False
        self.points_at_container = False  # something that it gave has the place of a container's variable or flag
        self._steps, self._running = 0, list[ast.AST]()

    def start(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.mains.update([entry.path] * entry.as_main)
            self.source(entry.path)
            called = (self.named(entry.path, name) for name in entry.calls)
            if function := next((found for found in called if isinstance(found, Function)), None):
                self.source(entry.path).names["<made>"] = self.call(function)

    def line(self, path: str, number: int) -> str:
        return self._lines(path)[number - 1]

    def named(self, path: str, name: str) -> Thing:
        return self.follow(Imported(path, (name,)))

    def call(self, function: Function, *args: Thing) -> Thing:
        source = self.source(function.path)
        return self.tracer(self, source, source.names, source.scope).run_function(
            function, Call(Location(source.path), args)
        )

    def source(self, path: str) -> Source:
        if path not in self.sources:
            source = self.sources[path] = Source(path, self._language(path))
            self.is_cut_short |= len(self.sources) > _MOST_FILES
            doubt, self.doubt = self.doubt, 0
            if not self.is_cut_short and (tree := self.tree(path)):
                self.tracer(self, source, source.names, source.scope).block(tree.body)
            self.doubt = doubt
        return self.sources[path]

    def touches_env(self, thing: Imported | Function) -> bool:
        return True  # so that every name is followed

    def may_go_on(self) -> bool:
        self._steps += 1
        self.is_cut_short |= self._steps > _MOST_STEPS
        return not self.is_cut_short

    @contextmanager
    def inside(self, function: Function, is_sure: bool) -> Iterator[bool]:
        """Gives whether the function may be entered."""
        self.is_cut_short |= len(self._running) > _DEEPEST
        may_enter = not self.is_cut_short and function.node not in self._running
        self._running.append(function.node)
        self.doubt += not is_sure
        yield may_enter
        self.doubt -= not is_sure
        self._running.pop()

    def note(self, name: str, call: Call, owner: Thing, is_sure: bool, last_line: int) -> None:
        self.events.append(Event(name, call, owner, is_sure and not self.doubt, range(call.at.line, last_line + 1)))

    def settled(self, got: Got, is_typed: bool = False) -> Thing:
        """What reads of variables give. A library with `is_typed` may turn the text into a truth value."""
        for read in got.reads:
            if (found := self._variable(read)) is None or found.value is not None:
                return _typed(found) if is_typed else found
        last = got.reads[-1]
        if last.default:
            return _typed(Constant(last.default.text, last.default.at))
        at = last.at.labelled(last.name)
        return {"none": Constant(None, at), "empty": Constant("", at)}.get(got.unset)

    def _variable(self, read: Read) -> Constant | None:
        """The label names the variable, so that its line is looked for only when there is a finding."""
        self.asked.update(name.upper() for name in (read.name, *read.aliases))
        value = read.finished().found_in(self.env.values)
        own = (source.sets[read.name].text for source in self.sources.values() if read.name in source.sets)
        if any(not value or text != value.text for text in own):
            return None
        if value is None:
            return None if self.env.open or re.fullmatch(AMBIENT, read.name) else Constant(None, read.at)
        name = next(name for name, one in self.env.values.items() if one is value)
        is_filled_in_later = re.search(r"\$[({A-Z]|\{\{|^__\w+__$", value.text)
        return Constant(value.text, read.at.labelled(name)) if value.known and not is_filled_in_later else None

    def setting(self, path: str, name: str) -> list[Value]:
        files = self._sharing(path)
        if not any(
            name in self.source(file).names or re.search(r"globals\(\)|locals\(\)", self.text(file)) for file in files
        ):
            return []
        return [self.as_value(item, Location(path)) for item in items_of(self.named(path, name))]

    def as_value(self, thing: Thing, otherwise: Location) -> Value:
        """A text or a number, with the place that gives it: the container's variable, if one does."""
        if not isinstance(thing, Constant) or type(thing.value) not in (str, int):
            return Value(UNKNOWN, otherwise)
        variable = self.env.values.get(thing.at.label)
        self.points_at_container |= bool(variable)
        return variable._replace(text=str(thing.value)) if variable else Value(str(thing.value), thing.at)


def _typed(found: Constant | None) -> Thing:
    word = str(found.value).lower() if found else ""
    if found and word in ("true", "false"):
        return found._replace(value=word == "true")
    return None if word in ("0", "1", "yes", "no", "on", "off") else found
