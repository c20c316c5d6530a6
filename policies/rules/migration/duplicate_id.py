import re
from collections.abc import Iterator

from policies.model.database.migration import History, Revision
from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.migration._examples import GOOD_REVISION, empty_revision, graph_example
from policies.rules.migration._graph import alembic_histories
from policies.wording import shown

# The tools that refuse two files of one version, and where a file's name has it.
_VERSION_PATTERNS = {"flyway": r"V([\d._]+?)__", "goose": r"(\d+)_", "golang-migrate": r"(\d+)_[^.]*\.up\.sql"}


def check(model: Model) -> Iterator[Finding]:
    for history in alembic_histories(model):
        copies: dict[str, list[Revision]] = {}
        for copy in history.duplicates:
            copies.setdefault(copy.id, [history.revisions[copy.id]]).append(copy)
        for name, revisions in copies.items():
            # The file that is not named after the id is likelier to be the copy.
            *others, first = sorted(revisions, key=lambda one: name not in one.at.path.rpartition("/")[2])
            yield Finding(
                f"{len(revisions)} files are revision {shown(name)}, so `alembic upgrade head` will fail, "
                "or run only one of them",
                "Give the newer file an id of its own, and make its `down_revision` the revision before it.",
                f"revision {name}",
                (first.at, *(other.at.labelled("has the same id") for other in others)),
            )
        yield from _taken_labels(history)
    for history in model.histories:
        yield from _taken_versions(history) if history.tool in _VERSION_PATTERNS else ()


def _taken_versions(history: History) -> Iterator[Finding]:
    owners: dict[tuple[int, ...], Revision] = {}
    for revision in history.revisions.values():
        if found := re.match(_VERSION_PATTERNS[history.tool], revision.id):
            owner = owners.setdefault(tuple(map(int, re.findall(r"\d+", found[1]))), revision)
            if owner is not revision:
                yield Finding(
                    f"{shown(owner.id)} and {shown(revision.id)} have one version, so {history.tool} will run nothing",
                    "Give the newer file a version above all the others.",
                    f"revision {revision.id}",
                    (revision.at, owner.at.labelled("has the same version")),
                )


def _taken_labels(history: History) -> Iterator[Finding]:
    owners = dict(history.revisions)
    for revision in history.revisions.values():
        for label in revision.labels:
            if owner := owners.get(label):
                at = owner.at if owner.id == label else owner.labels_at or owner.at
                yield Finding(
                    f"the branch label {shown(label)} already names revision {shown(owner.id)}, so Alembic will "
                    "refuse to load the revisions",
                    "Set `branch_labels = None` here: a revision takes the labels of its ancestors.",
                    f"revision {revision.id}",
                    (revision.labels_at or revision.at, at.labelled("taken here")),
                )
            owners.setdefault(label, revision)


RULE = Rule(
    "migration/duplicate-id",
    "error",
    "Two revisions have one id, or one branch label",
    "A file that was copied keeps its `revision`. Alembic only warns of that, and then finds two heads or leaves one "
    "of the files out. A branch label that is set twice stops it from loading any.",
    graph_example(empty_revision("b2", "a1"), GOOD_REVISION),
    check,
)
