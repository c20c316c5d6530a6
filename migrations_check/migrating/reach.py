"""Which tables an operation may write: its own, and those behind cascades, triggers and partitions."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import TypeVar

from migrations_check.database import Database
from migrations_check.errors import CannotAsk
from policies.model.database.schema import Catalog, TableName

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


class Reach:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database, self._catalog = database, catalog
        self._found: dict[tuple[TableName, bool], set[TableName] | None] = {}

    def of(self, table: TableName, cascades: bool) -> set[TableName] | None:
        """What a write to `table` may write, or None for anything. An insert does not cascade."""
        if (table, cascades) not in self._found:
            self._found[table, cascades] = self._walk(table, cascades)
        return self._found[table, cascades]

    def _walk(self, first: TableName, cascades: bool) -> set[TableName] | None:
        if self._triggers is None:
            return None
        seen, waiting = set(), [(first, cascades)]
        while waiting:
            name, cascades = step = waiting.pop()
            if step in seen:
                continue
            seen.add(step)
            words, table = self._triggers.get(name, set()), self._catalog.tables.get(name)
            if words & _RUNS_ANYTHING or (table and table.kind == "view"):
                return None
            waiting += ((other, cascades) for other in self._family[name])
            waiting += ((other, True) for word in words for other in self._by_word.get(word, ()) if other != name)
            waiting += ((child, True) for child in self._dependants[name] if cascades)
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
    def _dependants(self) -> dict[TableName, list[TableName]]:
        active = (key for key in self._catalog.keys if key.on_delete not in _PASSIVE or key.on_update not in _PASSIVE)
        return _grouped((key.parent, key.child) for key in active)

    @cached_property
    def _family(self) -> dict[TableName, list[TableName]]:
        pairs = [(table.name, table.partition_of) for table in self._catalog.tables.values() if table.partition_of]
        return _grouped([*pairs, *((whole, part) for part, whole in pairs)])


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _grouped(pairs: Iterable[tuple[_Key, TableName]]) -> dict[_Key, list[TableName]]:
    groups: dict[_Key, list[TableName]] = defaultdict(list)
    for key, name in pairs:
        groups[key].append(name)
    return groups
