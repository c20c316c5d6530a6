"""When foreign keys are not enforced, and what is done to their parents meanwhile."""

from collections.abc import Iterator
from typing import NamedTuple

from policies.model.database.change import Change
from policies.model.database.migration import Operation
from policies.model.database.replay import Replay, key_of, lowered
from policies.model.database.schema import TableName
from policies.model.source import Location
from policies.rules.migration._operations import is_same_key, may_repair, says

_SWITCHES = ("foreign_key_checks", "session_replication_role", "foreign_keys")
_TRIGGERS = r"ALTER TABLE\b.*\b(?P<way>DISABLE|ENABLE) TRIGGER ALL\b"


def is_switch(operation: Operation) -> bool:
    return operation.kind == "set" and operation.name in _SWITCHES


class Switches:
    """Follows the statements that turn foreign keys off and on."""

    def __init__(self) -> None:
        self.off: Operation | None = None  # for the session
        self.disabled: dict[TableName, Operation] = {}  # the triggers of a table

    def follow(self, operation: Operation) -> None:
        if is_switch(operation):
            self.off = operation if operation.value in ("0", "off", "false", "no", "replica") else None
        elif (found := says(operation, _TRIGGERS)) and found["way"].upper() == "DISABLE":
            self.disabled[key_of(operation.table)] = operation
        elif found:
            self.disabled.pop(key_of(operation.table), None)


class Orphaning(NamedTuple):
    write: Operation  # to the parent
    key: Operation
    why: str  # the key does not hold
    off_at: Location | None
    restored: Operation | None  # adds the key again


def orphanings(change: Change) -> Iterator[Orphaning]:
    replay, switches = Replay(change), Switches()
    operations = list(change.history.operations_of(change.new))
    is_alembic_on_sqlite = change.history.dialect == "sqlite" and change.history.tool == "alembic"
    is_never_on = is_alembic_on_sqlite and not change.enforcement and not any(map(is_switch, operations))
    drops: list[Operation] = []
    for index, operation in enumerate(replay):
        switches.follow(operation)
        drops += [operation] if operation.kind == "drop_constraint" else []
        if operation.kind not in ("update", "delete", "truncate") or replay.facts(operation.table).is_new:
            continue
        parent, found = key_of(operation.table), []
        for key in operations[index:]:
            if key.kind == "add_foreign_key" and key_of(key.parent) == parent:
                was_dropped = any(is_same_key(key, old) for old in replay.keys_to(parent, dropped=True))
                own = [one for one in drops if key_of(one.table) == key_of(key.table)]
                own = [one for one in own if one.name == key.name] or (own if was_dropped else [])
                found += [Orphaning(operation, key, "is dropped", one.at, key) for one in own[-1:]]
        if off := switches.off or switches.disabled.get(parent):
            found += [Orphaning(operation, key, "is switched off", off.at, None) for key in replay.keys_to(parent)]
        elif is_never_on:
            why = "is not enforced, as SQLite's are not by default"
            found += [Orphaning(operation, key, why, None, None) for key in replay.keys_to(parent)]
        yield from (one for one in found if _breaks(replay, one) and not _is_mended(one, operations))


def _breaks(replay: Replay, one: Orphaning) -> bool:
    referenced = lowered(one.key.parent_columns or ["id"])
    is_rewritten = one.write.kind != "update" or not referenced.isdisjoint(lowered(one.write.columns))
    return is_rewritten and replay.facts(one.key.table).has_old_rows


def _is_mended(one: Orphaning, operations: list[Operation]) -> bool:
    """The children may be moved or deleted before their parents, or after them."""
    child = key_of(one.key.table)
    if any(other.kind == "unknown" and not other.table for other in operations):
        return True
    own = [other for other in operations if key_of(other.table) == child]
    writes = [other for other in own if other.kind in ("update", "delete", "truncate", "unknown", "drop_table")]
    # One UPDATE may set a row's key and its reference to another row of the same table.
    return may_repair((other for other in writes if other != one.write or other.kind == "update"), one.key.columns)
