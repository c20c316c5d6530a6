"""Where each environment has its env.py, its configuration and its revisions."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from gate.readers.migrations.configs import HERE, Config, read_configs
from gate.readers.migrations.dialect import dialect_named
from gate.readers.reading import Reading
from policies.model.database.schema import Dialect
from policies.model.files import is_inside, join, parents
from policies.model.source import UNKNOWN, Location, Value
from policies.patterns import lazy_pattern
from policies.wording import shown

_CONFIG_ENDINGS = (".ini", ".cfg", ".conf", "pyproject.toml")
_NO_TEMPLATE = f"[^{{${UNKNOWN}]+"
_SETS_LOCATIONS = lazy_pattern(r"""["'](?:recursive_)?version_locations["'] *(?:,|\] *=)|\bversion_locations *=""")


class Layout(NamedTuple):
    folder: str
    config: Config
    run_from: str
    version_folders: tuple[str, ...]
    is_complete: bool = True  # false when some revisions lie outside the repository
    dialect: Dialect | None = None  # where each has a folder of revisions to itself
    is_guessed: bool = False  # code sets the folders, and these are only the likely ones


def find_layouts(reading: Reading) -> list[Layout]:
    layouts = [one for layout in _layouts(reading) for one in _as_code_arranges(reading, layout)]
    layouts = [one for one in layouts if _has_revisions(reading, one)] or layouts  # the others are templates
    chosen = reading.spec.database.folder
    return [one for one in layouts if chosen and chosen.text in (one.folder, *one.version_folders)] or layouts


def sets_locations(reading: Reading) -> Location | None:
    """Where code tells Alembic where its revisions are, over whatever a file says."""
    for text in (reading.peek(path) for path in reading.find("deployed") if path.endswith(".py")):
        if text and "version_locations" in text.value and (found := _SETS_LOCATIONS.search(text.value)):
            return text.locate(found.start())
    return None


def _as_code_arranges(reading: Reading, layout: Layout) -> list[Layout]:
    """Alembic does not look into the folders within `versions`, unless it is told to."""
    if layout.config.is_recursive or layout.config.version_locations:
        return [layout]
    deep = layout._replace(config=layout.config._replace(is_recursive=True))
    folders = sorted({posixpath.dirname(path) for path in revision_paths(reading, deep)})
    if {*folders} <= {*layout.version_folders} or not sets_locations(reading):
        return [layout]
    dialects = [dialect_named(posixpath.basename(folder)) for folder in folders]
    layout = layout._replace(is_guessed=True)
    if all(dialects):
        return [
            layout._replace(version_folders=(one,), dialect=its) for one, its in zip(folders, dialects, strict=True)
        ]
    return [layout._replace(version_folders=tuple(folders))]


def _layouts(reading: Reading) -> list[Layout]:
    spec = reading.spec.database
    if spec.alembic:
        return _named_layouts(reading, spec.alembic)
    paths = reading.find("deployed")
    if spec.folder and not (reading.index.is_folder(spec.folder.text) or reading.index.is_file(spec.folder.text)):
        reading.cannot_check(spec.folder.at, "`database.folder`", f"there is no folder {shown(spec.folder.text)}")
    elif spec.folder:
        named = spec.folder.text
        nearby = (path for path in reading.index.paths if is_inside(named, posixpath.dirname(path)))
        every = _layouts_among(reading, sorted({*paths, *reading.index.under(named), *nearby}))
        return [
            one
            for one in every
            if is_inside(one.folder, named)
            or any(is_inside(named, own) or is_inside(own, named) for own in one.version_folders)
        ]
    return _layouts_among(reading, paths)


def revision_paths(reading: Reading, layout: Layout) -> list[str]:
    paths = {
        reading.files.target(path) or path: None
        for folder in layout.version_folders
        for path in reading.index.under(folder)
        if path.endswith(".py")
        and not posixpath.basename(path).startswith((".#", "__init__"))
        and (layout.config.is_recursive or posixpath.dirname(path) == folder)
    }
    return list(paths)


def _named_layouts(reading: Reading, named: Value) -> list[Layout]:
    path, index = named.text, reading.index
    if index.is_folder(path) or posixpath.basename(path) == "env.py":
        folder = path if index.is_folder(path) else posixpath.dirname(path)
        every = _layouts_among(reading, sorted({*reading.find("deployed"), *index.under(folder)}))
        within = [one for one in every if is_inside(one.folder, folder)]
        layouts = [one for one in within if one.folder == folder] or within
        why = f"there is no Alembic environment in {shown(folder or '.')}"
    elif index.is_file(path):
        try:
            layouts = _distinct(list(_configured(reading, path)))
            why = f"{shown(path)} has no `script_location` that leads to an env.py"
        except ValueError as error:
            layouts, why = [], f"{shown(path)}: {error}"
    else:
        layouts, why = [], f"there is no file {shown(path)}"
    if not layouts:
        reading.cannot_check(named.at, "`database.alembic`", why)
    return layouts


def _layouts_among(reading: Reading, paths: list[str]) -> list[Layout]:
    layouts: list[Layout] = []
    configs = [path for path in paths if path.endswith(_CONFIG_ENDINGS)]
    for path in sorted(configs, key=lambda path: (posixpath.basename(path) != "alembic.ini", path.endswith(".toml"))):
        text = reading.peek(path)
        if text and re.search(r"(?m)^\s*(?:script_location\b|\[(?:tool\.)?alembic\])", text.value):
            try:
                layouts += _configured(reading, path)
            except ValueError as error:
                reading.skip_file(path, str(error))
    taken = {layout.folder for layout in layouts}
    for path in paths:
        folder = posixpath.dirname(path)
        if posixpath.basename(path) == "env.py" and folder not in taken and _is_environment(reading, folder):
            layouts.append(_layout(reading, Config(), folder, posixpath.dirname(folder)))
    return sorted(_distinct(layouts), key=lambda layout: layout.folder)


def _distinct(layouts: list[Layout]) -> list[Layout]:
    """A file for each stage, or a section for each tenant, runs the same revisions."""
    first: dict[object, Layout] = {}
    for layout in layouts:
        first.setdefault(frozenset(layout.version_folders) or layout.folder, layout)
    return list(first.values())


def _configured(reading: Reading, path: str) -> Iterator[Layout]:
    here = posixpath.dirname(path)
    for config in read_configs(reading, path):
        found = [
            (folder, start)
            for start in parents(path)
            for folder in _folders_for(reading, config.script_location, here, start)
            if config.script_location and reading.index.is_file(posixpath.join(folder, "env.py"))
        ]
        if found:
            yield _layout(reading, config, *found[0])
        elif _is_environment(reading, here):  # Flask-Migrate, and other code that sets `script_location` itself
            yield _layout(reading, config, here, posixpath.dirname(here))
        elif re.fullmatch(_NO_TEMPLATE, config.script_location) and not reading.spec.database.alembic:
            why = f"its `script_location`, {shown(config.script_location)}, has no env.py here"
            reading.skip(Location(path), why)


def _layout(reading: Reading, config: Config, folder: str, run_from: str) -> Layout:
    if not config.version_locations:
        return Layout(folder, config, run_from, (_through_link(reading, posixpath.join(folder, "versions")),))
    here, folders, is_complete = posixpath.dirname(config.path), [], True
    for written in config.version_locations:
        candidates = [
            one for start in (run_from, *parents(config.path)) for one in _folders_for(reading, written, here, start)
        ]
        if found := next(filter(reading.index.is_folder, candidates), None):
            folders.append(found)
        elif not candidates or UNKNOWN in written or ":" in written or reading.index.may_exist(candidates[0]):
            is_complete = False  # a folder that is simply missing is passed over by Alembic too
    return Layout(folder, config, run_from, tuple(dict.fromkeys(folders)), is_complete)


def _folders_for(reading: Reading, written: str, here: str, start: str) -> list[str]:
    """Where a configured path may lead when Alembic is run from `start`."""
    if written.startswith(HERE):
        found = [join(here, "./" + written.removeprefix(HERE))]
    elif written.startswith("/"):  # inside an image, where some leading folders stand for the repository
        parts = written.strip("/").split("/")
        found = [join(start, "/".join(parts[count:])) for count in range(1, len(parts))]
    elif ":" in written:
        package, *inner = written.split(":")
        found = [join(start, posixpath.join(root, package.replace(".", "/"), *inner)) for root in ("", "src")]
    else:
        found = [join(start, written.replace("\\", "/"))]
    return [_through_link(reading, folder) for folder in found if folder is not None]


def _through_link(reading: Reading, folder: str) -> str:
    return (reading.index.is_file(folder) and reading.files.target(folder)) or folder


def _has_revisions(reading: Reading, layout: Layout) -> bool:
    return not layout.is_complete or bool(revision_paths(reading, layout))


def _is_environment(reading: Reading, folder: str) -> bool:
    if not reading.index.is_file(path := posixpath.join(folder, "env.py")):
        return False
    text = reading.peek(path)
    is_alembics = bool(text and re.search(r"(?m)^\s*(?:from|import) alembic\b", text.value))
    has_template = reading.index.is_file(posixpath.join(folder, "script.py.mako"))
    has_versions = reading.index.is_folder(posixpath.join(folder, "versions"))
    return (is_alembics and (has_versions or has_template)) or (has_versions and has_template)
