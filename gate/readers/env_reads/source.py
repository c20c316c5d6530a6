"""A source file in any of the languages, and what it does to the environment."""

import ast
from collections import ChainMap
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from gate.readers.env_reads.values import Function, Imported, Names, Read, Scope, Thing
from policies.model.source import Location, Value


class Language(Protocol):
    """JavaScript and Go are given as Python's syntax tree, so that one walker follows all three."""

    @property
    def mentions(self) -> tuple[str, ...]:
        """Code that has none of these words does not touch the environment by itself."""
        ...

    builtins: frozenset[str]

    def tree(self, path: str) -> ast.Module | None: ...

    def imports(self, path: str) -> Iterable[str]:
        """The files that it may import."""
        ...

    def shares_names_with(self, path: str) -> Iterable[str]:
        """The files whose names are also this one's: by `import *`, by `export *`, or as one Go package."""
        ...

    def module(self, path: str, name: str) -> tuple[Thing, Iterable[str]]:
        """What an import of `name` in `path` gives, and the files that it runs."""
        ...


class EnvFile(NamedTuple):
    """A file of variables that code loads. `name` is None when it cannot be known."""

    name: str | None
    loaded_by: str


class Source:
    def __init__(self, path: str, language: Language) -> None:
        self.path, self.language = path, language
        self.names: Names = ChainMap()
        self.scope = Scope()
        self.as_main = Scope()  # what only runs under `if __name__ == "__main__"`
        self.functions: list[Function] = []
        self.reads: dict[tuple[Location, str], Read] = {}
        self.sets: dict[str, Value] = {}
        self.env_files: list[EnvFile] = []
        self.regions: list[Value] = []


class Codebase(Protocol):
    def source(self, path: str) -> Source: ...

    def follow(self, thing: Thing) -> Thing:
        """What an `Imported` is. Anything else is given back."""
        ...

    def touches_env(self, imported: Imported | Function) -> bool: ...

    def scope_of(self, function: Function) -> Scope: ...
