"""One run through a body of code: how surely each point is reached, and what has been read on the way."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from gate.readers.env_reads.source import Codebase, EnvFile, Source
from gate.readers.env_reads.values import Constant, Got, Imported, Names, Read, Scope, Test, Thing, text_of
from gate.readers.python.syntax import locate
from policies.model.env_read import Parsed
from policies.model.source import UNKNOWN, Location, Value
from policies.patterns import lazy_pattern

# None where the code surely gets to. Else the reads whose variable's absence surely brings it here, often none.
Flow: TypeAlias = frozenset[Read] | None
PERHAPS: frozenset[Read] = frozenset()

_NAME = lazy_pattern(r"[A-Za-z_][\w.-]*")


class Frame:
    def __init__(self, code: Codebase, source: Source, names: Names, scope: Scope) -> None:
        self.code, self.source, self.names, self.scope = code, source, names, scope
        self.flow: Flow = None
        self.tested: set[str] = set()  # the variables that some condition has looked at
        self.prefix = ""  # within environs' `with env.prefixed(...)`

    def at(self, node: ast.expr | ast.stmt) -> Location:
        return locate(self.source.path, node)

    def read(self, name: Thing, at: Location, prefix: str = "") -> Got | None:
        """A read through a wrapper function stands where the wrapper is called."""
        name = self.code.follow(name)
        if not isinstance(name, Constant) or not _NAME.fullmatch(text := text_of(name) or ""):
            return None
        at, text = name.passed or at, prefix + text
        read = self.code.source(at.path).reads.setdefault((at, text), Read(at, text))
        if self.flow is None:
            self.scope.reads.append(read)
        return Got((read,), "none", verbatim=True)

    def demand(self, reads: Iterable[Read], surely: bool = True) -> None:
        """The code fails here if the variables are not set."""
        for read in reads:
            if self.flow and read not in self.flow:
                read.aliases += sorted(other.name for other in self.flow)
            if self.flow != PERHAPS or read.name not in self.tested:
                self.scope.demands.append((read, surely and self.flow != PERHAPS))

    def demanded(self, got: Got | None) -> Got | None:
        if got := self.presence(got):
            self.demand(got.reads)
        return got and got._replace(unset="other")

    @staticmethod
    def presence(got: Got | None) -> Got | None:
        for read in got.reads if got else ():
            read.takes_empty = True
        return got

    def parse(self, value: Thing, kind: Parsed | None) -> None:
        """The code fails here if the variable's text is not of this kind."""
        if kind and isinstance(value, Got) and value.verbatim:
            value.reads[0].parsed.add(kind)
            if self.flow is None:
                self.scope.parses.append((value.reads[0], kind))

    def set_variable(self, name: Thing, value: Thing, at: Location) -> None:
        if text := text_of(self.code.follow(name)):
            given, before = text_of(value) or UNKNOWN, self.source.sets.get(text)
            self.source.sets[text] = Value(given if before is None or before.text == given else UNKNOWN, at)
        else:
            self.load(None)

    def load(self, name: str | None) -> None:
        self.source.env_files.append(EnvFile(name, self.source.path))

    def imported(self, name: str) -> Thing:
        thing, files = self.source.language.module(self.source.path, name)
        for path in files:
            self.note_call(Imported(path))
        return thing

    def note_call(self, callee: Thing) -> None:
        if self.flow is None:
            self.scope.calls.append(callee)

    def note_handler(self, handler: Thing) -> None:
        if self.flow is None:
            self.scope.handlers.append(handler)

    def merge(self, scope: Scope) -> None:
        """Takes in what a block or a wrapper function did, as done here."""
        for read, surely in scope.demands:
            self.demand([read], surely)
        if self.flow is None:
            self.scope.reads += scope.reads
            self.scope.parses += scope.parses
            self.scope.calls += scope.calls
            self.scope.handlers += scope.handlers
            self.scope.branches += scope.branches

    def flow_if(self, test: Test | bool) -> Flow:
        if isinstance(test, bool):
            return self.flow if test else PERHAPS
        self.tested.update(read.name for read in test.true | test.false)
        return test.true if self.flow is None else self.flow & test.true

    @contextmanager
    def under(self, flow: Flow, scope: Scope | None = None) -> Iterator[None]:
        before = self.flow, self.scope
        self.flow, self.scope = flow, scope or self.scope
        yield
        self.flow, self.scope = before
