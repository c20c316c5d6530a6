"""Sorts what is observed after a migration into old damage and the rest. Nothing is old without evidence."""

from functools import cached_property
from typing import Literal

from migrations_check.inspection import Inspection
from migrations_check.migrating.baseline import Baseline
from migrations_check.migrating.digests import digest_of
from migrations_check.migrating.footprint import Footprint
from migrations_check.migrating.renames import Renames
from migrations_check.migrating.witness import Stamped, Witness, was_left_alone, witness_since
from policies.model.database.orphans import BrokenKey, Link, Orphans, UnvalidatedKey, link_of
from policies.model.database.schema import ForeignKey
from policies.model.database.structure import (
    DisabledTriggers,
    InvalidIndex,
    KeysSwitchedOff,
    SequenceBehind,
    SequenceNearLimit,
    UnvalidatedCheck,
)

Age = Literal["new", "old", "undecided"]
_Fault = DisabledTriggers | InvalidIndex | KeysSwitchedOff | SequenceBehind | SequenceNearLimit | UnvalidatedCheck


class Ages:
    """The revision, the models and the assertions say what must hold afterwards, so they are never in the baseline."""

    def __init__(
        self,
        baseline: Baseline,
        inspection: Inspection,
        footprint: Footprint,
        renames: Renames,
        stamped: Stamped | None,
    ) -> None:
        self._baseline, self._inspection, self._footprint = baseline, inspection, footprint
        self._renames, self._stamped = renames, stamped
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
        return "old" if isinstance(observed, _Fault) and self._was_there(observed) else "new"

    def _age_of_orphans(self, orphans: Orphans) -> Age:
        if not (former := self._former_of(orphans.key)):
            return "new"
        if before := self._scanned.get(link_of(former)):
            if orphans.has_new(before):
                return "new"
            if before.is_all_tallied:
                return "old"
            digest = self._baseline.digests.get(before.link)
            if digest is not None and digest == digest_of(self._inspection.database, orphans):
                return "old"
        is_untouched = was_left_alone(self._inspection, orphans.key, self._baseline.witness, self._witness)
        return "old" if is_untouched else "undecided"

    def _former_of(self, key: ForeignKey) -> ForeignKey | None:
        """A constraint that is added over rows which break it is new damage, though the models had it all along."""
        former = self._former.get(link_of(key))
        return None if former and key.origin == "catalog" and former.origin != "catalog" else former

    def _was_there(self, fault: _Fault) -> bool:
        """An index that a failed run left invalid is no excuse for the retry that was to build it."""
        if isinstance(fault, InvalidIndex) and fault.name in self._built:
            return False
        return fault.size <= self._sizes.get((type(fault), fault.identity), -1)

    @cached_property
    def _built(self) -> set[str]:
        return {one.operation.name for one in self._footprint.of("create_index", "add_unique", "add_primary_key")}

    @cached_property
    def _sizes(self) -> dict[object, int]:
        faults = (self._renamed(one) for one in self._baseline.observed if isinstance(one, _Fault))
        return {(type(fault), fault.identity): fault.size for fault in faults}

    def _renamed(self, fault: _Fault) -> _Fault:
        if isinstance(fault, KeysSwitchedOff | SequenceNearLimit):
            return fault
        table = self._renames.table(fault.table)
        if isinstance(fault, SequenceBehind):
            return fault._replace(table=table, column=self._renames.columns(fault.table, (fault.column,))[0])
        if isinstance(fault, DisabledTriggers):
            return fault._replace(table=table)
        return fault._replace(table=table, name=self._renames.constraint(fault.table, fault.name))

    @cached_property
    def _witness(self) -> Witness:
        return witness_since(self._inspection.database, self._baseline.witness, self._stamped)
