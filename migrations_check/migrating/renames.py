"""What the baseline's tables and columns are called after the migration."""

from collections.abc import Sequence

from migrations_check.migrating.footprint import Footprint
from policies.model.database.schema import Catalog, CheckConstraint, ForeignKey, Index, Table, TableName


class Renames:
    """By the operations, as far as the catalog shows that they ran. Where those may not tell all, by likeness."""

    def __init__(self, before: Catalog, after: Catalog, footprint: Footprint) -> None:
        self._before, self._after = before, after
        self._may_guess = footprint.is_open or bool(footprint.of("unknown", "other"))
        self._projected = {
            table.source.name: (name, table)
            for name, table in footprint.projection.tables.items()
            if table and table.source and name in after.tables
        }
        self._appeared = [table for name, table in after.tables.items() if name not in before.tables]

    def table(self, name: TableName) -> TableName:
        if name in self._projected and self._projected[name][0] != name:
            return self._projected[name][0]
        if name in self._after.tables or name not in self._before.tables or not self._may_guess:
            return name
        likeness = {table.name: _likeness(self._before.tables[name], table) for table in self._appeared}
        best = [other for other, share in likeness.items() if share >= max(0.5, *likeness.values())]
        return best[0] if len(best) == 1 else name

    def columns(self, table: TableName, names: tuple[str, ...]) -> tuple[str, ...]:
        old, new = self._before.tables.get(table), self._after.tables.get(self.table(table))
        return tuple(self._column(old, new, name) for name in names) if old and new else names

    def constraint(self, table: TableName, name: str) -> str:
        """Or an index. It is taken as renamed if its name is gone, and a new one has its definition."""
        old, new = (_definitions(one) for one in (self._before.table(table), self._after.table(self.table(table))))
        alike = (other for other, definition in new.items() if other not in old and definition == old.get(name))
        return name if name in new else next(alike, name)

    def key(self, key: ForeignKey) -> ForeignKey:
        return key._replace(
            child=self.table(key.child),
            columns=self.columns(key.child, key.columns),
            parent=self.table(key.parent),
            parent_columns=self.columns(key.parent, key.parent_columns),
        )

    def _column(self, old: Table, new: Table, name: str) -> str:
        origins = self._projected[old.name][1].columns if old.name in self._projected else {}
        renamed = (now for now, origin in origins.items() if origin.column == name != now and now in new.columns)
        if found := next(renamed, None):
            return found
        if name in new.columns or name not in old.columns or not self._may_guess:
            return name
        # A rename keeps the column's place and its type.
        in_place = list(new.columns.values())[list(old.columns).index(name) :][:1]
        alike = (one.name for one in in_place if one.name not in old.columns and one.type == old.columns[name].type)
        return next(alike, name)


def _definitions(table: Table | None) -> dict[str, object]:
    parts: Sequence[Index | CheckConstraint] = (*table.indexes, *table.checks) if table else ()
    return {part.name: part[1:] for part in parts}


def _likeness(one: Table, other: Table) -> float:
    return len(one.columns.keys() & other.columns.keys()) / max(len(one.columns), len(other.columns), 1)
