import re
from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.migration._examples import GOOD_REVISION, graph_example
from policies.rules.migration._graph import alembic_histories
from policies.wording import shown

_STOPS_ALL = "so every Alembic command will fail"
_WORDING = {
    "no revision": (
        f"this file lies among the revisions and sets no `revision`, {_STOPS_ALL}",
        "Set `revision` and `down_revision`, or move the file out of the folder if it is a helper.",
    ),
    "no down_revision": (
        f"this revision sets no `down_revision`, {_STOPS_ALL}",
        "Set it to the id of the revision before it, or to `None` for the first.",
    ),
    "not text": (f"this revision's {{name}} is not text, {_STOPS_ALL}", "Put each id in quotes."),
    "no upgrade": (
        "revision {name} has no `upgrade` function, so the upgrade will fail when it gets there",
        "Define `def upgrade():` at the top level of the file.",
    ),
    "async upgrade": (
        "the `upgrade` of revision {name} is async, so Alembic will stamp the revision without running it",
        "Write `def upgrade():`, even with an async env.py. `op.run_async` calls a coroutine from there.",
    ),
}


def check(model: Model) -> Iterator[Finding]:
    for history in alembic_histories(model):
        for at, cause, name in history.unloadable:
            message, fix = _WORDING[cause]
            yield Finding(message.format(name=shown(name)), fix, at.path, (at,))
        for revision in history.revisions.values():
            if found := re.search(r"[-@+:]", revision.id):
                yield Finding(
                    f"the id {shown(revision.id)} holds {shown(found[0])}, which Alembic does not allow, {_STOPS_ALL}",
                    f"Write {shown(re.sub(r'[-@+:]', '_', revision.id))}, here and wherever it is a `down_revision`.",
                    revision.at.path,
                    (revision.at,),
                )


RULE = Rule(
    "migration/unloadable-revision",
    "error",
    "Alembic fails on a file among the revisions",
    "Alembic imports every `.py` file of a versions folder but `__init__.py`. Each needs a `revision` without `-`, "
    "`+`, `@` or `:`, a `down_revision` and an `upgrade`.",
    graph_example('revision = "c3"\n\ndef upgrade(): ...\n', GOOD_REVISION),
    check,
)
