"""The packages that can be there when a module runs."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from policies.model.files import is_inside, parents
from policies.model.package_table import known, may_provide
from policies.model.packages import PackageSet, Requirement
from policies.model.repository import Model
from policies.model.source import Location

# Only old versions of Python need these, so no lock file of the table's had them.
_BACKPORTS = ("backports-", "standard-", "inspect2", "async-exit-stack", "async-generator")

# Images install these at any version, and what an old one brought in is little that a service would import.
_MANAGERS = ("poetry", "poetry-plugin-export", "pipenv", "pdm", "uv", "pip", "setuptools", "wheel")


class Supply:
    """What some lists install, with all that it depends on."""

    def __init__(self, sets: Sequence[PackageSet], with_dev: bool) -> None:
        self.sets = sets
        self.declared = [each for found in sets for each in found.declared if with_dev or not each.dev]
        self.locked = [each for found in sets for each in found.locked if with_dev or not each.dev]
        self.names = {each.name for each in self.locked}
        self.unread = next((found.unknown for found in sets if found.unknown), None)
        self.unfollowed: Location | None = None  # a requirement whose own dependencies are not known
        self.unknown: set[str] = set()  # the packages that the table lacks
        self._providers: dict[str, str | None] = {}
        self._follow()

    def provider(self, module: str) -> str | None:
        if module not in self._providers:
            self._providers[module] = min((name for name in self.names if may_provide(name, module)), default=None)
        return self._providers[module]

    @property
    def doubt(self) -> Location | None:
        return self.unread or self.unfollowed

    def _follow(self) -> None:
        own = {found.name for found in self.sets}
        direct = {each.name: each.versions for each in self.declared}
        waiting = [(each, each.at) for each in self.declared if each.name not in self.names]
        seen = set()
        for wanted, origin in waiting:
            if (key := (wanted.name, wanted.extras, wanted.versions)) in seen or wanted.name in own:
                continue
            seen.add(key)
            self.names.add(wanted.name)
            entry = known(wanted.name)
            self.unknown.update(() if entry else [wanted.name])
            is_followed = entry.covers(wanted.extras, wanted.versions) if entry else wanted.name.startswith(_BACKPORTS)
            if wanted.elsewhere or not (is_followed or wanted.name in _MANAGERS):
                self.unfollowed = self.unfollowed or origin.labelled(f"what `{wanted.name}` brings in is not known")
            for name, extras in entry.dependencies(wanted.extras, wanted.versions) if entry else ():
                waiting.append((Requirement(name, origin, extras, direct.get(name) or "?"), origin))


class Supplies:
    """Ties modules to lists: those of the folders above them, and those of the images that hold them."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._projects = {found.folder: found for found in model.packages if found.kind == "project"}
        self._named = {found.name: found for found in self._projects.values() if found.name}
        self._holding: dict[str, list[PackageSet]] = {}
        for found in model.packages:
            for held in found.holds:
                self._holding.setdefault(held, []).append(found)
        self._made: dict[tuple[object, ...], Supply] = {}

    def images(self, path: str) -> list[PackageSet]:
        return [image for above in (path, *parents(path)) for image in self._holding.get(above, ())]

    def project(self, path: str) -> PackageSet | None:
        return next(iter(self._above(path)), None)

    def anywhere(self, path: str, with_dev: bool) -> Supply:
        """All that the module may find, wherever it is run."""
        above, images = self._above(path), self.images(path)
        sets = [*above, *images] if above or any(image.declared for image in images) else []
        loose = (found for folder in parents(path) for found in self._loose.get(folder, ()))
        has_own = any(not each.dev for found in above for each in found.declared)
        return self._supply([*sets, *loose] if sets and not has_own else sets, with_dev)

    def in_image(self, image: PackageSet, path: str) -> Supply | None:
        """What this image installs, or None when its commands do not show that."""
        if image.takes == "nothing":
            return self._supply([image], True) if image.declared or image.locked else None
        held = (found for found in self._projects.values() if any(is_inside(found.at.path, h) for h in image.holds))
        return self._supply([image, *self._above(path), *held], image.takes == "all")

    def _above(self, path: str) -> list[PackageSet]:
        return [self._projects[folder] for folder in parents(path) if folder in self._projects]

    @cached_property
    def _loose(self) -> dict[str, list[PackageSet]]:
        """A list with no code under it, such as `deploy/requirements.txt`, is for the nearest folder that has some."""
        with_code = {above for path in self._model.files.paths if path.endswith(".py") for above in parents(path)}
        loose: dict[str, list[PackageSet]] = {}
        for folder in sorted(self._projects.keys() - with_code):
            nearest = next((above for above in parents(folder) if above in with_code), "")
            loose.setdefault(nearest, []).append(self._projects[folder])
        return loose

    def _supply(self, first: Iterable[PackageSet], with_dev: bool) -> Supply:
        sets = {id(found): found for found in first}
        if (key := (with_dev, *sets)) not in self._made:
            for found in (waiting := list(sets.values())):
                by_name = (self._named.get(each.name) for each in (*found.declared, *found.locked))
                for other in (*map(self._projects.get, found.includes), *by_name):
                    if other and id(other) not in sets:
                        sets[id(other)] = other
                        waiting.append(other)
            self._made[key] = Supply(waiting, with_dev)
        return self._made[key]
