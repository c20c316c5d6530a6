"""What a run of operations may do to today's tables."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from migrations_check.inspection import Inspection
from migrations_check.migrating.projection import Projection
from migrations_check.migrating.reach import Reach, Write
from policies.model.database.migration import WRITES, Operation
from policies.model.database.schema import TableName
from policies.model.source import UNKNOWN

# These leave every row and every key as it is. MySQL may copy the table for them, and then its witness is lost.
_HARMLESS = {
    *("create_index", "drop_index", "set_default", "drop_not_null", "set_not_null", "drop_column"),
    *("add_check", "add_unique", "add_foreign_key", "validate_constraint"),
}
_LITERAL = r"(?i)'[^']*'|[-.0-9]+|true|false|null"


class Effect(NamedTuple):
    operation: Operation
    table: TableName | None  # today's name of its table, if that is there today
    reached: set[TableName] | None  # the tables whose rows it may write; None for any


class Footprint(NamedTuple):
    effects: Sequence[Effect]
    projection: Projection  # after all of them
    is_known: bool = True  # false when the command may run more than these

    @property
    def is_open(self) -> bool:
        return not self.is_known or any(effect.reached is None for effect in self.effects)

    @property
    def is_idle(self) -> bool:
        return self.is_known and not self.effects

    def of(self, *kinds: str) -> list[Effect]:
        return [effect for effect in self.effects if effect.operation.kind in kinds]

    def touched(self, is_copying: bool) -> set[TableName]:
        """Of one that is not open."""
        grave = [effect for effect in self.effects if is_copying or not _is_harmless(effect.operation)]
        return {name for effect in grave for name in (effect.table, *(effect.reached or ())) if name}


def _is_harmless(operation: Operation) -> bool:
    """PostgreSQL copies the table for a new column only if each row needs a value of its own."""
    if operation.kind != "add_column":
        return operation.kind in _HARMLESS
    is_generated = operation.is_computed or "serial" in operation.type.lower()
    return not is_generated and bool(re.fullmatch(_LITERAL, operation.default or "null"))


def effects_of(inspection: Inspection, projection: Projection, operations: Sequence[Operation]) -> Iterator[Effect]:
    """Each is given while `projection` stands just before its operation."""
    reach = Reach(inspection.database, inspection.catalog)
    for operation in operations:
        if not operation.runs_on(inspection.database.address.dialect):
            continue
        table = projection.table(operation.table)
        source = table.source.name if table and table.source else None
        reached: set[TableName] | None = set()
        if UNKNOWN in str(operation.table) or (operation.kind in WRITES and not table):
            reached = None
        elif source and operation.kind in WRITES:
            reached = reach.of(Write(source, operation.kind))
        yield Effect(operation, source, reached)
        projection.apply(operation)
        if table and operation.kind in WRITES:
            table.written_at = operation.at


def footprint_of(inspection: Inspection, operations: Sequence[Operation], is_known: bool) -> Footprint:
    projection = Projection(inspection.catalog, inspection.database.address.dialect)
    return Footprint(list(effects_of(inspection, projection, operations)), projection, is_known)
