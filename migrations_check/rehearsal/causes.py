"""Tells whose fault a failure is: the migration's, that of a value which we invented, or the scratch server's."""

import re
from collections.abc import Container, Sequence

from migrations_check.project import Ran
from migrations_check.sql import mentions
from policies.model.database.migration import WRITES, Operation, Revision
from policies.model.database.schema import Dialect
from policies.model.source import UNKNOWN, Location

# SQLSTATEs, MySQL's numbers and SQLite's names.
_DENIED = {"42501", "1044", "1045", "1142", "1143", "1227", "1370", "1419"}
_OF_THE_SERVER = re.compile(r"(?:08|53|57|58)...|20\d\d|SQLITE_(?:FULL|IOERR|CANTOPEN).*")
_OF_THE_STATEMENT = re.compile(r"(?:0A|25|2B|3F|42|55)...|1054|1064|1146|1364|SQLITE_ERROR")
_NULL = {"23502", "1048", "1138", "1263", "1265", "1364", "SQLITE_CONSTRAINT_NOTNULL", "SQLITE_ERROR"}
_REPEATED = {"23505", "1062", "SQLITE_CONSTRAINT_UNIQUE", "SQLITE_CONSTRAINT_PRIMARYKEY"}
_ORPHANED = {"23503", "1452"}
_OF_THE_CODE = {"NameError", "ArgumentError", "ObjectNotExecutableError", "CompileError", "NoSuchColumnError"}
_OF_THE_LIBRARY = re.compile(r"tuple indices must be|'(?:Row|RowProxy|Connection|CursorResult)' object")
_CONSTANT = re.compile(r"(?i)\(?(?:'[^']*'|-?[\d.]+|true|false|now\(\)|current_\w+)\)?(?:::[\w ]+)?")

_Alike = dict[tuple[str, str], bool]  # by table and column: whether it is NULL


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
    is_of_code = ran.exception in _OF_THE_CODE or _OF_THE_LIBRARY.search(ran.error)
    return bool(is_of_code or (_OF_THE_STATEMENT.fullmatch(ran.code) and not is_of_value))


def is_plain_ddl(revision: Revision, at: Location) -> bool:
    """Whether that line changes the schema whatever the rows hold."""
    there = [one for one in revision.operations if (one.at.path, one.at.line) == (at.path, at.line)]
    return bool(there) and not any(one.is_conditional or one.kind in WRITES for one in there)


def blind_constraint(
    ran: Ran, pending: Sequence[Revision], filled: Container[str], dialect: Dialect
) -> Operation | None:
    """The failed revision's constraint on a new column, where every old row has the same NULL or default in it."""
    alike: _Alike = {}
    empty: set[str] = set()  # new tables that nothing has filled
    for revision in pending:
        for one in revision.operations:
            if not one.runs_on(dialect):
                continue
            table = one.table.name if one.table else ""
            if one.kind in ("update", "delete", "truncate", "drop_table", "unknown"):
                alike = _unwritten(alike, one)
            elif one.kind == "add_column" and table in filled and _is_constant(one):
                # MySQL fills a required column with zeros.
                alike[table, one.columns[0]] = one.default is None and (one.is_nullable or dialect != "mysql")
            if one.kind == "create_table":
                empty.add(table)
            elif one.kind in ("insert", "unknown"):
                empty.clear()
            is_alike = one.columns and all((table, name) in alike for name in one.columns)
            if revision.id == ran.failed_in and is_alike:
                is_null = any(alike[table, name] for name in one.columns)
                if ran.code in _refusals_of(one, is_null, empty):
                    return one
    return None


def _unwritten(alike: _Alike, write: Operation) -> _Alike:
    if not write.table or UNKNOWN in write.table.name:
        return {}
    is_partial = write.kind == "update" and write.columns and UNKNOWN not in "".join(write.columns)
    return {
        (table, name): is_null
        for (table, name), is_null in alike.items()
        if table != write.table.name or (is_partial and name not in write.columns)
    }


def _refusals_of(one: Operation, is_null: bool, empty: Container[str]) -> set[str]:
    """How the operation fails on rows that are all alike in its columns."""
    if is_null and (
        one.kind in ("set_not_null", "add_primary_key") or (one.kind == "add_column" and not one.is_nullable)
    ):
        return _NULL
    if (one.is_unique or one.kind in ("add_unique", "add_primary_key")) and not one.where and not is_null:
        return _REPEATED
    has_no_parents = one.kind == "add_foreign_key" and one.parent and one.parent.name in empty
    return _ORPHANED if has_no_parents and not is_null else set()


def omits_required_column(ran: Ran, revision: Revision) -> bool:
    """An INSERT into the revision's own new table that names no value for a column which needs one."""
    required = {
        (one.table, column.name)
        for one in revision.operations
        for column in one.definitions
        if not column.is_nullable and column.default is None and mentions(ran.error, column.name)
    }
    inserts = [one for one in revision.operations if one.kind == "insert" and UNKNOWN not in "".join(one.columns)]
    return ran.code in _NULL and any(
        one.table == table and one.columns and name not in one.columns for one in inserts for table, name in required
    )


def restores_required_column(ran: Ran, revision: Revision) -> bool:
    """A downgrade that brings back a dropped column as NOT NULL, with nothing to put in it."""
    dropped = (name for one in revision.operations if one.kind == "drop_column" for name in one.columns)
    return ran.code in _NULL and any(mentions(ran.error, name) for name in dropped)


def _is_constant(added: Operation) -> bool:
    return not added.is_computed and (added.default is None or bool(_CONSTANT.fullmatch(added.default)))
