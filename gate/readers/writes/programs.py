"""What shell commands, servers and public images write."""

import posixpath
import re
from collections.abc import Callable, Iterator

from gate.readers.env_reads.program import imported_files
from gate.readers.serving.launch import Launch
from policies.model.arguments import Arguments
from policies.model.base_image import base_image
from policies.model.pod.image_user import base_name, is_nginx
from policies.model.process import Process
from policies.model.repository import Model
from policies.model.source import UNKNOWN, Value
from policies.model.write import Write
from policies.patterns import lazy_pattern

# The flags that name a file to write, and the settings of gunicorn's own file.
_FLAGS = {
    "gunicorn": "-p --pid --access-logfile --error-logfile --log-file",
    "celery": "--pidfile -f --logfile",
    "uwsgi": "--pidfile --logto",
    "hypercorn": "-p --pid --access-logfile --error-logfile",
}
_OF_SHELL = ("mkdir", "touch", "tee", "cp", "sed")
_SETTINGS = ("pidfile", "accesslog", "errorlog")
# Outside the volumes that these images declare.
_OF_IMAGES = {
    **dict.fromkeys(("postgres", "postgis/postgis", "pgvector/pgvector"), ("keeps its socket in", "/run/postgresql")),
    **dict.fromkeys(("mysql", "mariadb"), ("keeps its socket in", "/run/mysqld")),
    "mongo": ("keeps its socket in", "/tmp"),
    "httpd": ("keeps its process id in", "/usr/local/apache2/logs"),
}
_MAY_WRITE = lazy_pattern(
    r"FileHandler|filename|[mM]kdir|makedirs|sqlite|write_(?:text|bytes)|FileSync|WriteStream|multer|tempfile"
    r"""|open\([^\n]*["'][wax]b?\+?["']|logger\.add\(|os\.(?:Create|WriteFile|OpenFile)|STATIC_ROOT"""
)
_OWN_SCHEDULER = r"(?i)beat_?schedule(r|_filename)|redbeat"


def of_public_image(model: Model, process: Process) -> Iterator[Write]:
    container = process.deployed.container if process.deployed else None
    name = base_name(process)
    if is_nginx(process):
        from gate.readers.writes.nginx import of_nginx

        yield from of_nginx(model, process, is_unprivileged=name != "nginx")
    elif name in _OF_IMAGES and container and not (process.dockerfile or container["command"] or container["args"]):
        what, folder = _OF_IMAGES[name]
        is_configured = any(re.search("^/etc|conf", one["mountPath"].text) for one in container["volumeMounts"])
        yield Write(process, None, (folder,), container["image"].at, f"`{name}` {what}", is_sure=not is_configured)


def of_command(launch: Launch, of_code: Callable[[Launch, Write], list[Write]]) -> Iterator[Write]:
    command = launch.command
    write = Write(
        launch.process, command, (), command.at, f"`{launch.program}` writes", is_sure=not command.conditional
    )
    if (command.writes or command.program in _OF_SHELL) and launch.process.surely_runs(command):
        yield from _of_shell(launch, write._replace(is_of_script=True))
    yield from _of_tools(launch, write._replace(is_sure=write.is_sure and not _may_be_configured(launch.process)))
    yield from of_code(launch, write) if launch.entries else ()


def _may_be_configured(process: Process) -> bool:
    """By an image or a ConfigMap that is made elsewhere. A Secret seldom says where files go."""
    if not process.dockerfile or not base_image(process.dockerfile.final.base.text):
        return True
    sources = process.deployed.container["envFrom"] if process.deployed else ()
    return process.env.open and any("configMapRef" in source for source in sources)


def _of_shell(launch: Launch, write: Write) -> Iterator[Write]:
    command = launch.command
    for file in command.writes:
        yield write._replace(paths=(file.text,), at=file.at, what="the script writes")
    given = Arguments(command.args, "-m --mode -e --expression -f --file -d -r -t" if command.program != "cp" else "-t")
    match command.program:
        case "mkdir" | "touch" | "tee":
            paths = given.operands
        case "cp":
            paths = given.values("-t") or given.operands[-1:]
        case "sed" if given.has("-i", "--in-place"):  # it makes a new file beside the old one
            paths = [
                posixpath.dirname(path) or "." for path in given.operands[not given.has("-e", "--expression", "-f") :]
            ]
        case _:
            paths = []
    for path in paths:
        yield write._replace(paths=(path,), if_missing=command.program == "mkdir")


def _of_tools(launch: Launch, write: Write) -> Iterator[Write]:
    def setting(names: str) -> str:
        return "".join(value.text for value in launch.given(names)[:1])

    def keeping(path: str, what: str, advice: str) -> Write:
        return write._replace(paths=(path,), what=what, advice=advice)

    program, temporary = launch.program, setting("TMPDIR") or "/tmp"
    if program == "gunicorn":
        more = [Value(word, one.at) for one in launch.given("GUNICORN_CMD_ARGS") for word in one.text.split()]
        launch = launch.with_words([*more, *launch.words])
        yield from _of_gunicorn(launch, write)
    files = (one for flag in _FLAGS.get(program, "").split() for one in launch.given(flag)[-1:])
    yield from (write._replace(paths=(one.text,), at=one.at) for one in files if one.text[:1] not in ("-", ""))
    if "uv run" in launch.command.wrappers and not _has_uv_settings(launch):
        cache = setting("UV_CACHE_DIR") or (setting("XDG_CACHE_HOME") or "~/.cache") + "/uv"
        advice = "start the program from the virtual environment itself, without `uv run`"
        yield keeping(temporary if setting("UV_NO_CACHE") else cache, "`uv run` keeps its cache in", advice)
    if program == "yarn" and not launch.file(".yarnrc.yml") and launch.args[:1] not in (["-v"], ["--version"]):
        yield keeping(temporary, "Yarn makes a folder for each script in", "start `node` itself")
    if program == "pm2-runtime":
        yield keeping(setting("PM2_HOME") or "~/.pm2", "PM2 keeps its state in", "point `PM2_HOME` at one")
    if program == "celery" and {"beat", "-B", "--beat"} & set(launch.args) and not setting("-S --scheduler"):
        file = setting("-s --schedule --schedule-filename")
        is_set_in_code = any(re.search(_OWN_SCHEDULER, text) for text in (*_texts(launch), *launch.env.values))
        if file or (launch.entries and not is_set_in_code):
            yield keeping(file or "celerybeat-schedule", "Celery keeps its schedule in", "point `--schedule` at one")


def _of_gunicorn(launch: Launch, write: Write) -> Iterator[Write]:
    words = zip(("", *launch.args), launch.args, strict=False)
    has_unknown_flags = any(word.startswith(UNKNOWN) and not before.startswith("-") for before, word in words)
    if has_unknown_flags or {"--check-config", "--print-config", "--version"} & set(launch.args):
        return
    named, folders = launch.given("-c --config"), launch.given("--worker-tmp-dir")
    name = named[-1].text.removeprefix("file:") if named else "gunicorn.conf.py"
    if name.startswith("python:"):
        name = name.removeprefix("python:").replace(".", "/") + ".py"
    if config := launch.file(name):
        folders = folders or launch.setting(config, "worker_tmp_dir")
        files = () if launch.given(_FLAGS["gunicorn"]) else (launch.setting(config, setting) for setting in _SETTINGS)
        yield from (write._replace(paths=(one.text,), at=one.at) for found in files for one in found if one.text != "-")
    elif not folders and (named or (launch.process.dockerfile and launch.may_have(name))):
        return
    paths = (folders[-1].text,) if folders else temporary_folders(launch)
    what, advice = "gunicorn keeps its workers' heartbeats in", "pass `--worker-tmp-dir /dev/shm`"
    yield write._replace(paths=paths, what=what, advice=advice)


def temporary_folders(launch: Launch) -> tuple[str, ...]:
    """Those that Python's `tempfile` tries in turn."""
    given = (value.text for value in launch.given("TMPDIR TEMP TMP"))
    return (*given, "/tmp", "/var/tmp", *(["."] if launch.command.place.cwd else ()))


def _has_uv_settings(launch: Launch) -> bool:
    texts = (launch.text(path) for name in ("uv.toml", "pyproject.toml") if (path := launch.file(name)))
    return any(re.search(r"(?m)^(no-cache|cache-dir)\b", text) for text in texts)


def _texts(launch: Launch) -> Iterator[str]:
    """Of the files that the command may import."""
    return map(launch.text, imported_files(launch.code, (entry.path for entry in launch.entries)))


def mentions_writes(launch: Launch) -> bool:
    return any(map(_MAY_WRITE.search, _texts(launch)))
