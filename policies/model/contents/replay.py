"""Plays a Dockerfile's steps, to learn what each stage holds."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from policies.model.arguments import Arguments
from policies.model.base_image import base_image
from policies.model.build_context import has_wildcard
from policies.model.contents import python, tools, transfers
from policies.model.contents.changes import Filled, Made, Restored
from policies.model.contents.effects import effects, unseen_script
from policies.model.contents.origins import Base, copied
from policies.model.contents.outputs import installed
from policies.model.contents.paths import below, canonical
from policies.model.contents.session import Session
from policies.model.contents.state import Contents, Piece
from policies.model.contents.tree import Change, Entry, Tree
from policies.model.files import FileIndex
from policies.model.image import Copy, Dockerfile, Execution, Workdir
from policies.model.shell import Command
from policies.model.source import UNKNOWN
from policies.model.system_packages import SYSTEM_MANAGERS

_EFFECTS: dict[str, Callable[[Session], None]] = {
    **dict.fromkeys(("cp", "mv", "ln", "install", "rsync"), transfers.copy_files),
    **dict.fromkeys(("chmod", "chown", "chgrp", "setfacl"), transfers.change_access),
    **dict.fromkeys(("npm", "yarn", "pnpm"), tools.run_node_manager),
    **dict.fromkeys(SYSTEM_MANAGERS, tools.run_system_manager),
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


def replay(dockerfile: Dockerfile, files: FileIndex) -> tuple[list[Contents], dict[int, Tree]]:
    """What each stage holds at its end, and the files before each step and each command, by its identity."""
    stages: list[Contents] = []
    moments: dict[int, Tree] = {}
    for stage in dockerfile.stages:
        base = base_image(stage.base.text)
        contents = Contents(base, Tree(Base(base))) if stage.parent is None else stages[stage.parent].copy()
        if stage.base.text == "scratch":
            contents.opened.add("/root")
        for done, step in enumerate((*stage.steps, None)):
            contents.tree = contents.tree.after(_working(one) for one in stage.workdirs if one.after == done)
            moments[id(step)] = contents.tree
            if isinstance(step, Copy):
                origin = None if step.stage is None else stages[step.stage]
                transfers.apply_copy(contents, step, origin)
                # The build stops at a source that is not there, and what it would have brought is not known.
                plain = (source for source in step.sources if not has_wildcard(source))
                contents.opaque |= bool(origin and any(origin.tree.find(source).is_absent for source in plain))
                contents.tree = contents.tree.after(copied(step, dockerfile, files, origin.tree if origin else None))
            elif step:
                _mount(contents, step, stages, dockerfile, files)
                _execute(contents, step, files, moments)
        stages.append(contents)
    return stages, moments


def perform(session: Session, script: Sequence[Command]) -> None:
    """Changes the contents as the session's command, one of `script`, does."""
    command, contents = session.command, session.contents
    program, words = as_tool(command)
    _follow_packages(session, program, words, script)
    own = (piece for piece in contents.pieces if piece.install.command is command)
    changes = [one for piece in own for one in installed(session, piece)]
    if _is_read(command, script) and program not in ("make", "gmake"):
        pass  # its own commands come next
    elif _is_opaque(command, program, ()) or re.search(r"\bch(mod|own)(Sync)?\(", " ".join(words)):
        changes += unseen_script(session)
    else:
        changes += effects(session, contents.tree, program, words)
    contents.tree = contents.tree.after(changes)


def _is_read(command: Command, script: Sequence[Command]) -> bool:
    """Whether it is a script, in a file or in a string, whose commands were followed."""
    is_inline = command.program in ("sh", "bash", "ash", "dash", "su") and any(
        re.fullmatch(r"-\w*c\w*", word) and UNKNOWN not in code[:1] for word, code in pairwise(command.args)
    )
    at = command.at
    return is_inline or any(at in other.via for other in script if other.via)


def _follow_packages(session: Session, program: str, words: Sequence[str], script: Sequence[Command]) -> None:
    command, contents = session.command, session.contents
    if "uv run" in command.wrappers and session.find("pyproject.toml") and not session.is_on("UV_NO_SYNC"):
        python.uv_sync(session, Arguments(()))
    if program in _PYTHON_TOOLS:
        python.run_python(session, program, words)
    elif program in _EFFECTS:
        _EFFECTS[program](session)
    elif program in ("curl", "wget"):
        given = Arguments(words, "-o -O -P --output --output-document" if program == "wget" else "-o --output")
        named = given.values("-o", "-O", "-P", "--output", "--output-document")
        contents.unseen += map(session.absolute, filter(None, named))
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


def _working(workdir: Workdir) -> Change:
    """BuildKit gives the folders that it makes to the current user."""
    owner, _, group = (workdir.user or "root").partition(":")
    folder = Entry("present", "folder", "", owner, group or owner, 0o755, workdir.at)
    return Made(canonical(workdir.path), folder)


def _mount(
    contents: Contents, run: Execution, stages: list[Contents], dockerfile: Dockerfile, files: FileIndex
) -> None:
    for mount in run.mounts:
        view = Copy(mount.at, (mount.source,), mount.target, image=mount.image)
        origin = None if mount.stage is None else stages[mount.stage]
        if origin:
            transfers.apply_copy(contents, view, origin)
        elif mount.image:
            contents.unseen.append(canonical(mount.target))
        elif mount.kind == "cache":  # it still holds what an earlier step left there
            contents.pieces = [_unhidden(piece, canonical(mount.target)) for piece in contents.pieces]
        bound = copied(view, dockerfile, files, origin.tree if origin else None)
        contents.tree = contents.tree.after(bound if mount.kind == "bind" else [Filled(canonical(mount.target))])


def _execute(contents: Contents, run: Execution, files: FileIndex, moments: dict[int, Tree]) -> None:
    for command in run.commands:
        moments[id(command)] = contents.tree
        perform(Session(contents, files, command, run.accounts, run.user.text if run.user else ""), run.commands)
    if run.script and not _shows_all(run):
        contents.tree = contents.tree.after([Filled("/")])
    for mount in run.mounts:
        contents.remove(canonical(mount.target), mount.at.labelled("what is written under this mount is not kept"))
        contents.tree = contents.tree.after([Restored(canonical(mount.target), moments[id(run)].trace)])


def _shows_all(run: Execution) -> bool:
    """Not for code in another language, or that is evaluated, or a redirect of a builtin or of nothing."""
    text = run.script.value if run.script else ""
    hides = re.search(r"\beval\b|(^|[;&|]\s*)(:|true)?\s*>(?!\s*/dev|&)", text)
    return run.shell.rpartition("/")[2] in ("", "sh", "bash", "ash", "dash") and not hides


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
