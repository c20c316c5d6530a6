"""A database's state before a migration: enough of it to tell old damage from new."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from migrations_check.checks.structure import structure_checks
from migrations_check.inspection import Check, Inspection
from migrations_check.migrating.counting import MOST_COUNTED, Rows, count_rows
from migrations_check.migrating.digests import digest_of
from migrations_check.migrating.footprint import Footprint
from migrations_check.migrating.lost_rows import Census, take_census
from migrations_check.migrating.witness import Witness, witness_of
from migrations_check.orphans import keys_of, orphan_checks
from migrations_check.verification import Outcome
from policies.model.database.orphans import Link, Orphans
from policies.model.database.schema import Catalog, ForeignKey

_MOST_SMALL_TABLES = 100

Runner = Callable[[Iterable[Check]], Outcome]


class Baseline(NamedTuple):
    catalog: Catalog
    keys: Sequence[ForeignKey] = ()  # all that it had, scanned or not
    observed: Sequence[object] = ()
    witness: Witness = Witness()
    census: Census = Census()
    digests: Mapping[Link, int | None] = {}  # of the keys with more orphans than are tallied


def take_baseline(inspection: Inspection, footprint: Footprint, run: Runner, is_full: bool = False) -> Baseline:
    """It scans the keys that the migration may touch, those that no witness speaks for, and those that cost little."""
    if not inspection.catalog.tables:
        return Baseline(inspection.catalog)
    witness, keys = witness_of(inspection.database), keys_of(inspection)
    scanned = keys
    if not (is_full or footprint.is_open):
        touched = footprint.touched(is_copying=inspection.database.address.dialect != "postgresql")
        vouched = witness.marks.keys() - touched
        # Nothing keeps the application from making orphans under a key that is not enforced.
        spared = [
            key for key in keys if {key.child, key.parent} <= vouched and key.origin == "catalog" and key.is_validated
        ]
        costly = set(spared) - set(cheap_keys(inspection, spared))
        scanned = [key for key in keys if key not in costly]
    observed = run([*structure_checks(inspection), *orphan_checks(inspection, scanned)]).observed
    many = (one for one in observed if isinstance(one, Orphans) and not one.is_all_tallied)
    digests = {one.link: digest_of(inspection.database, one) for one in many}
    return Baseline(inspection.catalog, keys, observed, witness, take_census(inspection, footprint, witness), digests)


def cheap_keys(inspection: Inspection, keys: Sequence[ForeignKey]) -> list[ForeignKey]:
    """Those of some small tables. An estimate may be stale, so it only picks the tables to count."""
    children = (inspection.catalog.tables[name] for name in dict.fromkeys(key.child for key in keys))
    likely = [Rows(table.name) for table in children if (table.estimated_rows or 0) < MOST_COUNTED]
    counts = count_rows(inspection, likely[:_MOST_SMALL_TABLES])
    return [key for key in keys if counts.get(Rows(key.child), MOST_COUNTED) < MOST_COUNTED]
