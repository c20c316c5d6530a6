"""Plays a Dockerfile's steps, to learn what each stage holds."""

import re
from collections.abc import Callable, Sequence

from policies.model.arguments import Arguments
from policies.model.base_image import base_image
from policies.model.contents import python, tools, transfers
from policies.model.contents.paths import below, canonical
from policies.model.contents.session import Session
from policies.model.contents.state import Contents, Piece
from policies.model.files import FileIndex
from policies.model.image import Copy, Dockerfile, Execution
from policies.model.shell import Command
from policies.model.source import UNKNOWN

_EFFECTS: dict[str, Callable[[Session], None]] = {
    **dict.fromkeys(("cp", "mv", "ln", "install", "rsync"), transfers.copy_files),
    **dict.fromkeys(("chmod", "chown", "chgrp", "setfacl"), transfers.change_access),
    **dict.fromkeys(("npm", "yarn", "pnpm"), tools.run_node_manager),
    **dict.fromkeys(("apt", "apt-get", "apk", "dnf", "microdnf", "yum"), tools.run_system_manager),
    "rm": transfers.remove_files,
    "nvm": tools.run_nvm,
    "go": tools.run_go,
    "cargo": tools.run_cargo,
}
_PYTHON_TOOLS = ("pip", "uv", "poetry", "pipenv", "pipx", "venv", "virtualenv")
# These may install, unpack or open up anything.
_OPAQUE = r"(micro)?mamba|conda|pixi|pdm|hatch|rye|flit|pip-sync|pyenv|mise|asdf|installer|dpkg|bun|fix-permissions"
_RUNS_SCRIPTS = r"(ba|da|a|z)?sh|g?make|just|task|.*\.(ba)?sh"
_SETTINGS_FILES = r"(pip\.conf|\.npmrc|\.pth|sitecustomize\.py|config\.toml)$"


def replay(dockerfile: Dockerfile, files: FileIndex) -> dict[int, Contents]:
    """What each stage up to the final one holds at its end. One that nothing is copied from may be the mistake."""
    stages: dict[int, Contents] = {}
    for stage in dockerfile.stages[: dockerfile.final.number + 1]:
        contents = Contents(base_image(stage.base.text)) if stage.parent is None else stages[stage.parent].copy()
        if stage.base.text == "scratch":
            contents.opened.add("/root")
        for step in stage.steps:
            if isinstance(step, Copy):
                transfers.apply_copy(contents, step, None if step.stage is None else stages[step.stage])
            else:
                _execute(contents, step, stages, files)
        stages[stage.number] = contents
    return stages


def perform(session: Session, script: Sequence[Command]) -> None:
    """Changes the contents as the session's command, one of `script`, does."""
    command, contents = session.command, session.contents
    program, words = as_tool(command)
    if "uv run" in command.wrappers and session.find("pyproject.toml") and not session.is_on("UV_NO_SYNC"):
        python.uv_sync(session, Arguments(()))
    if program in _PYTHON_TOOLS:
        python.run_python(session, program, words)
    elif program in _EFFECTS:
        _EFFECTS[program](session)
    elif program == "mkdir":
        contents.folders.update(map(session.absolute, words))
    elif program in ("curl", "wget"):
        given = Arguments(words, "-o -O -P --output --output-document" if program == "wget" else "-o --output")
        contents.unseen += map(
            session.absolute, filter(None, given.values("-o", "-O", "-P", "--output", "--output-document"))
        )
    elif program == "adduser" and "/root" in words:  # it hands the home over
        contents.opened.add("/root")
    elif program in ("sh", "bash", "python") and (address := _downloaded(command)):
        tools.run_installer(session, address)
    else:
        contents.opaque |= _is_opaque(command, program, script)
    contents.opaque |= any(re.search(_SETTINGS_FILES, file.text) for file in command.writes)
    contents.unseen += (session.absolute(file.text) for file in command.writes if "bin/" in file.text)


def as_tool(command: Command) -> tuple[str, Sequence[str]]:
    """`pip3.11 x` and `python3 -u -m pip x` are both `pip` with `x`."""
    program, words = re.sub(r"^(python|pip)[\d.]+$", r"\1", command.program), command.args
    for index, word in enumerate(words if program == "python" else ()):
        if module := re.fullmatch(r"-[A-Za-z]*?m(.*)", word):
            name, *rest = [module[1], *words[index + 1 :]] if module[1] else words[index + 1 :] or [""]
            return name, rest
        if not word.startswith("-") and words[index - 1] not in ("-W", "-X"):
            break
    return program, words


def _execute(contents: Contents, run: Execution, stages: dict[int, Contents], files: FileIndex) -> None:
    for mount in run.mounts:
        if mount.stage is not None:
            transfers.apply_copy(contents, Copy(mount.at, (mount.source,), mount.target), stages[mount.stage])
        elif mount.kind == "cache":  # it still holds what an earlier step left there
            contents.pieces = [_unhidden(piece, canonical(mount.target)) for piece in contents.pieces]
    for command in run.commands:
        perform(Session(contents, files, command, run.accounts, run.user.text if run.user else ""), run.commands)
    for mount in run.mounts:
        contents.remove(canonical(mount.target), mount.at.labelled("what is written under this mount is not kept"))


def _unhidden(piece: Piece, target: str) -> Piece:
    return piece._replace(gone=None) if below(piece.path, target) is not None else piece


def _downloaded(command: Command) -> str:
    """The words of the download that is piped to an interpreter."""
    source = command.piped_from
    return " ".join(source.args) if source and source.program in ("curl", "wget") else ""


def _is_opaque(command: Command, program: str, script: Sequence[Command]) -> bool:
    if program in ("tar", "unzip"):
        return any(re.match(r"(-C|--directory=)?/(usr|opt|home|root|$)", word) for word in command.args)
    if re.fullmatch(_RUNS_SCRIPTS, program) or command.words[0].text.startswith(("./", "../")):
        is_inline = any(re.fullmatch(r"-\w*c\w*", word) for word in command.args)
        return not is_inline and not any(command.at in other.via for other in script)
    runs_setup = program == "python" and any(
        re.search(r"(setup|install|get-p\w+)[^/]*\.py$", word) for word in command.args
    )
    return runs_setup or UNKNOWN in program or bool(re.fullmatch(_OPAQUE, program))
