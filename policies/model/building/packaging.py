"""What the package managers' commands mean for the steps that follow."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from policies.model.arguments import Arguments
from policies.model.building.acts import Act, history_of
from policies.model.contents.replay import as_tool
from policies.model.image import Copy, Dockerfile, Manifest
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Location

_VALUED = (
    "-r --requirement -c --constraint -e --editable -i --index-url --extra-index-url -f --find-links -t --target "
    "--prefix -C --cwd --dir --directory --project -P --python -p --omit --include --only --also --with --without "
    "--filter -F --workspace -w --wheel-dir --cache --cache-dir --registry --loglevel --root --trusted-host --group "
    "--extra --package --timeout --network-timeout"
)
_NODE_INSTALLS = ("ci", "install", "i", "clean-install", "prune")


class Call(NamedTuple):
    """`uv pip install x` and `python -m pip install x` are both `pip`, `install` and `x`."""

    tool: str
    verb: str
    operands: list[str]
    given: Arguments

    @property
    def installs_node_project(self) -> bool:
        is_install = self.verb in _NODE_INSTALLS or (self.tool, self.verb) == ("yarn", "")
        is_else = self.operands or self.given.has("-g", "--global", "-v", "--version")
        return self.tool in ("npm", "yarn", "pnpm") and is_install and not is_else


def call_of(command: Command) -> Call:
    tool, words = as_tool(command)
    given = Arguments(words, _VALUED)
    operands = given.operands
    if tool == "uv" and operands[:1] == ["pip"]:
        tool, operands = "pip", operands[1:]
    return Call(tool, "".join(operands[:1]), operands[1:], given)


def manifest_at(act: Act, path: str) -> Manifest:
    """Of the repository's file that stands at this path of the image, unless a command has changed it."""
    entry = act.session.tree.find(act.session.absolute(path))
    is_as_written = entry.kind == "file" and entry.source and not entry.is_edited
    return act.dockerfile.manifest(entry.source) if is_as_written else Manifest()


def says(act: Act, path: str, pattern: bytes) -> bool:
    """Whether the repository's file of settings at this path of the image holds the pattern."""
    source = act.session.find(path)
    found = act.session.files.checked_out(source) if source else None
    return bool(found and re.search(pattern, found.data))


def has_marker(act: Act, at: Location) -> bool:
    """Whether a Python requirement may be only for another system, or another version."""
    found = act.session.files.checked_out(at.path)
    return not found or bool(re.search(rb"[;{]|= *\[$", b"".join(found.data.splitlines()[at.line - 1 : at.line])))


def requirement_lists(act: Act) -> list[str]:
    """The paths in the image of the lists that pip is given, and of those that they include."""
    call = call_of(act.command)
    if call.tool != "pip" or call.verb not in ("install", "wheel", "download", "sync"):
        return []
    named = [*call.given.values("-r", "--requirement", "-c", "--constraint"), *call.operands * (call.verb == "sync")]
    paths = [act.session.absolute(name) for name in named if name != "-" and "://" not in name]
    for path in paths:
        included = manifest_at(act, path).files if not path.endswith(".toml") else ()
        beside = (posixpath.normpath(posixpath.join(posixpath.dirname(path), one.text)) for one in included)
        paths += [one for one in beside if one not in paths]
    return paths


def poetry_2_install(act: Act) -> Command | None:
    """The command that installed Poetry, if that is version 2 or later."""
    if re.search(r"python:(2|3\.[0-8])\b", act.stage.base.text) or not act.session.contents.base:
        return None  # these get Poetry 1
    for command in reversed(act.earlier):
        said = " ".join((*command.args, *(command.piped_from.args if command.piped_from else ())))
        if "install.python-poetry.org" in said and command.piped_from:
            pinned = next(iter(command.options("--version")), command.env.values.get("POETRY_VERSION"))
            is_latest = not pinned and "POETRY_VERSION" not in act.stage.arguments
            return command if is_latest or (pinned and pinned.text.startswith("2")) else None
        named = re.search(r"(?:^| )poetry(?![\w-])(\S*)", said)
        if named and "install" in command.args and as_tool(command)[0] in ("pip", "pipx", "uv"):
            is_open = re.fullmatch(rf"|>=?[\d.]+|[=~>]=2[^{UNKNOWN}]*", named[1]) and " -c" not in f" {said}"
            return command if is_open and "PIP_CONSTRAINT" not in command.env.values else None
    return None


def last_node_install(dockerfile: Dockerfile, history: Sequence[Copy | Command]) -> Copy | Command | None:
    """What last filled a `node_modules`. A copy of one is followed to its stage, and stands for what is not known."""
    for step in reversed(history):
        if isinstance(step, Command):
            call = call_of(step)
            if call.installs_node_project or call.tool == "bun" or call.verb in ("workspaces", "fetch"):
                return step
        elif any("node_modules" in source or (step.origin and "." not in source) for source in step.sources):
            origin = dockerfile.stages[step.stage] if step.stage is not None else None
            return (origin and last_node_install(dockerfile, history_of(dockerfile, origin))) or step
    return None


def omits_development(command: Command) -> bool:
    call, env = call_of(command), {name.upper(): value.text for name, value in command.env.values.items()}
    given, said = call.given, " ".join(command.args)
    if not call.installs_node_project or command.conditional or UNKNOWN in said:
        return False
    if re.search(
        r"--(include|also|only)[ =]dev|--prod(uction)?[ =]false|--no-prod|--dev\b|(^| )-D\b|--omit[ =](?!dev)", said
    ):
        return False
    if given.has("--production", "--prod", "-P") or "dev" in given.values("--omit") or "prod" in given.value("--only"):
        return True
    is_overruled = any(re.fullmatch(r"(NPM_CONFIG|YARN)_(PRODUCTION|INCLUDE|OMIT)", name) for name in env)
    # Only npm goes by NODE_ENV in every version.
    is_classic = call.tool == "npm" or (call.tool == "yarn" and given.has("--frozen-lockfile", "--pure-lockfile"))
    return env.get("NODE_ENV") == "production" and is_classic and not is_overruled
