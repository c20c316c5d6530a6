"""Where pip, uv, Poetry, Pipenv and pipx put things."""

import posixpath
import re
from collections.abc import Sequence

from policies.model.arguments import Arguments
from policies.model.contents.paths import below
from policies.model.contents.session import Session
from policies.model.contents.state import Install, Kind
from policies.model.files import parents
from policies.model.packages import normalise
from policies.model.source import UNKNOWN

_VALUED = (
    "-r --requirement --requirements -c --constraint --constraints -i --index-url --extra-index-url --index -f "
    "--find-links -t --target --prefix --root --src --cache-dir --trusted-host --platform --python-version -p --python "
    "--no-binary --only-binary --progress-bar --timeout --default-timeout --retries --proxy --cert --upgrade-strategy "
    "--root-user-action -C --config-settings --use-feature --use-deprecated --extra --group --link-mode --project "
    "--directory --package --with --without --only --from --prompt --install-dir --pip-args --index-strategy --log"
)
_NOT_FOR_THE_APPLICATION = (
    r"(^|[/._-])(dev\w*|test\w*|lint\w*|docs?|build|tools?|ci|pip|poetry|bootstrap)([._-][^/]*)?$"
)
# Stands for a folder whose name ends in a hash, which only a wildcard or the tool itself can name.
_HASHED = "/project-hash"
_FRAMEWORKS = {"flask", "django", "fastapi", "aiohttp", "tornado", "sanic", "starlette", "litestar", "quart", "bottle"}


def run_python(session: Session, program: str, words: Sequence[str]) -> None:
    """`program` is the tool, whether it was started by its own name or with `python -m`."""
    given = Arguments(words, _VALUED)
    match program, given.operands:
        case "venv" | "virtualenv", [*_, folder]:
            _make_venv(session, session.absolute(folder), given, "pip")
        case "pip", ["install", *packages]:
            _pip_install(session, given, packages, _venv_of_pip(session, given))
        case "pip", ["config", "set", key, value]:
            session.contents.settings["PIP_" + key.rpartition(".")[2].upper()] = value
        case "uv", _:
            _uv(session, given)
        case "poetry", ["config", key, value]:
            session.contents.settings["POETRY_" + re.sub(r"\W", "_", key).upper()] = value
        case "poetry", ["install" | "sync" | "add" | "update", *_]:
            for folder in poetry_environments(session):
                _sync(session, folder)
        case "poetry", ["bundle", "venv", folder]:
            _sync(session, session.absolute(folder))
        case "poetry", ["env", "use", *_]:
            session.contents.settings["POETRY_VIRTUALENVS_PATH"] = UNKNOWN
        case "pipenv", ["install" | "sync", *_]:
            _sync(session, _venv_on_path(session, "pip") if given.has("--system") else pipenv_environment(session))
        case "pipx", ["install", *packages]:
            everyone = given.has("--global")
            home = session.folder("PIPX_HOME", session.data_home + "/pipx") if not everyone else "/opt/pipx"
            programs = session.folder("PIPX_BIN_DIR", "~/.local/bin") if not everyone else "/usr/local/bin"
            add_tool(session, _requested(session, "tool", given, packages), programs, home)


def poetry_environments(session: Session) -> list[str]:
    """Where Poetry may keep this project's packages. An empty folder is the system's Python."""
    settings = session.text("poetry.toml")
    if settings is None or re.search(r"\bpath\b|cache-dir", settings):
        return [UNKNOWN]
    for name, value in re.findall(r"(?m)^[^#\n]*?\b(create|in-project)\s*=\s*(\w+)", settings):
        key = "POETRY_VIRTUALENVS_" + name.replace("-", "_").upper()
        if session.contents.settings.setdefault(key, value) != value:  # `poetry config` wins only with `--local`
            return [UNKNOWN]
    if active := session.setting("VIRTUAL_ENV"):
        return [session.absolute(active)]
    if session.setting("POETRY_VIRTUALENVS_CREATE") and not session.is_on("POETRY_VIRTUALENVS_CREATE"):
        return list(dict.fromkeys(("", _venv_on_path(session, "python"))))
    if session.is_on("POETRY_VIRTUALENVS_IN_PROJECT") or _has_own_venv(session):
        return [session.absolute(".venv")]
    cache = session.folder("POETRY_CACHE_DIR", session.folder("XDG_CACHE_HOME", "~/.cache") + "/pypoetry")
    # Some releases of Poetry take a virtual environment that is only on PATH for an active one.
    own = session.folder("POETRY_VIRTUALENVS_PATH", cache + "/virtualenvs") + _HASHED
    return [own, *filter(None, [_venv_on_path(session, "python")])]


def pipenv_environment(session: Session) -> str:
    if active := session.setting("VIRTUAL_ENV"):
        return session.absolute(active)
    if session.is_on("PIPENV_VENV_IN_PROJECT") or _has_own_venv(session):
        return session.absolute(".venv")
    return session.folder("WORKON_HOME", session.data_home + "/virtualenvs") + _HASHED


def uv_sync(session: Session, given: Arguments) -> None:
    start = session.absolute(given.value("--project", "--directory") or ".")
    root = next((folder for folder in (start, *parents(start)) if session.find(folder + "/uv.lock")), start)
    active = session.setting("VIRTUAL_ENV") if given.has("--active") else ""
    named = active or session.setting("UV_PROJECT_ENVIRONMENT") or ".venv"
    folder = session.absolute(named if named.startswith(UNKNOWN) else posixpath.join(root, named))
    _sync(session, "" if folder in ("/usr", "/usr/local") else folder, _managed_python(session, given))


def add_tool(session: Session, install: Install, programs: str, home: str, interpreter: str = "") -> None:
    """A program that is a link into a private environment under `home`."""
    session.contents.add(home, "support", install, interpreter)
    session.contents.add(programs, "programs", install, leans_on=home)


def _has_own_venv(session: Session) -> bool:
    folder = session.absolute(".venv")
    return session.tree.find(folder).kind == "folder" or bool(session.contents.venv_at(folder + "/bin"))


def _uv(session: Session, given: Arguments) -> None:
    match given.operands:
        case ["sync" | "add", *_]:
            uv_sync(session, given)
        case ["venv", *named]:
            default = session.setting("UV_PROJECT_ENVIRONMENT") or ".venv"
            pip = ["pip"] if given.has("--seed") else []
            root = session.absolute("".join(named[:1]) or default)
            _make_venv(session, root, given, *pip, interpreter=_managed_python(session, given))
        case ["pip", "install", *packages]:
            _pip_install(session, given, packages, _venv_of_uv(session, given))
        case ["pip", "sync", *files]:
            as_install = Arguments([*session.command.args, *(f"-r{file}" for file in files)], _VALUED)
            _pip_install(session, as_install, [], _venv_of_uv(session, given))
        case ["python", "install", *_]:
            folder = session.absolute(given.value("-i", "--install-dir") or _uv_pythons(session))
            session.contents.add(folder, "support", session.install("python", "tool"))
            session.contents.unseen.append(session.folder("UV_PYTHON_BIN_DIR", "~/.local/bin") + "/python")
        case ["tool", "install", *packages]:
            home = session.folder("UV_TOOL_DIR", session.data_home + "/uv/tools")
            programs = session.folder("UV_TOOL_BIN_DIR", session.folder("XDG_BIN_HOME", "~/.local/bin"))
            add_tool(
                session, _requested(session, "tool", given, packages), programs, home, _managed_python(session, given)
            )


def _uv_pythons(session: Session) -> str:
    return session.folder("UV_PYTHON_INSTALL_DIR", session.data_home + "/uv/python")


def _managed_python(session: Session, given: Arguments) -> str:
    """The folder of the Python that uv downloads and links to, if it does not take the system's."""
    contents, folder = session.contents, _uv_pythons(session)
    wants_system = "system" in session.setting("UV_PYTHON_PREFERENCE") or session.is_on("UV_NO_MANAGED_PYTHON")
    is_named = "/" in given.value("-p", "--python") + session.setting("UV_PYTHON")
    if wants_system or is_named or given.has("--no-managed-python"):
        return ""
    if any(piece.path == folder for piece in contents.present):
        return folder
    wants_managed = session.setting("UV_PYTHON_PREFERENCE") == "only-managed" or session.is_on("UV_MANAGED_PYTHON")
    if contents.has_system_python() and not wants_managed:
        return ""
    contents.add(folder, "support", session.install("python", "tool"))
    return folder


def _make_venv(session: Session, folder: str, given: Arguments, *seeds: str, interpreter: str = "") -> None:
    session.contents.add(folder + "/bin", "programs", session.install("python", "venv", "python", *seeds), interpreter)
    if given.has("--system-site-packages"):
        session.contents.venvs_see_system = True


def _venv_on_path(session: Session, program: str) -> str:
    for folder in session.path:
        venv = session.contents.venv_at(folder)
        if venv and program in venv.install.names:
            return posixpath.dirname(folder)
        if UNKNOWN in folder or any(
            below(folder, path) is not None for path in session.contents.unseen if "env" in folder
        ):
            return UNKNOWN
        if folder in ("/usr/local/bin", "/usr/bin") and session.contents.has_system_python():
            break
    return ""


def _venv_of(session: Session, interpreter: str, program: str) -> str:
    """The environment of an interpreter, or of a pip, that is named by its path or found on PATH."""
    if "/" not in interpreter:
        return UNKNOWN if interpreter.startswith(UNKNOWN) else _venv_on_path(session, program)
    folder = re.sub(r"/bin/[^/]+$", "", session.absolute(interpreter))
    return "" if folder in ("", "/usr", "/usr/local") else folder


def _venv_of_pip(session: Session, given: Arguments) -> str:
    if {"poetry run", "pipenv run", "uv run"} & set(session.command.wrappers):
        return UNKNOWN
    program = "pip" if session.command.program.startswith("pip") else "python"
    return _venv_of(session, given.value("--python") or session.command.words[0].text, program)


def _venv_of_uv(session: Session, given: Arguments) -> str:
    if "/" in (interpreter := given.value("-p", "--python") or session.setting("UV_PYTHON")) or interpreter == ".venv":
        return _venv_of(session, posixpath.join(".", interpreter), "python")
    if given.has("--system") or session.is_on("UV_SYSTEM_PYTHON"):
        return "" if not _venv_on_path(session, "python") else UNKNOWN
    here = session.absolute(".")
    nearby = (folder + "/.venv" for folder in (here.rstrip("/"), *parents(here)))
    found = next((folder for folder in nearby if session.contents.venv_at(folder + "/bin")), "")
    return session.folder("VIRTUAL_ENV", _venv_on_path(session, "python") or found or UNKNOWN)


def _sync(session: Session, folder: str, interpreter: str = "") -> None:
    """Installs the project of the working folder."""
    project = session.find("pyproject.toml") or session.find("Pipfile")
    install = session.install("python", "venv" if folder else "shared")
    install = install._replace(lists=(posixpath.dirname(project) if project else UNKNOWN,), for_application=True)
    if folder and not session.contents.venv_at(folder + "/bin"):
        _make_venv(session, folder, Arguments(()), interpreter=interpreter)
    _add_packages(session, install, folder)


def _pip_install(session: Session, given: Arguments, packages: Sequence[str], venv: str) -> None:
    contents, is_pip = session.contents, "uv" not in (session.command.program, *session.command.args[:2])
    target, prefix, root = (
        given.value(f"--{name}", *short) or (session.setting(f"PIP_{name.upper()}") if is_pip else "")
        for name, *short in (("target", "-t"), ("prefix",), ("root",))
    )
    # pip falls back on a user install when it cannot write to the system's folder.
    may_write = session.account.is_root or any(path.startswith("/usr") for path in contents.opened)
    for_user = given.has("--user") or (
        is_pip and (session.is_on("PIP_USER") or not (may_write or venv or prefix or root))
    )
    install = _requested(session, "shared", given, packages)
    if target:
        contents.add(session.absolute(target), "library", install)
        contents.add(session.absolute(target) + "/bin", "programs", install)
    elif for_user and not given.has("--no-user"):
        contents.add_prefix(_rooted(session, root, session.user_base), install._replace(kind="user"))
    else:
        install = install._replace(kind="venv" if venv and not prefix else "shared")
        _add_packages(session, install, session.absolute(prefix) if prefix else venv, root)


def _rooted(session: Session, root: str, folder: str) -> str:
    return session.absolute(root).rstrip("/") + folder if root else folder


def _add_packages(session: Session, install: Install, folder: str, root: str = "") -> None:
    contents = session.contents
    # A distribution's own Python may or may not add `local` to the prefix: Debian's does, and Alpine's does not.
    is_official = bool(contents.base and "python" in contents.base.programs)
    prefixes = [folder or "/usr/local"]
    if not is_official and install.kind != "venv":
        prefixes.append(folder + "/local" if folder else "/usr")
    venv = contents.venv_at(folder + "/bin")
    for prefix in prefixes:
        contents.add_prefix(_rooted(session, root, prefix), install, venv.leans_on if venv else "")


def _requested(session: Session, kind: Kind, given: Arguments, packages: Sequence[str]) -> Install:
    files = given.values("-r", "--requirement", "--requirements")
    lists = [session.find(file) or UNKNOWN for file in files]
    for_application = any(not re.search(_NOT_FOR_THE_APPLICATION, file) for file in files)
    names = set()
    for package in packages:
        if named := re.fullmatch(r"([A-Za-z][\w.-]*)(\[.*\])?\s*([=<>~!@;].*)?", package):
            names.add(normalise(named[1]))
            lists += [UNKNOWN] if named[2] and normalise(named[1]) in _FRAMEWORKS else []
        if not named or package.endswith((".whl", ".tar.gz")):
            project = session.find(package.partition("[")[0])
            if project is not None and given.has("--no-deps"):
                names.add(".")  # the project's own scripts, with none of its dependencies
                continue
            lists.append(UNKNOWN if project is None else project)
            for_application |= "://" not in package and package != UNKNOWN
    install = session.install("python", kind, *names)
    return install._replace(lists=tuple(lists), for_application=for_application or bool(names & _FRAMEWORKS))
