"""Go's packages, as the walker asks about them."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from gate.readers.env_reads.values import Imported, Outside, Thing
from gate.readers.reading import Reading
from policies.model.files import is_inside, join
from policies.patterns import lazy_pattern

_IMPORT = lazy_pattern(r'^[ \t]*(?:import[ \t]+)?(?:[\w.]+[ \t]+)?"([\w./~-]+)"', re.M)
# A file that only some builds take.
_CONSTRAINED = lazy_pattern(r"^//go:build (?!linux|unix|!windows|go1)", re.M)


class Go:
    mentions = ("Getenv", "LookupEnv", "Setenv", "dotenv", "envconfig", "cleanenv", "env.Parse", "WithRegion")
    builtins = frozenset(("require", "len", "append", "new", "make", "panic", "string"))

    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    def tree(self, path: str) -> ast.Module:
        from gate.readers.env_reads.go_tree import go_tree

        return go_tree(self._text(path))

    def imports(self, path: str) -> Iterator[str]:
        yield from self.shares_names_with(path)
        for name in _IMPORT.findall(self._text(path).partition("\nfunc ")[0]):
            yield from self._package_named(name)[:1]

    def shares_names_with(self, path: str) -> list[str]:
        return self.package(posixpath.dirname(path))

    def module(self, path: str, name: str) -> tuple[Thing, Iterable[str]]:
        files = self._package_named(name)
        return Imported(files[0]) if files else Outside(name), files

    def package(self, folder: str) -> list[str]:
        return self._packages.get(folder, [])

    def _package_named(self, name: str) -> list[str]:
        for module, folder in self._modules:
            if is_inside(name, module):
                return self.package(join(folder, posixpath.relpath(name, module)) or "")
        return []

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        packages: dict[str, list[str]] = {}
        for path in self._reading.find("deployed", "example"):
            if path.endswith(".go") and not _CONSTRAINED.search(self._text(path)[:3000]):
                packages.setdefault(posixpath.dirname(path), []).append(path)
        return packages

    @cached_property
    def _modules(self) -> list[tuple[str, str]]:
        """Each module's path and folder, the longest path first."""
        found = (
            (re.search(r"^module +(\S+)", self._text(path), re.M), path) for path in self._reading.index.named("go.mod")
        )
        return sorted(((name[1], posixpath.dirname(path)) for name, path in found if name), reverse=True)

    def _text(self, path: str) -> str:
        text = self._reading.text(path)
        return text.value if text else ""
