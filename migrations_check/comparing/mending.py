"""The SQL that mends a drift."""

from migrations_check.database import Database
from migrations_check.sql import text_literal
from policies.model.database.drift import Drift


def mending(drift: Drift, database: Database) -> str:
    """Empty where it takes more than a statement, as for most changes in SQLite."""
    dialect, name = database.address.dialect, database.quote(drift.name)
    table, columns = database.name_of(drift.table), database.quote_all(drift.columns)
    add = f"ALTER TABLE {table} ADD CONSTRAINT {name}" if drift.name else f"ALTER TABLE {table} ADD"
    is_plain = "" not in drift.columns and not drift.is_partial
    match drift.kind:
        case "index" if is_plain:
            return f"CREATE INDEX {name} ON {table} ({columns})"
        case _ if dialect == "sqlite":
            return ""
        case "primary" if not drift.actual:
            return f"{add} PRIMARY KEY ({columns})"
        case "unique" if is_plain:
            return f"{add} UNIQUE ({columns})"
        case "check" if drift.wanted:
            return f"{add} CHECK ({drift.wanted})"
        case "sequence" if drift.parent:
            sequence = database.name_of(drift.parent)
            catching_up = f"SELECT setval({text_literal(sequence, dialect)}, max({columns})) FROM {table}"
            return f"CREATE SEQUENCE {sequence}; {catching_up}"
        case "key" | "action" if drift.parent:
            parent = database.name_of(drift.parent)
            if drift.parent_columns:
                parent += f" ({database.quote_all(drift.parent_columns)})"
            adding = f"{add} FOREIGN KEY ({columns}) REFERENCES {parent} {drift.wanted}".rstrip()
            drop = "DROP CONSTRAINT" if dialect == "postgresql" else "DROP FOREIGN KEY"
            return adding if drift.kind == "key" else f"ALTER TABLE {table} {drop} {name}; {adding}"
        case _ if dialect == "postgresql":
            return _of_postgresql_column(drift, f"ALTER TABLE {table} ALTER COLUMN {columns}")
    return ""


def _of_postgresql_column(drift: Drift, alter: str) -> str:
    match drift.kind:
        case "labels":
            enum = drift.actual.removesuffix("[]")
            return "; ".join(f"ALTER TYPE {enum} ADD VALUE {text_literal(one, 'postgresql')}" for one in drift.labels)
        case "nullable":
            return f"{alter} SET NOT NULL"
        case "not null" | "required":
            return f"{alter} DROP NOT NULL"
        case "default" if drift.wanted:
            return f"{alter} SET DEFAULT {drift.wanted}"
        case "type":
            return f"{alter} TYPE {drift.wanted}"
    return ""
