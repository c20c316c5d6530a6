"""Finds the rows that have lost their parent, whatever the catalog claims."""

from collections.abc import Iterator, Sequence

from migrations_check.inspection import Check, Inspection
from policies.model.database.orphans import Orphans
from policies.model.database.schema import ForeignKey


def orphan_checks(inspection: Inspection) -> Iterator[Check]:
    yield from ()


def keys_of(inspection: Inspection) -> list[ForeignKey]:
    """The catalog's, then those that only the models or gate.yaml declare, with their names resolved."""
    raise NotImplementedError


def find_orphans(inspection: Inspection, keys: Sequence[ForeignKey]) -> list[Orphans]:
    """One for each key. The keys share their child table, and need not exist as constraints."""
    raise NotImplementedError
