"""Finds Python modules in an image as its interpreter would, and follows their imports."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from policies.model.code import Import
from policies.model.contents.tree import ABSENT, UNSEEN, Entry
from policies.model.import_roots import STDLIB
from policies.model.source import UNKNOWN, Location
from policies.model.startup.defect import Attempt, Defect
from policies.model.startup.packages import SitePackages

MOVES_THE_PATH = r"sys\.path\b|import path\b|addsitedir|chdir|pythonpath|__path__"
_ENDINGS = (".py", "/__init__.py")
_SETTINGS = "DJANGO_SETTINGS_MODULE"


class Importer:
    def __init__(self, attempt: Attempt, packages: SitePackages, folders: Sequence[str]) -> None:
        """`folders` are those that the command puts before PYTHONPATH."""
        self._attempt, self._packages, self._seen = attempt, packages, set[str]()
        self._roots = [*folders, *filter(None, attempt.session.setting("PYTHONPATH").split(":"))]

    def module(self, name: str, at: Location, as_main: bool = False) -> Iterator[Defect]:
        if not name or UNKNOWN in name or "/" in name or name.partition(".")[0] in STDLIB:
            return
        stem = name.replace(".", "/")
        path, entry = self._locate(stem, self._roots)
        if entry.is_absent:
            yield from self._missing(name, posixpath.join(self._roots[0], stem), at)
        elif entry.is_present:
            main = path.removesuffix("/__init__.py") + "/__main__.py"
            yield from self.file(main if as_main and self._attempt.find(main).is_present else path)

    def file(self, first: str) -> Iterator[Defect]:
        """The repository's own modules that it cannot load without, and theirs in turn."""
        attempt, waiting, missed = self._attempt, [first], []
        for path in waiting:
            entry = attempt.find(path)
            module = attempt.model.code.modules.get(entry.source)
            if path in self._seen or not module or entry.is_edited:
                continue
            self._seen.add(path)
            for found in (one for one in module.imports if one.when == "always"):
                dots = len(found.module) - len(found.module.lstrip("."))
                folders = [posixpath.normpath(path + "/.." * dots)] if dots else self._roots
                for parts in _own_modules(found):
                    there, located = self._locate("/".join(parts), folders)
                    waiting += [there] * (located.kind == "file")
                    name = "." * dots + ".".join(parts)
                    missed += [(name, posixpath.join(folders[0], *parts), found.at)] * located.is_absent
        if missed and not any(re.search(MOVES_THE_PATH, attempt.text(attempt.find(path))) for path in self._seen):
            yield from (defect for miss in missed for defect in self._missing(*miss))
        yield from self._settings(first)

    def _missing(self, name: str, stem: str, at: Location) -> Iterator[Defect]:
        # A package in the working folder hides any installed one of its name.
        is_closed = name[0] == "." or self._locate(name.partition(".")[0] + "/__init__", self._roots)[1].is_present
        if is_closed or not self._packages.may_hold(name):
            yield self._attempt.lacks("no-module", name, stem, at, *_ENDINGS)

    def _locate(self, stem: str, roots: Sequence[str]) -> tuple[str, Entry]:
        session, found = self._attempt.session, ABSENT
        for path in (session.absolute(posixpath.join(root, stem + end)) for root in roots for end in (*_ENDINGS, "")):
            entry = session.tree.find(path)
            if entry.kind == ("file" if path.endswith(".py") else "folder"):
                return path, entry
            found = UNSEEN if entry.state == "unknown" and path.endswith(".py") else found
        is_compiled = any(
            "compileall" in one.args or "cython" in one.program for one in self._attempt.dockerfile.commands
        )
        return "", UNSEEN if is_compiled else found

    def _settings(self, path: str) -> Iterator[Defect]:
        """Django's, for the files that load them."""
        attempt, command = self._attempt, self._attempt.session.command
        text = attempt.text(attempt.find(path)) if re.search(r"/(manage|[aw]sgi)\.py$", path) else ""
        default = re.search(rf"""setdefault\(\s*["']{_SETTINGS}["'],\s*["']([\w.]+)["']\s*,?\s*\)""", text)
        if not default or command.options("--settings", "-e", "--env") or re.search(f"{MOVES_THE_PATH}|dotenv", text):
            return
        given = command.env.values.get(_SETTINGS)
        at = given.at if given else Location(attempt.find(path).source, text.count("\n", 0, default.start()) + 1)
        if text.count(_SETTINGS) == 1 and (given or not command.env.open):
            yield from self.module(given.text if given else default[1], at)


def _own_modules(found: Import) -> Iterator[tuple[str, ...]]:
    submodules = ((*found.parts, each.name) for each in found.names if each.path)
    return filter(None, (found.parts if found.path else (), *submodules))
