import posixpath
from collections.abc import Iterator, Sequence

from policies.model.database.migration import History
from policies.model.repository import Model
from policies.model.source import Value
from policies.rule import Finding, Rule
from policies.rules.migration._examples import GOOD_REVISION, empty_revision, graph_example
from policies.rules.migration._graph import alembic_histories, cycle_of, has_every_id
from policies.wording import shown, some_of


def check(model: Model) -> Iterator[Finding]:
    histories = list(alembic_histories(model))
    for history in filter(has_every_id, histories):
        heads = history.heads()
        if len(heads) < 2 or history.missing() or cycle_of(history):
            continue
        by_parents = history.without_dependencies()  # as labels are inherited
        lines = {head: by_parents.applied_at([head]) for head in heads}
        plain = [target for target in history.targets if target.text == "head"]
        if not _are_deliberate(history, lines):
            if plain or not history.targets:
                yield _finding(history, lines, "head", plain)
                continue
        elif plain and len(histories) == 1:  # with several, the command may be for another
            yield _finding(history, lines, "head", plain, is_deliberate=True)
            continue
        for label in dict.fromkeys(target.text.removesuffix("@head") for target in history.targets):
            labelled = {head: line for head, line in lines.items() if label in _labels(history, line)}
            if len(labelled) > 1:
                commands = [target for target in history.targets if target.text == f"{label}@head"]
                yield _finding(history, labelled, f"{label}@head", commands)


def _labels(history: History, names: set[str]) -> frozenset[str]:
    return frozenset(label for name in names for label in history.revisions[name].labels)


def _are_deliberate(history: History, lines: dict[str, set[str]]) -> bool:
    """Each head is told from the others by its labels, or by a folder of its own."""
    folders = {head: posixpath.dirname(history.revisions[head].at.path) for head in lines}
    has_folders = len(history.version_folders) > 1
    marks = {(_labels(history, line), has_folders and folders[head]) for head, line in lines.items()}
    return len(marks) == len(lines)


def _finding(
    history: History, lines: dict[str, set[str]], target: str, commands: Sequence[Value], is_deliberate: bool = False
) -> Finding:
    shared = set.intersection(*lines.values())
    # The shortest branch is the one to move, by the first revision that is its own.
    heads = sorted(lines, key=lambda head: (-len(lines[head]), history.revisions[head].at.path), reverse=True)
    own = lines[heads[0]].difference(*(lines[head] for head in heads[1:]))
    fork = next(history.revisions[name] for name in sorted(own) if own.isdisjoint(history.revisions[name].parents))
    merge = "flask db merge heads" if history.is_flask else "alembic merge heads"
    fix = f"Run `{merge}` and commit the new file."
    if is_deliberate:
        fix = "Upgrade to `heads`, or to `LABEL@head` for one branch."
    elif len(heads) == 2 and len(fork.parents) < 2:
        fix = (
            f"If {shown(fork.id)} has run nowhere yet, make its `down_revision` {shown(heads[1])}. "
            f"Otherwise run `{merge}` and commit the new file."
        )
    start = (fork.parents_at or fork.at).labelled("branches off here" if shared else "starts a second history")
    places = [start, *(history.revisions[head].at.labelled("a head") for head in heads if head != fork.id)]
    asking = [command.at.labelled("asks for one head") for command in commands[:2]]
    return Finding(
        f"the revisions have {len(heads)} heads, {some_of(map(shown, sorted(heads)))}, so an upgrade to "
        f"{shown(target)} will refuse to run",
        fix,
        f"migrations {history.folder}",
        (*asking, *places) if is_deliberate else (*places, *asking),
    )


RULE = Rule(
    "migration/multiple-heads",
    "error",
    "The revisions have several heads",
    "Two changes each added a revision to the same parent, and `alembic upgrade head` now refuses to choose. Branches "
    "with labels or folders of their own pass unless a command asks for `head`, and so do any that the repository's "
    "commands upgrade with `heads`.",
    graph_example(empty_revision("c3", "a1"), GOOD_REVISION),
    check,
)
