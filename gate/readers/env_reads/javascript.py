"""The imports of JavaScript and TypeScript, and Prisma's schema, as the walker asks about them."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator

from gate.readers.env_reads.values import Imported, Outside, Thing
from gate.readers.reading import Reading
from policies.model.files import FileIndex, join, parents
from policies.patterns import lazy_pattern

_SUFFIXES = (".ts", ".js", ".mts", ".mjs", ".cts", ".cjs", ".tsx", ".jsx")
_IMPORT = lazy_pattern(r"""(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']""")
_EXPORT_ALL = lazy_pattern(r"""export\s*\*\s*from\s*["']([^"'\n]+)["']""")
_LOADS_ON_IMPORT = ("dotenv/config", "dotenv-flow/config", "dotenv-safe/config", "@dotenvx/dotenvx/config")
_PRISMA_URL = lazy_pattern(r'^[ \t]*(?:url|directUrl)[ \t]*=[ \t]*(env\("(\w+)"\))', re.M)


class JavaScript:
    mentions = (
        "process.env",
        "dotenv",
        "env-var",
        "node:process",
        "Deno.env",
        "@nestjs/config",
        "loadEnv",
        'env("',
        "aws-sdk",
    )
    builtins = frozenset(("process", "require", "Object", "Boolean", "Deno", "<asserted>"))

    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    def tree(self, path: str) -> ast.Module | None:
        source = self._text(path)
        if path.endswith(".prisma"):
            return _prisma_tree(source)
        if len(source) > 500 * (source.count("\n") + 10):
            return None  # a bundle
        from gate.readers.env_reads.javascript_tree import javascript_tree

        return javascript_tree(source, has_jsx=not path.endswith("ts"))

    def imports(self, path: str) -> Iterator[str]:
        for name in _IMPORT.findall(self._text(path)):
            if (
                found := prisma_schema(self._reading.index, parents(path))
                if name == "@prisma/client"
                else self._resolve(path, name)
            ):
                yield found

    def shares_names_with(self, path: str) -> list[str]:
        return [found for name in _EXPORT_ALL.findall(self._text(path)) if (found := self._resolve(path, name))]

    def module(self, path: str, name: str) -> tuple[Thing, Iterable[str]]:
        if found := self._resolve(path, name):
            return Imported(found), [found]
        return Outside("dotenv/config" if name in _LOADS_ON_IMPORT else name.removeprefix("node:")), []

    def _resolve(self, path: str, name: str) -> str | None:
        index = self._reading.index
        if name.startswith("."):
            return script_file(index, join(posixpath.dirname(path), name))
        # The usual aliases of tsconfig.json: `@/config`, `~/config` and `src/config`.
        if aliased := re.fullmatch(r"(?:[@~#]|src)/(.+)", name):
            package = next(
                (folder for folder in parents(path) if index.is_file(posixpath.join(folder, "package.json"))), ""
            )
            return script_file(index, join(package, "src/" + aliased[1])) or script_file(
                index, join(package, aliased[1])
            )
        return None

    def _text(self, path: str) -> str:
        text = self._reading.text(path)
        return text.value if text else ""


def script_file(index: FileIndex, path: str | None) -> str | None:
    """The source that Node or TypeScript takes `path` for."""
    if path is None:
        return None
    stems = (path, re.sub(r"\.[cm]?js$", "", path), posixpath.join(path, "index"))
    found = (stem + suffix for stem in stems for suffix in ("", *_SUFFIXES))
    return next((file for file in found if file.endswith(_SUFFIXES) and index.is_file(file)), None)


def prisma_schema(index: FileIndex, folders: Iterable[str]) -> str | None:
    places = (posixpath.join(folder, name) for folder in folders for name in ("prisma/schema.prisma", "schema.prisma"))
    return next(filter(index.is_file, places), None)


def _prisma_tree(source: str) -> ast.Module:
    """Prisma loads `.env`, and then fails without each variable of its data source."""
    body = ast.parse('require("dotenv").config()').body
    for match in _PRISMA_URL.finditer(source):
        body += (read := ast.parse(f'require("prisma/config").env("{match[2]}")')).body
        for node in ast.walk(read):
            if isinstance(node, ast.expr):
                node.lineno = node.end_lineno = source.count("\n", 0, match.start()) + 1
                node.col_offset, node.end_col_offset = match.start(1) - match.start(), match.end(1) - match.start()
    return ast.Module(body, [])
