"""Foreign keys that were there before a migration, and are not there after it."""

from collections.abc import Iterator, Sequence

from migrations_check.inspection import Inspection
from migrations_check.migrating.baseline import Baseline
from migrations_check.migrating.footprint import Effect, Footprint
from migrations_check.migrating.renames import Renames
from policies.model.database.migrating import KeyLost
from policies.model.database.migration import Operation
from policies.model.database.schema import Catalog, ForeignKey


def lost_keys(
    baseline: Baseline,
    inspection: Inspection,
    footprint: Footprint,
    renames: Renames,
    unfinished: Sequence[Operation] | None,
) -> Iterator[KeyLost]:
    """`unfinished` is for a failed run: the operations that no stamp covers. A key goes with its columns."""
    standing = {(key.child, frozenset(key.columns)) for key in inspection.catalog.keys}
    for old in (key for key in baseline.keys if key.origin == "catalog"):
        key = renames.key(old)
        if (key.child, frozenset(key.columns)) in standing or not _fits(inspection.catalog, key):
            continue
        key = key._replace(origin="migration", is_validated=True)
        lost = KeyLost(key, _restoring(inspection, key), "unexplained")
        dropping = next((effect for effect in footprint.effects if _drops(effect, old, baseline.catalog)), None)
        if dropping:
            later = footprint.effects[footprint.effects.index(dropping) :]
            adding = next((effect for effect in later if _adds(effect, old, key)), None)
            may_return = adding or any(effect.operation.kind == "unknown" for effect in later)
            if may_return and dropping.operation in (unfinished or ()):
                yield lost._replace(cause="failed", at=dropping.operation.at)
            elif adding:
                yield lost._replace(cause="not_restored", at=adding.operation.at)
            elif (dropping.operation.kind, dropping.table) != ("drop_constraint", old.child):
                yield lost._replace(cause="taken_along", at=dropping.operation.at)
        elif footprint.is_open or any(effect.table in (old.child, old.parent) for effect in footprint.of("unknown")):
            yield lost._replace(cause="unknown" if unfinished is None else "failed")
        else:
            yield lost._replace(
                at=next((one.operation.at for one in footprint.effects if one.table == old.child), None)
            )


def _fits(catalog: Catalog, key: ForeignKey) -> bool:
    sides = ((catalog.tables.get(key.child), key.columns), (catalog.tables.get(key.parent), key.parent_columns))
    return all(table and table.kind != "view" and all(map(table.column, columns)) for table, columns in sides)


def _drops(effect: Effect, key: ForeignKey, catalog: Catalog) -> bool:
    operation = effect.operation
    if operation.kind == "drop_constraint" and effect.table == key.child:
        # A naming convention makes another name of the one that is written, and gives one to a key that has none.
        table, keys = catalog.tables[key.child], (one for one in catalog.keys if one.child == key.child)
        names = {*(one.name for one in keys), *(one.name for one in table.indexes), *(one.name for one in table.checks)}
        is_stranger = operation.name not in names and operation.type in ("", "foreignkey")
        return is_stranger or operation.name.lower() == key.name.lower()
    if operation.kind == "drop_column":
        sides = ((key.child, key.columns), (key.parent, key.parent_columns))
        return any(effect.table == table and set(operation.columns) & set(columns) for table, columns in sides)
    if operation.kind == "drop_table":
        return effect.table == key.child or (effect.table == key.parent and "CASCADE" in operation.options)
    return "CASCADE" in operation.options and operation.kind != "truncate" and effect.table in (key.parent, None)


def _adds(effect: Effect, old: ForeignKey, now: ForeignKey) -> bool:
    is_alike = set(effect.operation.columns) in (set(old.columns), set(now.columns))
    return effect.operation.kind == "add_foreign_key" and effect.table == old.child and is_alike


def _restoring(inspection: Inspection, key: ForeignKey) -> str:
    """SQLite can only get it back by a rebuild."""
    database = inspection.database
    if database.address.dialect == "sqlite":
        return ""
    own, theirs = (database.quote_all(side) for side in (key.columns, key.parent_columns))
    actions = {"DELETE": key.on_delete, "UPDATE": key.on_update}
    return (
        f"ALTER TABLE {database.name_of(key.child)} ADD CONSTRAINT {database.quote(key.name)} FOREIGN KEY ({own})"
        f" REFERENCES {database.name_of(key.parent)} ({theirs}){' MATCH FULL' * key.is_match_full}"
        + "".join(f" ON {event} {action}" for event, action in actions.items() if action not in ("", "NO ACTION"))
    )
