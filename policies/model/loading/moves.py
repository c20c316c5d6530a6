"""Packages that one stage installs, and that the final stage's interpreter cannot use."""

import re
from typing import Literal, NamedTuple

from policies.model.contents.replay import as_tool
from policies.model.contents.state import Piece
from policies.model.contents.view import image_files
from policies.model.image import Dockerfile
from policies.model.loading.dependencies import Dependencies
from policies.model.loading.native import ADDONS, COMPILED, ON_PYDANTIC, STABLE_ABI, WITH_SPEEDUPS
from policies.model.loading.runtime import Runtime, said, text_in
from policies.model.repository import Model
from policies.model.source import Location

_FOR_ANOTHER_PLATFORM = r"--(python-)?(platform|version)\b|--(libc|os|cpu)\b|(?i:_libc=)"


class Move(NamedTuple):
    fault: Literal[
        "folder",  # they are in the folder of another minor version
        "misnamed",  # a path names another minor version than both stages have
        "not-searched",  # a distribution's Python does not look in `site-packages`
        "interpreter",  # their links and scripts name one that is not there
        "fetched",  # or one that uv downloaded
        "libc",
        "abi",
        "wheels",
    ]
    origin: Runtime
    final: Runtime
    sides: tuple[Location | None, ...]
    version: str  # that they are installed for
    package: str = ""  # a compiled one
    language: Literal["Python", "Node"] = "Python"
    is_sure: bool = True


def carried(model: Model, dockerfile: Dockerfile, language: str) -> list[tuple[Piece, Runtime]]:
    """The packages that reach the final stage from another. None if it installs the application's afresh."""
    contents = image_files(dockerfile, model.files).stages[dockerfile.final.number]
    pieces = [one for one in contents.present if one.role == "library" and one.install.language == language]
    own = {id(command) for stage in dockerfile.lineage(dockerfile.final) for command in stage.commands}
    if any(id(one.install.command) in own and one.install.lists for one in pieces):
        return []
    stages = {id(command): stage for stage in dockerfile.used for command in stage.commands}
    return [
        (one, Runtime(dockerfile, stages[id(one.install.command)]))
        for one in pieces
        if one.moved and id(one.install.command) in stages
        if not re.search(_FOR_ANOTHER_PLATFORM, said(one.install.command, with_env=True))
    ]


def moved_wheels(model: Model, dockerfile: Dockerfile) -> Move | None:
    """Wheels that one stage builds, and that the final one installs with no index to fall back on."""
    final = Runtime(dockerfile, dockerfile.final)
    takes_wheels = r"\b(pip[\d.]*) install .*(--no-index|/\*(\.whl)?( |$))"
    install = next((one for one in final.commands if re.search(takes_wheels, said(one)) and not one.conditional), None)
    if not install:
        return None
    for stage in dockerfile.used:
        origin = Runtime(dockerfile, stage)
        if not (origin.has_other_libc(final) or _differ(origin.python_version, final.python_version)):
            continue
        for command in (one for one in stage.commands if as_tool(one)[0] == "pip" and "wheel" in one.args[:3]):
            names = {*COMPILED, *WITH_SPEEDUPS} - set(STABLE_ABI)
            if "--no-deps" in command.args:
                names = names - {*ON_PYDANTIC, "pydantic", "flask", "jinja2"} if "-r" in command.args else set()
            if "install" not in command.args and (found := names & Dependencies(model, dockerfile).declared.keys()):
                sides = (install.at.labelled("installed here"), command.at.labelled("built here"))
                return Move("wheels", origin, final, sides, origin.python_version, min(found))
    return None


def moved_addon(model: Model, dockerfile: Dockerfile) -> Move | None:
    final = Runtime(dockerfile, dockerfile.final)
    if any("rebuild" in command.args for command in final.commands):
        return None
    for piece, origin in carried(model, dockerfile, "node"):
        path, is_foreign = piece.install.lists[0], origin.has_other_libc(final)
        if not (is_foreign or _differ(origin.node_version, final.node_version)):
            continue
        text, lock = text_in(model.files, path), text_in(model.files, path.replace("package.json", "package-lock.json"))
        listed = re.search(r'"dependencies"\s*:\s*\{[^}]*', text)
        for found in (
            re.compile(r'"([\w@/-]+)"\s*:\s*"[\^~=]?(\d{1,4})').finditer(text, *listed.span()) if listed else ()
        ):
            name, addon = found[1], ADDONS.get(found[1])
            # From a lock file that does not record `libc`, npm installs sharp's binaries for both.
            has_both = name == "sharp" and "sharp-linuxmusl" in lock and '"libc"' not in lock
            has_both = has_both or (name == "@prisma/client" and _generates_for_final(model, dockerfile))
            if addon and int(found[2]) < addon.until and (is_foreign or addon.is_for_one_node) and not has_both:
                at = Location(path, text.count("\n", 0, found.start()) + 1, label="compiled")
                sides = (piece.moved, piece.install.command.at.labelled("installed here"), at)
                move = Move("libc" if is_foreign else "abi", origin, final, sides, origin.node_version, name, "Node")
                return move._replace(is_sure=not (is_foreign and final.has_package("gcompat|libc6-compat|musl")))
    return None


def _generates_for_final(model: Model, dockerfile: Dockerfile) -> bool:
    """Prisma's engine is picked when its client is generated, by the machine or by the schema."""
    started = (
        one for process in model.processes if process.dockerfile is dockerfile for one in process.script.commands
    )
    commands = (*Runtime(dockerfile, dockerfile.final).commands, *started)
    schemas = [text_in(model.files, path) for path in model.files.under(dockerfile.context) if path.endswith(".prisma")]
    is_told = not schemas or any(re.search("binaryTargets|engineType", text) for text in schemas)
    return is_told or any("generate" in command.args for command in commands)


def _differ(version: str, other: str) -> bool:
    return bool(version and other and version != other)
