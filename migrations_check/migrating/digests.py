"""One number for all the orphans of a key, where there are too many to keep each missing value."""

from migrations_check.database import Database
from migrations_check.errors import CannotAsk
from policies.model.database.orphans import Orphans

# A sum, so that the order of the rows does not matter.
_SUMS = {
    "postgresql": "sum(hashtextextended(ROW({})::text, 0))",
    "mysql": "sum(crc32(concat_ws(0x1f, {})))",
}


def digest_of(database: Database, orphans: Orphans) -> int | None:
    """It can be compared within one process. SQLite has no hash, and is near enough to ask for the values."""
    columns, rows = database.quote_all(orphans.key.columns), f"FROM ({orphans.query}) orphans"
    try:
        if total := _SUMS.get(database.address.dialect):
            return int(database.rows(f"SELECT {total.format(columns)} {rows}")[0][0] or 0)
        groups = database.rows(f"SELECT count(*), {columns} {rows} GROUP BY {columns}")
    except CannotAsk:
        return None
    return sum(hash(str(group)) for group in groups)
