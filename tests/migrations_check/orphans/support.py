"""Runs the orphan checks alone against a test's database."""

from contextlib import contextmanager

from migrations_check.address import parse_address
from migrations_check.database import Limits, open_database
from migrations_check.inspection import Expected, inspection_of
from migrations_check.orphans import orphan_checks
from migrations_check.verification import run_checks
from policies.model.database.orphans import Orphans
from policies.model.source import Location
from policies.model.spec import DatabaseSpec, LogicalKey

_UNCHECKED = {"postgresql": "SET session_replication_role = replica;", "sqlite": ""}


def plant(db, script):
    """Runs `script` with foreign keys off."""
    return db.run(_UNCHECKED.get(db.kind, "SET foreign_key_checks = 0;") + script)


def listing(*keys):
    """What gate.yaml expects. Each key is its table, columns, parent and parent's columns; columns are words."""
    made = (LogicalKey(a, tuple(b.split()), c, tuple(d.split()), Location("gate.yaml")) for a, b, c, d in keys)
    return Expected(DatabaseSpec(keys=tuple(made)))


@contextmanager
def inspecting(db, expected=None, user="admin", **limits):
    with open_database(parse_address(db.url_as(user)), Limits(**limits)) as database:
        yield inspection_of(database, expected or Expected())


def outcome_of(db, *arguments, **options):
    with inspecting(db, *arguments, **options) as inspection:
        return run_checks(orphan_checks(inspection))


def seen(outcome, kind=Orphans):
    return [one for one in outcome.observed if isinstance(one, kind)]


def orphans_of(db, expected=None):
    """By `table.column,column`. All were checked, and each one's query lists as many rows as it counts."""
    outcome = outcome_of(db, expected)
    assert outcome.gaps == []
    for one in seen(outcome):
        assert db.rows(f"SELECT count(*) FROM ({one.query}) listed") == [(one.rows,)]
    by_name = {f"{one.key.child.name}.{','.join(one.key.columns)}": one for one in seen(outcome)}
    assert len(by_name) == len(seen(outcome))
    return by_name


def counts(db, expected=None):
    return {name: one.rows for name, one in orphans_of(db, expected).items()}
