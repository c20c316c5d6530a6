"""ALTER TABLE, an operation for each of its actions."""

from collections.abc import Iterator

from gate.readers.migrations.sql import definitions
from gate.readers.migrations.sql.cursor import Cursor, NotUnderstood
from policies.model.database.migration import Operation
from policies.model.source import UNKNOWN

_DROPPED = {"CONSTRAINT": "", "FOREIGN KEY": "foreignkey", "CHECK": "check"}
# They change no row, column, key or index.
_OTHER_ACTIONS = (
    *("DISABLE TRIGGER", "ENABLE TRIGGER", "SET TABLESPACE", "SET LOGGED", "SET UNLOGGED", "SET ACCESS METHOD"),
    *("ATTACH PARTITION", "CONVERT TO", "ALTER CONSTRAINT", "ALTER INDEX", "ALTER CHECK", "OWNER TO", "CLUSTER ON"),
    *("REPLICA IDENTITY", "ADD PARTITION", "ENABLE", "DISABLE", "FORCE", "NO FORCE", "ENGINE", "AUTO_INCREMENT"),
    *("COMMENT", "ROW_FORMAT", "DEFAULT", "CHARACTER SET", "CHARSET", "COLLATE", "SET WITHOUT", "SET (", "RESET ("),
)


def alter_table(cursor: Cursor, blank: Operation) -> Iterator[Operation]:
    flags = cursor.take_all("IF EXISTS", "ONLY")
    blank = blank._replace(table=cursor.table(), is_tolerant="IF EXISTS" in flags)
    cursor.take("*")
    actions = cursor.parts()
    ways = [action for action in actions if action.at("ALGORITHM", "LOCK")]
    options = [f"{way.peek()}={way.rest[-1].keyword}" for way in ways] + ["ONLY"] * ("ONLY" in flags)
    blank = blank._replace(options=tuple(options))
    for action in [action for action in actions if action not in ways] or [Cursor([], None)]:
        try:
            yield from list(_action(action, blank))
        except NotUnderstood:
            yield blank._replace(kind="unknown", verb="ALTER TABLE")


def _action(cursor: Cursor, blank: Operation) -> Iterator[Operation]:
    if verb := cursor.take(*_OTHER_ACTIONS):
        yield blank._replace(kind="other", verb=verb.removesuffix(" ("))
    elif verb := cursor.take("DETACH PARTITION", "DROP PARTITION", "TRUNCATE PARTITION"):
        yield blank._replace(kind="delete", verb=verb, where=UNKNOWN, is_concurrent=cursor.has("CONCURRENTLY"))
    elif cursor.take("ADD"):
        yield from _add(cursor, blank)
    elif cursor.take("DROP"):
        yield _drop(cursor, blank._replace(options=blank.options + ("CASCADE",) * cursor.has("CASCADE")))
    elif cursor.take("ALTER COLUMN", "ALTER"):
        yield _alter_column(cursor, blank._replace(columns=(cursor.name(),)))
    elif verb := cursor.take("MODIFY", "CHANGE"):
        yield from _restate(cursor, blank, is_renaming=verb == "CHANGE")
    elif cursor.take("VALIDATE CONSTRAINT"):
        yield blank._replace(kind="validate_constraint", name=cursor.name())
    else:
        cursor.expect("RENAME")
        yield _rename(cursor, blank)


def _add(cursor: Cursor, blank: Operation) -> Iterator[Operation]:
    if not cursor.take("COLUMN") and definitions.starts_constraint(cursor):
        yield definitions.read_constraint(cursor, blank)
        return
    blank = _tolerating(cursor, blank)
    for part in cursor.bracketed().parts() if cursor.at("(") else [cursor]:
        column, constraints = definitions.read_column(part, blank)
        yield blank.adding(column)
        yield from constraints


def _drop(cursor: Cursor, blank: Operation) -> Operation:
    if cursor.take("PRIMARY KEY"):
        return blank._replace(kind="drop_constraint", type="primary")
    is_named_next = len(cursor.rest) > 1 and cursor.peek(1) not in ("CASCADE", "RESTRICT")
    what = cursor.take(*_DROPPED, "INDEX", "KEY", "COLUMN") if is_named_next else ""
    blank = _tolerating(cursor, blank)
    name = cursor.name()
    if what in _DROPPED:
        return blank._replace(kind="drop_constraint", name=name, type=_DROPPED[what])
    if what in ("INDEX", "KEY"):
        return blank._replace(kind="drop_index", name=name)
    if not what and UNKNOWN in name:
        raise NotUnderstood
    return blank._replace(kind="drop_column", columns=(name,))


def _alter_column(cursor: Cursor, blank: Operation) -> Operation:
    if cursor.take("SET DATA TYPE", "TYPE"):
        written = definitions.read_type(cursor)
        cursor.until(("USING",))
        return blank._replace(kind="alter_type", type=written, using=cursor.text if cursor.take("USING") else "")
    if cursor.take("SET NOT NULL"):
        return blank._replace(kind="set_not_null", is_nullable=False)
    if cursor.take("DROP NOT NULL"):
        return blank._replace(kind="drop_not_null")
    if cursor.take("SET DEFAULT"):
        return blank._replace(kind="set_default", default=definitions.read_default(cursor))
    if cursor.take("DROP DEFAULT", "DROP IDENTITY"):
        return blank._replace(kind="set_default")
    if cursor.take("ADD GENERATED"):
        return blank._replace(kind="set_default", default=UNKNOWN)
    if cursor.at("SET EXPRESSION") or UNKNOWN in cursor.text:
        raise NotUnderstood
    cursor.expect("SET", "RESET", "RESTART", "DROP EXPRESSION")
    return blank._replace(kind="other", verb="ALTER COLUMN")


def _restate(cursor: Cursor, blank: Operation, is_renaming: bool) -> Iterator[Operation]:
    """MySQL takes the whole definition anew: what it leaves out, the column loses."""
    cursor.take("COLUMN")
    blank = _tolerating(cursor, blank)
    old_name = cursor.name() if is_renaming else None
    column, constraints = definitions.read_column(cursor, blank)
    blank = blank._replace(columns=(old_name or column.name,))
    restated = blank._replace(type=column.type, is_nullable=column.is_nullable, is_restated=True)
    yield restated._replace(kind="alter_type")
    yield restated._replace(kind="drop_not_null" if column.is_nullable else "set_not_null")
    yield restated._replace(kind="set_default", default=column.default)
    if old_name and old_name.lower() != column.name.lower():
        yield blank._replace(kind="rename_column", new_name=column.name)
    yield from (one._replace(is_inline=False) for one in constraints)


def _rename(cursor: Cursor, blank: Operation) -> Operation:
    if cursor.take("TO", "AS") or not cursor.has("TO"):
        return blank._replace(kind="rename_table", new_name=cursor.table().name)
    what = "" if cursor.peek(1) == "TO" else cursor.expect("COLUMN", "CONSTRAINT", "INDEX", "KEY")
    old_name, _, new_name = cursor.name(), cursor.expect("TO"), cursor.name()
    if what in ("", "COLUMN"):
        return blank._replace(kind="rename_column", columns=(old_name,), new_name=new_name)
    verb = "RENAME CONSTRAINT" if what == "CONSTRAINT" else "RENAME INDEX"
    return blank._replace(kind="other", verb=verb, name=old_name, new_name=new_name)


def _tolerating(cursor: Cursor, blank: Operation) -> Operation:
    return blank._replace(is_tolerant=True) if cursor.take("IF EXISTS", "IF NOT EXISTS") else blank
