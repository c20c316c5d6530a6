"""Counts the orphans of one table: picks a form for each key, and keeps one key's failure from the others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from migrations_check.errors import CannotAsk
from migrations_check.inspection import Inspection
from migrations_check.orphans.anti_join import AntiJoin, anti_join
from migrations_check.orphans.bitmap import lacks_bit, span_of
from migrations_check.orphans.distinct import count_by_leaps, order_of_leaps
from migrations_check.orphans.keys import misfit, without_table
from migrations_check.orphans.one_scan import Sieve, count_in_one_scan, lacks_rowid
from policies.model.database.orphans import BrokenKey, Orphans, UnvalidatedKey, label_of
from policies.model.database.schema import ForeignKey, Table, TableName
from policies.rule import Gap

LARGE = 50_000  # rows; below that, no fast path saves what its planning costs
_KEYS_A_SCAN = 8  # the server holds their bitmaps together

# The column is PostgreSQL 18's.
_IS_ENFORCED = """
SELECT to_jsonb(k) ->> 'conenforced' IS DISTINCT FROM 'false' FROM pg_constraint k
WHERE conrelid = %s::regclass AND conname = %s"""


class Counting:
    """Every count is one statement, so it sees one state of the database and holds its locks no longer."""

    def __init__(self, inspection: Inspection) -> None:
        self.database, self.catalog = inspection.database, inspection.catalog
        self.failure: CannotAsk | None = None  # the latest
        self._locked: dict[TableName, CannotAsk] = {}  # a table that many keys name is waited for once

    def observe(self, keys: Sequence[ForeignKey]) -> Iterator[object]:
        """The keys have their names resolved, and share their child."""
        scans: dict[str, list[Sieve]] = defaultdict(list)  # by the rows that they read
        for key in keys:
            try:
                join = self._join(key)
                if isinstance(join, BrokenKey):
                    yield join
                    continue
                is_large = (join.child.estimated_rows or 0) >= LARGE
                if is_large and (order := order_of_leaps(join)):
                    yield from self._judged(join, count_by_leaps(join, order))
                elif is_large and (span := span_of(join)):
                    scans[join.source_of(join.child)].append((join, lacks_bit(join, span)))
                elif test := lacks_rowid(join):
                    scans[join.source_of(join.child)].append((join, test))
                else:
                    yield from self._judged(join, join.run())
            except CannotAsk as error:
                yield self._gap(key, error)
        for sieves in scans.values():
            for start in range(0, len(sieves), _KEYS_A_SCAN):
                yield from self._scanned(sieves[start : start + _KEYS_A_SCAN])

    def _join(self, key: ForeignKey) -> AntiJoin | BrokenKey:
        if error := self._locked.get(key.child) or self._locked.get(key.parent):
            raise error
        if not (child := self._table(key.child)):
            return without_table(self.catalog, key, key.child)
        if not (parent := self._table(key.parent)):
            if key.origin == "catalog":
                return anti_join(self.database, key, child, None)
            return without_table(self.catalog, key, key.parent)
        if not (broken := misfit(key, child, parent)):
            return anti_join(self.database, key, child, parent)
        if key.origin == "catalog" and self.database.address.dialect != "sqlite":
            raise CannotAsk(f"this login cannot see all columns of {broken.table}", "permission")
        return broken

    def _table(self, name: TableName) -> Table | None:
        """None if it is not there. MySQL's catalog also leaves out what the login may not read."""
        if (table := self.catalog.table(name)) or self.database.address.dialect != "mysql":
            return table
        try:
            self._touch(name)
        except CannotAsk as error:
            if error.cause == "missing":
                return None
            raise
        raise CannotAsk(f"{name} is outside the databases that were read")

    def _scanned(self, sieves: list[Sieve]) -> Iterator[object]:
        found: dict[ForeignKey, Orphans] = {}
        try:
            found = {orphans.key: orphans for orphans in count_in_one_scan(sieves)}
        except CannotAsk as error:
            if error.cause in ("timeout", "deadline", "connection"):  # the slower form would only load the server
                yield from (self._gap(join.key, error) for join, _ in sieves)
                return
        for join, _ in sieves:  # if one key spoilt the scan, the others can still be counted
            try:
                self._join(join.key)
                yield from self._judged(join, found.get(join.key) or join.run())
            except CannotAsk as error:
                yield self._gap(join.key, error)

    def _judged(self, join: AntiJoin, orphans: Orphans) -> Iterator[object]:
        key, database = join.key, self.database
        yield orphans
        if key.origin != "catalog":
            return
        if not join.parent:
            if not orphans.rows:
                yield without_table(self.catalog, key, key.parent)
        elif join.comparison.is_mismatch:
            yield BrokenKey(key, "not_unique", key.parent)
        elif not (key.is_validated or orphans.rows):
            table = database.name_of(key.child)
            if database.rows(_IS_ENFORCED, [table, key.name]) == [(True,)]:  # NOT ENFORCED is meant to stay
                yield UnvalidatedKey(key, f"ALTER TABLE {table} VALIDATE CONSTRAINT {database.quote(key.name)}")

    def _gap(self, key: ForeignKey, error: CannotAsk) -> Gap:
        self.failure = error
        if error.cause in ("connection", "deadline"):  # no fault of this key, and the others would fare no better
            raise error
        if error.cause == "lock" and not self._locked.keys() & {key.child, key.parent}:
            for table in dict.fromkeys((key.parent, key.child)):
                try:
                    self._touch(table)
                except CannotAsk as again:
                    if again.cause == "lock":
                        self._locked[table] = again
                        break
        return Gap(f"the foreign key {label_of(key)}", str(error), is_needed=True)

    def _touch(self, table: TableName) -> None:
        self.database.rows(f"SELECT 1 FROM {self.database.name_of(table)} LIMIT 0")
