"""The files that Python's servers, task queues and migration tools start with."""

import posixpath
import re
from collections.abc import Sequence
from itertools import pairwise

from gate.readers.env_reads.launches import Launched, Site
from policies.model.env_read import Entry
from policies.model.files import is_inside, parents

_SERVERS = (
    "uvicorn",
    "gunicorn",
    "hypercorn",
    "daphne",
    "granian",
    "waitress-serve",
    "uwsgi",
    "sanic",
    "arq",
    "dramatiq",
    "taskiq",
)
_RUNS_ENV_PY = {"upgrade", "downgrade", "stamp", "current", "check", "--autogenerate"}
_NEEDS_NO_SETTINGS = {"help", "version", "startapp", "startproject", "makemessages", "compilemessages", "shell"}
_MANAGERS = ("manage.py", "django-admin")
_FLASK_FILES = ("wsgi", "app")
_FASTAPI_FILES = ("main", "app.py", "api.py", "app.main", "app.app", "app.api")


def launch_python(site: Site, program: str, args: Sequence[str]) -> Launched | None:
    if re.fullmatch(r"python[\d.]*", program):
        return _interpreter(site, args)
    if program.endswith(".py"):
        return _script(site, site.command.words[0].text, args)
    if program == "alembic":
        return Launched(_alembic(site) if _RUNS_ENV_PY.intersection(args) else ())
    if program in ("django-admin", "django"):
        return Launched(with_settings(site, ()) if args and args[0] not in _NEEDS_NO_SETTINGS else ())
    if program == "flask":
        named = site.option("--app", "-A") or site.variable("FLASK_APP")
        found = (_target(site, name, ("create_app", "make_app")) for name in ([named] if named else _FLASK_FILES))
        return Launched(next(filter(None, found), ()), (".env", ".flaskenv", *site.env_files("--env-file", "-e")))
    if program == "celery":
        name = site.option("-A", "--app") or site.variable("CELERY_APP")
        return Launched(with_settings(site, (*_target(site, name), *_target(site, name + ".celery"))))
    if program in ("fastapi", "streamlit") and args[:1] in (["run"], ["dev"]):
        names = [arg for arg in args if arg.endswith(".py")] or _FASTAPI_FILES
        return Launched(next(filter(None, (_target(site, name) for name in names)), ()))
    if program in _SERVERS:
        return _server(site, program, args)
    for project in site.model.packages:
        if program in project.scripts and any(is_inside(project.folder, folder) for folder in site.folders):
            module, _, function = project.scripts[program].text.partition(":")
            return Launched(_with_member(_module(site, module, project.folder, (function.strip(),)), function))
    return None


def with_settings(site: Site, entries: Sequence[Entry]) -> tuple[Entry, ...]:
    """Adds Django's settings: named by a flag, by the environment, or by the entry file itself."""
    name = "DJANGO_SETTINGS_MODULE"
    site.code.read_all(entry.path for entry in entries)
    sources = [site.code.sources[entry.path] for entry in entries if entry.path in site.code.sources]
    own = next((source for source in sources if name in source.sets), None)
    if entries and not own:
        return tuple(entries)
    module = site.option("--settings") or site.variable(name) or (own.sets[name].text if own else "")
    return (*entries, *_module(site, module, posixpath.dirname(own.path) if own else None))


def loaded_by_django(site: Site, entries: Sequence[Entry]) -> tuple[Entry, ...]:
    """What Django imports by name: its apps' models, the URLs with their views, and a management command."""
    settings, args = entries[-1].path, site.command.args
    if "settings" not in settings:
        return ()
    texts = [site.code.text(path) for path in (settings, *site.code.imports(settings))]
    lists = re.findall(r"(?ms)^\w*APPS \+?= [\[(](.*?)[\])]", re.sub("#.*", "", "\n".join(texts)))
    apps = [name.partition(".apps.")[0] for name in re.findall(r"""["']([\w.]+)["']""", " ".join(lists))]
    names = [f"{app}.{module}" for app in apps for module in ("apps", "models")]
    if "collectstatic" not in args and "--skip-checks" not in args:
        names += re.findall(r"""(?m)^ROOT_URLCONF = ["']([\w.]+)""", "\n".join(texts))[:1]
    found = [entry for name in names for entry in _module(site, name)]
    words = [word for before, word in pairwise((site.command.program, *args)) if before.endswith(_MANAGERS)]
    commands = (f"{app}.management.commands.{word}" for word in words for app in apps)
    return (*found, *(entry for name in commands for entry in _module(site, name, calls=("Command.handle",))))


def _interpreter(site: Site, args: Sequence[str]) -> Launched | None:
    for index, arg in enumerate(args):
        rest = list(args[index + 1 :])
        if re.fullmatch(r"-[a-zA-Z]*m", arg) and rest:
            own = _module(site, rest[0] + ".__main__") or _module(site, rest[0])
            if own and posixpath.basename(own[-1].path) != "__init__.py":
                return Launched(with_settings(site, (*own[:-1], own[-1]._replace(as_main=True))))
            return launch_python(site, rest[0].removesuffix(".config"), rest[1:])
        if arg in ("-c", "-"):
            break
        if not arg.startswith("-") and args[index - 1] not in ("-W", "-X"):
            return _script(site, arg, rest)
    return None


def _script(site: Site, path: str, args: Sequence[str]) -> Launched | None:
    if not (found := site.file(path)) or (path.endswith("manage.py") and set(args[:1]) <= _NEEDS_NO_SETTINGS):
        return None
    return Launched(with_settings(site, [Entry(found, as_main=True)])) if found.endswith(".py") else None


def _server(site: Site, program: str, args: Sequence[str]) -> Launched:
    is_factory = "--factory" in args or "--call" in args
    names = [site.option("--module", "--wsgi-file")] if program == "uwsgi" else []
    names += sorted((arg for arg in args if re.match(r"[A-Za-z_]", arg)), key=lambda arg: ":" not in arg)
    values = {
        site.option(flag)
        for flag in ("-c", "--config", "-k", "--worker-class", "--chdir", "--app-dir", "-n", "--name", "-u", "--user")
    }
    found = (_target(site, name, is_factory=is_factory) for name in names if name and name not in values)
    entries = next(filter(None, found), ())
    if entries and program == "gunicorn" and (config := site.file(site.option("-c", "--config") or "gunicorn.conf.py")):
        entries = (Entry(config), *entries) if config.endswith(".py") else entries
    sets_more = site.option("-e", "--env", "--ini") or any("raw_env" in site.code.text(entry.path) for entry in entries)
    return Launched(
        with_settings(site, entries) if entries else (), (None,) if sets_more else site.env_files("--env-file")
    )


def _alembic(site: Site) -> tuple[Entry, ...]:
    config = site.option("-c", "--config") or site.variable("ALEMBIC_CONFIG") or "alembic.ini"
    for path, section in (
        (config, site.option("-n", "--name") or "alembic"),
        (config, "tool.alembic"),
        ("pyproject.toml", "tool.alembic"),
    ):
        text = site.code.text(found) if (found := site.file(path)) else ""
        pattern = rf"^\[{re.escape(section)}\]\n(?:(?!\[).*\n)*?script_location\s*[=:]\s*[\"']?([^\s\"']+)"
        if location := re.search(pattern, text, re.M):
            folder = re.sub(r"^([\w.]+):", lambda package: package[1].replace(".", "/") + "/", location[1])
            env_py = site.file(folder.replace("%(here)s", posixpath.dirname(path) or ".") + "/env.py")
            return (Entry(env_py),) if env_py else ()
    return ()


def _target(site: Site, target: str, factories: tuple[str, ...] = (), is_factory: bool = False) -> tuple[Entry, ...]:
    """For `app.main:app`, `app:create_app()` and `app/main.py`."""
    name, _, member = target.partition(":")
    calls = (member.partition("(")[0],) if member and (is_factory or factories or "(" in member) else factories
    if name.endswith(".py") or "/" in name:
        found = site.file(name) or site.file(name + ".py") or site.file(name + "/__init__.py")
        return (Entry(found, calls=calls),) if found else ()
    return _with_member(_module(site, name, calls=calls), member)


def _with_member(entries: tuple[Entry, ...], written: str) -> tuple[Entry, ...]:
    member = re.split(r"[.(]", written)[0].strip()
    return (*entries[:-1], entries[-1]._replace(member=member)) if entries and member.isidentifier() else entries


def _module(site: Site, name: str, near: str | None = None, calls: tuple[str, ...] = ()) -> tuple[Entry, ...]:
    """A module's file, after those of the packages that it is in."""
    if not re.fullmatch(r"\w+(?:\.\w+)*", name):
        return ()
    roots = [
        site.option("--app-dir", "--chdir", "--pythonpath", "--workdir"),
        ".",
        *site.variable("PYTHONPATH").split(":"),
    ]
    stems = (posixpath.join(root, *name.split(".")) for root in roots if root)
    seen = (site.file(stem + ending) for stem in stems for ending in ("/__init__.py", ".py"))
    folders = site.folders if near is None else [near]
    installed = (site.model.code.resolve(name, folder) for folder in folders)
    found = next(filter(None, seen), None) or next(filter(None, installed), None)
    if not found:
        return ()
    above = parents(found.removesuffix("/__init__.py"))[: name.count(".")]
    packages = filter(site.model.files.is_file, (folder + "/__init__.py" for folder in reversed(above)))
    return (*map(Entry, packages), Entry(found, calls=calls))
