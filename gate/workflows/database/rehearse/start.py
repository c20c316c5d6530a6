"""The revision from which a rehearsal starts, and the way back to it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gate.clients import git
from gate.errors import CannotCheck, UsageError
from gate.readers.checkout import at_revision
from gate.readers.migrations import find_histories
from gate.readers.reading import Reading
from gate.workflows.database.rehearse.request import RehearsalRequest
from gate.workflows.database.setting import Setting
from policies.model.database.migration import History, Revision
from policies.wording import listed


class Start(NamedTuple):
    stamps: tuple[str, ...]
    source: str  # completes "pending ..."
    is_assumed: bool = False


def start_of(request: RehearsalRequest, setting: Setting, history: History) -> Start:
    if request.start is not None:
        names = [name.strip() for name in request.start.split(",") if request.start != "base"]
        applied = history.applied_at(_revision_named(name, history) for name in names)
        return Start(tips_of(applied, history), f"after `{request.start}`")
    if request.base is not None:
        applied = history.applied_at(_revisions_at(request.base, setting))
        return Start(tips_of(applied, history), f"since `{request.base}`")
    newest, waiting = set(), history.heads()
    for name in waiting:
        newest.add(name)
        revision = history.revisions[name]
        if len(revision.parents) > 1 and not revision.operations:  # a bare merge has nothing to rehearse
            waiting += (parent for parent in revision.parents if parent in history.revisions)
    applied = history.applied_at(history.revisions.keys() - newest)
    return Start(tips_of(applied, history), "as the newest, since neither `--base` nor `--from` was given", True)


def tips_of(applied: set[str], history: History) -> tuple[str, ...]:
    """The stamps of a database that has run these revisions."""
    revisions = (history.revisions[name] for name in applied)
    return tuple(sorted(applied.difference(*((*one.parents, *one.depends_on) for one in revisions))))


def reversible(pending: Sequence[Revision]) -> list[Revision]:
    """The newest first, down to one with no downgrade: to run that twice would be no test of it."""
    found: list[Revision] = []
    for revision in reversed(pending):
        if revision.operations and not revision.has_downgrade:
            break
        found.append(revision)
    return found if any(revision.has_downgrade for revision in found) else []


def downgrade_targets(revisions: Sequence[Revision], history: History) -> Iterable[str]:
    """One step where they form a line, as a user would do it; or else one revision at a time."""
    names = {revision.id for revision in revisions}
    staying = [one for one in history.revisions.values() if one.id not in names]
    if not staying:
        return ["base"]
    tips = tips_of({one.id for one in staying}, history)
    if len(tips) == 1 and all(one.parents and {*one.parents} <= {*names, *tips} for one in revisions):
        return tips
    return [f"{one.id}@{one.parents[0] if one.parents else 'base'}" for one in revisions]  # on its branch alone


def _revision_named(name: str, history: History) -> str:
    matches = history.ids_for(name)
    if len(matches) != 1:
        found = f"could be {listed(matches[:3])}" if matches else f"is no revision of `{history.folder}`"
        raise UsageError(f"`--from`: `{name}` {found}")
    return matches[0]


def _revisions_at(reference: str, setting: Setting) -> set[str]:
    root = setting.target.root
    with git.Revision(root, git.base_commit(root, reference)) as commit:
        histories = find_histories(Reading(at_revision(commit), setting.spec, setting.folder))
        if not all(history.is_complete for history in histories):
            raise CannotCheck(f"not every revision's id can be read at `{reference}`; pass `--from REVISION`")
        return {name for history in histories for name in history.revisions}
