"""Python's imports, as the walker asks about them."""

import ast
import builtins
import posixpath
from collections.abc import Iterable, Iterator

from gate.readers.env_reads.values import Imported, Outside, Thing
from gate.readers.python.syntax import parse
from gate.readers.reading import Reading
from policies.model.code import Code, Import
from policies.patterns import lazy_pattern

_NAMED_IN_TEXT = lazy_pattern(r"""(?:from_object|import_module|\binclude|uvicorn\.run)\(\s*["']([\w.]+)""")


class Python:
    mentions = (
        "environ",
        "getenv",
        "putenv",
        "BaseSettings",
        "dotenv",
        "decouple",
        "starlette.config",
        "dj_database",
        "region_name",
        "_env(",
        "from_envvar",
        "_secrets(",
    )
    builtins = frozenset(vars(builtins))

    def __init__(self, reading: Reading, code: Code) -> None:
        self._reading, self._code = reading, code

    def tree(self, path: str) -> ast.Module | None:
        return parse(self._reading, path)

    def imports(self, path: str) -> Iterator[str]:
        for found in self._imports(path):
            yield from found.paths if found.when != "typing" else ()
        text = self._reading.text(path)
        if text and any(word in text.value for word in ("from_object", "import_module", "include(", "uvicorn.run")):
            for name in _NAMED_IN_TEXT.findall(text.value):
                yield from self._named(path, name)

    def shares_names_with(self, path: str) -> list[str]:
        return [
            found.path for found in self._imports(path) if found.path and found.names and found.names[0].name == "*"
        ]

    def module(self, path: str, name: str) -> tuple[Thing, Iterable[str]]:
        """`name` is `a.b` for `import a.b`, and `a.b:c` for `from a.b import c`."""
        module, _, member = name.partition(":")
        for found in self._imports(path):
            if found.module != module:
                continue
            wanted = next((one for one in found.names if one.name == member), None)
            if wanted and wanted.path:
                return Imported(wanted.path), found.paths
            if wanted or not (member or found.names):
                outside = Outside(name.replace(":", "."))
                return Imported(found.path, (member,) if member else ()) if found.path else outside, found.paths
        return Outside(name.replace(":", ".")), self._named(path, module)

    def _named(self, path: str, name: str) -> list[str]:
        """The files that a text such as `config.Production` imports."""
        parts = name.split(".")
        found = (
            self._code.resolve(".".join(parts[: count + 1]), posixpath.dirname(path)) for count in range(len(parts))
        )
        return list(filter(None, found)) if parts[0] else []

    def _imports(self, path: str) -> tuple[Import, ...]:
        module = self._code.modules.get(path)
        return module.imports if module else ()
