"""Which tables an operation may write: its own, and those behind cascades, triggers and partitions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

from migrations_check.database import Database
from migrations_check.errors import CannotAsk
from policies.model.database.schema import Catalog, ForeignKey, TableName

# A table, and the text of what runs when it is written. A trigger in C or the like has no text that tells.
_TRIGGERS = {
    "postgresql": """\
SELECT n.nspname, c.relname, body FROM (
  SELECT tgrelid, CASE WHEN lanname IN ('plpgsql', 'internal') THEN prosrc ELSE 'execute' END
  FROM pg_catalog.pg_trigger JOIN pg_catalog.pg_proc p ON p.oid = tgfoid
  JOIN pg_catalog.pg_language l ON l.oid = prolang WHERE NOT tgisinternal
  UNION ALL SELECT ev_class, 'execute' FROM pg_catalog.pg_rewrite WHERE ev_type <> '1') AS found(owner, body)
JOIN pg_catalog.pg_class c ON c.oid = owner JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace""",
    "mysql": "SELECT event_object_schema, event_object_table, action_statement FROM information_schema.triggers",
    "sqlite": "SELECT 'main', tbl_name, sql FROM sqlite_master WHERE type = 'trigger'",
}
_RUNS_ANYTHING = {"execute", "call", "perform"}
_PASSIVE = ("", "NO ACTION", "RESTRICT")
_Key = TypeVar("_Key")
_Item = TypeVar("_Item")


class Write(NamedTuple):
    table: TableName
    kind: str  # an operation's


class Reach:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database, self._catalog = database, catalog
        self._found: dict[Write, set[TableName] | None] = {}

    def of(self, write: Write) -> set[TableName] | None:
        """The tables that it may write, or None for any."""
        if write not in self._found:
            self._found[write] = self._walk(write)
        return self._found[write]

    def _walk(self, first: Write) -> set[TableName] | None:
        if self._triggers is None:
            return None
        seen, waiting = set(), [first]
        while waiting:
            name, kind = write = waiting.pop()
            if write in seen:
                continue
            seen.add(write)
            words, table = self._triggers.get(name, set()), self._catalog.tables.get(name)
            if words & _RUNS_ANYTHING or (table and table.kind == "view"):
                return None
            named = (other for word in words for other in self._by_word[word] if other != name)
            waiting += (Write(other, "unknown") for other in named)
            waiting += (Write(other, kind) for other in self._family[name])
            waiting += (one for key in self._keys_to[name] for one in _cascade(key, kind))
        return {name for name, _ in seen}

    @cached_property
    def _triggers(self) -> dict[TableName, set[str]] | None:
        try:
            rows = self._database.rows(_TRIGGERS[self._database.address.dialect])
        except CannotAsk:
            return None
        words: dict[TableName, set[str]] = defaultdict(set)
        for schema, name, body in rows:
            if table := self._catalog.table(TableName(name, schema)):
                words[table.name].update(_words(body or "execute"))
        return words

    @cached_property
    def _by_word(self) -> dict[str, list[TableName]]:
        return _grouped((word, name) for name in self._catalog.tables for word in _words(name.name)[:1])

    @cached_property
    def _keys_to(self) -> dict[TableName, list[ForeignKey]]:
        return keys_by_parent(self._catalog.keys)

    @cached_property
    def _family(self) -> dict[TableName, list[TableName]]:
        pairs = [(table.name, table.partition_of) for table in self._catalog.tables.values() if table.partition_of]
        return _grouped([*pairs, *((whole, part) for part, whole in pairs)])


def keys_by_parent(keys: Iterable[ForeignKey]) -> dict[TableName, list[ForeignKey]]:
    """Any other table has an empty list."""
    return _grouped((key.parent, key) for key in keys)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _cascade(key: ForeignKey, kind: str) -> Iterator[Write]:
    """What a write to the key's parent does to its child."""
    if kind == "truncate":  # it fails, unless it takes the children along
        yield Write(key.child, kind)
    if kind in ("delete", "unknown") and key.on_delete not in _PASSIVE:
        yield Write(key.child, "delete" if key.on_delete == "CASCADE" else "update")
    if kind in ("update", "unknown") and key.on_update not in _PASSIVE:
        yield Write(key.child, "update")


def _grouped(pairs: Iterable[tuple[_Key, _Item]]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = defaultdict(list)
    for key, item in pairs:
        groups[key].append(item)
    return groups
