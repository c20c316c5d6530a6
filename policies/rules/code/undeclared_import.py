import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from policies.model.code import Import, Module
from policies.model.import_roots import STDLIB
from policies.model.package_table import core_name, import_names, may_provide, providers
from policies.model.packages import UNREADABLE, normalise
from policies.model.repository import Model
from policies.model.service import Service
from policies.model.source import Location
from policies.model.supply import Supplies, Supply
from policies.rule import Example, Finding, Gap, Rule
from policies.rules.code._forbidden import bans

_INSTALLERS = ("pip", "setuptools", "pkg_resources", "wheel")  # lock files leave them out
# Programs that load a user's code into their own environment.
_HOSTS = {"airflow", "ansible", "awsglue", "bpy", "frappe", "homeassistant", "odoo", "pyspark", "qgis", "salt", "uwsgi"}
_IN_LAMBDA = ("boto3", "botocore", "s3transfer", "jmespath", "dateutil", "urllib3", "six")


class _Lack(NamedTuple):
    package: str
    why: str
    sides: tuple[Location, ...]
    certain: bool
    is_unseen: bool = False  # more is installed than can be read, which is then the one cause
    doubt: Location | None = None  # what may bring it in all the same


def check(model: Model) -> Iterator[Finding | Gap]:
    judge, banned = _Judge(model), list(bans(model))
    lacks: dict[tuple[str, str], list[tuple[_Lack, Import]]] = {}
    for module in model.code.modules.values() if model.packages else ():
        for found in judge.outside_imports(module):
            if (lack := judge.lack(module, found)) and not any(ban.names_import(found) for ban in banned):
                lacks.setdefault(("" if lack.is_unseen else lack.package, lack.sides[0].path), []).append((lack, found))
    missed = Counter(listed_in for _, listed_in in lacks)
    for (_, listed_in), places in lacks.items():
        lack, first = max(places, key=lambda place: place[0].certain)
        others = (found.at.labelled("also imported here") for _, found in places if found is not first)
        package, names = lack.package, "`, `".join(dict.fromkeys(found.parts[0] for _, found in places))
        if lack.doubt and _is_relied_on([found for _, found in places]):
            yield Gap(f"the import of `{names}`", f"{lack.doubt.path}: {lack.doubt.label}", first.at.path)
            continue
        if missed[listed_in] > 1 and judge.is_unused(first.at.path):
            yield Gap(
                f"the import of `{names}`", f"{listed_in} is not the list that this code is run with", first.at.path
            )
            continue
        outcome = "fails" if lack.certain else "may fail"
        yield Finding(
            f"the import of `{names}` {outcome} with ModuleNotFoundError: {lack.why}",
            f"Use a package that the project has, or add `{package}` to the dependencies in {listed_in}."
            if providers(first.targets[0])
            else f"Check that this package exists and is the one you mean, and only then add it to {listed_in}.",
            f"package {package}",
            (first.at, *lack.sides, *others),
            "error" if lack.certain else "warning",
        )


def _is_relied_on(imports: list[Import]) -> bool:
    """A slip is one package in a file or two. More than that shows that what cannot be followed does supply them."""
    return len({found.parts[0] for found in imports}) > 1 or len({found.at.path for found in imports}) > 2


class _Judge:
    def __init__(self, model: Model) -> None:
        self._model, self._service, self._supplies = model, Service(model), Supplies(model)

    def outside_imports(self, module: Module) -> list[Import]:
        if not module.checked or module.finds_own_packages:
            return []
        outside = [found for found in module.imports if found.is_outside and found.parts[0] not in STDLIB]
        if not outside or self._service.role(module) == "tool":
            return []
        supply = self._supplies.anywhere(module.path, with_dev=True)
        if not supply.sets or (supply.unread and supply.unread.label == UNREADABLE):
            return []
        if any(each.parts[0] in _HOSTS and not _gives(supply, each) for each in outside):
            return []
        return [
            each for each in outside if each.when not in ("optional", "typing") and each.parts[0] not in _INSTALLERS
        ]

    def lack(self, module: Module, found: Import) -> _Lack | None:
        supply = self._supplies.anywhere(module.path, with_dev=True)
        if package := _gives(supply, found):
            return self._left_out(module, found, package, supply)
        top, likely = found.parts[0], providers(found.targets[0])
        if self._may_be_own(module, found, bool(likely)) or self._comes_from_elsewhere(module, found):
            return None
        # `prometheus-flask-exporter`, which the table lacks, is built on `prometheus_client`.
        if any(top.partition("_")[0].lower() in name.split("-") for name in supply.unknown):
            return None
        doubt = supply.doubt or (None if likely else self._unexplained(supply))
        in_request = any(
            each.handles_requests or each.is_task or each.name in self._called
            for each in module.functions_at(found.at.line)
        )
        runs = found.when == "always" or (found.when == "function" and in_request)
        has_layers = not self._supplies.images(module.path) and self._uses_lambda
        lock = supply.locked[0].at.path if supply.locked and not supply.unfollowed else None
        why = f"no package in {lock} provides it" if lock else "nothing that is declared brings it in"
        sides = (supply.sets[0].at.labelled("not in this list"), *([doubt] if doubt else ()))
        certain = runs and not doubt and not has_layers and self._service.role(module) == "service"
        return _Lack(likely[0] if likely else top, why, sides, certain, bool(supply.unread), supply.doubt)

    def is_unused(self, path: str) -> bool:
        """Whether no code imports anything from this module's lists, and no image or job installs them for it."""
        supply = self._supplies.anywhere(path, with_dev=True)
        if any(image.declared or image.locked for image in self._supplies.images(path)):
            return False
        return not any(may_provide(each.name, name) for each in supply.declared for name in self._imported)

    def _left_out(self, module: Module, found: Import, package: str, everything: Supply) -> _Lack | None:
        """Some list has the package, but not one that the image installs."""
        is_surely_it = package in providers(found.targets[0]) or core_name(package) == normalise(found.parts[0])
        for dockerfile, supply in self._production(module.path) if found.when == "always" and is_surely_it else ():
            if not supply.unread and not _gives(supply, found) and not self._may_be_own(module, found, True):
                listed = [each for each in (*everything.declared, *everything.locked) if each.name == package][:1]
                why = f"{dockerfile} does not install `{package}`" if dockerfile else f"`{package}` is not a dependency"
                why += ", and only a list for development has it" if not listed or listed[0].dev else ""
                installs = (supply.declared or supply.locked or supply.sets)[0].at.labelled("not in this list")
                sides = (installs, *(each.at.labelled("declared here") for each in listed))
                return _Lack(package, why, sides, certain=bool(dockerfile) and not supply.doubt)
        return None

    def _production(self, path: str) -> Iterator[tuple[str, Supply]]:
        """Each image that loads the module, with what it installs; with no image, the main dependencies."""
        images = self._supplies.images(path)
        for image in images:
            if self._service.loads(image.dockerfile, path) and (supply := self._supplies.in_image(image, path)):
                yield image.dockerfile, supply
        if not images and self._model.code.modules[path].handles_requests:
            yield "", self._supplies.anywhere(path, with_dev=False)

    def _may_be_own(self, module: Module, found: Import, is_well_known: bool) -> bool:
        """A module that is generated, compiled, kept out of git, or somewhere else on the path."""
        top, folder = found.parts[0], posixpath.dirname(module.path)
        holders = self._model.code.roots.holders(top)
        if is_well_known:
            roots = self._model.code.roots
            return any(roots.file(root, found.module) for root in holders if root == folder or not roots.file(root, ""))
        project = self._supplies.project(module.path)
        near = (posixpath.join(root, top) for root in (folder, project.folder if project else ""))
        return bool(
            holders
            or re.search(r"_pb2|^_|^(?:gen|generated|protos?)$|^local_|_local$", top)
            or top in self._stems
            or any(self._model.files.may_exist(stem + ending) for stem in near for ending in ("", ".py"))
        )

    def _comes_from_elsewhere(self, module: Module, found: Import) -> bool:
        if self._supplies.images(module.path):
            return False
        installed = (each.name for own in self._model.packages if own.kind == "commands" for each in own.declared)
        return (found.parts[0] in _IN_LAMBDA and self._uses_lambda) or any(
            may_provide(name, found.targets[0]) for name in installed
        )

    def _unexplained(self, supply: Supply) -> Location | None:
        """A package that no import is seen to use may be imported under a name that the table lacks."""
        for each in supply.declared:
            if not import_names(each.name) and not any(may_provide(each.name, name) for name in self._imported):
                return each.at.labelled("unless this package provides it")
        return None

    @cached_property
    def _called(self) -> set[str]:
        handlers = (
            each for module in self._model.code.modules.values() for each in module.functions if each.handles_requests
        )
        return {call.name.rpartition(".")[2] for handler in handlers for call in handler.calls}

    @cached_property
    def _imported(self) -> set[str]:
        modules = self._model.code.modules.values()
        return {found.module for module in modules for found in module.imports if found.is_outside}

    @cached_property
    def _stems(self) -> set[str]:
        sources = (path for path in self._model.files.paths if re.search(r"\.(?:py[xic]|py\.\w+|so|pyd|thrift)$", path))
        return {posixpath.basename(path).partition(".")[0] for path in sources}

    @cached_property
    def _uses_lambda(self) -> bool:
        modules = self._model.code.modules.values()
        return any(re.fullmatch("(lambda_)?handler", each.name) for module in modules for each in module.functions)


def _gives(supply: Supply, found: Import) -> str | None:
    return next(filter(None, map(supply.provider, found.targets)), None)


RULE = Rule(
    id="code/undeclared-import",
    severity="error",
    summary="An import of a package that nothing installs",
    explanation="The import works on a machine that happens to have the package, and fails in the image. What a "
    "declared package depends on counts as installed. The finding is an error when a lock file or the table of common "
    "packages accounts for everything installed and the service surely runs the import; otherwise it is a warning.",
    example=Example(
        "app/session.py",
        "from aiohttp import web\n",
        "from pydantic import BaseModel\n",
        {"requirements.txt": "fastapi==0.115.6\n"},
    ),
    check=check,
)
