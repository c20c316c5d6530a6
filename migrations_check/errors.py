"""Why a database could not be asked. No message holds a password or a row's values."""

from typing import Literal

Cause = Literal["connection", "permission", "hidden", "lock", "timeout", "deadline", "missing", "project", "other"]


class BadAddress(Exception):
    """A URL that names no database."""


class CannotAsk(Exception):
    """The check that met it is `unverified`."""

    def __init__(self, why: str, cause: Cause = "other") -> None:
        super().__init__(why)
        self.cause = cause
