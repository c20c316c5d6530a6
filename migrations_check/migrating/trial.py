"""Tests what pending operations will demand against the rows that are there, before anything is changed."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from migrations_check.errors import CannotAsk
from migrations_check.inspection import Inspection
from migrations_check.migrating.footprint import effects_of
from migrations_check.migrating.projection import Origin, Projected, Projection
from migrations_check.orphans import find_orphans
from migrations_check.orphans.keys import resolved
from migrations_check.sql import INTEGER_BITS, mentions
from policies.model.database.column_types import parse_type
from policies.model.database.migrating import Demand, Violation
from policies.model.database.migration import Operation
from policies.model.database.orphans import link_of
from policies.model.database.replay import has_default
from policies.model.database.schema import ForeignKey, Table, TableName
from policies.model.source import UNKNOWN, Location
from policies.rule import Gap, gap_at

_LIMITED_TEXT = r"(?i)(?:\w+\.)*(?:varchar|char|character varying|character|string|unicode) ?\((?:length=)?(\d+)\b.*"
_NULL = Origin(constant="NULL")


class Trial:
    def __init__(self, inspection: Inspection) -> None:
        self._inspection, self._database = inspection, inspection.database
        self._dialect = inspection.database.address.dialect
        self._projection = Projection(inspection.catalog, self._dialect)
        self._written: dict[TableName | None, Location] = {}  # by today's name; None stands for any table
        self._dropped: set[str] = set()  # indexes and constraints
        self._told: set[object] = set()
        self._checks_keys = self._dialect != "sqlite"  # whether the server looks at the rows under a new key
        self.tested = 0

    def run(self, operations: Sequence[Operation]) -> Iterator[Violation | Gap]:
        """What cannot be tested is only skipped: the migration and the check after it will tell."""
        for operation, _, reached in effects_of(self._inspection, self._projection, operations):
            table = self._projection.table(operation.table)
            if table and table.source and table.source.holds_rows:
                try:
                    yield from self._test(operation, table)
                except CannotAsk as error:
                    yield gap_at(operation.at, f"it could not be tested against the rows beforehand: {error}")
            self._written |= dict.fromkeys([None] if reached is None else reached, operation.at)
            if operation.kind in ("drop_index", "drop_constraint"):
                self._dropped.add(operation.name)
            elif (operation.kind, operation.name) == ("set", "foreign_key_checks"):
                self._checks_keys = operation.value not in ("0", "off", "false")

    def _test(self, operation: Operation, table: Projected) -> Iterator[Violation]:
        match operation.kind:
            case "add_column" if not (operation.is_nullable or operation.is_computed or has_default(operation)):
                yield from self._new_column(operation, table)
            case "set_not_null" if self._is_strict:
                yield from self._nulls(operation, table)
            case "add_primary_key":
                yield from self._nulls(operation, table) if self._dialect != "sqlite" and self._is_strict else ()
                yield from self._repeats(operation, table)
            case "add_unique" | "create_index" if operation.kind == "add_unique" or operation.is_unique:
                yield from self._repeats(operation, table)
            case "add_foreign_key":
                yield from self._new_key(operation, table)
            case "add_check" if not operation.is_not_valid:
                yield from self._check(operation, table)
            case "validate_constraint":
                yield from self._validation(operation, table)
            case "alter_type" if operation.using:
                table.written_at = operation.at
            case "alter_type" if self._dialect != "sqlite" and self._is_strict:
                yield from self._narrowing(operation, table)

    def _new_column(self, operation: Operation, table: Projected) -> Iterator[Violation]:
        if self._dialect == "mysql" or any(map(table.spelt, operation.columns)):  # MySQL fills in zeros
            return
        self.tested += 1
        rows = f"FROM {self._source(table)}"
        if self._database.rows(f"SELECT 1 {rows} LIMIT 1"):
            yield self._violation("new_column", operation, table, 1, f"SELECT * {rows}")

    def _nulls(self, operation: Operation, table: Projected) -> Iterator[Violation]:
        for column in operation.columns:
            origin = table.origin(column)
            is_sound = origin.column and not _source_of(table).columns[origin.column].is_nullable
            if origin.is_known and not is_sound and self._is_first("not_null", table, origin, column):
                one = operation._replace(name="", columns=(column,))
                rows = f"FROM {self._source(table)} WHERE {self._value(origin)} IS NULL"
                yield from self._counted("not_null", one, table, rows)

    def _repeats(self, operation: Operation, table: Projected) -> Iterator[Violation]:
        is_there = any(index.name == operation.name and index.is_valid for index in _source_of(table).indexes)
        if operation.using or (operation.name and is_there and operation.name not in self._dropped):
            return
        expressions = (f"({one})" for one in operation.expressions)
        parts = [
            self._database.quote(table.spelt(column) or column) if column else next(expressions, UNKNOWN)
            for column in operation.columns
        ]
        counts_nulls = "NULLS NOT DISTINCT" in operation.options
        bound = ["1 = 1"] if counts_nulls else [f"{part} IS NOT NULL" for part in parts]
        where = " AND ".join([*bound, *([f"({operation.where})"] if operation.where else [])])
        origins = [*map(table.origin, filter(None, operation.columns))]
        origins += _mentioned(table, " ".join((*operation.expressions, operation.where)))
        if parts and (counts_nulls or _NULL not in origins) and (rows := self._rows(table, origins, [*parts, where])):
            values = ", ".join(f"{part} AS value_{number}" for number, part in enumerate(parts, 1))
            repeated = f"SELECT {values} FROM {rows} WHERE {where} GROUP BY {', '.join(parts)} HAVING count(*) > 1"
            for violation in self._counted("unique", operation, table, f"FROM ({repeated}) repeated", origins):
                yield violation._replace(query=repeated)

    def _check(self, operation: Operation, table: Projected) -> Iterator[Violation]:
        origins = _mentioned(table, operation.where)
        if rows := self._rows(table, origins, [operation.where or UNKNOWN]):
            yield from self._counted("check", operation, table, f"FROM {rows} WHERE NOT ({operation.where})", origins)

    def _narrowing(self, operation: Operation, table: Projected) -> Iterator[Violation]:
        for origin in (origin for origin in map(table.origin, operation.columns) if origin.column):
            value, old = self._value(origin), _source_of(table).columns[origin.column].type
            limit, old_limit = (re.fullmatch(_LIMITED_TEXT, one) for one in (operation.type, old))
            bits, old_bits = (_bits_of(one) for one in (operation.type, old))
            if limit and (int(old_limit[1]) > int(limit[1]) if old_limit else re.search("text$|varying$", old)):
                beyond = f"char_length(rtrim({value})) > {limit[1]}"  # blanks at the end are cut off silently
            elif 0 < bits < old_bits:
                beyond = f"{value} NOT BETWEEN {-(1 << bits - 1)} AND {(1 << bits - 1) - 1}"
            else:
                continue
            rows = f"FROM {self._source(table)} WHERE {beyond}"
            for violation in self._counted("type", operation, table, rows, [origin]):
                yield violation._replace(against=operation.type)

    def _validation(self, operation: Operation, table: Projected) -> Iterator[Violation]:
        """Of a constraint that is there today. One that is still to be added was tested then."""
        source = _source_of(table)
        if operation.name in self._dropped:
            return
        for check in (one for one in source.checks if one.name == operation.name and not one.is_validated):
            rows = f"FROM {self._source(table)} WHERE NOT ({check.condition})"
            yield from self._counted("check", operation, table, rows)
        for key in self._inspection.catalog.keys:
            if (key.child, key.name) == (source.name, operation.name) and not key.is_validated:
                yield from self._orphans(operation, table, key, self._written.get(key.parent))

    def _new_key(self, operation: Operation, table: Projected) -> Iterator[Violation]:
        if not (parent := self._projection.table(operation.parent)) or not operation.parent:
            return
        own = [table.origin(column) for column in operation.columns]
        primary = parent.source.primary_key if parent.source else ()
        theirs = [parent.origin(column) for column in operation.parent_columns] or [Origin(one) for one in primary]
        if not own or not all(origin.is_known for origin in own) or _NULL in own:
            return
        written_at = self._repair_of(parent, theirs) or self._repair_of(table, own)
        is_enforced = self._checks_keys and not operation.is_not_valid
        if not parent.source:
            rows = " AND ".join(f"{self._value(origin)} IS NOT NULL" for origin in own)
            rows = "" if self._repair_of(parent) else f"FROM {self._source(table)} WHERE {rows}"
            found = self._counted("foreign_key", operation, table, rows) if rows else iter(())
        elif len(own) != len(theirs) or not all(origin.column for origin in theirs):
            return
        elif all(origin.column for origin in own):
            columns, parent_columns = (tuple(origin.column for origin in side) for side in (own, theirs))
            sides = _source_of(table).name, columns, parent.source.name, parent_columns
            key = ForeignKey(operation.name, *sides, operation.is_match_full, origin="migration")
            # The orphans of a key that is only made again are the baseline's, unless the server will look.
            found = self._orphans(operation, table, key) if is_enforced or not self._has(key) else iter(())
        else:
            pairs = zip(theirs, own, strict=True)
            same = " AND ".join(f"{self._value(one, 'p.')} = {self._value(other, 'c.')}" for one, other in pairs)
            bound = " AND ".join(f"{self._value(origin, 'c.')} IS NOT NULL" for origin in own)
            lacking = f"NOT EXISTS (SELECT 1 FROM {self._source(parent)} p WHERE {same})"
            rows = f"FROM {self._source(table)} c WHERE {bound} AND {lacking}"
            found = self._counted("foreign_key", operation, table, rows)
        for violation in found:
            yield violation._replace(against=str(operation.parent), is_enforced=is_enforced, written_at=written_at)

    def _orphans(
        self, operation: Operation, table: Projected, key: ForeignKey, written_at: Location | None = None
    ) -> Iterator[Violation]:
        (orphans,) = find_orphans(self._inspection, [key])
        self.tested += 1
        if orphans.rows:
            violation = self._violation("foreign_key", operation, table, orphans.rows, orphans.query)
            yield violation._replace(against=str(key.parent), written_at=violation.written_at or written_at)

    def _counted(
        self, kind: Demand, operation: Operation, table: Projected, rows: str, origins: Sequence[Origin] = ()
    ) -> Iterator[Violation]:
        count = self._database.count_of(f"SELECT 1 AS one {rows}")
        self.tested += 1
        if count:
            violation = self._violation(kind, operation, table, count, f"SELECT * {rows}")
            yield violation._replace(written_at=self._repair_of(table, origins))

    def _violation(self, kind: Demand, operation: Operation, table: Projected, rows: int, query: str) -> Violation:
        is_named = operation.name and UNKNOWN not in operation.name
        name = operation.name if is_named else ", ".join(operation.columns) or operation.where
        violation = Violation(kind, _source_of(table).name, name, rows, query, operation.at)
        return violation._replace(written_at=self._repair_of(table), is_conditional=operation.is_conditional)

    def _repair_of(self, table: Projected, origins: Sequence[Origin] = ()) -> Location | None:
        """An earlier operation after which the rows may be other than they are today."""
        reached = self._written.get(table.source.name) if table.source else None
        retyped = next((origin.retyped_at for origin in origins if origin.retyped_at), None)
        return table.written_at or reached or self._written.get(None) or retyped

    def _rows(self, table: Projected, needed: Sequence[Origin], sql: Sequence[str]) -> str | None:
        """The table with these columns as they will be by then, for `sql` to read. None if one is not known."""
        if any(UNKNOWN in text for text in sql):
            raise CannotAsk("a column or an expression of it cannot be read without running it")
        if not all(origin.is_known for origin in needed):
            return None
        columns = {name: origin for name, origin in table.columns.items() if origin in needed}
        if all(name == origin.column for name, origin in columns.items()):
            return self._source(table)
        values = ", ".join(f"{self._value(one)} AS {self._database.quote(name)}" for name, one in columns.items())
        return f"(SELECT {values} FROM {self._source(table)}) {self._database.quote(_source_of(table).name.name)}"

    def _source(self, table: Projected) -> str:
        return self._database.source_of(_source_of(table))

    def _value(self, origin: Origin, prefix: str = "") -> str:
        return origin.constant or prefix + self._database.quote(origin.column)

    def _has(self, key: ForeignKey) -> bool:
        own = (one for one in self._inspection.catalog.keys if one.child == key.child)
        return any(link_of(resolved(self._inspection.catalog, one)) == link_of(key) for one in own)

    def _is_first(self, *demand: object) -> bool:
        is_first = demand not in self._told
        self._told.add(demand)
        return is_first

    @cached_property
    def _is_strict(self) -> bool:
        """Without that mode, MySQL makes a value fit."""
        return self._dialect != "mysql" or "STRICT" in self._database.rows("SELECT @@sql_mode")[0][0]


def _source_of(table: Projected) -> Table:
    assert table.source
    return table.source


def _mentioned(table: Projected, condition: str) -> list[Origin]:
    return [origin for name, origin in table.columns.items() if mentions(condition, name)]


def _bits_of(kind: str) -> int:
    """Of a signed integer type, or else 0."""
    parsed = parse_type(kind)
    return INTEGER_BITS.get(parsed.name, 0) if parsed else 0
