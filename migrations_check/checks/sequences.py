"""Holds a sequence against the rows that it numbers, and against its limits. Each dialect finds the sequences."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from migrations_check.database import Database
from migrations_check.errors import CannotAsk
from migrations_check.inspection import Inspection
from migrations_check.sql import INTEGER_BITS, text_literal
from policies.model.database.schema import Catalog, Table, TableName
from policies.model.database.structure import SequenceBehind, SequenceNearLimit
from policies.rule import Gap

WARNING_PERCENT = 80
LARGEST_BIGINT = 2**63 - 1
# In values. A row that is far ahead of a working sequence was most likely put there on purpose.
_ALWAYS_NEAR, _ALWAYS_FAR = 100_000, 100_000_000
_ROWS_WORTH_A_WARNING = 1_000_000


class Use(NamedTuple):
    """A column that takes a sequence's values as they are."""

    table: Table
    column: str
    type: str
    is_presumed: bool = False  # it has no default, so it would be the application that asks the sequence


class Counter(NamedTuple):
    name: TableName
    start: int
    step: int
    end: int  # its own limit, in the direction of its step
    next_sql: str  # the value that it gives next, as an expression
    uses: Sequence[Use] = ()
    is_on_standby: bool = False


Referrers = Mapping[tuple[TableName, str], Sequence[Use]]


def referrers_in(catalog: Catalog) -> Referrers:
    """The columns that have to hold the values of another, by a foreign key."""
    referrers = defaultdict(list)
    for key in catalog.keys:
        for own, theirs in zip(key.columns, key.parent_columns, strict=False):
            if (child := catalog.table(key.child)) and (column := child.column(own)):
                referrers[key.parent, theirs].append(Use(child, column.name, column.type))
    return referrers


def range_of(kind: str) -> tuple[int, int] | None:
    """Of a type that holds whole numbers."""
    if found := re.match(r"(?:numeric|decimal)\((\d+)(?:,(\d+))?\)", kind):
        highest = 10 ** (int(found[1]) - int(found[2] or 0)) - 1
        return -highest, highest
    if not (bits := INTEGER_BITS.get(re.split("[ (]", kind)[0])):
        return None
    return (0, 2**bits - 1) if "unsigned" in kind else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def examine_counters(inspection: Inspection, counters: Iterable[Counter]) -> Iterator[object]:
    """Each query reads one table, so that no table is held while another is waited for."""
    referrers = referrers_in(inspection.catalog)
    for counter in counters:
        try:
            yield from _examine(inspection.database, counter, referrers)
        except CannotAsk as error:
            if error.cause in ("deadline", "connection"):
                raise
            yield Gap(f"the sequence {counter.name}", str(error), is_needed=True)


def near_limit(database: Database, counter: Counter, upcoming: int, referrers: Referrers) -> SequenceNearLimit | None:
    uses = [use for use in counter.uses if not use.is_presumed]
    uses += [child for use in uses for child in referrers.get((use.table.name, use.column), ())]
    bounds = [(ends[counter.step > 0], use) for use in uses if (ends := range_of(use.type))]
    limit, bound = min([*bounds, (counter.end, None)], key=lambda one: one[0] * counter.step)
    left = max((limit - upcoming) // counter.step + 1, 0)
    whole = max((limit - counter.start) // counter.step + 1, left, 1)
    if (percent := 100 * (whole - left) // whole) < WARNING_PERCENT:
        return None
    column, kind = (f"{bound.table.name}.{bound.column}", bound.type) if bound else ("", "")
    fix = _widening(database, counter, bound) if abs(limit) < LARGEST_BIGINT else ""
    return SequenceNearLimit(str(counter.name), left, percent, limit, column, kind, fix, counter.is_on_standby)


def _examine(database: Database, counter: Counter, referrers: Referrers) -> Iterator[object]:
    upcoming, behind = None, []
    for use in counter.uses:
        if not _is_worth_reading(use):
            yield Gap(f"{use.table.name}.{use.column} against its sequence", "the table is large and it has no index")
            continue
        furthest = f"SELECT {'max' if counter.step > 0 else 'min'}({database.quote(use.column)})"
        ((seen, upcoming),) = database.rows(
            f"SELECT ({furthest} FROM {database.source_of(use.table)}), {counter.next_sql}"
        )
        if seen is not None and (seen - upcoming) * counter.step >= 0:
            behind += _confirmed(database, counter, use, int(upcoming))
    if behind:
        # One `setval` mends them all, so it is one fault.
        _, worst = min(behind, key=lambda one: (bool(one[1].doubt), one[1].first_taken * counter.step))
        last = max((last for last, _ in behind), key=lambda value: value * counter.step)
        yield worst._replace(rows=sum(one.rows for _, one in behind), fix_sql=_catching_up(database, counter, last))
    upcoming = _next_of(database, counter) if upcoming is None else int(upcoming)
    if near := near_limit(database, counter, upcoming, referrers):
        yield near


def _confirmed(database: Database, counter: Counter, use: Use, upcoming: int) -> list[tuple[int, SequenceBehind]]:
    """Only a value that the sequence will give can clash: servers may share a column by ranges, or odd and even."""
    column, (low, high) = database.quote(use.column), sorted((upcoming, counter.end))
    ((rows, *ends),) = database.rows(
        f"SELECT count(*), min({column}), max({column}) FROM {database.source_of(use.table)} WHERE {column} BETWEEN "
        f"{low} AND {high} AND mod(CAST({column} AS decimal(30, 5)) - ({upcoming}), {abs(counter.step)}) = 0"
    )
    if not rows:
        return []
    first, last = map(int, ends if counter.step > 0 else reversed(ends))
    # Asked after the rows were, the sequence is past each of them that it has numbered meanwhile.
    if (last - _next_of(database, counter)) * counter.step < 0:
        return []
    history = (upcoming - counter.start) // counter.step + rows  # the table has taken that many, and may do so again
    is_far = (first - upcoming) // counter.step > min(max(history, _ALWAYS_NEAR), _ALWAYS_FAR)
    if is_far and use.is_presumed:
        return []
    doubt: Literal["", "far", "not_unique", "presumed"] = ""
    if use.is_presumed:
        doubt = "presumed"
    elif not _is_unique(use):
        doubt = "not_unique"
    elif is_far and upcoming != counter.start:
        doubt = "far"
    return [(last, SequenceBehind(use.table.name, use.column, counter.name, upcoming, first, rows, doubt, ""))]


def _next_of(database: Database, counter: Counter) -> int:
    return int(database.rows(f"SELECT {counter.next_sql}")[0][0])


def _is_unique(use: Use) -> bool:
    return any(index.is_unique and use.column in index.columns for index in use.table.indexes)


def _is_worth_reading(use: Use) -> bool:
    """With no index the whole table is read, and with no unique one the most that can come of it is a warning."""
    is_indexed = any(index.columns[:1] == (use.column,) for index in use.table.indexes)
    return is_indexed or _is_unique(use) or (use.table.estimated_rows or 0) < _ROWS_WORTH_A_WARNING


def _catching_up(database: Database, counter: Counter, last: int) -> str:
    """Whenever it is run, it does not set the sequence back."""
    name = database.name_of(counter.name)
    if database.address.dialect == "mysql":
        return f"SELECT SETVAL({name}, {last});"
    text, further = text_literal(name, "postgresql"), "greatest" if counter.step > 0 else "least"
    return f"SELECT setval({text}, {further}({last}, nextval({text})));"


def _widening(database: Database, counter: Counter, bound: Use | None) -> str:
    side, is_mysql = "MAXVALUE" if counter.step > 0 else "MINVALUE", database.address.dialect == "mysql"
    sequence = f"ALTER SEQUENCE {database.name_of(counter.name)} {'' if is_mysql else 'AS bigint '}NO {side};"
    if not bound:
        return sequence
    table, column = f"ALTER TABLE {database.name_of(bound.table.name)}", bound.table.columns[bound.column]
    if not is_mysql:
        retyping = f"{table} ALTER COLUMN {database.quote(column.name)} TYPE bigint;"
        return f"{retyping} {sequence}" if abs(counter.end) < LARGEST_BIGINT else retyping
    numbering = f" DEFAULT {column.default}" if column.default else " AUTO_INCREMENT" * column.is_automatic
    kind = "bigint" + " unsigned" * ("unsigned" in column.type) + " NOT NULL" * (not column.is_nullable)
    return f"{table} MODIFY {database.quote(column.name)} {kind}{numbering};"
