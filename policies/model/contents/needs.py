"""What a container's command needs from the packages that were installed."""

import posixpath
import re
import sys
from collections.abc import Iterator
from typing import Literal, NamedTuple

from policies.model.contents.programs import PYTHON_MANAGERS, PYTHON_PROGRAMS
from policies.model.contents.replay import as_tool
from policies.model.contents.state import Install
from policies.model.packages import normalise
from policies.model.repository import Model
from policies.model.shell import Command
from policies.model.source import UNKNOWN

_PACKAGE_OF = {**PYTHON_PROGRAMS, "pm2-runtime": "pm2", "uvx": "uv"}


class Need(NamedTuple):
    kind: Literal["program", "package", "application"]
    name: str = ""  # the program as the command spells it, or the module that is imported
    likely: bool = False  # it is guessed from the kind of command, and not read in the code

    @property
    def package(self) -> str:
        name = posixpath.basename(self.name)
        return normalise(_PACKAGE_OF.get(name, name))


class Catalogue:
    """What the repository's lists and code say about packages."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._listed: dict[str, set[str]] = {}  # by requirements file, and by project folder
        self._scripts: dict[str, str] = {}
        self._imports: dict[str, list[str]] = {}
        for found in model.packages:
            for requirement in (*found.declared, *found.locked):
                self._listed.setdefault(requirement.at.path, set()).add(requirement.name)
                if found.kind == "project" and not requirement.dev:
                    self._listed.setdefault(found.folder, set()).add(requirement.name)
            self._scripts.update({name: target.text for name, target in found.scripts.items()})

    def names(self, install: Install, need: Need) -> bool:
        """Whether the install is known to bring what is needed."""
        if need.kind == "application":
            return install.for_application
        if need.kind == "program" and posixpath.basename(need.name) in self._scripts:
            return "." in install.names or any(map(self._model.files.is_folder, install.lists))
        wanted = {need.package, posixpath.basename(need.name)}
        return any(
            wanted & names
            for names in (install.names, *(self._listed.get(path, ()) for path in install.lists))
            if names
        )

    def is_read(self, install: Install) -> bool:
        return all(path in self._listed for path in install.lists)

    def is_python(self, program: str) -> bool:
        return program in PYTHON_PROGRAMS or program in self._scripts

    def needs(self, command: Command) -> Iterator[Need]:
        """In the order in which the command would miss them."""
        for wrapper in command.wrappers:
            if wrapper.split()[0] in _PACKAGE_OF and (word := command.as_written(wrapper)) and word.known:
                yield Need("program", word.text)
        if {"uv run", "uvx", "uv tool run", "pipx run", "npx", "pdm run", "hatch run", "conda run"} & set(
            command.wrappers
        ):
            return  # these fetch what is missing, or keep it where it is not followed
        written, (program, words) = command.words[0].text, as_tool(command)
        is_interpreter = bool(re.fullmatch(r"python[\d.]*", command.program))
        if UNKNOWN in written or program in ("pip", "venv"):
            return
        yield Need("program", re.sub(r"python[\d.]+$", "python", written))
        if is_interpreter and program != "python":
            yield from self._of_module(program, command)
        elif is_interpreter or written.endswith(".py"):
            script = next((word for word in (written, *words) if word.endswith(".py")), None)
            yield from self._of_file(command.place.find(script, self._model.files), script) if script else ()
        elif self.is_python(program):
            yield Need("package", _PACKAGE_OF[program]) if program in _PACKAGE_OF else Need("application")
        if self.is_python(program) and program not in (*PYTHON_MANAGERS, "supervisord"):
            target = next(
                (found[1] for word in words if (found := re.fullmatch(r"([A-Za-z_][\w.]*):[A-Za-z_].*", word))), ""
            )
            yield from self._of_module(target, command) if target else [Need("application")]

    def _of_module(self, module: str, command: Command) -> Iterator[Need]:
        top = module.partition(".")[0]
        folder = next(command.place.candidates("."), "")
        code = self._model.code
        path = code.resolve(module + ".__main__", folder) or code.resolve(module, folder)
        if path or not (top in sys.stdlib_module_names or top in PYTHON_PROGRAMS):
            yield Need("package", top, likely=True)  # if an install names it
            yield from self._of_file(path, module)
        elif top in PYTHON_PROGRAMS:
            yield Need("package", top)

    def _of_file(self, path: str | None, name: str) -> Iterator[Need]:
        if path not in self._model.code.modules or name.endswith("manage.py"):
            yield Need("application")
        elif path:
            yield from (Need("package", module) for module in self._outside_imports(path))
            yield Need("application", likely=True)

    def _outside_imports(self, entry: str) -> list[str]:
        """The packages that importing `entry` imports in turn, whatever happens."""
        if entry not in self._imports:
            modules, seen, waiting = self._model.code.modules, {entry}, [entry]
            names: dict[str, None] = {}
            while waiting:
                module = modules.get(waiting.pop())
                for found in (found for found in module.imports if found.when == "always") if module else ():
                    waiting += [path for path in found.paths if path not in seen]
                    seen.update(found.paths)
                    top = found.module.partition(".")[0]
                    if top and not found.paths and top not in sys.stdlib_module_names:
                        names[top] = None
            self._imports[entry] = list(names)
        return self._imports[entry]
