"""What may have happened to the repository's files by the time a command runs."""

import posixpath
import re

from policies.model.kubectl.calls import Call
from policies.model.shell import Command
from policies.model.source import UNKNOWN

# These write files only through a redirect, unless one of their arguments is in _MAKES_FILES.
_WRITE_NOTHING = (
    *("cat", "date", "dirname", "echo", "envsubst", "grep", "head", "jq", "ls", "printf", "pwd", "sleep", "tail", "tr"),
    *("alembic", "aws", "az", "docker", "doctl", "gcloud", "git", "kubectl", "pip", "psql", "which"),
)
# These also write the files that their arguments name.
_NAME_WHAT_THEY_WRITE = ("base64", "chmod", "cp", "helm", "kustomize", "ln", "mkdir", "mv", "rm", "sed", "tee", "touch")
_MAKES_FILES = {
    "kubectl": {"cp", "kustomize"},
    "git": {
        "am",
        "apply",
        "checkout",
        "clone",
        "merge",
        "mv",
        "pull",
        "reset",
        "restore",
        "submodule",
        "switch",
        "worktree",
    },
    "docker": {"--output", "-o", "compose", "cp", "exec", "run"},
    "helm": {"fetch", "pull"},
    "kustomize": {"create", "init", "localize"},
    **dict.fromkeys(("aws", "az", "gcloud"), frozenset(("access", "cp", "download", "get-object", "rsync", "sync"))),
}
# Parts of the names of actions that leave the checkout as it is.
_TIDY_ACTIONS = ("setup", "install", "login", "auth", "credentials", "context", "build-push", "metadata", "kind-")


def is_touched(call: Call, path: str) -> bool:
    """Whether an earlier command may write to `path`, or to a folder that would hold it."""
    absolute = call.command.place.absolute(path) or path
    for command in call.run.commands[: call.position]:
        tidy = command.program in _WRITE_NOTHING and not _makes_files(command)
        named = () if tidy else (word for word in command.words[1:] if not _is_sed_script(command, word.text))
        for word in (*command.writes, *named):
            text = word.text.rpartition("=")[2]
            if text and not text.startswith("-") and _may_be(command, text, absolute):
                return True
    return False


def _is_sed_script(command: Command, text: str) -> bool:
    return command.program == "sed" and bool(re.match(r"s([^\w\s.-]).*\1.*\1[gI\d]*$", text))


def _makes_files(command: Command) -> bool:
    return any(arg.partition("=")[0] in _MAKES_FILES.get(command.program, ()) for arg in command.args)


def _may_be(command: Command, text: str, absolute: str) -> bool:
    name, written = posixpath.basename(absolute), posixpath.basename(text.rstrip("/"))
    if UNKNOWN in written or "*" in written:
        return not (written == UNKNOWN and command.program in ("echo", "printf"))  # as in `>> "$GITHUB_ENV"`
    folder = command.place.absolute(text)
    return f"/{name}/" in f"/{text}/" or bool(folder and f"{absolute}/".startswith(f"{folder}/"))


def may_be_generated(call: Call) -> bool:
    """Whether something ran earlier that can make files without naming them."""
    job = call.run.job
    if job and job.platform == "gitlab" and job.needs:
        return True  # it is handed the artifacts of the jobs before it
    for step in job.steps if job else ():
        if any(command is call.command for command in step.script.commands):
            break
        action = step.action
        plain_checkout = action == "actions/checkout" and not step.inputs.keys() & {"repository", "path", "ref"}
        if action and not plain_checkout and not any(word in action for word in _TIDY_ACTIONS):
            return True
    return any(
        command.program not in (*_WRITE_NOTHING, *_NAME_WHAT_THEY_WRITE) or _makes_files(command)
        for command in call.run.commands[: call.position]
    )
