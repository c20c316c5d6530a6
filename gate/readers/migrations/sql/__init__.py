"""SQL, as operations."""

from policies.model.database.migration import Operation
from policies.model.database.schema import Dialect
from policies.model.source import Text


def read_sql(text: Text, dialect: Dialect | None, keeps_transaction: bool = False) -> list[Operation]:
    return [Operation("unknown", text.locate(0), sql=text.value)]
