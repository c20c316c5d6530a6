"""Whether an operation uses a value of a PostgreSQL enum."""

import re

from policies.model.database.migration import Operation
from policies.model.database.replay import Replay, lowered
from policies.rules.migration._operations import words

_EVALUATE = ("insert", "update", "delete", "set_default", "add_column", "add_check", "create_index")


def uses_value(replay: Replay, operation: Operation, adding: Operation) -> bool:
    """`adding` is its `ALTER TYPE ... ADD VALUE`. The same text in a column of another type is no use."""
    if operation.kind not in _EVALUATE:
        return False
    enum, literal = adding.name.lower(), f"'{adding.value}'"
    sql, value = operation.sql or f"{operation.where} {operation.default}", re.escape(literal)
    facts = replay.facts(operation.table)
    types = {name: column.type for name, column in facts.columns.items()}
    types |= dict.fromkeys(lowered(operation.columns), operation.type) if operation.kind == "add_column" else {}
    typed = {name for name, written in types.items() if enum in words(written)}
    if not facts.is_new and operation.kind != "add_column":
        # `sa.Enum` is read without its name, so there the column's name has to tell.
        lacking = (name for name, written in types.items() if written.startswith("ENUM(") and literal not in written)
        typed.update(name for name in lacking if name.replace("_", "") in enum.replace("_", ""))
    if operation.kind == "insert" and (row := re.search(r"(?i)\bVALUES\s*\(([^()]*)\)", sql)):
        given = zip(operation.columns, row[1].split(","), strict=False)
        if any(name.lower() in typed and one.strip() == literal for name, one in given):
            return True
    compared = (rf"""\b{re.escape(name)}"?\s*(?:=|<>|!=|IN\s*\([^)]*?)\s*(?-i:{value})""" for name in typed)
    return bool(
        re.search("(?i)" + "|".join((rf'(?-i:{value})\s*::\s*"?{re.escape(enum)}\b', *compared)), sql)
        or (operation.default == literal and typed & lowered(operation.columns))
    )
