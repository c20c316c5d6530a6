"""The state of MySQL's counters and indexes, and what a replica or a narrow grant hides."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from migrations_check.checks.sequences import Counter, Use, examine_counters, near_limit, range_of, referrers_in
from migrations_check.dialects.mysql.catalog import NO_SUCH_NAME, sees_all_of
from migrations_check.inspection import Check, Inspection
from migrations_check.sql import tokens_of
from policies.model.database.schema import Column, TableName
from policies.model.database.structure import InvalidIndex, KeysSwitchedOff
from policies.rule import Gap

_COUNTERS = """
SELECT table_name, auto_increment FROM information_schema.tables WHERE table_schema = %s AND auto_increment > 1"""
_SEQUENCE = "SELECT start_value, increment, minimum_value, maximum_value, cycle_option FROM {}"


def checks_of(inspection: Inspection) -> Iterator[Check]:
    tables = inspection.tables()
    yield Check("the server's role", partial(_server, inspection))
    yield Check("the grants", partial(_grants, inspection))
    yield Check("the indexes", partial(_indexes, inspection), {"indexes": sum(len(one.indexes) for one in tables)})
    numbered = sum(column.is_automatic for table in tables for column in table.columns.values())
    yield Check("the sequences", partial(_counters, inspection), {"sequences": numbered})


def _server(inspection: Inspection) -> Iterator[Gap | KeysSwitchedOff]:
    ((is_read_only, checks_keys),) = inspection.database.rows("SELECT @@global.read_only, @@global.foreign_key_checks")
    if is_read_only not in (0, "OFF"):
        why = "the server is read-only, as a replica is, and its lag may hide the latest rows and migrations"
        yield Gap("what the replica has not yet applied", why)
    if not checks_keys and inspection.catalog.keys:
        yield KeysSwitchedOff("foreign_key_checks", "0", "SET GLOBAL foreign_key_checks = 1;")


def _grants(inspection: Inspection) -> Iterator[Gap]:
    database, default = inspection.database, inspection.catalog.default_schema
    if not default and not sees_all_of(database, NO_SUCH_NAME):
        yield Gap("any further databases", "the URL names none, and this user is shown only those that it may use")
    for schema in [default] if default else database.schemas():
        if not sees_all_of(database, schema):
            why = "the server hides them from a user who may read only some tables"
            grant = f"GRANT SELECT ON {database.quote(schema)}.* to the gate's user"
            yield Gap(f"any further tables and keys of {schema}", f"{why}; {grant}", is_needed=True)


def _indexes(inspection: Inspection) -> Iterator[InvalidIndex]:
    """DISABLE KEYS switches off all of a MyISAM or Aria table's plain indexes at once."""
    for table in inspection.tables():
        if index := next((one for one in table.indexes if not one.is_valid), None):
            fix = f"ALTER TABLE {inspection.database.name_of(table.name)} ENABLE KEYS;"
            yield InvalidIndex(table.name, index.name, index.is_unique, "disabled", fix)


def _counters(inspection: Inspection) -> Iterator[object]:
    """InnoDB moves AUTO_INCREMENT past any id that is written, so it can run out but not fall behind."""
    database, referrers = inspection.database, referrers_in(inspection.catalog)
    upcoming = {
        TableName(name, schema): value
        for schema in inspection.schemas()
        for name, value in database.rows(_COUNTERS, [schema])
    }
    sequences = defaultdict(list)
    for table, column in ((one, part) for one in inspection.tables() for part in one.columns.values()):
        if not column.is_automatic or not (ends := range_of(column.type)):
            continue
        use = Use(table, column.name, column.type)
        if column.default:
            sequences[_sequence_of(column, table.name.schema)].append(use)
        elif value := upcoming.get(table.name):
            if value == ends[1]:  # it stops at the last value, whether or not that is taken
                last = f"SELECT max({database.quote(column.name)}) FROM {database.name_of(table.name)}"
                value += database.rows(last)[0][0] == value
            counter = Counter(TableName(column.name, str(table.name)), 1, 1, ends[1], "", [use])
            if near := near_limit(database, counter, value, referrers):
                yield near
    yield from examine_counters(
        inspection, (one for name in sequences if name for one in _read(inspection, name, sequences[name]))
    )


def _sequence_of(column: Column, schema: str) -> TableName | None:
    """Of a MariaDB default that is `nextval(...)` and no more."""
    tokens = list(tokens_of(column.default or "", "mysql"))[2:-1]
    if [token.keyword for token in tokens] not in ([""], ["", ".", ""]):
        return None
    return TableName(tokens[-1].unquoted, tokens[0].unquoted if len(tokens) > 1 else schema)


def _read(inspection: Inspection, name: TableName, uses: list[Use]) -> Iterator[Counter]:
    quoted = inspection.database.name_of(name)
    ((start, step, lowest, highest, is_cycling),) = inspection.database.rows(_SEQUENCE.format(quoted))
    if not is_cycling:
        # The values in the server's cache cannot be seen, and a restart skips them.
        upcoming = f"(SELECT next_not_cached_value FROM {quoted})"
        yield Counter(name, start, step or 1, highest if step >= 0 else lowest, upcoming, uses)
