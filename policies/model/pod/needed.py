"""The files of its image that a container needs in order to start."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from policies.model.contents.paths import top
from policies.model.contents.view import image_files
from policies.model.env_read import Entrance
from policies.model.files import is_inside
from policies.model.image import Copy, Dockerfile
from policies.model.pod.confinement import Confinement
from policies.model.pod.image_user import starts_nginx
from policies.model.process import Process
from policies.model.repository import Model
from policies.model.source import Location

_INTERPRETERS = r"python[\d.]*|node|bun|(ba|a|da)?sh|java|ruby|tsx"
_SCRIPT = r"[^-].*\.(py|[cm]?[jt]s|sh|jar|rb)"
_SITE = "/usr/share/nginx/html"
_MOST_MODULES = 500


class Needed(NamedTuple):
    path: str  # in the image
    at: Location | None  # the line that puts it there
    by: Location


def needed_files(model: Model, pod: Confinement, entrances: Sequence[Entrance]) -> Iterator[Needed]:
    process, dockerfile = pod.process, pod.process.dockerfile
    if dockerfile:
        yield from _of_commands(model, process, dockerfile, entrances)
    if starts_nginx(process):
        at = pod.container["image"].at
        yield Needed("/etc/nginx/nginx.conf", None, at)
        for step in dockerfile.final.steps if dockerfile else ():
            if isinstance(step, Copy) and step.destination.rstrip("/") == _SITE:
                yield Needed(f"{_SITE}/index.html", step.at, at)


def _of_commands(
    model: Model, process: Process, dockerfile: Dockerfile, entrances: Sequence[Entrance]
) -> Iterator[Needed]:
    """Its programs and scripts, then the modules that it imports, then its packages."""
    image, commands = image_files(dockerfile, model.files), process.script.commands
    for session in image.running([one for one in commands if not one.conditional], ""):
        command = session.command
        scripts = [word for word in command.args if re.fullmatch(_SCRIPT, word)][:1]
        paths = list(map(session.absolute, scripts if re.fullmatch(_INTERPRETERS, command.program) else ()))
        paths += [session.absolute("package.json")] if command.program in ("npm", "yarn", "pnpm") else []
        written = command.words[0].text
        for path in (session.absolute(written) if "/" in written else session.program(written)[0], *paths):
            if (
                path
                and not (entry := image.at_end().find(path)).is_absent
                and (entry.at or _is_built(dockerfile, path))
            ):
                yield Needed(path, entry.at, command.at)
    pieces = [
        one for one in image.stages[dockerfile.final.number].present if one.role == "library" and one.install.lists
    ]
    # A project that pip installs is imported from `site-packages` when its sources are gone.
    is_installed = any(
        "pip" in " ".join((one.install.command.program, *one.install.command.args))
        and not {"-e", "--editable"} & set(one.install.command.args)
        and any(map(model.files.is_folder, one.install.lists))
        for one in pieces
    )
    for entrance in (one for one in entrances if not one.command.conditional):
        for source in () if is_installed else _imported(model, [entry.path for entry in entrance.entries]):
            places = [path for path in entrance.command.place.standing(source) if image.at_end().find(path).is_present]
            if len(places) == 1:
                yield Needed(places[0], image.at_end().find(places[0]).at, entrance.command.at)
        if len({top(one.path) for one in pieces}) == 1:
            yield Needed(top(pieces[0].path), pieces[0].moved or pieces[0].install.command.at, entrance.command.at)


def _is_built(dockerfile: Dockerfile, path: str) -> bool:
    """Whether it lies where the build works. Elsewhere, a file that is not followed is one that a volume brings."""
    folders = (
        dockerfile.final.place.cwd,
        *(step.destination for step in dockerfile.final.steps if isinstance(step, Copy)),
    )
    return any(folder and folder != "/" and is_inside(path, folder.rstrip("/")) for folder in folders)


def _imported(model: Model, paths: list[str]) -> list[str]:
    seen = set(paths)
    for path in paths:
        module = model.code.modules.get(path)
        found = {each for one in module.imports if one.when == "always" for each in one.paths} if module else set()
        paths += sorted(found - seen) if len(seen) < _MOST_MODULES else []
        seen |= found
    # A package works without its `__init__.py`, unless that is what is asked for.
    return sorted(paths, key=lambda path: path.endswith("__init__.py"))
