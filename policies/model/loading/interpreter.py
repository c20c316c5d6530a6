"""Python packages from another stage, against the interpreter that a container starts."""

import re

from policies.model.contents.paths import top
from policies.model.contents.reach import Reach, offers
from policies.model.contents.replay import as_tool
from policies.model.contents.session import Session
from policies.model.contents.state import Piece, is_venv
from policies.model.contents.view import image_files
from policies.model.files import is_inside
from policies.model.image import Dockerfile
from policies.model.loading.dependencies import Dependencies
from policies.model.loading.moves import Move, carried
from policies.model.loading.native import COMPILED, STABLE_ABI, is_compiled
from policies.model.loading.runtime import Runtime, said, text_in
from policies.model.process import Process
from policies.model.repository import Model
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Location, Value

# The build links, moves, edits or copies the interpreter or its folders.
_MENDS = r"^(ln|mv|cp|sed|update-alternatives) .*(python|venv)|venv --upgrade( |$)"
_HOLDS_A_COPY = r"--(always-)?cop(y|ies)|--relocatable"


def moved_python_packages(model: Model, process: Process, dockerfile: Dockerfile) -> Move | None:
    """One is enough, since making the stages alike mends them all."""
    pieces = carried(model, dockerfile, "python")
    start = _Start(model, process, dockerfile) if pieces else None
    return next(filter(None, (start.fault(*pair) for pair in pieces)), None) if start else None


class _Start:
    def __init__(self, model: Model, process: Process, dockerfile: Dockerfile) -> None:
        stage = dockerfile.final
        self._files, self._image = model.files, image_files(dockerfile, model.files)
        self._final, self._contents = Runtime(dockerfile, stage), self._image.stages[stage.number]
        self._dependencies = Dependencies(model, dockerfile)
        self._built = [command for one in dockerfile.used for command in one.commands]
        self._taken = [copy for copy in self._final.copies if copy.stage is not None or copy.image]
        commands = list(process.script.commands)
        if process.own_command and not (stage.cmd or any(one.program.startswith("python") for one in commands)):
            commands.append(Command((Value("python", stage.at),), process.env, stage.place))  # what it will be given
        self._reaches = [Reach(Session(self._contents, model.files, one, stage.accounts, ""), []) for one in commands]

    def fault(self, piece: Piece, origin: Runtime) -> Move | None:
        reaching = [reach for reach in self._reaches if not reach.to_library(piece)]
        if not reaching or not (piece.install.for_application or self._starts_from(piece)):
            return None
        sides = (piece.moved, piece.install.command.at.labelled("installed here"))
        move = Move("folder", origin, self._final, sides, origin.python_version)
        if origin.has_other_libc(self._final) and (found := self._compiled(move._replace(fault="libc"))):
            return found
        if not origin.python_folder or self._may_keep_fetched(piece):
            return None
        if (asked := self._asked_of_uv(piece, origin)) and asked.text != move.version:
            found = move._replace(fault="fetched", version=asked.text, sides=(*sides, asked.at.labelled("asked for")))
            return found if move.version and self._starts_from(piece) else None
        parts = ("bin/python3", "lib/python3")
        if all(self._brings(origin.python_folder.removesuffix("bin") + part) for part in parts):
            return None
        return self._of_another_python(piece, move, " ".join(one.session.setting("PYTHONPATH") for one in reaching))

    def _of_another_python(self, piece: Piece, move: Move, search_path: str) -> Move | None:
        origin, final = move.origin, move.final
        is_mended = self._contents.opaque or self._has_run(_MENDS)
        if self._starts_from(piece) and not is_mended and self._lacks_interpreter(origin.python_folder):
            return move._replace(fault="interpreter")
        is_pointed_at = "-packages" in search_path or UNKNOWN in search_path or not piece.path.endswith("-packages")
        landed = " ".join(copy.destination + "/" for copy in self._taken)
        named = re.findall(r"/python(3\.\d+)/", search_path if is_pointed_at else landed)
        if named and move.version and move.version == final.python_version and move.version not in named:
            is_found = is_pointed_at and (
                "/python3." in landed or piece.path.startswith("/usr/") or self._starts_from(piece)
            )
            return None if is_found or is_mended else move._replace(fault="misnamed", version=named[0])
        if not is_pointed_at and final.python_folder == "/usr/bin" != origin.python_folder:
            is_lost = piece.path.startswith("/usr/local/lib/") and "dist-packages" not in landed and not is_mended
            return move._replace(fault="not-searched") if is_lost else None
        if not (move.version and final.python_version) or move.version == final.python_version:
            return None
        if is_pointed_at or f"python{final.python_version}/" in landed:
            return self._compiled(move._replace(fault="abi"))
        return None if is_mended else move

    def _compiled(self, move: Move) -> Move | None:
        """With the package that is surest to be loaded, if it has a compiled one."""
        declared = self._dependencies.declared
        names = [name for name in COMPILED if name in declared and is_compiled(name, declared)]
        names = [name for name in names if move.fault == "libc" or name not in STABLE_ABI]
        if not names:
            return None
        name, at = max(
            ((one, self._dependencies.loading(COMPILED[one])) for one in names), key=lambda one: bool(one[1])
        )
        sides = (*move.sides, at or declared[name].at.labelled("compiled"))
        return move._replace(package=name, sides=sides, is_sure=bool(at))

    def _starts_from(self, piece: Piece) -> bool:
        """Whether a command is one of the install's scripts, or its virtual environment's Python."""
        folders = [one for one in self._contents.present if one.role == "programs" and one.moved]
        beside = [one for one in folders if one.install is piece.install or top(one.path) == top(piece.path)]
        return any(self._starts(reach, one) for reach in self._reaches for one in beside)

    def _starts(self, reach: Reach, programs: Piece) -> bool:
        command = reach.session.command
        if "uv run" in command.wrappers:  # it makes the environment anew
            return False
        if command.program.startswith("python"):
            return is_venv(programs) and reach.folders_for(command.words[0].text)[0] == programs.path
        is_its_script = command.program in self._dependencies.declared and offers(programs, command.program)
        return is_its_script and not reach.to_program(programs, command.words[0].text)

    def _lacks_interpreter(self, folder: str) -> bool:
        final = self._final
        if folder == final.python_folder or self._has_run(_HOLDS_A_COPY) or self._brings(f"{folder}/python3"):
            return False
        return folder != "/usr/bin" or not (final.is_full or final.has_package(".*python.*"))

    def _has_run(self, pattern: str) -> bool:
        return any(re.search(pattern, said(command)) for command in self._built)

    def _brings(self, path: str) -> bool:
        """Whether this part of another stage's own Python comes along."""
        sources = (re.sub(r"(python3)?[\d.]*\*?$", r"\1", source) for copy in self._taken for source in copy.sources)
        return any(is_inside(path, source.rstrip("/")) for source in sources)

    def _may_keep_fetched(self, piece: Piece) -> bool:
        """Whether it may run on a Python that uv downloads, which `image/install-left-behind` follows."""
        return self._has_run(r"^uv ") and (
            any(one.leans_on for one in self._contents.present if one.install is piece.install)
            or "UV_PYTHON_INSTALL_DIR" in piece.install.command.env.values
            or self._brings("/root/.local/share/uv/python")
        )

    def _asked_of_uv(self, piece: Piece, origin: Runtime) -> Value | None:
        """The minor version for which uv makes the virtual environment, if anything names one."""
        made = (one for one in origin.commands if re.match("uv (sync|venv)", said(one)) or "venv" in as_tool(one)[0])
        command = next(made, None) if piece.install.kind == "venv" else None
        keeps_to_system = r"(?i)python.downloads|no.managed|only-system"
        if not command or command.program != "uv" or re.search(keeps_to_system, said(command, with_env=True)):
            return None
        file = self._image.before(command).find(command.place.absolute(".python-version") or "")
        pinned = Value(text_in(self._files, file.source).strip(), Location(file.source)) if file.is_present else None
        given = next(
            filter(None, (*command.options("-p", "--python"), command.env.values.get("UV_PYTHON"), pinned)), None
        )
        found = given and re.fullmatch(r"(?:python)?(3\.\d+)[.\d]*", given.text)
        return given._replace(text=found[1]) if given and found else None
