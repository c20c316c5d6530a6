"""The project's SQLAlchemy metadata as plain data, spelt for one dialect."""

from __future__ import annotations

import importlib
import os
import sys
from functools import lru_cache
from typing import Any, Iterator

import sqlalchemy as sa
from sqlalchemy import event

from .failures import Refused, is_projects


def note_lines(root: str) -> None:
    """From now on, each table, column and constraint remembers the line of the project that made it."""

    @lru_cache(maxsize=None)
    def path_of(file: str) -> str:
        return os.path.relpath(file, root) if is_projects(file, root) else ""

    def note(item: Any, *_: object) -> None:
        frame: Any = "_made_at" not in vars(item) and sys._getframe(1)
        while frame and not path_of(frame.f_code.co_filename):
            frame = frame.f_back
        if frame:
            item._made_at = (path_of(frame.f_code.co_filename), frame.f_lineno)

    for kind in (sa.Table, sa.Column, sa.ForeignKey, sa.Index, sa.Constraint):
        event.listen(kind, "before_parent_attach", note)
    numbered = sa.util.set_creation_order  # a column is attached at the end of its class, but numbered on its line

    def set_creation_order(item: Any) -> None:
        numbered(item)
        if isinstance(item, sa.Column):
            note(item)

    sa.util.set_creation_order = set_creation_order  # type: ignore[assignment]


def note_creations() -> None:
    """From now on, a table remembers that the project's code has tried to create it."""
    event.listen(sa.Table, "before_create", lambda table, *_, **__: vars(table).update(_is_made=True))


def named_metadata(name: str) -> list[Any]:
    """`package.module:Base`, or a module alone for all that it holds."""
    module_name, _, path = name.partition(":")
    found: Any = importlib.import_module(module_name)
    for attribute in filter(None, path.split(".")):
        found = getattr(found, attribute)
    metadata = metadata_in(found if path else list(vars(found).values()))
    if not any(one.tables for one in metadata):
        raise Refused(f"`{name}` holds no SQLAlchemy tables")
    return metadata


def metadata_in(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple, set)):
        return list({id(one): one for item in value for one in metadata_in(item)}.values())
    try:
        metadata = value if isinstance(value, sa.MetaData) else value.metadata
    except Exception:  # a proxy, such as Flask's `request`, raises what it likes
        return []
    return [metadata] if isinstance(metadata, sa.MetaData) else []


class Describer:
    """`options` are those that env.py gave `context.configure`."""

    def __init__(self, dialect: Any, options: dict[str, Any], schemas: dict[Any, Any]) -> None:
        self._dialect, self._options, self._schemas = dialect, options, schemas

    def tables(self, metadata: list[Any]) -> list[dict[str, Any]]:
        tables = (table for one in metadata for table in one.tables.values())
        return [self._table(table) for table in tables if self._includes_table(table)]

    def _includes_table(self, table: Any) -> bool:
        include_name = self._options.get("include_name")
        qualified = {"schema_name": table.schema, "schema_qualified_table_name": table.fullname}
        return self._includes(table, "table") and _agrees(include_name, table.name, "table", qualified)

    def _includes(self, item: Any, kind: str) -> bool:
        only = getattr(item, "_ddl_if", None)
        dialects = [only.dialect] if only and isinstance(only.dialect, str) else only and only.dialect
        if only and (only.callable_ or (dialects and self._dialect.name not in dialects)):
            return False
        return _agrees(self._options.get("include_object"), item, item.name, kind, False, None)

    def _table(self, table: Any) -> dict[str, Any]:
        columns = [one for one in table.columns if not one.system]
        return {
            "name": [table.name, self._schema(table.schema)],
            "at": _line(table),
            "is_made": "_is_made" in vars(table),
            "columns": [self._column(one) for one in columns],
            "indexes": sorted(self._indexes(table), key=lambda index: (index["name"], index["columns"])),
            "checks": sorted(self._checks(table)),
            "keys": sorted(self._keys(table), key=lambda key: (key["columns"], key["parent"])),
        }

    def _schema(self, name: str | None) -> str:
        return self._schemas.get(name, name) or ""

    def _column(self, column: Any) -> dict[str, Any]:
        default = getattr(column.server_default, "arg", None)
        if isinstance(default, str):
            default = "'" + default.replace("'", "''") + "'"
        elif default is not None:
            default = self._sql(default)
        kind = self._stored_type(column.type)
        kind = self._stored_type(kind.item_type) if isinstance(kind, sa.ARRAY) else kind
        is_numbered = column is column.table._autoincrement_column or bool(getattr(column, "identity", None))
        is_enum = isinstance(kind, sa.Enum) and kind.native_enum and self._dialect.name != "sqlite"
        return {
            "name": column.name,
            "type": "" if self._options.get("compare_type") is False else self._sql(column.type),
            "is_nullable": bool(column.nullable),
            "default": default if column.default is None else None,  # only one that inserts count on
            "is_automatic": is_numbered and column.default is None,
            "is_computed": getattr(column, "computed", None) is not None,
            "labels": list(kind.enums) if is_enum else [],
            "is_ignored": not self._includes(column, "column"),
            "sequence": self._sequence(column.default),
            "at": _line(column),
        }

    def _sequence(self, default: Any) -> list[str] | None:
        is_called = isinstance(default, sa.Sequence) and not default.optional and self._dialect.name == "postgresql"
        return [default.name, self._schema(default.schema)] if is_called else None

    def _stored_type(self, kind: Any) -> Any:
        """Past variants and decorators."""
        while True:
            variants = getattr(kind, "_variant_mapping", None) or getattr(kind, "mapping", None)
            if isinstance(variants, dict) and self._dialect.name in variants:
                kind = variants[self._dialect.name]
            elif isinstance(kind, sa.types.TypeDecorator):
                kind = kind.load_dialect_impl(self._dialect)
            else:
                return kind

    def _sql(self, item: Any) -> str:
        try:
            if isinstance(item, sa.types.TypeEngine):
                return str(item.compile(dialect=self._dialect))
            literally = {"literal_binds": True, "include_table": False}
            return str(item.compile(dialect=self._dialect, compile_kwargs=literally))
        except Exception:  # this dialect has no spelling for it
            return ""

    def _name(self, item: Any) -> str:
        """As its DDL would have it: by the naming convention, and cut to the dialect's length."""
        try:
            name = self._dialect.identifier_preparer.format_constraint(item, _alembic_quote=False)
        except Exception:
            name = item.name
        return str(name) if isinstance(name, str) and name != "_unnamed_" else ""

    def _indexes(self, table: Any) -> Iterator[dict[str, Any]]:
        for one in table.constraints:
            is_primary = isinstance(one, sa.PrimaryKeyConstraint)
            is_unique = isinstance(one, sa.UniqueConstraint) and self._includes(one, "unique_constraint")
            if len(getattr(one, "columns", ())) and (is_primary or is_unique):
                yield {
                    "name": self._name(one),
                    "columns": [column.name for column in one.columns],
                    "is_unique": True,
                    "is_primary": is_primary,
                    "at": _line(*one.columns) if is_primary or one._column_flag else _line(one),
                }
            elif one.__visit_name__ == "exclude_constraint" and self._includes(one, "exclude_constraint"):
                parts = [part[0] if isinstance(part[0], str) else _column_name(part[0]) for part in one._render_exprs]
                yield {"name": self._name(one), "columns": parts, "is_exclusion": True, "at": _line(one)}
        for index in table.indexes:
            if self._includes(index, "index"):
                yield {
                    "name": self._name(index),
                    "columns": [_column_name(one) for one in index.expressions],
                    "is_unique": bool(index.unique),
                    "is_partial": index.dialect_kwargs.get(f"{self._dialect.name}_where") is not None
                    if self._dialect.name in ("postgresql", "sqlite")
                    else False,
                    "at": _line(*index.columns) if getattr(index, "_column_flag", False) else _line(index),
                }

    def _checks(self, table: Any) -> Iterator[tuple[str, str]]:
        for one in (*table.constraints, *(one for column in table.columns for one in column.constraints)):
            is_written = isinstance(one, sa.CheckConstraint) and not one._type_bound  # not a Boolean's or an Enum's
            if is_written and self._name(one) and self._includes(one, "check_constraint"):
                yield self._name(one), self._sql(one.sqltext)

    def _keys(self, table: Any) -> Iterator[dict[str, Any]]:
        for key in table.foreign_key_constraints:
            if self._includes(key, "foreign_key_constraint"):
                parents = [self._parent(element) for element in key.elements]
                yield {
                    "name": self._name(key),
                    "columns": [element.parent.name for element in key.elements],
                    "parent": [parents[0][1], self._schema(parents[0][0])],
                    "parent_columns": [parent[2] for parent in parents if parent[2]],
                    "is_match_full": (key.match or "").upper() == "FULL",
                    "on_delete": _action(key.ondelete),
                    "on_update": _action(key.onupdate),
                    "at": _line(*(element.parent for element in key.elements), key),
                }

    def _parent(self, element: Any) -> tuple[Any, ...]:
        try:
            return element.column.table.schema, element.column.table.name, element.column.name
        except sa.exc.NoReferenceError:  # the parent is another application's
            schema, table, column = element._column_tokens
            return schema or element.parent.table.metadata.schema, table, column


def _agrees(hook: Any, *arguments: Any) -> bool:
    try:
        return not hook or bool(hook(*arguments))
    except Exception:  # it counts on the reflected twin that autogenerate would pass
        return True


def _action(written: str | None) -> str:
    """Without the columns of a `SET NULL (a)`."""
    return " ".join((written or "").partition("(")[0].upper().split())


def _column_name(expression: Any) -> str:
    while isinstance(expression, sa.sql.expression.UnaryExpression) and expression.modifier:  # DESC, NULLS LAST
        expression = expression.element
    return str(expression.name) if isinstance(expression, sa.Column) else ""


def _line(*items: Any) -> Any:
    return next(filter(None, (vars(item).get("_made_at") for item in items)), None)
