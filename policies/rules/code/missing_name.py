import posixpath
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from assertions.names import nearest
from policies.model.code import Import, Module
from policies.model.import_roots import inside
from policies.model.repository import Model
from policies.model.service import Service
from policies.model.source import Location
from policies.rule import Example, Finding, Rule

_PYTHON_2_BUILTINS = (
    "apply basestring buffer cmp execfile file intern long raw_input reduce reload unichr unicode xrange"
)


class _Miss(NamedTuple):
    name: str
    owner: str  # the file or folder that lacks it
    at: Location
    error: str
    sure_to_run: bool = True


def check(model: Model) -> Iterator[Finding]:
    names, service = _Names(model), Service(model)
    misses: dict[tuple[str, str], list[tuple[bool, _Miss]]] = {}
    for module in model.code.modules.values():
        own = list(names.missing_in(module)) if module.checked else []
        for miss in [own[0]._replace(sure_to_run=False)] if names.is_left_over(module, own) else own:
            if (role := service.role(module)) != "tool":
                certain = miss.sure_to_run and role == "service" and not names.is_never_called(module, miss.at.line)
                misses.setdefault((miss.owner, miss.name), []).append((certain, miss))
    for miss in names.missing_at_start():
        misses.setdefault((miss.owner, miss.name), []).append((miss.sure_to_run, miss))
    for (owner, name), places in misses.items():
        certain, first = max(places, key=lambda place: place[0])
        others = (miss.at.labelled("also used here") for _, miss in places if miss.at != first.at)
        is_elsewhere = owner != first.at.path and model.files.is_file(owner)
        lack = f"has no module `{name}`" if first.error == "ModuleNotFoundError" else f"does not define `{name}`"
        yield Finding(
            f"{owner or 'the root folder'} {lack}, so this fails with {first.error}",
            names.advice(owner, name),
            f"name {name}",
            (first.at, *([Location(owner, label=f"no `{name}` here")] if is_elsewhere else ()), *others),
            "error" if certain else "warning",
        )


class _Names:
    def __init__(self, model: Model) -> None:
        self._files, self._modules, self._roots = model.files, model.code.modules, model.code.roots
        self._entrances = model.entrances
        self._has_python_2 = any(one.tool == "python" and one.line.startswith("2") for one in model.versions) or any(
            word.startswith("python2") for one in model.dockerfiles for command in one.commands for word in command.args
        )
        self._known: dict[str, frozenset[str] | None] = {}

    def missing_in(self, module: Module) -> Iterator[_Miss]:
        for found in module.imports:
            if found.root is not None and found.certain and found.when not in ("optional", "typing"):
                yield from self._of_import(module, found, found.root)
        for use in module.uses:
            if not use.assigns and (lack := self._lack(use.root, use.parts)):
                yield _Miss(*lack, use.at, "AttributeError")
        if module.unbound and (known := self._names(module.path)) is not None:
            unbound = (name for name in module.unbound if name.text not in known and name.text not in self._injected)
            for name in unbound:
                runs = name.at.line not in module.main_block or self._is_run(module)
                yield _Miss(name.text, module.path, name.at, "NameError", runs)

    def missing_at_start(self) -> Iterator[_Miss]:
        """What a command such as `gunicorn app.main:app` asks for."""
        for process, command, entries in self._entrances:
            for path, member in ((entry.path, entry.member) for entry in entries if entry.member):
                folder, _, file = path.rpartition("/")
                lack = self._lack(folder, (file.removesuffix(".py"), member), 1)
                if lack and not (file == "__init__.py" and member in self._roots.members(folder)):
                    sure = not command.conditional and (process.own_command or not process.inferred)
                    yield _Miss(member, path, command.at, "AttributeError", sure)

    def is_never_called(self, module: Module, line: int) -> bool:
        return any(
            not (each.is_used_here or each.handles_requests or each.name in self._wanted)
            for each in module.functions_at(line)[:1]
        )

    def is_left_over(self, module: Module, misses: Sequence[_Miss]) -> bool:
        """Django loads a `urls.py` only if something names it. One that lacks view upon view is named by nothing."""
        return (
            module.path.endswith("/urls.py")
            and len({miss.name for miss in misses}) > 2
            and not self._is_imported(module)
        )

    def _is_run(self, module: Module) -> bool:
        started = (entry for entrance in self._entrances for entry in entrance.entries)
        return any(entry.path == module.path and entry.as_main for entry in started) or not self._is_imported(module)

    def _is_imported(self, module: Module) -> bool:
        return any(module.path in found.paths for other in self._modules.values() for found in other.imports)

    def advice(self, owner: str, name: str) -> str:
        module = self._modules.get(owner)
        folder = posixpath.dirname(owner) if owner.endswith("__init__.py") else owner
        if near := nearest(name, {*(module.names if module else ()), *self._roots.members(folder)}, 0.6):
            return f"Use a name that exists, such as `{near}`, or write `{name}`."
        return f"Define or import `{name}`, or use a name that exists."

    def _of_import(self, module: Module, found: Import, root: str) -> Iterator[_Miss]:
        # A setting may switch it off.
        sure = found.when not in ("main", "condition") or bool(module.functions_at(found.at.line))
        for count, part in enumerate(found.parts):
            if not self._is_module(root, found.parts[: count + 1]):
                above = self._roots.file(root, ".".join(found.parts[:count]))
                folder = inside(root, "/".join(found.parts[:count]))
                is_closed = above in self._modules and not self._modules[above].dynamic if above else True
                if is_closed and not self._may_appear(folder, part):
                    owner = above if above and not above.endswith("__init__.py") else folder
                    yield _Miss(part, owner, found.at, "ModuleNotFoundError", sure)
                return
        for name in found.names:
            if name.name != "*" and (lack := self._lack(root, (*found.parts, name.name), len(found.parts))):
                yield _Miss(*lack, name.at, "ImportError", sure)

    def _lack(self, root: str, parts: Sequence[str], start: int = 0) -> tuple[str, str] | None:
        """The first part of a dotted name that is known not to exist, and the file or folder that lacks it."""
        for count, part in enumerate(parts[start:], start):
            path = self._roots.file(root, ".".join(parts[:count]))
            known = self._names(path) if path else frozenset()
            # A package's own name hides its submodule of that name.
            if count and (known is None or part in known):
                return None
            if not self._is_module(root, parts[: count + 1]):
                folder = inside(root, "/".join(parts[:count]))
                # django-simple-history adds `HistoricalOrder` to the module of `Order`.
                if known is None or part in known or part.removeprefix("Historical") in known or part.startswith("__"):
                    return None
                if {(path, part), (path, "*")} & self._assigned or self._may_appear(folder, part):
                    return None
                return part, path or folder
        return None

    def _is_module(self, root: str, parts: Sequence[str]) -> bool:
        return parts[-1] in self._roots.members(inside(root, "/".join(parts[:-1])))

    def _may_appear(self, folder: str, name: str) -> bool:
        """A module that a build generates or compiles, or that git does not hold."""
        if folder and not self._files.is_folder(folder):
            return False
        stem = inside(folder, name)
        return (
            "_pb2" in name
            or name in ("_version", "version", "gen", "generated", "proto", "protos")
            or self._files.may_exist(stem)
            or self._files.may_exist(stem + ".py")
            or any(path.startswith((stem + ".", stem + "_example.")) for path in self._files.under(folder))
        )

    def _names(self, path: str) -> frozenset[str] | None:
        """All that a module may hold, or None if that cannot be known."""
        if path not in self._known:
            self._known[path] = None  # for a ring of star imports
            if (module := self._modules.get(path)) and not module.dynamic:
                stars = [found for found in module.imports if found.names and found.names[0].name == "*"]
                more = [self._names(found.path) if found.path and found.certain else None for found in stars]
                if None not in more:
                    submodules = (self._roots.members(posixpath.dirname(each.path or "")) for each in stars)
                    self._known[path] = module.names.union(*filter(None, more), *submodules)
        return self._known[path]

    @cached_property
    def _injected(self) -> set[str]:
        """A loader may hand its plugins a name, as in `plugin.logger = ...`."""
        injected = {name for module in self._modules.values() for name in module.injected}
        return injected.union(_PYTHON_2_BUILTINS.split() if self._has_python_2 else ())

    @cached_property
    def _wanted(self) -> set[str]:
        """The names that one module takes from another, and those that Alembic or a container's command calls."""
        modules = self._modules.values()
        imported = {name.name for module in modules for found in module.imports for name in found.names}
        entries = [entry for entrance in self._entrances for entry in entrance.entries]
        started = (name for entry in entries for name in (entry.member, *entry.calls))
        return {"upgrade", *started, *imported, *(use.parts[-1] for module in modules for use in module.uses)}

    @cached_property
    def _assigned(self) -> set[tuple[str | None, str]]:
        """What one module sets on another."""
        uses = (use for module in self._modules.values() for use in module.uses if use.assigns)
        return {(self._roots.file(use.root, ".".join(use.parts[:-1])), use.parts[-1]) for use in uses}


RULE = Rule(
    id="code/missing-name",
    severity="error",
    summary="An import or call of a name that the repository's own code lacks",
    explanation="The function, class or module was never written, or was renamed or removed while a user of it stayed. "
    "A module that makes names as it runs is not judged. In a script that no container starts, it is a warning.",
    example=Example(
        "app/main.py",
        "from app.store import bulk_upsert_orders\n",
        "from app.store import insert_orders\n",
        {"app/store.py": "def insert_orders(rows): ...\n"},
    ),
    check=check,
)
