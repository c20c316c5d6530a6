"""What an empty variable does to the lines that use it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from policies.model.build_context import within_context
from policies.model.contents.replay import as_tool
from policies.model.image import PLATFORM, Copy, Dockerfile, Execution, Stage
from policies.model.shell import Command

_ACCOUNTS = ("useradd", "adduser", "groupadd", "addgroup", "usermod", "groupmod")
_INSTALLERS = ("pip", "pipx", "uv", "poetry", "apt", "apt-get", "apk", "go", "git")
_TAKES_A_VALUE = "-u --uid -g --gid -G --ingroup -r --requirement -i --index-url -b --branch -o --only --with --without"
_FEWEST_OPERANDS = {"mkdir": 1, "touch": 1, "chown": 2, "chmod": 2, "cp": 2, "mv": 2, "curl": 1, "wget": 1}
# Tools take an empty one for the machine's own.


class Harm(NamedTuple):
    effect: str
    is_fatal: bool = False
    command: tuple[Execution, Command] | None = None
    is_in_from: bool = False


def harms(dockerfile: Dockerfile, mark: str, name: str) -> Iterator[Harm]:
    """`mark` stands for one use of `name` in `dockerfile.marked`."""
    for stage in dockerfile.marked:
        if mark in stage.base.text:
            is_suffix = re.search(rf"[^-:/]{mark}$|\w{mark}-|^{mark}\w", stage.base.text)
            yield Harm("the base image's name is incomplete", not is_suffix, is_in_from=True)
        for step in stage.steps:
            if isinstance(step, Copy):
                yield from _of_copy(step, mark)
            else:
                for command in step.commands:
                    if harm := _of_command(command, mark, name):
                        yield harm._replace(command=(step, command))
    yield from _of_image(dockerfile.marked[dockerfile.final.number], mark)


def _of_copy(copy: Copy, mark: str) -> Iterator[Harm]:
    for source in (source for source in copy.sources if mark in source):
        is_whole = not within_context(source.replace(mark, ""))
        is_suffix = re.search(rf"\w{mark}(\.\w+)?$", source) and "://" not in source
        yield Harm("everything is copied" if is_whole else "the path to copy is wrong", not is_whole and not is_suffix)
    if mark in copy.destination:
        yield Harm("the files land in another folder")
    if mark in copy.owner:
        yield Harm("the files are given to root")


def _fails_without(tool: str, args: Sequence[str], mark: str) -> bool:
    """`mark` stands where the empty variable is."""
    operands = [word for word in args if word != mark and not word.startswith("-")]
    pairs = (*pairwise(args), *(word.partition("=")[::2] for word in args))
    lacks_value = any(value == mark and flag in _TAKES_A_VALUE.split() for flag, value in pairs)
    if tool == "npm":
        return args[0] == "run" and mark in "".join(args[1:2])
    if tool in _ACCOUNTS:
        return lacks_value or args[-1] == mark
    if tool in _INSTALLERS:
        return lacks_value or any(
            re.search(rf"^\w[^=]*(==?|@v?){mark}$|[/-]{mark}\.txt$|^\./cmd/{mark}", word)
            and (tool != "go" or "=" not in word)
            for word in args
        )
    return len(operands) < _FEWEST_OPERANDS.get(tool, 0)


def _of_command(command: Command, mark: str, name: str) -> Harm | None:
    tool, args = as_tool(command)
    if mark in command.words[0].text:
        return Harm("the program's path is wrong", command.words[0].text != mark)
    if not any(mark in word for word in args):
        is_passed = any(
            mark in value.text and value.at.line == command.at.line for value in command.env.values.values()
        )
        return Harm(f"`{tool}` runs without it") if is_passed and name not in PLATFORM else None
    if tool in ("echo", "printf", "test", "["):
        return Harm("nothing is written in its place") if command.writes else None
    if tool in ("curl", "wget") and any(re.search(rf"://[^@]+/[^@?]*{mark}", word) for word in args):
        return Harm(f"`{tool}` asks for an address that is not there", True)
    is_fatal = _fails_without(tool, args, mark)
    return Harm(f"`{tool}` fails, and the build with it" if is_fatal else f"`{tool}` runs without it", is_fatal)


def _of_image(stage: Stage, mark: str) -> Iterator[Harm]:
    if stage.user and mark in stage.user.text:
        yield Harm("the container runs as root")
    if any(mark in workdir.path for workdir in stage.workdirs):
        yield Harm("`WORKDIR` is another folder")
    launches = filter(None, (stage.entrypoint, stage.cmd))
    said = " ".join(one.script.value if one.script else " ".join(word.text for word in one.words) for one in launches)
    for name, value in stage.env.values.items():
        if value.text == mark and re.search(rf"""(\s--?[\w-]+[ =]|:)"?\$(\{{{name}\}}|{name}\b)""", said):
            yield Harm(f"the container's command gets no value for `{name}`, unless the pod sets one", True)
        elif mark in value.text and not name.endswith("PATH"):
            yield Harm(f"the image's `{name}` lacks it")
