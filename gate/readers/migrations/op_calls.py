"""Alembic's `op.*` and `batch_op.*` calls, as operations."""

from collections.abc import Iterator

from gate.readers.migrations import schema_items as items
from gate.readers.migrations.schema_items import column_names, optional_text, sql_text, table_name, type_text
from gate.readers.migrations.values import Term, as_text, is_call, truth
from policies.model.database.migration import Operation
from policies.model.source import UNKNOWN, Location

# The positional parameters; Alembic's older names for them follow a `/`. A batch leaves `table_name` out.
_PARAMETERS = {
    "create_table": "table_name/name",
    "drop_table": "table_name/name",
    "rename_table": "table_name/old_table_name new_table_name",
    "add_column": "table_name column",
    "drop_column": "table_name column_name",
    "alter_column": "table_name column_name nullable",
    "create_index": "index_name/name table_name/tablename columns schema unique",
    "drop_index": "index_name/name table_name/tablename",
    "create_foreign_key": "constraint_name/name table_name/source_table/source referent_table/referent local_cols "
    "remote_cols",
    "create_unique_constraint": "constraint_name/name table_name/source columns/local_cols",
    "create_primary_key": "constraint_name/name table_name columns/cols",
    "create_check_constraint": "constraint_name/name table_name/source condition",
    "create_exclude_constraint": "constraint_name table_name",
    "drop_constraint": "constraint_name/name table_name type_/type",
    "create_table_comment": "table_name",
    "drop_table_comment": "table_name",
}
_CONSTRAINTS = (
    *("PrimaryKeyConstraint", "UniqueConstraint", "CheckConstraint", "ForeignKeyConstraint", "ExcludeConstraint"),
    "Index",
)


def read_op_call(call: Term, at: Location, batch: Term | None) -> list[Operation] | None:
    """None for a call that is none of Alembic's own changes to the schema."""
    if call.name not in _PARAMETERS:
        return None
    parameters = [one.split("/") for one in _PARAMETERS[call.name].split()]
    keywords = dict(call.keywords)
    if batch:
        parameters = [names for names in parameters if names[0] != "table_name"]
        keywords |= {"table_name": batch.argument(0, "table_name"), "schema": batch.argument(1, "schema")}
    for position, names in enumerate(parameters):
        if position < len(call.args) or any(name in keywords for name in names):
            keywords[names[0]] = call.argument(position, *names)
    name, schema = keywords.get("table_name"), keywords.get("source_schema", keywords.get("schema"))
    blank = Operation(
        "other",
        at,
        None if name is None else table_name(name, schema),
        optional_text(keywords.get("constraint_name", keywords.get("index_name"))),
        is_tolerant=any(truth(keywords.get(flag)) is not False for flag in ("if_exists", "if_not_exists")),
        is_conditional="**" in keywords,  # its options are out of sight
        in_batch=bool(batch),
    )
    by_name = Term(call.path, call.of, call.args[len(parameters) :], keywords)
    match call.name:
        case "create_table":
            return list(_create_table(blank, by_name))
        case "add_column":
            return list(_add_column(blank, by_name))
        case "alter_column":
            return _alter_column(blank, by_name)
    return [_single_change(blank, by_name)]


def _create_table(blank: Operation, call: Term) -> Iterator[Operation]:
    columns = [item for item in call.args if not is_call(item, *_CONSTRAINTS, "MetaData")]
    constraints = [one for column in columns for one in items.inline_constraints(column, blank)]
    constraints += items.table_constraints(call.args, blank)
    primary = list(filter(items.is_primary_key, columns))
    if primary and not any(one.kind == "add_primary_key" for one in constraints):
        key = blank._replace(kind="add_primary_key", columns=column_names(primary), is_unique=True, is_inline=True)
        constraints.insert(0, key)
    definitions = tuple(map(items.read_column, columns))
    yield blank._replace(kind="create_table", columns=tuple(one.name for one in definitions), definitions=definitions)
    yield from constraints


def _add_column(blank: Operation, call: Term) -> Iterator[Operation]:
    written = call.argument(None, "column")
    column = items.read_column(written)
    if items.is_primary_key(written) and "INT" in column.type and written.keywords.get("autoincrement") is not False:
        column = column._replace(default=UNKNOWN, is_automatic=True)  # SERIAL, or AUTO_INCREMENT
    has_python_default = is_call(written, "Column") and written.keywords.get("default") is not None
    yield blank.adding(column)._replace(has_python_default=has_python_default)
    yield from items.inline_constraints(written, blank)


def _alter_column(blank: Operation, call: Term) -> list[Operation]:
    """In the order in which Alembic makes the changes: the new name comes last."""
    given = call.keywords
    blank = blank._replace(columns=(as_text(given.get("column_name")),), old_type=type_text(given.get("existing_type")))
    changes = []
    if given.get("type_") is not None:
        using = optional_text(given.get("postgresql_using"))
        changes.append(blank._replace(kind="alter_type", type=type_text(given["type_"]), using=using))
    if given.get("nullable") is not None:
        nullable = truth(given["nullable"])
        is_restated = nullable is not None and given.get("existing_nullable") is nullable
        change = blank._replace(is_nullable=nullable is not False, is_restated=is_restated)
        changes.append(
            change._replace(kind="unknown" if nullable is None else "drop_not_null" if nullable else "set_not_null")
        )
    if given.get("server_default", False) is not False:
        changes.append(blank._replace(kind="set_default", default=items.default_text(given["server_default"])))
    if (new_name := given.get("new_column_name", given.get("name"))) is not None:
        changes.append(blank._replace(kind="rename_column", new_name=as_text(new_name)))
    if "**" in given:
        changes.append(blank._replace(kind="unknown", verb="alter_column"))
    return changes or [blank._replace(verb="alter_column")]


def _single_change(blank: Operation, call: Term) -> Operation:
    given = call.keywords
    match call.name:
        case "drop_table":
            return blank._replace(kind="drop_table")
        case "rename_table":
            return blank._replace(kind="rename_table", new_name=as_text(given.get("new_table_name")))
        case "drop_column":
            return blank._replace(kind="drop_column", columns=(as_text(given.get("column_name")),))
        case "create_index":
            return items.index_of(blank, given.get("columns"), call)
        case "drop_index":
            return blank._replace(kind="drop_index", is_concurrent=given.get("postgresql_concurrently") is True)
        case "create_foreign_key":
            key = blank._replace(
                columns=column_names(given.get("local_cols")),
                parent=table_name(given.get("referent_table", UNKNOWN), given.get("referent_schema")),
                parent_columns=column_names(given.get("remote_cols")),
            )
            return items.with_key_options(key, call)
        case "create_unique_constraint" | "create_primary_key":
            return blank._replace(
                kind="add_primary_key" if call.name == "create_primary_key" else "add_unique",
                columns=column_names(given.get("columns")),
                is_unique=True,
                options=items.null_options(call),
            )
        case "create_check_constraint":
            is_not_valid = given.get("postgresql_not_valid") is True
            return blank._replace(kind="add_check", where=sql_text(given.get("condition")), is_not_valid=is_not_valid)
        case "create_exclude_constraint":
            return blank._replace(verb="ADD EXCLUDE")
        case "drop_constraint":
            return blank._replace(kind="drop_constraint", type=optional_text(given.get("type_")))
    return blank._replace(verb="COMMENT")
