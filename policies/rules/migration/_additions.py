"""What the edit of an applied revision adds to the schema."""

from collections.abc import Sequence

from policies.model.database.change import Change
from policies.model.database.column_types import holds_more, parse_type
from policies.model.database.migration import Operation, Revision
from policies.model.database.replay import is_constraint, key_of
from policies.model.source import UNKNOWN


def never_applied(change: Change, old: Revision, now: Revision, later: Sequence[Revision]) -> dict[str, Operation]:
    """By its description. A repair, as of a revision that could not run, adds nothing."""
    if any(one.kind == "unknown" or UNKNOWN in "".join(_results(one)) for one in old.operations):
        return {}
    removed = {_removed(one) for one in now.operations} - {_removed(one) for one in old.operations}
    if any(kind == "drop_table" for kind, *_ in removed):  # it takes another way now, through a copy of a table
        return {}
    # It may have moved here from another edited revision, or a new revision may bring the old databases along.
    others = (*later, *change.new, *(edit.old for edit in change.edits))
    known = [one for other in others for one in other.operations]
    results = {result for one in known for result in _results(one)}
    results |= {f"the column `{table}.{column}`" for _, table, column in removed}
    types = [pair for one in known for pair in _types(one).items()]
    missed: dict[str, Operation] = {}
    for one in (one for one in now.operations if not (one.is_conditional or one.is_tolerant or one.dialects)):
        missed |= {result: one for result in _results(one) if result not in results and UNKNOWN not in result}
        for column, written in _types(one).items():
            before = [parse_type(other) for name, other in types if name == column]
            if before and all(holds_more(parse_type(written), other) for other in before):
                missed[f"`{column}` as {written}"] = one
    return missed


def _removed(operation: Operation) -> tuple[str, str, str]:
    if operation.kind not in ("drop_table", "drop_column", "rename_column"):
        return "", "", ""
    return operation.kind, str(key_of(operation.table)), "".join(operation.columns).lower()


def _types(operation: Operation) -> dict[str, str]:
    typed = {one.name: one.type for one in operation.definitions}
    typed |= dict.fromkeys(operation.columns, operation.type) if operation.kind == "alter_type" else {}
    return {f"{key_of(operation.table)}.{name.lower()}": written for name, written in typed.items()}


def _results(operation: Operation) -> list[str]:
    table, kind = key_of(operation.table), operation.kind
    if kind in ("create_table", "add_column", "rename_column"):
        names = [operation.new_name] if operation.new_name else operation.columns
        return [f"the column `{table}.{name.lower()}`" for name in names]
    if kind == "rename_table":
        return [f"the table `{operation.new_name.lower()}`"]
    if kind == "add_check":
        return [f"a CHECK on `{table}`"]
    if kind == "create_index" or is_constraint(operation):
        what = "foreign key" if kind == "add_foreign_key" else "index"
        return [f"the {what} on `{table}` ({', '.join(name.lower() or '…' for name in operation.columns)})"]
    return []
