import posixpath
from collections.abc import Iterator

from policies.apiserver.schemas.near import nearest
from policies.model.database.migration import History, Revision
from policies.model.files import FileIndex
from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.migration._examples import GOOD_REVISION, empty_revision, graph_example
from policies.rules.migration._graph import alembic_histories, has_every_id
from policies.wording import shown


def check(model: Model) -> Iterator[Finding]:
    for history in filter(has_every_id, alembic_histories(model)):
        needing: dict[str, list[Revision]] = {}
        for revision, name in history.missing():
            needing.setdefault(name, []).append(revision)
        for name, revisions in needing.items():
            first = revisions[0]
            places = [one.place_naming(name) for one in revisions]
            meant = _meant(history, first, name)
            yield Finding(
                f"revision {shown(first.id)} {'follows' if name in first.parents else 'depends on'} "
                f"{shown(name) if name else 'an empty id'}, which is no revision, so every Alembic command will fail",
                _fix(history, model.files, first, name, meant),
                f"revision {first.id}",
                (*places, *([meant.at.labelled("this may be meant")] if meant else [])),
            )


def _meant(history: History, revision: Revision, name: str) -> Revision | None:
    """One that it is the start of, whose file it names, or that it is a slip for."""
    others = {key: one for key, one in history.revisions.items() if revision.id not in (key, *one.parents)}
    by_file = {posixpath.basename(one.at.path).removesuffix(".py"): key for key, one in others.items()}
    starting = [key for key in others if name and key.startswith(name)]
    starting = starting or [key for stem, key in by_file.items() if stem.startswith(name + "_")]
    if key := by_file.get(name.removesuffix(".py")) or (starting[0] if len(starting) == 1 else None):
        return others[key]
    # In a numbered history every id is near any other, so only one that nothing follows is a candidate.
    candidates = [head for head in history.heads() if head in others] if name in revision.parents else list(others)
    return others.get(nearest(name, [key for key in candidates if revision.id not in history.applied_at([key])]) or "")


def _fix(history: History, files: FileIndex, revision: Revision, name: str, meant: Revision | None) -> str:
    read = {one.at.path for one in history.revisions.values()}
    unread = (path for path in files.under(history.folder) if path not in read and path.endswith(".py"))
    if path := next((path for path in unread if name and name in posixpath.basename(path)), None):
        return f"Move {path} to {history.version_folders[0]}: Alembic does not look where it lies."
    if meant:
        return f"Write the id as {shown(meant.id)}."
    if name.lower() in ("", "none", "null", "base"):
        return "Write `None`, without quotes, if it is the first revision."
    loose = [head for head in history.heads() if revision.id not in history.applied_at([head])]
    instead = f"follow {shown(loose[0])}" if len(loose) == 1 and name in revision.parents else "name one that exists"
    return f"Commit the revision that is missing, or {instead}."


RULE = Rule(
    "migration/missing-parent",
    "error",
    "A revision follows or depends on one that does not exist",
    "The parent was never committed, was deleted, or its id was guessed. Alembic then fails with a `KeyError`. In a "
    "file, the start of an id does not do for the whole, as it does on the command line.",
    graph_example(empty_revision("c3", "b2_add_orders"), GOOD_REVISION),
    check,
)
