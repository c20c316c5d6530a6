"""Which tables get rows, in which order, and what binds those rows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from migrations_check.orphans.keys import fits, resolved
from migrations_check.writer import Writer
from policies.model.database.migration import Operation
from policies.model.database.schema import Catalog, CheckConstraint, ForeignKey, Table, TableName

# `awkward`: NULLs, repeats, long text and values with no parent. `tame`: none of those. `sparse`: tame, with NULL or
# the default wherever that is allowed.
Manner = Literal["awkward", "tame", "sparse"]

_POSTGRESQL_BOUNDS = """
SELECT n.nspname, c.relname, 'partition constraint', pg_get_partition_constraintdef(c.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relispartition AND c.relkind = 'r'
UNION ALL
SELECT n.nspname, c.relname, x.relname, pg_get_indexdef(i.indexrelid)
FROM pg_index i JOIN pg_class c ON c.oid = i.indrelid JOIN pg_class x ON x.oid = i.indexrelid
JOIN pg_namespace n ON n.oid = c.relnamespace WHERE i.indisexclusion OR i.indisunique AND i.indexprs IS NOT NULL"""
_MYSQL_BOUNDS = """
SELECT table_schema, table_name, 'no partition', CONCAT(partition_expression, ' ', partition_description)
FROM information_schema.partitions WHERE table_schema = DATABASE() AND partition_description IS NOT NULL
ORDER BY partition_ordinal_position"""


class Target(NamedTuple):
    """A table that holds rows itself; a partitioned one is filled through its partitions."""

    table: Table
    lineage: tuple[TableName, ...]  # itself, then each that it is a partition of
    keys: tuple[ForeignKey, ...]  # whose parents are filled before it
    later: tuple[ForeignKey, ...]  # those that close a cycle
    conditions: tuple[CheckConstraint, ...]  # each is named as the database's refusal names it


def targets_of(writer: Writer, catalog: Catalog, more_keys: Sequence[ForeignKey], skipped: TableName) -> list[Target]:
    keys: dict[TableName, dict[object, ForeignKey]] = defaultdict(dict)
    for written in (*catalog.keys, *more_keys):
        key = resolved(catalog, written)
        if key.columns and fits(catalog, key):
            keys[key.child].setdefault((key.columns, key.parent), key)
    bounds = defaultdict(list)
    query = {"postgresql": _POSTGRESQL_BOUNDS, "mysql": _MYSQL_BOUNDS}.get(writer.dialect)
    for schema, table, name, condition in writer.run(query) if query else ():
        bounds[TableName(table, schema)].append(CheckConstraint(name, condition or ""))
    targets = {}
    for name, table in catalog.tables.items():
        if table.kind == "table" and name != catalog.resolve(skipped):
            lineage = (name, *filter(catalog.table, catalog.wholes_of(name)))
            own = tuple(key for holder in lineage for key in keys[holder].values())
            targets[name] = Target(table, lineage, own, (), (*table.checks, *bounds[name]))
    return _parents_first(targets)


def _parents_first(targets: Mapping[TableName, Target]) -> list[Target]:
    """A cycle is cut at keys that may be NULL, where it has any."""
    holders = defaultdict(set)
    for name, target in targets.items():
        for whole in target.lineage:
            holders[whole].add(name)
    waiting, ordered = dict(targets), []

    def unmet(target: Target) -> list[ForeignKey]:
        return [key for key in target.keys if any(name in waiting for name in holders[key.parent])]

    def others(target: Target) -> list[ForeignKey]:
        return [key for key in unmet(target) if key.parent not in target.lineage]

    def cost(target: Target) -> int:
        return sum(not is_optional(target.table, key) for key in others(target))

    # Walks up to a table with no parent left to fill, or until it has gone round a cycle.
    path: list[TableName] = []
    while waiting:
        path = path or [next(iter(waiting))]
        name = path[-1]
        if keys := others(waiting[name]):
            parent = min(one for one in holders[keys[0].parent] if one in waiting)
            if parent not in path:
                path.append(parent)
                continue
            name = min(path[path.index(parent) :], key=lambda one: cost(waiting[one]))
        del path[path.index(name) :]
        later = unmet(waiting[name])
        target = waiting.pop(name)
        ordered.append(target._replace(keys=tuple(key for key in target.keys if key not in later), later=tuple(later)))
    return ordered


def is_optional(table: Table, key: ForeignKey) -> bool:
    return any(table.columns[name].is_nullable for name in key.columns)


def keys_to_come(operations: Sequence[Operation]) -> list[ForeignKey]:
    """Tame rows already keep to the keys that the pending revisions add."""
    return [
        ForeignKey(one.name, one.table, one.columns, one.parent, one.parent_columns, origin="migration")
        for one in operations
        if one.kind == "add_foreign_key" and one.table and one.parent
    ]
