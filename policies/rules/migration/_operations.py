"""What the rules about new revisions share."""

import re
from collections.abc import Iterable

from assertions.versions import parse_versions
from policies.model.database.migration import Operation
from policies.model.database.replay import TableFacts, key_of, lowered
from policies.model.database.schema import Dialect, TableName
from policies.model.repository import Model
from policies.model.source import UNKNOWN

_NAMED = {"add_foreign_key": "foreign key", "add_check": "CHECK", "add_primary_key": "primary key"}


def says(operation: Operation, pattern: str) -> re.Match[str] | None:
    """Whether its raw SQL starts so. A space in `pattern` stands for any white space."""
    return re.match(pattern.replace(" ", r"\s+"), operation.sql.lstrip(), re.I | re.S)


def is_pinned_below(model: Model, tool: str, version: str) -> bool:
    pin, older = model.spec.versions.get(tool), parse_versions(f"<{version}")
    allowed = parse_versions(pin.text) if pin else None
    return bool(allowed and older and allowed.within(older))


def quoted(name: str | TableName | None, dialect: Dialect | None) -> str:
    """For the SQL of a fix."""
    mark = "`" if dialect == "mysql" else '"'
    parts = (name.schema, name.name) if isinstance(name, TableName) else (name,)
    return ".".join(mark + part.replace(mark, mark * 2) + mark for part in parts if part)


def described(constraint: Operation) -> str:
    """As "the foreign key `orders_fk` on `orders`"."""
    kind = _NAMED.get(constraint.kind, "unique index" if constraint.kind == "create_index" else "unique constraint")
    name = f" `{constraint.name}`" if constraint.name else ""
    columns = f" ({', '.join(filter(None, constraint.columns))})" if any(constraint.columns) else ""
    return f"the {kind}{name} on `{constraint.table}`{columns}"


def subject_of(constraint: Operation) -> str:
    return f"constraint {constraint.name}" if constraint.name else f"table {constraint.table}"


def columns_of(constraint: Operation, facts: TableFacts) -> set[str]:
    """For a CHECK or an index on expressions, the known columns that it mentions."""
    if constraint.columns and all(constraint.columns):
        return lowered(constraint.columns)
    return words(constraint.where or constraint.sql) & facts.columns.keys()


def words(sql: str) -> set[str]:
    return lowered(re.findall(r"\w+", re.sub(r"'[^']*'", "", sql)))


def may_repair(writes: Iterable[Operation], columns: Iterable[str]) -> bool:
    """Whether one of a table's writes removes rows, or may set one of these columns."""
    wanted = lowered(columns)

    def sets_others(write: Operation) -> bool:
        is_told = bool(wanted and write.columns) and UNKNOWN not in "".join((*wanted, *write.columns))
        return write.kind == "update" and is_told and wanted.isdisjoint(lowered(write.columns))

    return any(write.kind != "insert" and not sets_others(write) for write in writes)


def is_same_key(one: Operation, other: Operation) -> bool:
    ends = [(key_of(key.table), lowered(key.columns), key_of(key.parent)) for key in (one, other)]
    return one.kind == other.kind == "add_foreign_key" and ends[0] == ends[1]
