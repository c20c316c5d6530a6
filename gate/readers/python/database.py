"""Recognises database errors, writes and reads in code."""

import ast
import re
from collections.abc import Sequence

from gate.readers.python.syntax import dotted, last_name
from policies.model.code import Import

_LIBRARIES = (
    r"(?:sqlalchemy|psycopg2?|asyncpg|django\.db|sqlite3|aiosqlite|pymysql|aiomysql|asyncmy|MySQLdb|mysql\.connector"
    r"|mariadb|pymongo|mongoengine|peewee|tortoise|pg8000|pyodbc|pymssql|oracledb|cx_Oracle|pony\.orm)\."
)
# These are answers to a question, and no failure of the database.
_NOT_FAILURES = r"NoResult|DoesNotExist|Multiple|NotFound|ObjectDeleted|NoInspection|Unmapped|Detached|NoSuch|Warning"
_ERRORS = r"(?:Integrity|SQLAlchemy|Operational|Database|DBAPI|DuplicateKey)Error|UniqueViolation(?:Error)?"
_WRITES = {
    *("commit", "executemany", "execute_many", "bulk_create", "bulk_update", "bulk_write", "bulk_save_objects"),
    *("bulk_insert_mappings", "insert_one", "insert_many", "update_one", "update_many", "replace_one", "delete_one"),
    *("delete_many", "update_or_create", "get_or_create", "delete_instance"),
}
_CHANGES = ("create", "acreate", "update", "aupdate", "delete", "adelete", "save", "asave", "flush", "execute", "exec")
_READS = r"query|get|aget|filter(_by)?|select|first|one|scalars?\w*|find\w*|fetch\w*|execute|exec|get_\w+|load\w*|merge"


def database_error(name: str, imports: Sequence[Import]) -> bool:
    """Whether `name`, as an `except` writes it, is a database library's error."""
    first, dot, rest = name.partition(".")
    if re.search(_NOT_FAILURES, name):
        return False
    for found in imports:
        origins = [f"{found.module}.{each.name}" for each in found.names if each.bound == first]
        if not found.names and first == (found.alias or found.parts[0]):
            origins = [found.module if found.alias else first]
        if origins and found.root is None:
            return bool(re.match(_LIBRARIES, origins[0] + dot + rest))
    return bool(re.fullmatch(_ERRORS, name.rpartition(".")[2]))  # passed on by a star import or an own module


def is_write(call: ast.Call) -> bool:
    if type(call.func) is not ast.Attribute:
        return False
    method = call.func.attr
    if method in _WRITES:
        return method != "commit" or not re.search("(?i)consumer|git|repo$|index", dotted(call.func.value))
    if method not in _CHANGES:
        return False
    receiver = ast.unparse(call.func.value)
    if method in ("execute", "exec"):
        return bool(
            re.search(r"(?i)\b(insert|update|delete|upsert)", ast.unparse(call.args[0]) if call.args else receiver)
        )
    if method.endswith("save"):  # an image or an upload is saved to somewhere; a row is not
        return not call.args and not re.search("(?i)session$|config|settings|file|image|cache", receiver)
    if method == "flush":
        return bool(re.search(r"(?:^|[._])(?:db|session)$", receiver)) and "request" not in receiver
    return bool(re.search(r"\.objects\b|\.query\b", receiver))


def is_read(call: ast.Call) -> bool:
    return bool(re.fullmatch(_READS, last_name(call.func)))
