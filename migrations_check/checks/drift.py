"""The schema against the models."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from migrations_check.checks.revision import halves_of, standing_of
from migrations_check.comparing.facts import Schema
from migrations_check.comparing.mending import mending
from migrations_check.comparing.shortfalls import shortfalls
from migrations_check.comparing.sides import declared_schema, real_schema, require_full_sight
from migrations_check.comparing.suppliers import missing_sequences, without_what_triggers_fill
from migrations_check.inspection import Check, Inspection
from policies.model.database.drift import Drift
from policies.model.database.migration import Operation
from policies.model.database.schema import Catalog, TableName
from policies.model.source import UNKNOWN
from policies.rule import Gap
from policies.wording import listed

COMPARISON = "the schema against the models"
_BREAKS_OLDER_CODE = ("table", "column", "required")
_CHANGES_NO_SCHEMA = ("insert", "update", "delete", "truncate", "set", "commit", "rebuild_table")


def drift_checks(inspection: Inspection) -> Iterator[Check]:
    if models := inspection.expected.models:
        count = sum(map(inspection.covers, models.tables))
        yield Check(COMPARISON, partial(_compare, inspection, models), {"models": count})


def _compare(inspection: Inspection, declared: Catalog) -> Iterator[Drift | Gap]:
    schema, models = real_schema(inspection), declared_schema(inspection)
    assert models
    tables = [table for table in declared.tables.values() if inspection.covers(table.name)]
    if unseen := sorted({table.name.schema for table in tables if not schema.is_in_sight(table.name)}):
        yield Gap(f"the models in {listed(unseen, 'and')}", "this connection does not show that database")
    found = [
        drift for table in tables if table.name.schema not in unseen for drift in shortfalls(table, models, schema)
    ]
    found = without_what_triggers_fill([*found, *missing_sequences(tables, inspection)], inspection)
    if not found:
        return
    require_full_sight(inspection)
    for drift in _unexplained(found, inspection, schema):
        drift = drift._replace(table=inspection.catalog.resolve(drift.table))
        yield drift._replace(sql=mending(drift, inspection.database))


def _unexplained(found: list[Drift], inspection: Inspection, schema: Schema) -> list[Drift]:
    """Without what the revision's check reports by its cause. That check may be in another shard."""
    standing, history = standing_of(inspection), inspection.expected.history
    if not standing or not history:
        return found
    if standing.state == "unstamped":
        return []
    if standing.state == "unknown":  # newer revisions may have changed anything, but this code still has to run
        return [drift._replace(is_ahead=True) for drift in found if drift.kind in _BREAKS_OLDER_CODE]
    causes = [operation for name in standing.pending for operation in history.revisions[name].operations]
    halves = halves_of(inspection, standing)
    causes += (operation for half in halves if half.severity == "error" for operation in half.missing)
    of_errors = _by_table(causes, schema)  # a warning must not stand in for an error
    of_warnings = _by_table([*causes, *(operation for half in halves for operation in half.missing)], schema)

    def is_explained(drift: Drift) -> bool:
        by_table = of_errors if drift.is_grave else of_warnings
        return any(_may_mend(one, drift, schema) for one in (*by_table[None], *by_table[schema.resolved(drift.table)]))

    return [drift for drift in found if not is_explained(drift)]


def _by_table(operations: Iterable[Operation], schema: Schema) -> dict[TableName | None, list[Operation]]:
    """Under None are those that may touch any."""
    by_table: dict[TableName | None, list[Operation]] = defaultdict(list)
    for one in operations:
        if one.kind in _CHANGES_NO_SCHEMA:
            continue
        if not one.table or UNKNOWN in str(one.table) + one.new_name:
            by_table[None].append(one)
            continue
        by_table[schema.resolved(one.table)].append(one)
        if one.kind == "rename_table":
            by_table[schema.resolved(one.table._replace(name=one.new_name))].append(one)
    return by_table


def _may_mend(operation: Operation, drift: Drift, schema: Schema) -> bool:
    kind, columns = operation.kind, schema.all_folded((*operation.columns, operation.new_name))
    if kind in ("unknown", "create_table", "drop_table", "rename_table") or UNKNOWN in "".join(columns):
        return True
    if kind == "other":  # as `ALTER TYPE`, `CREATE VIEW` or `ALTER INDEX ... RENAME`
        is_view = drift.kind == "table" and "VIEW" in operation.verb
        return is_view or drift.kind in ("labels", "check", "default", "sequence", "exclusion")
    if drift.kind == "check" or "" in drift.columns:
        return kind == ("add_check" if drift.kind == "check" else "create_index")
    return not set(columns).isdisjoint(schema.all_folded(drift.columns))
