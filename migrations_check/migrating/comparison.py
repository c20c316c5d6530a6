"""Sorts what is observed after a migration into old damage and the rest. Nothing is old without evidence."""

from functools import cached_property
from typing import Literal

from migrations_check.inspection import Inspection
from migrations_check.migrating.baseline import Baseline
from migrations_check.migrating.footprint import Footprint
from migrations_check.migrating.renames import Renames
from migrations_check.migrating.witness import Witness, was_left_alone, witness_since
from policies.model.database.orphans import BrokenKey, Link, Orphans, UnvalidatedKey, link_of
from policies.model.database.schema import ForeignKey, TableName

Age = Literal["new", "old", "undecided"]


class Comparison:
    """The revision, the models and the assertions say what must hold afterwards, so they are never in the baseline."""

    def __init__(
        self,
        baseline: Baseline,
        inspection: Inspection,
        footprint: Footprint,
        renames: Renames,
        written: TableName | None,
    ) -> None:
        """`written` is a table that the migration is known to have written last."""
        self._baseline, self._inspection, self._footprint = baseline, inspection, footprint
        self._renames, self._written = renames, written
        self._former: dict[Link, ForeignKey] = {link_of(renames.key(key)): key for key in baseline.keys}
        self._scanned = {one.link: one for one in baseline.observed if isinstance(one, Orphans)}

    def age_of(self, observed: object) -> Age:
        if isinstance(observed, Orphans):
            return self._age_of_orphans(observed) if observed.rows else "new"
        if isinstance(observed, UnvalidatedKey):
            former = self._former_of(observed.key)
            return "old" if former and not former.is_validated else "new"
        if isinstance(observed, BrokenKey):
            broken = (one for one in self._baseline.observed if isinstance(one, BrokenKey))
            same = (one.flaw for one in broken if link_of(self._renames.key(one.key)) == link_of(observed.key))
            return "old" if observed.key.origin == "catalog" and observed.flaw in same else "new"
        return "old" if self._was_there(observed) else "new"

    def _age_of_orphans(self, orphans: Orphans) -> Age:
        if not (former := self._former_of(orphans.key)):
            return "new"
        if before := self._scanned.get(link_of(former)):
            return "new" if orphans.has_new(before) else "old"
        is_untouched = was_left_alone(self._inspection, orphans.key, self._baseline.witness, self._witness)
        return "old" if is_untouched else "undecided"

    def _former_of(self, key: ForeignKey) -> ForeignKey | None:
        """A constraint that is added over rows which break it is new damage, though the models had it all along."""
        former = self._former.get(link_of(key))
        return None if former and key.origin == "catalog" and former.origin != "catalog" else former

    def _was_there(self, observed: object) -> bool:
        return observed in self._baseline.observed

    @cached_property
    def _witness(self) -> Witness:
        return witness_since(self._inspection.database, self._baseline.witness, self._written)
