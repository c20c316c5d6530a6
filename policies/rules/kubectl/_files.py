"""What may have happened to the repository's files by the time a command runs."""

import posixpath

from policies.model.kubectl.calls import Call
from policies.model.shell import Command
from policies.model.source import UNKNOWN

# Programs that make no file but those that their arguments or redirects name.
_NAME_WHAT_THEY_WRITE = frozenset(
    """: [ [[ . alias awk base64 basename cat cd chmod cp cut date dirname docker echo envsubst exit export false git
    grep head helm jq kubectl kustomize ln local ls mkdir mv popd printf pushd pwd read rm sed set sleep sort tail tee
    test touch tr trap true wait wc which yq alembic aws az doctl gcloud pip psql""".split()  # noqa: SIM905
)
_QUIET = ("export", "local", "set", "sleep", "aws", "az", "gcloud", "doctl", "pip", "alembic", "psql", "grep", "exit")
_FETCHES = frozenset(("clone", "checkout", "switch", "pull", "worktree", "fetch", "sync", "rsync", "run", "--output"))
_WRITE_NO_MANIFESTS = ("setup", "install", "login", "auth", "credentials", "context", "build-push", "metadata", "kind-")


def is_touched(call: Call, path: str) -> bool:
    """Whether an earlier command writes to, tests for, or otherwise names `path` or a folder that would hold it."""
    absolute = call.command.place.absolute(path) or path
    name = posixpath.basename(absolute)
    for command in call.run.commands[: call.position]:
        reads_only = command.program in ("kubectl", "echo", "printf", "cat", "cd", "ls", "git", "docker")
        named = command.writes if reads_only and "cp" not in command.args else (*command.writes, *command.words[1:])
        for text in (word.text.rpartition("=")[2] for word in named):
            if text and not text.startswith("-") and _may_be(command, text, absolute, name):
                return True
    return False


def _may_be(command: Command, text: str, absolute: str, name: str) -> bool:
    written = posixpath.basename(text.rstrip("/"))
    if UNKNOWN in written or "*" in written:
        is_runner_file = written == UNKNOWN and command.program in ("echo", "printf")  # as in `>> "$GITHUB_ENV"`
        return not is_runner_file and (command.program not in _QUIET or any(UNKNOWN in w.text for w in command.writes))
    folder = command.place.absolute(text)
    is_above = bool(folder) and f"{absolute}/".startswith(f"{folder}/") and command.program not in _QUIET
    return written == name or is_above or f"/{name}/" in f"/{text}"


def may_be_generated(call: Call) -> bool:
    """Whether something ran earlier that can make files without naming them."""
    job = call.run.job
    if job and job.platform == "gitlab" and job.needs:
        return True  # it is handed the artifacts of the jobs before it
    for step in job.steps if job else ():
        if any(command is call.command for command in step.script.commands):
            break
        action = step.uses.text.partition("@")[0].lower() if step.uses else ""
        plain_checkout = action == "actions/checkout" and not step.inputs.keys() & {"repository", "path", "ref"}
        if action and not plain_checkout and not any(word in action for word in _WRITE_NO_MANIFESTS):
            return True
    return any(
        command.program not in _NAME_WHAT_THEY_WRITE
        or (command.program != "kubectl" and _FETCHES.intersection(command.args))
        for command in call.run.commands[: call.position]
    )
