"""Fills each table of a scratch database."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from migrations_check.database import Database
from migrations_check.rehearsal.rows.choices import NULL, ROWS, TWIN, Choices, is_row_of_nulls
from migrations_check.rehearsal.rows.plan import Manner, Target, is_optional, keys_to_come, targets_of
from migrations_check.rehearsal.rows.search import Slot, Values, insert_row
from migrations_check.rehearsal.rows.sequences import advance_sequences
from migrations_check.rehearsal.rows.shapes import Types
from migrations_check.sql import text_literal
from migrations_check.writer import Refused, Writer
from policies.model.database.migration import Operation
from policies.model.database.schema import Catalog, Column, ForeignKey, Table, TableName

_MOST_PARENTS = 200


class Recipe(NamedTuple):
    manner: Manner = "awkward"
    version_table: TableName = TableName("alembic_version")
    keys: Sequence[ForeignKey] = ()  # that no constraint enforces
    pending: Sequence[Operation] = ()


class Filled(NamedTuple):
    rows: Counter[TableName]  # with those that were there; a partitioned table has its partitions'
    refusals: dict[TableName, str]  # why a table has none


def fill(database: Database, catalog: Catalog, recipe: Recipe) -> Filled:
    """`database` must be a scratch one."""
    with Writer(database.address) as writer:
        return _Filler(database, writer, catalog, recipe).fill()


class _Filler:
    def __init__(self, database: Database, writer: Writer, catalog: Catalog, recipe: Recipe) -> None:
        self.database, self.writer, self.catalog, self.recipe = database, writer, catalog, recipe
        self.manner, self.types = recipe.manner, Types(writer)
        self.filled = Filled(Counter(), {})
        self.pending: dict[TableName, list[Operation]] = defaultdict(list)
        for operation in recipe.pending:
            if operation.table and (table := catalog.table(operation.table)):
                self.pending[table.name].append(operation)

    def fill(self) -> Filled:
        writer = self.writer
        keys = [*self.recipe.keys, *(keys_to_come(self.recipe.pending) if self.manner != "awkward" else ())]
        targets = targets_of(writer, self.catalog, keys, self.recipe.version_table)
        if writer.dialect == "mysql":
            writer.run("SET SESSION foreign_key_checks = 0, sql_mode = 'STRICT_ALL_TABLES'")
        if writer.dialect != "postgresql":  # there, a refusal would end the transaction
            writer.run("BEGIN")
        restorations = self._lift_keys(targets)
        for target in targets:
            self._fill(target)
        if writer.dialect != "postgresql":
            writer.attempt("COMMIT")
            writer.run("PRAGMA foreign_keys = ON" if writer.dialect == "sqlite" else "SET foreign_key_checks = 1")
            writer.run("BEGIN")
        for target in targets:
            for key in target.later if self.filled.rows[target.table.name] else ():
                self._link(target.table, key)
        for child, statement in restorations:
            if not writer.attempt(statement):
                writer.run(f"{statement} NOT VALID")
                self.filled.refusals[child] = "no rows were found that close its cycle of foreign keys"
        if writer.dialect == "postgresql":
            advance_sequences(writer)
        else:
            writer.attempt("COMMIT")
        for name, table in self.catalog.tables.items():
            if table.kind == "partitioned" and not self.filled.rows[name]:
                self.filled.refusals[name] = "it has no partition that takes a row"
        return self.filled

    def _lift_keys(self, targets: Sequence[Target]) -> list[tuple[TableName, str]]:
        """Only a superuser can turn PostgreSQL's keys off, so those that close a cycle are dropped for the while."""
        keys = (key for one in targets for key in one.later if not is_optional(one.table, key))
        restorations = []
        for key in dict.fromkeys(keys) if self.writer.dialect == "postgresql" else ():
            table, name = self.database.name_of(key.child), self.database.quote(key.name)
            where = f"conrelid = {self._text(table)}::regclass AND conname = {self._text(key.name)} AND contype = 'f'"
            for (definition,) in self.writer.run(f"SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE {where}"):
                self.writer.run(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
                restorations.append((key.child, f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}"))
        return restorations

    def _fill(self, target: Target) -> None:
        table = target.table
        try:
            count = self.writer.run(f"SELECT count(*) FROM {self.database.source_of(table)}")[0][0]
            # What the old revisions seeded is real, so tame rows do not add to it.
            if not count or self.manner == "awkward":
                count += self._insert_rows(target, count)
        except Refused as refusal:
            self.filled.refusals[table.name] = str(refusal)
        else:
            self.filled.rows.update(dict.fromkeys(target.lineage, count))

    def _insert_rows(self, target: Target, seeded: int) -> int:
        table = target.table
        numbered = max(self.filled.rows[target.lineage[-1]], self._highest_id(table) if seeded else 0)
        choices = Choices(target, self.types, self.manner, self.pending[target.lineage[-1]], numbered)
        # The widest first, since a narrower key may share its columns.
        parents = {key: self._parents(key) for key in sorted(target.keys, key=lambda key: -len(key.columns))}
        for key, rows in parents.items():
            if not rows and not is_optional(table, key) and not seeded:
                raise Refused(f"its parent `{key.parent}` has no rows")
        parents |= {key: [] for key in target.later if is_optional(table, key)}
        added = 0
        accepted: list[Slot] = []
        for row in range(ROWS):
            slots = [
                Slot(key.columns, options)
                for key, rows in parents.items()
                if (options := self._options(table, key, rows, row))
            ]
            bound = {name for slot in slots for name, value in zip(slot.columns, slot.value, strict=True) if value}
            free = (column for name, column in table.columns.items() if name not in bound and not column.is_computed)
            slots += (Slot((column.name,), zip(choices.of(column, row))) for column in free)
            try:
                insert_row(target, slots, lambda values: self._insert(table, values), accepted)
                added, accepted = added + 1, slots
            except Refused:
                if row == 2 and not added:  # even a row of NULLs
                    if seeded:
                        break
                    raise
        return added

    def _options(self, table: Table, key: ForeignKey, parents: list[Values], row: int) -> list[Values]:
        """An empty value leaves its column to another key, or to chance."""
        # The twin shares the first row's parent. The parents' twin needs a child too, since deduplication deletes it.
        wanted = {TWIN: 0, ROWS - 1: TWIN}.get(row, row) if self.manner == "awkward" else row
        start = wanted % max(len(parents), 1)
        options = parents[start:] + parents[:start]
        if not is_optional(table, key):
            return options
        nothing = tuple(NULL if table.columns[name].is_nullable else "" for name in key.columns)
        return [nothing, *options] if is_row_of_nulls(self.manner, row) else [*options, nothing]

    def _insert(self, table: Table, row: Mapping[str, str]) -> None:
        given = {name: value for name, value in row.items() if not table.columns[name].is_computed}
        names = self.database.quote_all(given)
        override = " OVERRIDING SYSTEM VALUE" if self.writer.dialect == "postgresql" else ""
        rest = f"({names}){override} VALUES ({', '.join(given.values())})" if given else "DEFAULT VALUES"
        self.writer.run(f"INSERT INTO {self.database.name_of(table.name)} {rest}")

    def _link(self, table: Table, key: ForeignKey) -> None:
        """Gives the rows their parents under a key that closes a cycle, now that those exist."""
        parents, is_needed = self._parents(key), not is_optional(table, key)
        identity = table.primary_key or tuple(name for name, column in table.columns.items() if not column.is_nullable)
        held = self._read(table, (*identity, *key.columns)) if identity else []
        for row, values in enumerate(held):
            own, present = values[: len(identity)], values[len(identity) :]
            if not is_needed and (NULL not in present or is_row_of_nulls(self.manner, row % ROWS)):
                continue
            if present in parents:
                continue
            where = " AND ".join(self._equal(identity, own))
            # In a table that refers to itself, the rows form a tree.
            is_tree = key.parent == table.name
            for parent in parents[: row + is_needed][::-1] if is_tree else [*parents[row:], *parents]:
                changes = [
                    (name, new) for name, old, new in zip(key.columns, present, parent, strict=True) if old != new
                ]
                is_shared = any(old not in (NULL, new) for old, new in zip(present, parent, strict=True))
                if is_shared and not is_needed:
                    continue
                sets = ", ".join(self._equal(*zip(*changes, strict=True)))
                if self.writer.attempt(f"UPDATE {self.database.name_of(table.name)} SET {sets} WHERE {where}"):
                    break

    def _equal(self, names: Sequence[str], values: Sequence[str]) -> Iterator[str]:
        return (f"{self.database.quote(name)} = {value}" for name, value in zip(names, values, strict=True))

    def _parents(self, key: ForeignKey) -> list[Values]:
        return [row for row in self._read(self.catalog.tables[key.parent], key.parent_columns) if NULL not in row]

    def _read(self, table: Table, names: Sequence[str]) -> list[Values]:
        """As SQL, in a fixed order."""
        literals = ", ".join(self._literal(table.columns[name]) for name in names)
        with suppress(Refused):
            rows = self.writer.run(f"SELECT {literals} FROM {self.database.source_of(table)} LIMIT {_MOST_PARENTS}")
            return sorted(set(rows), key=lambda row: [(len(value), value) for value in row])
        return []

    def _literal(self, column: Column) -> str:
        name = self.database.quote(column.name)
        if self.writer.dialect == "postgresql":
            return f"quote_nullable({name})"
        if self.writer.dialect == "sqlite":
            return f"quote({name})"
        if self.types.shape_of(column.type).family in ("binary", "bit"):
            return f"COALESCE(CONCAT('0x', HEX({name})), 'NULL')"
        return f"QUOTE(CAST({name} AS CHAR))"

    def _highest_id(self, table: Table) -> int:
        for name in table.primary_key:
            if self.types.shape_of(table.columns[name].type).family == "integer":
                query = f"SELECT max({self.database.quote(name)}) FROM {self.database.source_of(table)}"
                return max(int(self.writer.run(query)[0][0]), 0)
        return 0

    def _text(self, text: str) -> str:
        return text_literal(text, self.writer.dialect)
