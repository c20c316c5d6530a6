"""What a job takes from its workflow and its callers: permissions, and concurrency groups."""

import re
from collections.abc import Sequence

from gate.readers.ci.expressions import Scope, evaluate
from gate.readers.ci.github_occasions import runs_on
from gate.readers.reading import Reading
from policies.model.node import Node
from policies.model.pipeline import Lock, Occasion, Permissions
from policies.model.source import Location

_PER_RUN = r"github\.(sha|run_id|run_number)\b"


def permissions_of(job: Node, workflow: Node, granted: Permissions | None) -> Permissions | None:
    """`granted` is the caller's; a called workflow may ask for less, and no more."""
    if not (node := job["permissions"] or workflow["permissions"]):
        return granted
    writes = {scope for scope, level in node.items() if level.text == "write"}
    return Permissions(frozenset({"*"} if node.text == "write-all" else writes), node.key_at)


def refuse_escalation(reading: Reading, asked: Permissions | None, granted: Permissions | None, call: Node) -> None:
    """A caller with no `permissions` may pass on anything, if the repository's default is to write."""
    for scope in sorted(asked.writes - {"*"}) if asked else ():
        if granted and granted.at and granted.lacks(scope):
            message = f"GitHub refuses this file: the called workflow asks for `{scope}: write`, which its caller lacks"
            reading.refuse("workflow", message, "Grant it under the calling job's `permissions`.", call["uses"].at)


def locks_of(settings: Sequence[Node]) -> tuple[Lock, ...]:
    groups = (setting["group"] or setting for setting in settings if setting)
    return tuple(Lock(group.at, "||" not in group.text and bool(re.search(_PER_RUN, group.text))) for group in groups)


def cancelled_by(settings: Sequence[Node], scope: Scope, occasions: Sequence[Occasion]) -> Location | None:
    """A group that falls back to the run's id is shared only by the runs of a pull request."""
    for setting in settings:
        cancels = setting["cancel-in-progress"]
        on_pushes = set(runs_on(cancels, scope, [one for one in occasions if one.event == "push"]).values())
        is_on = evaluate(cancels, scope).value is True or ("${{" in cancels.text and on_pushes == {True})
        if is_on and not re.search(_PER_RUN, setting["group"].text):
            return cancels.key_at._replace(length=len("cancel-in-progress"))
    return None


def refuse_deadlock(reading: Reading, settings: Sequence[Node]) -> None:
    """`settings` lie one within the other. `github.workflow` is the caller's name in a called workflow too."""
    held: set[str] = set()
    for group in (setting["group"] or setting for setting in settings if setting):
        name = re.sub(r"\s", "", group.text).lower()
        if name in held and not re.search(r"\b(inputs|matrix|needs)\.|github\.job", name):
            message = "GitHub cancels this run as a deadlock: the workflow or job around this already holds the group"
            reading.refuse("workflow", message, "Remove one of the two `concurrency` settings.", group.at)
        held.add(name)
