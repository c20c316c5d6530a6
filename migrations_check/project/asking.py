"""Starts the child with a request, and reads its answer."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from migrations_check.address import Address
from migrations_check.errors import BadAddress, CannotAsk
from migrations_check.process import Exit, run_child
from migrations_check.project import Project
from migrations_check.project.interpreter import Interpreter, interpreter_for

_SCRIPT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "child", "start.py")
_DRIVERS = {
    "postgresql": ("psycopg2", "psycopg", "psycopg2cffi", "pg8000", "asyncpg"),
    "mysql": ("pymysql", "mysqldb", "mysqlconnector", "mariadbconnector", "aiomysql", "asyncmy"),
    "sqlite": ("pysqlite", "aiosqlite"),
}
# The project's settings may hold passwords that the gate was never told.
_PASSWORD = re.compile(
    r"""(?<=://)([^\s:/@]*:)\S+(?=@)|(\bpass(?:word|wd)['"]?\s*[=:]\s*)(?:'[^']*'|"[^"]*"|\S+)""", re.I
)


class Answer(NamedTuple):
    status: int
    data: Mapping[str, Any] = {}
    error: str = ""
    stopped_by: str = ""


def ask_child(
    project: Project,
    address: Address,
    task: Mapping[str, object],
    timeout: float | None,
    instead: Address | None = None,
) -> Answer:
    """With `instead`, the child is told only of that address, and its output is not passed on."""
    told = instead or address
    env = dict(os.environ)
    if instead:
        env = {name: _url_of(instead) if value.strip() == address.url else value for name, value in env.items()}
    last_lines = [""]

    def passed_on(text: str) -> str:
        text = without_passwords(text, address)
        last_lines[0] = text.strip() or last_lines[0]
        return "" if instead or project.is_quiet else text

    try:
        target = {"urls": _urls_of(told), "driver": told.driver}
        request = {**_layout_of(project), **task, "url": _url_of(told), "target": target}
        interpreter = interpreter_for(project.python, request["folders"], env)
        ended, data = _exchange(interpreter, request, env, passed_on, timeout)
    except CannotAsk as error:
        return Answer(127, error=str(error))
    if ended.stopped_by and (ended.status or data is None):
        why = f"it did not finish in {timeout:g} seconds" if ended.stopped_by == "timeout" else "it was stopped"
        return Answer(ended.status or 1, data or {}, _placed(why, data or {}), ended.stopped_by)
    if data is None:
        last = last_lines[0].rpartition("\n")[2]
        why = f"{interpreter}, ended with status {ended.status} and no answer" + (f": {last}" if last else "")
        return Answer(ended.status or 1, error=why)
    error_text = _explained(data, interpreter, is_placed=bool(instead)) if "error" in data else ""
    return Answer(ended.status, data, without_passwords(error_text, address), ended.stopped_by)


def without_passwords(text: str, address: Address) -> str:
    return _PASSWORD.sub(lambda found: (found[1] or found[2]) + "***", address.hide(text))


def _exchange(
    interpreter: Interpreter,
    request: Mapping[str, object],
    env: Mapping[str, str],
    hide: Callable[[str], str],
    timeout: float | None,
) -> tuple[Exit, dict[str, Any] | None]:
    """By a file with no name, since the request holds the password."""
    try:
        with tempfile.TemporaryFile(buffering=0) as file:
            file.write(json.dumps(request).encode())
            file.seek(0)
            words = [interpreter.path, _SCRIPT, str(file.fileno())]
            ended = run_child(words, env, None, hide, timeout, [file.fileno()])
            file.seek(0)
            data = json.loads(file.read())
    except OSError as error:
        raise CannotAsk(f"{interpreter}, could not be started: {error.strerror}", "project") from None
    except ValueError:
        return ended, None
    return ended, None if "task" in data else data


def _explained(failure: Mapping[str, Any], interpreter: Interpreter, is_placed: bool) -> str:
    why = _placed(failure["error"], failure) if is_placed else str(failure["error"])
    if failure["lacks_package"]:
        return f"{why}; it ran on {interpreter}: install it there, or name another with `--python` or `database.python`"
    return f"{why}; it ran on {interpreter}" if is_placed else why


def _placed(why: str, failure: Mapping[str, Any]) -> str:
    return f"{why} ({failure['place']})" if failure.get("place") else why


def _url_of(address: Address) -> str:
    """In SQLAlchemy's spelling, and with a driver only if it had one: the project's code may add its own."""
    urls = _urls_of(address)
    return urls.get(address.driver) or re.sub(r"\+\w+", "", next(iter(urls.values())), count=1)


def _urls_of(address: Address) -> dict[str, str]:
    """For each driver that can take the address's options."""
    urls = {}
    for driver in _DRIVERS[address.dialect]:
        with suppress(BadAddress):
            urls[driver] = address.for_sqlalchemy(driver)
    if not urls:
        raise CannotAsk("no driver of SQLAlchemy takes all of the URL's options", "project")
    return urls


def _layout_of(project: Project) -> dict[str, Any]:
    root, history = os.path.realpath(project.root), project.history
    layout: dict[str, Any] = {"root": root, "url_env": project.url_env, "scripts": ""}
    if history.tool != "alembic":
        return {**layout, "folders": _upwards(os.path.join(root, project.folder), root)}
    scripts = os.path.normpath(os.path.join(root, history.folder))
    config = os.path.join(root, history.config) if history.config else os.path.join(scripts, "alembic.ini")
    beside = (os.path.join(os.path.dirname(config), name) for name in ("alembic.ini", "pyproject.toml"))
    ini, toml = (next(filter(os.path.isfile, [path]), None) for path in beside)
    ini, toml = (ini, config) if config.endswith(".toml") else (config if history.config else ini, toml)
    folders = _upwards(os.path.dirname(config if os.path.dirname(config) != scripts else scripts), root)
    folders += _upwards(os.path.dirname(scripts), root)
    start = os.path.normpath(os.path.join(root, history.run_from))
    return {
        **layout,
        "scripts": scripts,
        "ini": ini,
        "toml": toml,
        "section": history.section,
        "x": list(project.x_arguments),
        "folders": list(dict.fromkeys([start, *folders])),  # the first is the working directory
    }


def _upwards(folder: str, root: str) -> list[str]:
    folders = [os.path.normpath(folder)]
    while folders[-1].startswith(os.path.join(root, "")) and folders[-1] != root:
        folders.append(os.path.dirname(folders[-1]))
    return folders if folders[-1] == root else [root]
