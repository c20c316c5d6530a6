"""Tells the modules that a service runs from the tools that lie beside them."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

from policies.model.code import Module, When
from policies.model.env_read import Entry
from policies.model.files import parents
from policies.model.repository import Model

# What a server, a worker or a framework loads by its name.
_MAIN = (
    r"(?:^|/)(?:main|app|server|worker|[aw]sgi|models|tasks|urls|apps|admin|settings)\.py$"
    r"|(?:^|/)(?:migrations|alembic)/"
)
_TOOL = (
    r"(?:^|/)(?:\.\w+|_?scripts?(?:[-_]\w+)?|tools?|tooling|bin|hack|contrib|dev|devtools|ci|notebooks?|experiments?|demos?"
    r"|archived?|bench\w*|load[-_]?test\w*|perf\w*)/|(?:^|/)(?:setup|noxfile|fabfile|\w*locust\w*|dodo|hatch_build)\.py$"
)


def _is_djangos_manage(module: Module) -> bool:
    """Any other `manage.py` is a script, unless a container starts it."""
    return module.path.endswith("manage.py") and any(found.module.startswith("django") for found in module.imports)


class Service:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._by_image: dict[str, set[str]] = {}

    def role(self, module: Module) -> Literal["service", "aside", "tool"]:
        """A module that nothing imports yet is still the service's when it lies among those that are imported."""
        if module.path in self._live:
            return "service"
        if self._is_tool(module.path):
            return "tool"
        is_among = not self._live or posixpath.dirname(module.path) in self._folders
        return "service" if is_among and not module.is_script else "aside"

    def loads(self, dockerfile: str, path: str) -> bool:
        """Whether a container of this image imports the module as it starts."""
        if dockerfile not in self._by_image:
            own = (each for each in self._model.entrances if not each.command.conditional)
            entries = (
                entry
                for process, _, entries in own
                if process.dockerfile and process.dockerfile.path == dockerfile
                for entry in entries
            )
            self._by_image[dockerfile] = self._reach((path for each in entries for path in self._first(each)), "always")
        return path in self._by_image[dockerfile]

    @cached_property
    def _live(self) -> set[str]:
        entries = [
            path
            for path, module in self._model.code.modules.items()
            if (module.handles_requests or re.search(_MAIN, path) or _is_djangos_manage(module))
            and not self._is_tool(path)
        ]
        entries += (entry.path for entrance in self._model.entrances for entry in entrance.entries)
        return self._reach(entries, "always", "function", "main", "condition")

    @cached_property
    def _folders(self) -> set[str]:
        return {posixpath.dirname(path) for path in self._live if not path.endswith("__init__.py")}

    def _is_tool(self, path: str) -> bool:
        is_named = re.search(_TOOL, path.removeprefix(self._model.files.project + "/"))
        return bool(is_named) or self._is_mounted(path)

    def _is_mounted(self, path: str) -> bool:
        """A file that a chart or a kustomization holds goes into a ConfigMap, for some other image to run."""
        files = self._model.files
        for folder in parents(path)[:-1]:
            if any(files.is_file(f"{folder}/{name}") for name in ("Dockerfile", "requirements.txt", "pyproject.toml")):
                return False
            if any(files.is_file(f"{folder}/{name}") for name in ("Chart.yaml", "kustomization.yaml")):
                return True
        return False

    def _first(self, entry: Entry) -> Iterator[str]:
        """The entry's file, and what its factory or its main block imports."""
        yield entry.path
        if module := self._model.code.modules.get(entry.path):
            for found in module.imports:
                around = [each.name for each in module.functions_at(found.at.line)]
                is_called = len(around) == 1 and around[0] in (entry.calls or ("main",) * entry.as_main)
                if (found.when == "function" and is_called) or (found.when == "main" and entry.as_main and not around):
                    yield from found.paths

    def _reach(self, entries: Iterable[str], *whens: When) -> set[str]:
        reached = set(entries)
        for path in (waiting := list(reached)):
            if module := self._model.code.modules.get(path):
                new = {each for found in module.imports if found.when in whens for each in found.paths} - reached
                reached |= new
                waiting += new
        return reached
