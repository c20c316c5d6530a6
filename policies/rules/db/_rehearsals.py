"""What the rules about a rehearsal share."""

from policies.model.database.rehearsal import StageFailed
from policies.model.source import Location
from policies.rule import Example, Scene

_ON = {
    "dump": "on the dump's rows",
    "awkward": "on generated rows with the NULLs, repeats, long text and unmatched ids that the schema allows",
    "tame": "on generated rows",
    "sparse": "on generated rows that have NULL or the default wherever the schema allows it",
    "empty": "even with no rows",
}
_ENV = """\
import os

from alembic import context
from sqlalchemy import create_engine

with create_engine(os.environ["PG_DSN"]).begin() as connection:
    context.configure(connection=connection)
    context.run_migrations()
"""
_REVISION = """\
from alembic import op

revision, down_revision = {!r}, {!r}


def upgrade():
    op.execute("{}")
"""
_PROJECT = {
    "gate.yaml": "database: {url_env: PG_DSN}\n",
    "alembic.ini": "[alembic]\nscript_location = migrations\n",
    "migrations/env.py": _ENV,
    "migrations/versions/a1.py": _REVISION.format("a1", None, "CREATE TABLE orders (id int)"),
}


def what_happened(failure: StageFailed) -> str:
    on = "on any rows" if failure.is_sure and failure.content not in ("dump", "empty") else _ON[failure.content]
    stage = f"{failure.stage} of `{failure.revision}`" if failure.revision else failure.stage
    return f"the {stage} fails {on}: {failure.error}"


def doubt_about(failure: StageFailed) -> str:
    if failure.is_sure:
        return ""
    passing = {"tame": "rows without them", "sparse": "rows of NULLs and defaults", "empty": "an empty database"}
    passes = (
        f"It passes on {passing.get(failure.passes_on, 'other rows')}, so "
        if failure.passes_on
        else "The values were invented, so "
    )
    return f". {passes}it depends on what the real rows hold"


def subject_of(failure: StageFailed) -> str:
    return f"revision {failure.revision}" if failure.revision else "the pending revisions"


def places_of(failure: StageFailed) -> tuple[Location, ...]:
    return (failure.at,) if failure.at else ()


def example_of(bad: tuple[str, ...], good: tuple[str, ...]) -> Example:
    """Each is the SQL of an upgrade, and perhaps that of its downgrade."""

    def revision(upgrade: str, downgrade: str = "") -> str:
        text = _REVISION.format("b2", "a1", upgrade)
        return f'{text}\n\ndef downgrade():\n    op.execute("{downgrade}")\n' if downgrade else text

    path = "migrations/versions/b2.py"
    return Example(path, revision(*bad), revision(*good), _PROJECT, in_database=Scene(command="rehearse"))
