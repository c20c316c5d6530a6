"""Finds the rows that have lost their parent, whatever the catalog claims."""

from collections.abc import Iterator, Sequence

from migrations_check.errors import CannotAsk
from migrations_check.inspection import Check, Inspection
from migrations_check.orphans.counting import Counting
from migrations_check.orphans.keys import declared_keys, keys_of, resolved
from policies.model.database.orphans import Orphans
from policies.model.database.schema import ForeignKey, TableName

__all__ = ["find_orphans", "keys_of", "orphan_checks"]


def orphan_checks(inspection: Inspection, keys: Sequence[ForeignKey] | None = None) -> Iterator[Check]:
    """A check for each child table. It gives `Orphans`, a `BrokenKey` or a `Gap` for each of its keys."""
    by_child: dict[TableName, list[ForeignKey]] = {}
    for key in declared_keys(inspection) if keys is None else keys:
        by_child.setdefault(key.child, []).append(key)
    counting = Counting(inspection)
    for child, own in by_child.items():
        yield _check(counting, child, own)


def find_orphans(inspection: Inspection, keys: Sequence[ForeignKey]) -> list[Orphans]:
    """One for each key. The keys share their child table, and need not exist as constraints. Raises `CannotAsk`."""
    wanted = [resolved(inspection.catalog, key) for key in keys]
    counting = Counting(inspection)
    found = {one.key: one for one in counting.observe(wanted) if isinstance(one, Orphans)}
    if lacking := next((key for key in wanted if key not in found), None):
        raise counting.failure or CannotAsk(f"a key of {lacking.child} does not fit its tables", "missing")
    return [found[key] for key in wanted]


def _check(counting: Counting, child: TableName, keys: Sequence[ForeignKey]) -> Check:
    counts = {"foreign keys": len(keys)}

    def run() -> Iterator[object]:
        counted = 0
        for result in counting.observe(keys):
            counted += isinstance(result, Orphans)
            yield result
        counts["foreign keys"] = counted  # one that could not be read was not checked

    return Check(f"the foreign keys of {child}", run, counts)
