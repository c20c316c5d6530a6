"""The modules, files and packages that Python and its servers and tools are asked to load."""

import posixpath
import re
from collections.abc import Iterator
from itertools import dropwhile, pairwise

from policies.model.contents.programs import PYTHON_PROGRAMS, SERVERS
from policies.model.contents.replay import as_tool
from policies.model.contents.tree import ABSENT
from policies.model.source import UNKNOWN, Location
from policies.model.startup.defect import Attempt, Defect
from policies.model.startup.imports import MOVES_THE_PATH, Importer
from policies.model.startup.packages import SitePackages

_FOLDER_OPTIONS = ("--app-dir", "--chdir", "--workdir", "--working-dir")
_WORKERS = {"gevent": "gevent", "eventlet": "eventlet", "uvicorn": "uvicorn", "uvicorn_worker": "uvicorn-worker"}
_TARGET = r"([A-Za-z_][\w.]*):[A-Za-z_][\w.]*(?:\(.*\))?|(\w[\w.]*\.[aw]sgi)"
_TAKES_NO_TARGET = r"-[bcknue]|--(bind|config|name|user|env|listen|.*class|.*host|.*-from|.*-to|loop|http|ws)"


class PythonStart:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self._command = attempt, attempt.session.command
        self._program, self._words = as_tool(self._command)
        self._packages = SitePackages(attempt)

    def defects(self) -> Iterator[Defect]:
        program, written = self._program, self._command.words[0].text
        if program in PYTHON_PROGRAMS:
            yield from self._packages.lack(program, PYTHON_PROGRAMS[program], self._at(program))
        if program == "python":
            script = next(dropwhile(lambda word: re.fullmatch(r"-[uBOEbqsv]+", word), self._words), "-")
            yield from self._script(script) if re.fullmatch(r"(?!-)[\w./ -]+", script) else ()
        elif written.endswith(".py"):
            yield from self._script(written) if "/" in written else ()
        elif program in SERVERS:
            yield from self._server()
        elif program == "alembic":
            yield from self._alembic()
        elif program in ("streamlit", "fastapi", "supervisord", "uwsgi") and not self._command.option("--chdir"):
            pairs = pairwise(("", *self._words))
            files = (word for before, word in pairs if before in ("", "run", "dev", "-c", "--ini", "--wsgi-file"))
            yield from (one for name in files if re.search(r"\.(py|ini|conf)$", name) for one in self._file(name))
        elif program in ("celery", "flask"):
            named = self._command.option("-A", "--app") or self._attempt.session.setting(f"{program.upper()}_APP")
            if (module := named.partition(":")[0]).endswith(".py"):
                yield from self._file(module)
            elif program == "celery":  # `proj.app` may be a module, or a name in `proj`
                yield from self._importer().module(
                    module if ":" in named else module.partition(".")[0], self._at(named)
                )
        elif self._command.program.startswith("python") and program not in (*PYTHON_PROGRAMS, "pip"):
            yield from self._importer().module(program, self._at(program), as_main=True)

    def _at(self, text: str) -> Location:
        return next((word.at for word in self._command.words if text in word.text), self._command.at)

    def _importer(self, *folders: str) -> Importer:
        usual = [
            *filter(None, (self._command.option(*_FOLDER_OPTIONS), *self._command.option("--pythonpath").split(",")))
        ]
        # `python -m` adds the working folder, and gunicorn's `--pythonpath` leaves it there.
        is_here = not self._command.option(*_FOLDER_OPTIONS) or self._command.program.startswith("python")
        return Importer(self._attempt, self._packages, folders or [*usual, *["."] * is_here])

    def _file(self, name: str) -> Iterator[Defect]:
        if self._attempt.find(name).is_absent:
            yield self._attempt.lacks("no-file", name, name, self._at(name))

    def _script(self, name: str) -> Iterator[Defect]:
        yield from self._file(name)
        path = self._attempt.session.absolute(name)
        if self._attempt.session.tree.trace(path).kind == "file":
            yield from self._importer(posixpath.dirname(path)).file(path)

    def _server(self) -> Iterator[Defect]:
        attempt, config = self._attempt, ABSENT
        if self._program == "gunicorn":
            named = self._command.option("-c", "--config").removeprefix("file:")
            config = attempt.find((named if ":" not in named else UNKNOWN) or "gunicorn.conf.py")
            yield from self._file(named) if named and config.is_absent and not self._command.option("--chdir") else ()
            if (worker := self._command.option("-k", "--worker-class").partition(".")[0]) in _WORKERS:
                yield from self._packages.lack(worker, _WORKERS[worker], self._at(worker))
        is_moved = not config.is_absent and re.search(MOVES_THE_PATH, attempt.text(config) or "chdir")
        is_set_elsewhere = re.search(f"chdir|pythonpath|{UNKNOWN}", attempt.session.setting("GUNICORN_CMD_ARGS"))
        if is_moved or is_set_elsewhere or attempt.session.setting("UVICORN_APP_DIR"):
            return
        pairs = pairwise(self._command.words)
        if any(word.splits and word.text == UNKNOWN and before.text[:1] != "-" for before, word in pairs):
            return  # it may stand for `--chdir`
        for before, word in pairwise(self._command.words):
            if (target := re.fullmatch(_TARGET, word.text)) and not re.fullmatch(_TAKES_NO_TARGET, before.text):
                yield from self._importer().module(target[1] or target[2], word.at)
                return

    def _alembic(self) -> Iterator[Defect]:
        attempt = self._attempt
        if not {"upgrade", "downgrade", "stamp", "current", "check"}.intersection(self._words):
            return
        name = self._command.option("-c", "--config") or attempt.session.setting("ALEMBIC_CONFIG") or "alembic.ini"
        config, project = attempt.find(name), attempt.find("pyproject.toml")
        if config.is_absent and (project.is_absent or "tool.alembic" not in (attempt.text(project) or "tool.alembic")):
            yield attempt.lacks("no-file", name, name, self._command.at)
        text = attempt.text(config)
        settings = list(re.finditer(r"(?m)^script_location\s*=\s*(\S+)", text))
        if len(settings) != 1 or re.search(r":|%\((?!here)", settings[0][1]):
            return
        folder = settings[0][1].replace("%(here)s", posixpath.dirname(attempt.session.absolute(name)))
        at, env = (
            Location(config.source, text.count("\n", 0, settings[0].start()) + 1),
            attempt.find(folder + "/env.py"),
        )
        revisions = posixpath.join(posixpath.dirname(env.source), "versions")
        if env.is_absent:
            yield attempt.lacks("no-file", posixpath.basename(folder) + "/env.py", folder + "/env.py", at)
        elif env.source and attempt.find(folder + "/versions").is_absent and attempt.model.files.is_folder(revisions):
            yield attempt.lacks("no-file", revisions, folder + "/versions", at)._replace(source=revisions)
        elif re.search(r"(?m)^prepend_sys_path\s*=\s*\.\s*$", text):
            yield from self._importer(".").file(attempt.session.absolute(folder + "/env.py"))
