"""What shell commands, servers and public images write."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial

from gate.readers.processes import run_image
from gate.readers.serving.launch import Launch
from gate.readers.shell import read_command
from policies.model.arguments import Arguments
from policies.model.pod.image_user import base_name, is_nginx
from policies.model.process import Process
from policies.model.repository import Model
from policies.model.shell import Mask
from policies.model.source import Value
from policies.model.write import Write
from policies.patterns import lazy_pattern

# The flags that name a file to write, and the settings of gunicorn's own file.
_FLAGS = {
    "gunicorn": "-p --pid --access-logfile --error-logfile --log-file",
    "celery": "--pidfile -f --logfile",
    "uwsgi": "--pidfile --logto",
    "hypercorn": "-p --pid --access-logfile --error-logfile",
}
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
_MOST_FILES = 300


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


def of_command(launch: Launch) -> Iterator[Write]:
    command = launch.command
    write = Write(
        launch.process, command, (), command.at, f"`{launch.program}` writes", is_sure=not command.conditional
    )
    if not command.conditional:
        yield from _of_shell(launch, write._replace(mask=partial(_mask, launch)))
    yield from _of_tools(launch, write._replace(is_sure=write.is_sure and not launch.has_unseen_settings))
    if launch.entries and _mentions_writes(launch):
        from gate.readers.writes.code import of_code

        yield from of_code(launch, write)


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
    def setting(*names: str) -> str:
        return "".join(value.text for value in launch.given(" ".join(names))[:1])

    program, wrappers = launch.program, launch.command.wrappers
    if program == "gunicorn":
        more = [Value(word, one.at) for one in launch.given("GUNICORN_CMD_ARGS") for word in one.text.split()]
        launch = launch.with_words([*more, *launch.words])
        yield from _of_gunicorn(launch, write)
    for file in (one for flag in _FLAGS.get(program, "").split() for one in launch.given(flag)[-1:]):
        yield from [write._replace(paths=(file.text,), at=file.at)] if file.text[:1] not in ("-", "") else ()
    cache = setting("XDG_CACHE_HOME") or "~/.cache"
    if (
        "uv run" in wrappers
        and not setting("UV_NO_CACHE")
        and not _says(launch, r"\bno-cache(?!-dir)|cache-dir ?[=/ ]+[\"/]")
    ):
        advice = "start the program from the virtual environment itself, without `uv run`"
        yield write._replace(
            paths=(setting("UV_CACHE_DIR") or cache + "/uv",), what="`uv run` keeps its cache in", advice=advice
        )
    if program == "pm2-runtime":
        folder, advice = setting("PM2_HOME") or "~/.pm2", "point `PM2_HOME` at one"
        yield write._replace(paths=(folder,), what="PM2 keeps its state in", advice=advice)
    if program == "celery" and {"beat", "-B", "--beat"} & set(launch.args) and not setting("-S", "--scheduler"):
        file = setting("-s", "--schedule", "--schedule-filename")
        is_set_in_code = any(re.search("(?i)beat_?schedule(r|_filename)|redbeat", text) for text in _texts(launch))
        if file or (launch.entries and not is_set_in_code):
            what, advice = "Celery's beat keeps its schedule in", "point `--schedule` at one"
            yield write._replace(paths=(file or "celerybeat-schedule",), what=what, advice=advice)


def _of_gunicorn(launch: Launch, write: Write) -> Iterator[Write]:
    named = launch.given("-c --config")
    name = named[-1].text.removeprefix("file:") if named else "gunicorn.conf.py"
    config, folders = launch.file(name), launch.given("--worker-tmp-dir")
    if {"--check-config", "--print-config", "--version"} & set(launch.args) or not all(
        one.known or not one.splits for one in launch.words
    ):
        return
    if config:
        folders = folders or launch.setting(config, "worker_tmp_dir")
        files = (one for setting in _SETTINGS for one in launch.setting(config, setting))
        yield from (
            write._replace(paths=(one.text,), at=one.at)
            for one in files
            if one.text != "-" and not any(map(launch.given, _FLAGS["gunicorn"].split()))
        )
    elif not folders and (named or launch.may_have(name)):
        return
    paths = (folders[-1].text,) if folders else temporary_folders(launch)
    what, advice = "gunicorn keeps its workers' heartbeats in", "pass `--worker-tmp-dir /dev/shm`"
    yield write._replace(paths=paths, what=what, advice=advice)


def temporary_folders(launch: Launch) -> tuple[str, ...]:
    """Those that Python's `tempfile` tries in turn."""
    given = (value.text for value in launch.given("TMPDIR TEMP TMP"))
    return (*given, "/tmp", "/var/tmp", ".")


def _says(launch: Launch, pattern: str) -> bool:
    """On the command's own line, or in uv's settings."""
    at, source = launch.command.at, launch.source(launch.command.at.path)
    lines = [source.line(number) for number in range(max(at.line - 6, 1), at.line + 1)] if source else []
    own = [line for line in lines if not re.search(r"\b(RUN|sync|install|add)\b", line.replace("no-sync", ""))]
    settings = (launch.text(path) for name in ("uv.toml", "pyproject.toml") if (path := launch.file(name)))
    return any(re.search(pattern, text.replace('", "', " ")) for text in (*own, *settings))


def _texts(launch: Launch) -> Iterator[str]:
    """Of the files that the command may import."""
    seen = {entry.path for entry in launch.entries}
    for path in (waiting := sorted(seen)):
        yield launch.text(path)
        more = sorted(set(launch.code.imports(path)) - seen) if len(seen) < _MOST_FILES else []
        seen.update(more)
        waiting += more


def _mentions_writes(launch: Launch) -> bool:
    return any(map(_MAY_WRITE.search, _texts(launch)))


def _mask(launch: Launch) -> Mask | None:
    """Reads the container's command once more, with this one failing."""
    process, command, reading = launch.process, launch.command, launch.code.reading
    container = process.deployed.container if process.deployed else None
    entrypoint, args = (
        [word.as_value() for word in container[key]] if container else [] for key in ("command", "args")
    )
    known = len(reading.faults), len(reading.skipped)
    if dockerfile := process.dockerfile:
        again = run_image(reading, dockerfile, process.env, dockerfile.final.place, entrypoint, args, command)
    else:
        again = read_command(reading, [*entrypoint, *args], process.env, command.place, command)
    del reading.faults[known[0] :], reading.skipped[known[1] :]
    masks = (one.mask for one in again.commands if (one.at, one.via) == (command.at, command.via))
    return next(masks, Mask("no-errexit", command.at))
