"""What running some entry files comes to: the files that may be imported, and the reads that are surely reached."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Literal

from gate.readers.env_reads.codebase import Codebase
from gate.readers.env_reads.parsing import parses
from gate.readers.env_reads.source import Source
from gate.readers.env_reads.values import Class, Function, Imported, Read, Scope, Thing
from policies.model.env_read import Entry, EnvRead, Need, Parsed
from policies.model.source import Value

_EXPANDERS = ("expandvars", "expand_vars", "ExpandEnv", "os.Expand", ",expand", "dotenv-expand", "expandVariables")


def imported_files(code: Codebase, first: Iterable[str]) -> list[str]:
    """These files, and all that they may import."""
    files = dict.fromkeys(first)
    for path in (waiting := list(files)):
        more = [found for found in code.imports(path) if found not in files]
        files.update(dict.fromkeys(more))
        waiting += dict.fromkeys(more)
    return list(files)


class Program:
    def __init__(self, code: Codebase, entries: Iterable[Entry]) -> None:
        self._code, self._entries = code, tuple(entries)
        files = self.files = imported_files(code, (entry.path for entry in self._entries))
        code.read_all(files)
        self.sources: list[Source] = [code.sources[path] for path in files if path in code.sources]
        self._set_by_code = {name for source in self.sources for name in source.sets}
        self._reads = [read for source in self.sources for read in source.reads.values()]
        self.reads: tuple[EnvRead, ...] = tuple(read.finished() for read in self._reads)

    def needs(self, values: Mapping[str, Value]) -> Iterator[Need]:
        """For each of `reads`. This walks every function that surely runs, so it is only asked when one is unmet."""
        values = {name: value for name, value in values.items() if name not in self._set_by_code}
        reached: dict[Read, Literal["start", "request"]] = {}
        demanded: dict[Read, Literal["start", "request"]] = {}
        seen: set[Scope] = set()
        at_start = self._reach(self._first_scopes(), seen, values)
        handlers = (handler for scope in at_start for handler in scope.handlers)
        on_request = self._reach([scope for handler in handlers for scope in self._scopes(handler)], seen, values)
        for scopes in (on_request, at_start):
            when: Literal["start", "request"] = "start" if scopes is at_start else "request"
            reached |= {read: when for scope in scopes for read in scope.reads}
            demanded |= {read: when for scope in scopes for read, surely in scope.demands if surely}
        for read in self._reads:
            required = read.required or read in demanded
            finished = read.finished()._replace(required=required)
            yield Need(finished, (demanded if required else reached).get(read, "maybe"))

    def unusable(self, values: Mapping[str, Value]) -> Iterator[tuple[EnvRead, Parsed]]:
        """The reads whose value the code surely parses as it starts, and cannot."""
        values = {name: value for name, value in values.items() if name not in self._set_by_code}
        misfits = {
            (read, kind)
            for read in self._reads
            if (read.parsed and not read.cleaned) or "json" in read.parsed
            if (value := read.finished().found_in(values)) and value.known and (value.text or not read.skips_empty)
            for kind in read.parsed
            if not parses(value.text, kind)
        }
        scopes = self._reach(self._first_scopes(), set(), values) if misfits else ()
        for read, kind in dict.fromkeys(pair for scope in scopes for pair in scope.parses if pair in misfits):
            yield read.finished(), kind

    @cached_property
    def expands(self) -> bool:
        return any(word in self._code.text(path) for path in self.files for word in _EXPANDERS)

    def _first_scopes(self) -> Iterator[Scope]:
        for entry in self._entries:
            source = self._code.source(entry.path)
            yield from (source.scope, source.as_main) if entry.as_main else (source.scope,)
            called = (self._code.follow(Imported(entry.path, tuple(name.split(".")))) for name in entry.calls)
            yield from self._scopes(next((found for found in called if isinstance(found, Function)), None))

    def _reach(self, first: Iterable[Scope], seen: set[Scope], values: Mapping[str, Value]) -> list[Scope]:
        reached = []
        for scope in (waiting := list(first)):
            if scope not in seen:
                seen.add(scope)
                reached.append(scope)
                waiting += [found for callee in scope.calls for found in self._scopes(callee)]
                waiting += [branch for comparison, branch in scope.branches if comparison.holds(values)]
        return reached

    def _scopes(self, callee: Thing) -> list[Scope]:
        match self._code.follow(callee):
            case Imported(path):
                return [self._code.source(path).scope]
            case Function() as function:
                return [self._code.scope_of(function)]
            case Class() as made:
                return [made.scope]
        return []
