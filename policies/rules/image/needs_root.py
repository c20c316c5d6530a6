import posixpath
import re
from collections.abc import Iterator

from policies.model.arguments import Arguments
from policies.model.building.acts import Act
from policies.model.building.packaging import call_of, says
from policies.model.contents.outputs import OUTPUTS
from policies.model.contents.paths import top
from policies.model.contents.tree import Entry
from policies.model.files import is_inside
from policies.model.repository import Model
from policies.model.source import UNKNOWN, Location
from policies.rule import Example, Finding, Rule
from policies.rules.image._building import fails, first_failures

_FOR_ROOT = (
    r"(apt|apt-get|apk|yum|dnf|microdnf) (.* )?(update|upgrade|install|add|del|remove|purge)\b.*|dpkg (-i|--install) .*"
    r"|(useradd|adduser|groupadd|addgroup|usermod|groupmod) (?!--help).*|chpasswd .*"
)
_EMITS_TO_DIST = rb'(?s)\A(?!.*\n\s*"noEmit").*(?<!// )"outDir": *"(\./)?dist'
_NOT_OF_THE_SYSTEM = r"/var/(log|lib|cache)/(?!apt|dpkg|apk|misc|apache|nginx|font)[^/]+"
_MOST_FILES = 20  # of each copied folder, to find one that is root's


def check(model: Model) -> Iterator[Finding]:
    return first_failures(model, _judge)


def _judge(act: Act) -> Finding | None:
    command, account = act.command, act.session.account
    if not act.run.user or account.is_root or UNKNOWN in account.name or "sudo" in command.wrappers:
        return None
    if act.run.shell == "sh" and act.session.tree.find("/bin/sh").is_absent:  # it does not get that far
        return None
    user, runs_as = act.run.user.at.labelled("the user"), f"`{command.program}` runs as `{account.name}`"
    if re.fullmatch(_FOR_ROOT, f"{command.program} {' '.join(command.args)}", re.S):
        if act.session.program(command.words[0].text)[1].is_absent or {"--root", "--usermode"} & {*command.args}:
            return None
        fix = "Move it above `USER`, or put it between `USER root` and a second `USER`."
        return fails(act, f"{runs_as}, and only root may use it", fix, user)
    for path, entry in _altered(act):
        if entry.is_present and entry.owner in ("root", "0"):
            fix = f"Move it above `USER`, or use `COPY --{command.program}`."
            return fails(act, f"{runs_as}, and `{path}` belongs to root", fix, user, *_made(entry))
    for path in _written(act):
        folder, entry = act.session.tree.nearest(path)
        is_mounted = any(is_inside(path, mount.target) for mount in act.run.mounts)
        if entry.permits(account, 2) is False and not is_mounted:
            fix = f"Give `{folder if entry.at else path}` to that user above `USER`: make it, and `chown` it."
            return fails(act, f"{runs_as}, who may not write to `{folder}`", fix, user, *_made(entry))
    if made := _environment_of_root(act):
        fix = "Install above `USER`, or `chown -R` the environment first."
        return fails(act, f"{runs_as}, and the virtual environment belongs to root", fix, user, made)
    return None


def _made(entry: Entry) -> list[Location]:
    return [entry.at.labelled("made here")] if entry.at else []


def _altered(act: Act) -> Iterator[tuple[str, Entry]]:
    """The files whose owner or mode it sets, which only their owner may."""
    command, session = act.command, act.session
    given = Arguments(command.args)
    if command.program not in ("chmod", "chown", "chgrp"):
        return
    for path in map(session.absolute, given.operands[1:]):
        paths = [path]
        for mount, source in command.place.mounts if given.has("-R", "--recursive") else ():
            inner = (
                posixpath.join(mount, posixpath.relpath(one, source or "."))
                for one in session.files.under(source)[:_MOST_FILES]
            )
            paths += (one for one in (mount, *inner) if is_inside(one, path))
        yield from ((one, session.tree.find(one)) for one in paths)


def _written(act: Act) -> Iterator[str]:
    """The files that it writes, and the folders that it writes in."""
    command, session, call = act.command, act.session, call_of(act.command)
    yield from (session.absolute(file.text) for file in command.writes if not file.text.startswith("/dev/"))
    paths = [session.absolute(word) for word in Arguments(command.args, "-m --mode").operands]
    if call.tool in ("mkdir", "touch", "tee", "venv"):
        yield from (path for path in paths[call.tool == "venv" :] if _is_new(act, path))
    elif call.operands[:1] == ["collectstatic"] and _keeps_static_files_beside(act):
        yield posixpath.dirname(session.absolute(call.verb))
    elif call.tool == "rm":
        yield from (posixpath.dirname(path) for path in paths if session.tree.find(path).is_present)
    elif call.tool == "update-ca-certificates" and not command.args:
        yield "/etc/ssl/certs"
    elif call.tool in ("cp", "mv", "ln") and len(paths) > 1 and "-t" not in command.args:
        yield from [paths[-1]] if session.tree.find(paths[-1]).is_absent else []
    elif call.tool == "sed" and any(re.match(r"-\w*i|--in-place", word) for word in command.args):
        yield from map(posixpath.dirname, paths[-1:])
    elif call.tool in ("go", "curl"):
        yield from (session.absolute(one.text) for one in command.options("-o") if one.text not in ("-", "/dev/null"))
    elif call.tool == "corepack" and call.verb == "enable" and not call.given.has("--install-directory"):
        yield "/usr/local/bin"
    elif call.verb == "build" and call.tool in OUTPUTS:
        yield from (path for path in [session.absolute(OUTPUTS[call.tool])] if session.tree.find(path).is_absent)
    elif call.tool == "tsc" and not command.args and says(act, "tsconfig.json", _EMITS_TO_DIST):
        yield from (path for path in [session.absolute("dist")] if session.tree.find(path).is_absent)
    for piece in session.contents.pieces:
        if piece.install.command is command and piece.install.kind != "system" and not piece.moved:
            is_new = session.tree.find(top(piece.path)).is_absent
            yield from [top(piece.path)] if is_new else [piece.path] * (piece.path == "/usr/local/bin")


def _is_new(act: Act, path: str) -> bool:
    return act.session.tree.find(path).is_absent or bool(re.fullmatch(_NOT_OF_THE_SYSTEM, path))


def _keeps_static_files_beside(act: Act) -> bool:
    """Whether Django's `STATIC_ROOT` is somewhere in the project, no part of which was opened to anyone."""
    files = act.session.files
    settings = (files.checked_out(path) for path in files.paths if re.search(r"settings.*\.py$", path))
    roots = [line for found in settings if found for line in re.findall(rb"STATIC_ROOT *=.*|storages\.", found.data)]
    is_beside = all(
        re.fullmatch(rb"""STATIC_ROOT *= *[\w.(]*BASE_DIR *[/,] *["']\w+/?["']\)?\s*""", one) for one in roots
    )
    return bool(roots) and is_beside and not _is_handed_over(act) and not act.run.mounts


def _is_handed_over(act: Act) -> bool:
    is_opened = any(one.program in ("chown", "chmod", "chgrp", "setfacl", "install", "ln") for one in act.earlier)
    is_opened |= any(one.program == "mkdir" and one.options("-m", "--mode") for one in act.earlier)
    is_opened |= any(one.user for stage in act.dockerfile.lineage(act.stage) for one in stage.workdirs)
    return is_opened or act.session.contents.opaque or any(copy.owner or copy.mode for copy in act.copies)


def _environment_of_root(act: Act) -> Location | None:
    contents = act.session.contents
    filled = (top(one.path) for one in contents.pieces if one.install.command is act.command and one.role == "library")
    venv = contents.venv_at(next(filled, "") + "/bin")
    if not venv or not venv.install.account.is_root or call_of(act.command).tool != "pip":
        return None
    return None if venv.moved or _is_handed_over(act) else venv.install.command.at.labelled("made here")


_DOCKERFILE = "FROM debian:12-slim\nRUN useradd app\n%s\n%s\n"
_STEP = "RUN apt-get update && apt-get install -y curl"

RULE = Rule(
    "image/needs-root",
    "error",
    "A `RUN` after `USER` does what only root may",
    "It installs system packages, adds an account, changes the owner or the mode of root's file, or writes in root's "
    "folder. `COPY` gives files to root whatever the `USER`, and a folder that `WORKDIR` made before `USER` stays "
    "root's. Some base images, such as nginx-unprivileged, start as another user.",
    Example("Dockerfile", _DOCKERFILE % ("USER app", _STEP), _DOCKERFILE % (_STEP, "USER app")),
    check,
)
