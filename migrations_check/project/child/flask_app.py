"""Finds the application whose context a Flask-Migrate env.py needs."""

from __future__ import annotations

import ast
import glob
import os
import re
from typing import Any

from .failures import Refused
from .hooks import wrap
from .stand_in import StandIn

_USES_FLASK = re.compile(r"^\s*from\s+flask\s+import\s[^\n]*\bcurrent_app\b|\bflask\.current_app\b", re.M)
_ASSIGNS_APP = re.compile(r"^(app|application)\b[^=\n]*= *[\w.]*(Flask|_app)\(", re.M)
_SETS_UP = re.compile(r"\b(Flask|Migrate|migrate\.init_app)\(")
_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign, ast.FunctionDef, ast.ClassDef)
_FACTORIES = ("create_app", "make_app")


def needs_app(scripts: str) -> bool:
    source = _text(os.path.join(scripts, "env.py"))
    return bool(_USES_FLASK.search(source)) and "app_context()" not in source


def enter_app(folders: list[str]) -> tuple[Any, BaseException | None]:
    """The application, with its context pushed, and what stopped its factory after it had set up Flask-Migrate.

    The factory has only stand-ins for connections. One that goes on to read its own rows is stopped there: it would
    take the database for a new one, and might say so in a cache that the running application shares.
    """
    import flask_migrate  # type: ignore[import-untyped]
    from alembic import command
    from flask import cli

    registered: list[Any] = []

    def init_app(original: Any, migrate: Any, app: Any, *more: Any, **named: Any) -> None:
        original(migrate, app, *more, **named)
        registered.append(app)
        StandIn.refuses_reads = True

    wrap(flask_migrate.Migrate, "init_app", init_app)
    commands = {name: getattr(command, name) for name in ("upgrade", "downgrade", "stamp")}
    vars(command).update(dict.fromkeys(commands, lambda *_, **__: None))  # a factory may migrate by itself
    os.environ["FLASK_RUN_FROM_CLI"] = "true"
    cli.load_dotenv()
    stopped = None
    try:
        app = cli.ScriptInfo(app_import_path=os.environ.get("FLASK_APP") or _app_file(folders)).load_app()
    except (Exception, SystemExit, Refused) as error:
        if not registered:
            raise
        app, stopped = registered[-1], error
    finally:
        vars(command).update(commands)
        StandIn.refuses_reads = False
    if "migrate" not in app.extensions and registered:
        app = registered[-1]
    app.app_context().push()
    return (app if "migrate" in app.extensions else None), stopped


def _app_file(folders: list[str]) -> str:
    """Where `flask` looks, and then the files and packages that make an application."""
    for folder in folders:
        flaskenv = _text(os.path.join(folder, ".flaskenv"))
        named = re.search(r"""^(?:export )?FLASK_APP *= *["']?([^"'\n]+)""", flaskenv, re.M)
        if named:
            os.chdir(folder)
            return named[1].strip()
        usual = [os.path.join(folder, name) for name in ("wsgi.py", "app.py")]
        patterns = ("app/__init__.py", "manage.py", "*.py", "*/__init__.py", "*/app.py", "*/wsgi.py", "src/*/*.py")
        others = (path for one in patterns for path in sorted(glob.glob(os.path.join(glob.escape(folder), one))))
        found = next(filter(os.path.isfile, usual), None)
        found = found or max(filter(_makes_app, others), key=lambda path: "migrate" in _text(path), default=None)
        if found:
            return found
    raise Refused("env.py needs a Flask application, and none was found; set FLASK_APP as for `flask db`")


def _makes_app(path: str) -> bool:
    """Never a script that makes one for a job of its own, since to import it would do that job."""
    source = _text(path)
    if "test" in os.path.basename(path) or not any(name + "(" in source for name in ("Flask", "_app")):
        return False
    try:
        body = ast.parse(source).body
    except (SyntaxError, ValueError):
        return False
    if _ASSIGNS_APP.search(source):
        return bool(_SETS_UP.search(source)) or all(map(_only_defines, body))
    factories = (one.args for one in body if isinstance(one, ast.FunctionDef) and one.name in _FACTORIES)
    return any(len(one.args) == len(one.defaults) for one in factories)  # `flask` calls it with nothing


def _only_defines(statement: ast.stmt) -> bool:
    is_main = isinstance(statement, ast.If) and "'__main__'" in ast.dump(statement.test)
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_main or is_docstring or isinstance(statement, _DEFINITIONS)


def _text(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
