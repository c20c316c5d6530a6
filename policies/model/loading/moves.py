"""Packages that one stage installs, and that the final stage's interpreter cannot use."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from policies.model.arguments import Arguments
from policies.model.contents.paths import top
from policies.model.contents.reach import Reach, offers
from policies.model.contents.replay import as_tool
from policies.model.contents.session import Session
from policies.model.contents.state import Piece, is_venv
from policies.model.contents.view import image_files
from policies.model.files import is_inside
from policies.model.image import Dockerfile
from policies.model.loading.dependencies import Dependencies
from policies.model.loading.native import ADDONS, COMPILED, PLATFORM_WHEELS, STABLE_ABI, is_compiled
from policies.model.loading.runtime import Runtime
from policies.model.process import Process
from policies.model.repository import Model
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Location, Value


class Move(NamedTuple):
    # `folder`: Python does not look where they are. `interpreter`: their links and scripts name one that is not there.
    fault: Literal["folder", "interpreter", "fetched", "not-searched", "libc", "abi", "wheels"]
    origin: Runtime
    final: Runtime
    sides: tuple[Location | None, ...]
    package: str = ""  # a compiled one
    language: Literal["Python", "Node"] = "Python"
    version: str = ""  # that they are installed for
    is_sure: bool = True


class Moves:
    """Of one container."""

    def __init__(self, model: Model, process: Process, dockerfile: Dockerfile) -> None:
        self._model, self._dockerfile, self._image = model, dockerfile, image_files(dockerfile, model.files)
        self._final, self._contents = Runtime(dockerfile, dockerfile.final), self._image.stages[dockerfile.final.number]
        self._dependencies = Dependencies(model, dockerfile)
        stage = dockerfile.final
        commands = process.script.commands or [Command((Value("python", stage.at),), process.env, stage.place)]
        self._reaches = [Reach(Session(self._contents, model.files, one, stage.accounts, ""), []) for one in commands]

    def first(self) -> Move | None:
        """One is enough, since making the stages alike mends them all."""
        libraries = [piece for piece in self._contents.present if piece.role == "library"]
        own = {id(command) for command in self._final.commands}
        renewed = {
            piece.install.language for piece in libraries if id(piece.install.command) in own and piece.install.lists
        }
        for piece in libraries:
            if piece.moved and piece.install.language not in renewed and (origin := self._runtime_of(piece)):
                if move := (self._of_node if piece.install.language == "node" else self._of_python)(piece, origin):
                    return move
        return next(self._of_wheels(), None)

    def _runtime_of(self, piece: Piece) -> Runtime | None:
        command = piece.install.command
        stages = (stage for stage in self._dockerfile.used if any(one is command for one in stage.commands))
        is_aimed = re.search(r"--(python-)?(platform|version)\b|--(libc|os|cpu)\b|(?i:_libc)", _said(command, True))
        return None if is_aimed else next((Runtime(self._dockerfile, stage) for stage in stages), None)

    def _of_python(self, piece: Piece, origin: Runtime) -> Move | None:
        final, install = self._final, piece.install
        reaching = [reach for reach in self._reaches if not reach.to_library(piece)]
        if not reaching or not (install.for_application or self._starts_from(piece)):
            return None
        (folder, version), (final_folder, final_version) = origin.python, final.python
        sides = (piece.moved, install.command.at.labelled("installed here"))
        move = Move("folder", origin, final, sides, version=version)
        differs = bool(version and final_version and version != final_version)
        asked = self._asked_of_uv(piece, origin)
        if asked and version and asked.text != version and self._starts_from(piece) and not self._keeps_fetched(piece):
            return move._replace(
                fault="fetched", version=asked.text, sides=(*sides, asked.at.labelled("asked for here"))
            )
        brings_python = (
            asked and asked.text != version or self._keeps_fetched(piece) or self._copies(f"{folder[:-4]}/lib/python3")
        )
        if _libcs_differ(origin, final):
            if found := self._compiled(move._replace(fault="libc")):
                return found
        if brings_python or not folder:
            return None
        search_path = " ".join(reach.session.setting("PYTHONPATH") for reach in reaching)
        is_pointed_at = "-packages" in search_path or not piece.path.endswith("-packages") or UNKNOWN in search_path
        if folder != final_folder and final.base and self._starts_from(piece) and self._lacks_python_in(folder, origin):
            return move._replace(fault="interpreter")
        landed = " ".join(copy.destination for copy in final.copies if copy.stage is not None)
        if not is_pointed_at and final_folder == "/usr/bin" != folder and piece.path.startswith("/usr/local/lib/"):
            return None if "dist-packages" in landed or self._is_mended else move._replace(fault="not-searched")
        if differs and (is_pointed_at or f"python{final_version}/" in landed + "/"):
            return self._compiled(move._replace(fault="abi"))
        return move if differs and not self._is_mended else None

    def _compiled(self, move: Move) -> Move | None:
        declared = self._dependencies.declared
        names = [name for name in COMPILED if name in declared and is_compiled(name, declared)]
        names = [name for name in names if move.fault == "libc" or name not in STABLE_ABI]
        names += ["psycopg"] if "psycopg" in declared and "binary" in declared["psycopg"].extras else []
        loaded = ((name, self._dependencies.loading(COMPILED.get(name, name))) for name in names)
        name, at = max(loaded, key=lambda pair: bool(pair[1]), default=("", None))
        sides = (*move.sides, at or declared[name].at.labelled("compiled")) if name else ()
        return move._replace(package=name, sides=sides, is_sure=bool(at)) if name else None

    def _starts_from(self, piece: Piece) -> bool:
        """Whether a command is one of the install's scripts, or its virtual environment's Python."""
        beside = [one for one in self._contents.present if one.role == "programs" and one.moved]
        beside = [one for one in beside if one.install is piece.install or top(one.path) == top(piece.path)]
        for reach in self._reaches:
            command = reach.session.command
            is_python = command.program.startswith("python")
            if "uv run" in command.wrappers or not (is_python or command.program in self._dependencies.declared):
                continue
            for one in beside:
                is_first = one.path in _before_system(reach.folders_for(command.words[0].text))
                if (
                    (is_venv(one) and is_first)
                    if is_python
                    else offers(one, command.program) and not reach.to_program(one, command.words[0].text)
                ):
                    return True
        return False

    def _lacks_python_in(self, folder: str, origin: Runtime) -> bool:
        is_copied = any(re.search(r"--(always-)?cop(y|ies)|--relocatable", _said(one)) for one in origin.commands)
        is_linked = any(one.program == "ln" and "python" in _said(one) for one in origin.commands)
        has_it = (
            self._final.is_full or any("python" in name for name in self._final.packages)
            if folder == "/usr/bin"
            else False
        )
        return not (is_copied or is_linked or has_it or self._is_mended or self._copies(f"{folder}/python3"))

    @property
    def _is_mended(self) -> bool:
        """The build links, moves or edits the interpreter or its folders."""
        said = (_said(command) for stage in self._dockerfile.used for command in stage.commands)
        mends = r"^(ln|mv|cp|sed|update-alternatives) .*(python|venv)|venv --upgrade( |$)"
        return self._contents.opaque or any(re.search(mends, text) for text in said)

    def _copies(self, path: str) -> bool:
        """Whether this part of another stage's own Python comes along."""
        sources = (
            source for copy in self._final.copies if copy.stage is not None or copy.image for source in copy.sources
        )
        return any(is_inside(path, re.sub(r"(python3)?[\d.]*\*?$", r"\1", source).rstrip("/")) for source in sources)

    def _keeps_fetched(self, piece: Piece) -> bool:
        """Whether it may run on a Python that uv downloads, which `image/install-left-behind` follows."""
        sources = (source for copy in self._final.copies for source in copy.sources)
        return (
            any(one.leans_on for one in self._contents.present if one.install is piece.install)
            or "UV_PYTHON_INSTALL_DIR" in piece.install.command.env.values
            or any(re.search(r"^/root(/\.local(/share(/uv.*)?)?)?$", source) for source in sources)
        )

    def _asked_of_uv(self, piece: Piece, origin: Runtime) -> Value | None:
        """The minor version for which uv makes the virtual environment, if anything names one."""
        made = (one for one in origin.commands if one.program == "uv" and {"sync", "venv"} & set(one.args[:1]))
        if piece.install.kind != "venv" or not (command := next(made, None)):
            return None
        if re.search(r"(?i)python.downloads|no.managed|only-system", _said(command, True)) or any(
            as_tool(one)[0] in ("venv", "virtualenv") for one in origin.commands
        ):
            return None
        given = [*command.options("-p", "--python"), *filter(None, [command.env.values.get("UV_PYTHON")])]
        entry = self._image.before(command).find(command.place.absolute(".python-version") or "")
        if not given and entry.is_present and (file := self._model.files.checked_out(entry.source)):
            given = [Value(file.data.decode(errors="replace").strip(), Location(entry.source))]
        found = re.fullmatch(r"(?:python)?(3\.\d+)[.\d]*", given[0].text) if given else None
        return given[0]._replace(text=found[1]) if found else None

    def _of_wheels(self) -> Iterator[Move]:
        """Wheels that one stage builds, and that the final one installs with no index to fall back on."""
        final = self._final
        installs = (one for one in final.commands if "install" in one.args and as_tool(one)[0] in ("pip", "uv"))
        install = next((one for one in installs if re.search(r"--no-index|/\*(\.whl)?( |$)", _said(one))), None)
        for stage in self._dockerfile.used if install and not install.conditional else ():
            origin = Runtime(self._dockerfile, stage)
            versions = {origin.python[1], final.python[1]}
            differs = len(versions - {""}) > 1
            for command in stage.commands if differs or _libcs_differ(origin, final) else ():
                program, words = as_tool(command)
                given = Arguments(words, "-r --requirement")
                if (
                    program == "pip"
                    and given.operands[:1] == ["wheel"]
                    and (given.has("-r", "--requirement") or not given.has("--no-deps"))
                ):
                    declared = self._dependencies.declared
                    wheels = COMPILED if given.has("--no-deps") else PLATFORM_WHEELS
                    names = (name for name in wheels if name in declared and name not in STABLE_ABI)
                    if name := next(
                        (
                            one
                            for one in names
                            if not (
                                given.has("--no-deps")
                                and one
                                in ("fastapi", "pydantic", "pydantic-settings", "sqlmodel", "openai", "anthropic")
                            )
                        ),
                        "",
                    ):
                        sides = (
                            (install.at.labelled("installed here"), command.at.labelled("built here"))
                            if install
                            else ()
                        )
                        yield Move("wheels", origin, final, sides, name, version=origin.python[1])

    def _of_node(self, piece: Piece, origin: Runtime) -> Move | None:
        final, files, path = self._final, self._model.files, piece.install.lists[0]
        is_foreign = _libcs_differ(origin, final)
        if not (is_foreign or len({origin.node, final.node} - {""}) > 1) or any(
            "rebuild" in one.args for one in final.commands
        ):
            return None
        text = found.data.decode("utf-8-sig", "replace") if (found := files.checked_out(path)) else "{}"
        try:
            wanted = dict(json.loads(text)["dependencies"])
        except (ValueError, KeyError, TypeError, RecursionError):
            return None
        for name, addon in ADDONS.items():
            major = re.match(r"[\^~=]?(\d+)", str(wanted.get(name)))
            if major and int(major[1]) < addon.until and (is_foreign or addon.is_for_one_node):
                at = Location(path, text[: max(text.find(f'"{name}"'), 0)].count("\n") + 1, label="compiled")
                lock = files.checked_out(posixpath.join(posixpath.dirname(path), "package-lock.json"))
                # With a lock file that does not record `libc`, npm installs sharp's binaries for both.
                has_both = name == "sharp" and lock and b"sharp-linuxmusl" in lock.data and b'"libc"' not in lock.data
                is_shimmed = is_foreign and final.has_package("gcompat|libc6-compat|musl")
                sides = (piece.moved, piece.install.command.at.labelled("installed here"), at)
                if not has_both:
                    return Move(
                        "libc" if is_foreign else "abi", origin, final, sides, name, "Node", origin.node, not is_shimmed
                    )
        return None


def _libcs_differ(one: Runtime, other: Runtime) -> bool:
    return {one.system.libc, other.system.libc} == {"glibc", "musl"}


def _said(command: Command, with_env: bool = False) -> str:
    settings = (f"{name}={value.text}" for name, value in command.env.values.items() if with_env)
    return " ".join((command.program, *command.args, *settings))


def _before_system(folders: list[str]) -> list[str]:
    return folders[: next((n for n, one in enumerate(folders) if one in ("/usr/local/bin", "/usr/bin")), len(folders))]
