"""A connection that writes, to a scratch database or to the server that holds it."""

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

    def run(self, sql: str | bytes) -> list[Row]:
        try:
            cursor = self.connection.cursor()
            cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else []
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(Exception):
            self.connection.close()


def text_literal(text: str, dialect: str) -> str:
    escaped = text.replace("\\", "\\\\") if dialect == "mysql" else text
    return "'" + escaped.replace("'", "''") + "'"
