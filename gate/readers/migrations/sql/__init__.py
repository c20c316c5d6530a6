"""SQL as operations, in the spellings of PostgreSQL, MySQL and SQLite. What is not understood is `unknown`."""

from collections.abc import Callable, Iterator

from gate.readers.migrations.sql import objects, rows
from gate.readers.migrations.sql.blocks import block_statements
from gate.readers.migrations.sql.cursor import Cursor, NotUnderstood
from gate.readers.migrations.sql.tokens import is_broken, on_one_line, statements
from migrations_check.sql import Token
from policies.model.database.migration import Operation
from policies.model.database.schema import Dialect
from policies.model.source import Text

_NAME_A_TABLE = ("LOCK", "VACUUM", "CLUSTER", "REINDEX", "ANALYZE", "OPTIMIZE")
_CHANGE_NOTHING = (
    *("COMMENT", "GRANT", "REVOKE", "REFRESH MATERIALIZED VIEW", "SAVEPOINT", "RELEASE", "UNLOCK", "NOTIFY"),
    *("FLUSH", "CHECKPOINT", "DISCARD", "DEALLOCATE", "PREPARE", "REASSIGN", "SECURITY LABEL", "SHOW", "DESCRIBE"),
)


def read_sql(text: Text, dialect: Dialect | None) -> list[Operation]:
    """`in_autocommit` is left for the caller, who knows how the statements are sent."""
    return [one for tokens in statements(text.value, dialect) for one in _statement(tokens, text, dialect)]


def _statement(tokens: list[Token], text: Text, dialect: Dialect | None) -> list[Operation]:
    is_mysql = dialect is None and any(token.text.startswith("`") for token in tokens)
    cursor, first = Cursor(tokens, "mysql" if is_mysql else dialect), tokens[0]
    blank = Operation("unknown", text.locate(first.start), sql=on_one_line(tokens))
    try:
        if is_broken(tokens):
            raise NotUnderstood
        if cursor.take("DO"):
            return _block(cursor, text)
        if verb := cursor.take(*_READERS):
            return list(_READERS[verb](cursor, blank))
        return list(_without_rows(cursor, blank) or rows.write(cursor, blank))
    except (NotUnderstood, RecursionError):
        return [blank._replace(verb=first.keyword)]


def _block(cursor: Cursor, text: Text) -> list[Operation]:
    bodies = [token for token in cursor.rest if token.kind == "string"]
    if len(bodies) != 1 or (cursor.has("LANGUAGE") and not cursor.has("LANGUAGE PLPGSQL")):
        raise NotUnderstood
    return [
        one._replace(is_conditional=one.is_conditional or is_conditional, options=(*one.options, "DO"))
        for tokens, is_conditional in block_statements(bodies[0])
        for one in _statement(tokens, text, "postgresql")
    ]


def _without_rows(cursor: Cursor, blank: Operation) -> list[Operation]:
    commit, begin = blank._replace(kind="commit"), blank._replace(kind="other", verb="BEGIN")
    if cursor.take("COMMIT", "END"):
        return [commit, begin] if cursor.at("AND CHAIN") else [commit]
    if cursor.take("BEGIN", "START TRANSACTION"):
        return [begin]
    if verb := cursor.take(*_CHANGE_NOTHING):
        return [blank._replace(kind="other", verb=verb, is_concurrent=cursor.has("CONCURRENTLY"))]
    if not (verb := cursor.take(*_NAME_A_TABLE)):
        return []
    words = {token.keyword for token in cursor.rest}
    verb += " FULL" * (verb == "VACUUM" and "FULL" in words)
    blank = blank._replace(kind="other", verb=verb, is_concurrent="CONCURRENTLY" in words)
    if cursor.at("("):
        cursor.skip()
    cursor.take_all("TABLE", "TABLES", "ONLY", "FULL", "FREEZE", "VERBOSE", "ANALYZE", "CONCURRENTLY")
    if cursor.at("INDEX", "SCHEMA", "DATABASE", "SYSTEM") or not cursor:
        return [blank]
    return [blank._replace(table=part.table()) for part in cursor.parts()]


def _set(cursor: Cursor, blank: Operation) -> Iterator[Operation]:
    """Also `RESET name` and SQLite's `PRAGMA name = value` or `name(value)`."""
    is_pragma, is_reset = cursor.tokens[0].keyword == "PRAGMA", cursor.tokens[0].keyword == "RESET"
    if cursor.at("STATEMENT"):  # MariaDB: settings for the statement that follows
        raise NotUnderstood
    for position, part in enumerate(cursor.parts()):
        if position and not part.has("="):  # a further item of a list such as `search_path`
            continue
        if part.at("@") and not part.at("@ @"):  # a variable of the user's own
            yield blank._replace(kind="other", verb="SET")
            continue
        scopes = part.take_all("@", "SESSION", "LOCAL", "GLOBAL", "PERSIST", ".")
        name = part.table()
        part.take("=", "TO", ": =")
        value = "".join(token.unquoted for token in (part.bracketed() if part.at("(") else part).rest).lower()
        if is_pragma and not value:
            yield blank._replace(kind="other", verb="PRAGMA", name=name.name.lower())
            continue
        yield blank._replace(
            kind="set",
            name=(name.name if is_pragma else str(name)).lower(),
            value="default" if is_reset else value,
            options=tuple(scope for scope in scopes if scope in ("LOCAL", "GLOBAL", "PERSIST")),
        )


_READERS: dict[str, Callable[[Cursor, Operation], Iterator[Operation]]] = {
    "CREATE": objects.create,
    "ALTER": objects.alter,
    "DROP": objects.drop,
    "RENAME": objects.rename,
    "TRUNCATE": rows.truncate,
    **dict.fromkeys(("SET", "RESET", "PRAGMA"), _set),
}
