"""What PyMySQL's errors mean for a check."""

import re

import pymysql

from migrations_check.errors import LOCKED, CannotAsk, Cause

DUPLICATE_COLUMN = 1060
_CODES: dict[Cause, tuple[int, ...]] = {
    "connection": (0, 1040, 1043, 1045, 1053, 1129, 1130, 1203, 1226, 1698, 1927, 3159, 4031, *range(2000, 2100)),
    "permission": (1044, 1142, 1143, 1227, 1356, 1370),
    "missing": (1046, 1049, 1054, 1146, 1305, 1932),
    "lock": (1205, 1684, 3572),
    "conflict": (1213, 1412),
    "timeout": (1969, 3024),
    "other": (1052, DUPLICATE_COLUMN, 1064, 1267, 1449, 1792),
}
# These messages name only objects. Any other may quote a row.
_CAUSES = {code: cause for cause, codes in _CODES.items() for code in codes}
_SIGNALLED = 1644


def explain(error: Exception) -> CannotAsk | None:
    if not isinstance(error, pymysql.Error):
        return None
    code, message = error.args if len(error.args) == 2 else (0, "the server's answer makes no sense")
    return explain_code(code, str(message))


def explain_code(code: int, message: str) -> CannotAsk:
    cause = _CAUSES.get(code)
    if cause == "lock":
        return CannotAsk(LOCKED, cause)
    if cause == "connection":
        return CannotAsk(f"the connection failed: {message or 'it was closed'}", cause)
    if cause == "permission":
        return CannotAsk(f"{message}; GRANT SELECT on the whole database to the gate's user", cause)
    if not cause:
        message = (
            "a routine raised an error" if code == _SIGNALLED else re.sub(r"""(?s)['"].*|(?<=: ).*""", "…", message)
        )
    return CannotAsk(f"{message} (error {code})", cause or "other")
