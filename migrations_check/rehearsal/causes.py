"""Tells whose fault a failure is: the migration's, that of a value which we invented, or the scratch server's."""

import re
from collections.abc import Container, Iterable, Sequence

from migrations_check.project import Ran
from migrations_check.rehearsal.rows.plan import mentions
from policies.model.database.migration import Operation, Revision
from policies.model.database.schema import Dialect

# SQLSTATEs, MySQL's numbers and SQLite's names.
_DENIED = {"42501", "1044", "1045", "1142", "1143", "1227", "1370", "1419"}
_OF_THE_SERVER = re.compile(r"(?:08|53|57|58)...|20\d\d|SQLITE_(?:FULL|IOERR|CANTOPEN).*")
_OF_THE_STATEMENT = re.compile(r"(?:0A|25|2B|3F|42|55)...|1054|1064|1146|SQLITE_ERROR")
_NULL = {"23502", "1048", "1138", "1263", "1265", "1364", "SQLITE_CONSTRAINT_NOTNULL", "SQLITE_ERROR"}
_REPEATED = {"23505", "1062", "SQLITE_CONSTRAINT_UNIQUE", "SQLITE_CONSTRAINT_PRIMARYKEY"}
_OF_THE_CODE = {"NameError", "ArgumentError", "ObjectNotExecutableError", "CompileError"}
_CONSTANT = re.compile(r"(?i)\(?(?:'[^']*'|-?[\d.]+|true|false|now\(\)|current_\w+)\)?(?:::[\w ]+)?")


def obstacle_in(ran: Ran) -> str:
    """Why the failure says nothing about the migration, if it does not."""
    if ran.code in _DENIED:
        return (
            f"{ran.error}; its login has rights on the scratch database alone. If that is not enough, "
            "pass `--privileged`, with a container or a server that holds nothing"
        )
    if re.search(r'role "[^"]*" does not exist|extension "[^"]*" is not available|extension control file', ran.error):
        return f"{ran.error}; use a `--server` or an `--image` that has it, as production does"
    is_outside = ran.exception in ("Refused", "ModuleNotFoundError") or not (ran.failed_in or ran.code)
    return ran.error if is_outside or ran.stopped_by or _OF_THE_SERVER.fullmatch(ran.code) else ""


def is_of_the_text(ran: Ran) -> bool:
    """Whether a statement or the code is wrong, and not a value."""
    is_of_value = ran.code == "SQLITE_ERROR" and re.search("malformed|overflow", ran.error)
    return bool(_OF_THE_STATEMENT.fullmatch(ran.code) and not is_of_value) or ran.exception in _OF_THE_CODE


def blind_constraint(
    ran: Ran, pending: Sequence[Revision], filled: Container[str], dialect: Dialect
) -> Operation | None:
    """The failed revision's constraint on a new column, where every old row has the same NULL or default in it."""
    alike: dict[tuple[str, str], bool] = {}  # whether the column is NULL
    for revision in pending:
        for one in _on(dialect, revision.operations):
            table = one.table.name if one.table else ""
            if one.kind in ("update", "delete", "truncate", "drop_table", "unknown"):
                is_partial = one.kind == "update" and one.columns and all(map(str.isprintable, one.columns))
                alike = {
                    (its_table, name): is_null
                    for (its_table, name), is_null in alike.items()
                    if (table in filled and its_table != table) or (is_partial and name not in one.columns)
                }
            elif one.kind == "add_column" and table in filled and _is_constant(one):
                alike[table, one.columns[0]] = one.default is None
            states = [alike.get((table, name)) for name in one.columns]
            is_required = one.kind == "set_not_null" or (one.kind == "add_column" and not one.is_nullable)
            is_unique = (one.is_unique or one.kind in ("add_unique", "add_primary_key")) and not one.where
            if revision.id == ran.failed_in and states and None not in states:
                if is_required and all(states) and ran.code in _NULL:
                    return one
                if is_unique and ran.code in _REPEATED:
                    return one
    return None


def restores_required_column(ran: Ran, revision: Revision) -> bool:
    """A downgrade that brings back a dropped column as NOT NULL, with nothing to put in it."""
    dropped = (name for one in revision.operations if one.kind == "drop_column" for name in one.columns)
    return ran.code in _NULL and any(mentions(ran.error, name) for name in dropped)


def _is_constant(added: Operation) -> bool:
    return not added.is_computed and (added.default is None or bool(_CONSTANT.fullmatch(added.default)))


def _on(dialect: Dialect, operations: Iterable[Operation]) -> Iterable[Operation]:
    return (one for one in operations if not one.dialects or dialect in one.dialects)
