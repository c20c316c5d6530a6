"""A connection that writes: for the migrator's lock and record, and for scratch databases."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from migrations_check.address import Address
from migrations_check.database import Row, writable_connection
from migrations_check.errors import CannotAsk


class Refused(CannotAsk):
    """The database refused a statement. The text may hold a row's values."""

    def __init__(self, why: str, code: str = "") -> None:
        super().__init__(why)
        self.code = code  # SQLSTATE, or MySQL's error number


class Writer:
    """In autocommit, so that a refused statement leaves no trace."""

    def __init__(self, address: Address) -> None:
        self.address, self.dialect = address, address.dialect
        self.connection = writable_connection(address)

    def execute(self, sql: str | bytes, parameters: Sequence[object] = ()) -> list[Row]:
        """Raises the driver's own error. On a real database, pass that to `explain`, which quotes no row."""
        cursor = self.connection.cursor()
        if parameters:
            cursor.execute(sql, parameters)
        else:  # a `%` is then itself
            cursor.execute(sql)
        return list(cursor.fetchall()) if cursor.description else []

    def run(self, sql: str | bytes) -> list[Row]:
        """For a scratch database. Raises `Refused`, with the server's whole message."""
        try:
            return self.execute(sql)
        except self.connection.Error as error:
            raise self.refusal(error) from None

    def attempt(self, sql: str | bytes) -> bool:
        """For what only some servers or logins allow."""
        with suppress(Refused):
            self.run(sql)
            return True
        return False

    def refusal(self, error: Any) -> CannotAsk:
        if self.dialect == "postgresql":
            why, code, is_lost = error.diag.message_primary or str(error), error.sqlstate, self.connection.closed
        elif self.dialect == "mysql":
            why, code, is_lost = error.args[-1], error.args[0], not self.connection.open
        else:
            why, code, is_lost = str(error), "", False
        why = self.address.hide(" ".join(str(why).split()))
        return CannotAsk(why, "connection") if is_lost else Refused(why, str(code or ""))

    def close(self) -> None:
        with suppress(Exception):
            self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
