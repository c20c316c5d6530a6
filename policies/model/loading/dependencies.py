"""The Python packages that an image installs, and whether its code loads them."""

from collections.abc import Iterable
from functools import cached_property

from policies.model.files import is_inside
from policies.model.image import Dockerfile
from policies.model.packages import Requirement
from policies.model.repository import Model
from policies.model.source import Location

# A framework imports these by a name that stands in a URL or a setting.
_DRIVERS = ("psycopg2", "psycopg", "asyncpg", "MySQLdb")
_LOAD_DRIVERS = ("django", "sqlalchemy", "flask_sqlalchemy", "sqlmodel", "databases", "peewee", "tortoise", "alembic")


class Dependencies:
    def __init__(self, model: Model, dockerfile: Dockerfile) -> None:
        self._model, self._dockerfile = model, dockerfile
        self._held = {source for stage in dockerfile.used for _, source in stage.place.mounts}

    @cached_property
    def declared(self) -> dict[str, Requirement]:
        """A lock file also lists what only some extra or platform needs, so of those only pinned lists count."""
        images = [found for found in self._model.packages if found.dockerfile == self._dockerfile.path]
        takes_project = any(image.takes != "nothing" for image in images)
        projects = [one for one in self._model.packages if one.kind == "project" and self._holds(one.at.path)]
        # Of a workspace's many projects, only some may be installed.
        projects = [one for one in projects if one.folder == self._folder] or projects * (len(projects) == 1)
        pinned = (one for image in images for one in image.locked)
        lists = (*images, *projects) if takes_project else images
        return {
            one.name: one for one in (*pinned, *(each for found in lists for each in found.declared)) if not one.dev
        }

    def loading(self, module: str) -> Location | None:
        """Where the image's code imports this, or the framework that will."""
        names: Iterable[str] = (module, *_LOAD_DRIVERS) if module in _DRIVERS else (module,)
        return next((self._imports[name].labelled("loaded here") for name in names if name in self._imports), None)

    @property
    def _folder(self) -> str:
        return self._dockerfile.path.rpartition("/")[0]

    def _holds(self, path: str) -> bool:
        return any(is_inside(path, source) for source in self._held)

    @cached_property
    def _imports(self) -> dict[str, Location]:
        """What the containers' commands import as they start; with no entry in sight, what any module does."""
        modules = self._model.code.modules
        entrances = (one for one in self._model.entrances if one.process.dockerfile is self._dockerfile)
        paths = [entry.path for one in entrances for entry in one.entries] or list(filter(self._holds, modules))
        seen, found = set(paths), dict[str, Location]()
        for path in paths:
            for one in modules[path].imports if path in modules else ():
                if one.when in ("always", "main") or (one.when == "function" and one.paths):
                    paths += (each for each in one.paths if each not in seen)
                    seen.update(one.paths)
                    if one.is_outside:
                        found.setdefault(one.parts[0], one.at)
        return found
