"""Today's tables as pending operations will leave them: their names, and where each column's values come from."""

import re
from typing import NamedTuple

from policies.model.database.migration import Operation
from policies.model.database.schema import Catalog, Dialect, Table, TableName
from policies.model.source import UNKNOWN, Location

_NUMBER = r"-?\d+(?:\.\d+)?"
_NUMERIC_TYPE = r"(?i)(?:\w+\.)*(?:(?:tiny|small|medium|big)?int(?:eger|\d)?|numeric|decimal|float|real|double)\b"
_TEXT_TYPE = r"(?i)(?:\w+\.)*(?:(?:var)?char|character|string|text|unicode)"


class Origin(NamedTuple):
    """With neither `column` nor `constant`, its values cannot be known."""

    column: str = ""  # today's name
    constant: str = ""  # SQL: what a column that is still to be added will hold in every row
    retyped_at: Location | None = None

    @property
    def is_known(self) -> bool:
        return bool(self.column or self.constant)


class Projected:
    def __init__(self, source: Table | None, columns: tuple[str, ...] = ()) -> None:
        self.source = source  # None for a table that is still to be made
        self.columns = {name: Origin(name) for name in source.columns} if source else dict.fromkeys(columns, Origin())
        self.written_at: Location | None = None

    def spelt(self, name: str) -> str | None:
        """The column's own spelling: only PostgreSQL minds the case, and then the exact one is there."""
        return name if name in self.columns else next((c for c in self.columns if c.lower() == name.lower()), None)

    def origin(self, name: str) -> Origin:
        return self.columns.get(self.spelt(name) or "", Origin())


class Projection:
    def __init__(self, catalog: Catalog, dialect: Dialect) -> None:
        self._catalog, self._dialect = catalog, dialect
        self.tables: dict[TableName, Projected | None] = {}  # those that were asked for; None once dropped

    def table(self, written: TableName | None) -> Projected | None:
        if written is None:
            return None
        name = self._catalog.resolve(written)
        if name not in self.tables:
            source = self._catalog.tables.get(name)
            self.tables[name] = Projected(source) if source else None
        return self.tables[name]

    def apply(self, operation: Operation) -> None:
        if operation.table is None:
            return
        name, table = self._catalog.resolve(operation.table), self.table(operation.table)
        if operation.kind == "create_table":
            self.tables[name] = Projected(None, operation.columns)
        elif operation.kind == "drop_table":
            self.tables[name] = None
        elif table and operation.kind == "rename_table":
            self.tables[name] = None
            self.tables[self._catalog.resolve(name._replace(name=operation.new_name))] = table
        elif table:
            for column in operation.columns:
                self._change(table, column, operation)

    def _change(self, table: Projected, written: str, operation: Operation) -> None:
        column = table.spelt(written)
        if operation.kind == "add_column":
            table.columns[column or written] = Origin() if column else Origin(constant=self._filling(operation))
        elif column and operation.kind == "drop_column":
            del table.columns[column]
        elif column and operation.kind == "rename_column":
            table.columns[operation.new_name] = table.columns.pop(column)
        elif column and operation.kind == "alter_type":
            table.columns[column] = table.columns[column]._replace(retyped_at=operation.at)
        elif column and operation.kind == "update" and table.columns[column].constant:
            table.columns[column] = Origin()  # a backfill

    def _filling(self, added: Operation) -> str:
        """What the existing rows get. Only a literal is taken: a function may give each row another value."""
        is_number, is_text = re.match(_NUMERIC_TYPE, added.type), re.match(_TEXT_TYPE, added.type)
        if added.is_computed or "serial" in added.type.lower():
            return ""
        if added.default is None:
            if added.is_nullable:
                return "NULL"
            if self._dialect == "mysql" and (is_number or is_text):
                return "0" if is_number else "''"
            return ""
        if is_number and re.fullmatch(rf"{_NUMBER}|'{_NUMBER}'", added.default):
            return added.default.strip("'")
        is_literal = is_text and re.fullmatch(rf"'(?:[^'\\{UNKNOWN}]|'')*'", added.default)
        return added.default if is_literal or added.default.upper() in ("NULL", "TRUE", "FALSE") else ""
