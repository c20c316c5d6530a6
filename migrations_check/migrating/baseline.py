"""A database's state before a migration: enough of it to tell old damage from new."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from migrations_check.checks.structure import structure_checks
from migrations_check.inspection import Check, Inspection
from migrations_check.migrating.digests import digest_of
from migrations_check.migrating.footprint import Footprint
from migrations_check.migrating.lost_rows import Census, take_census
from migrations_check.migrating.witness import Witness, witness_of
from migrations_check.orphans import keys_of, orphan_checks
from migrations_check.row_counts import MOST_COUNTED, Rows, count_rows
from migrations_check.verification import Outcome
from policies.model.database.orphans import Link, Orphans, link_of
from policies.model.database.schema import Catalog, ForeignKey
from policies.rule import Gap

_MOST_SMALL_TABLES = 100

Depth = Literal["all", "needed", "cheap"]
Runner = Callable[[Iterable[Check]], Outcome]


class Baseline(NamedTuple):
    catalog: Catalog
    keys: Sequence[ForeignKey] = ()  # all that it had, scanned or not
    observed: Sequence[object] = ()
    witness: Witness = Witness()
    census: Census = Census()
    digests: Mapping[Link, int | None] = {}  # of the keys with more orphans than are tallied
    unasked: Collection[Link] = ()  # with nothing pending: the keys that are scanned neither before nor after


def take_baseline(inspection: Inspection, footprint: Footprint, run: Runner, depth: Depth) -> Baseline:
    if not inspection.catalog.tables:
        return Baseline(inspection.catalog)
    witness, keys = witness_of(inspection.database), keys_of(inspection)
    if depth == "cheap":
        scanned = cheap_keys(inspection, keys)
    else:
        scanned = keys if depth == "all" or footprint.is_open else _needed(inspection, keys, footprint, witness)
    observed = run([*structure_checks(inspection), *orphan_checks(inspection, scanned)]).observed
    many = (one for one in observed if isinstance(one, Orphans) and not one.is_all_tallied)
    digests = {one.link: digest_of(inspection.database, one) for one in many}
    unasked = {*map(link_of, keys)} - {*map(link_of, scanned)} if depth == "cheap" else set()
    census = take_census(inspection, footprint, witness)
    return Baseline(inspection.catalog, keys, observed, witness, census, digests, unasked)


def _needed(inspection: Inspection, keys: list[ForeignKey], footprint: Footprint, witness: Witness) -> list[ForeignKey]:
    """Those that the migration may touch, those that no witness speaks for, and those that cost little."""
    vouched = witness.marks.keys() - footprint.touched(is_copying=inspection.database.address.dialect != "postgresql")
    # Nothing keeps the application from making orphans under a key that is not enforced.
    enforced = (key for key in keys if key.origin == "catalog" and key.is_validated)
    spared = [key for key in enforced if {key.child, key.parent} <= vouched]
    costly = set(spared) - set(cheap_keys(inspection, spared))
    return [key for key in keys if key not in costly]


def left_unasked(count: int) -> list[Gap]:
    why = "nothing was pending, so that is left to `gate db verify`"
    return [Gap(f"the rows under {count} of the foreign keys", why)] if count else []


def cheap_keys(inspection: Inspection, keys: Sequence[ForeignKey]) -> list[ForeignKey]:
    """Those of some small tables. An estimate may be stale, so it only picks the tables to count."""
    children = (inspection.catalog.tables[name] for name in dict.fromkeys(key.child for key in keys))
    likely = [Rows(table.name) for table in children if (table.estimated_rows or 0) < MOST_COUNTED]
    counts = count_rows(inspection, likely[:_MOST_SMALL_TABLES])
    return [key for key in keys if counts.get(Rows(key.child), MOST_COUNTED) < MOST_COUNTED]
