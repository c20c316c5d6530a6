"""What psycopg's errors mean for a check."""

import re

import psycopg

from migrations_check.errors import LOCKED, CannotAsk, Cause

# The classes of SQLSTATE whose messages name only objects. The others, such as a failed cast, may quote a row.
_QUOTES_NO_ROW = ("08", "0A", "21", "25", "28", "3D", "3F", "40", "42", "53", "54", "55", "57", "58")
_CAUSES: dict[str, Cause] = {"42P01": "missing", "42703": "missing", "3F000": "missing", "40P01": "conflict"}


def explain(error: Exception) -> CannotAsk | None:
    if not isinstance(error, psycopg.Error):
        return None
    state, message = error.sqlstate or "", error.diag.message_primary or ""
    is_fatal = error.diag.severity_nonlocalized == "FATAL"
    if not state and isinstance(error, psycopg.DataError):
        return CannotAsk("the driver cannot represent a value of the result")
    if not state:
        reason = re.sub(r"^connection (?:failed|is bad): (?:connection to server .*? failed: )?", "", str(error))
        return CannotAsk("the connection failed: " + reason.partition("\n")[0].removeprefix("FATAL:"), "connection")
    if is_fatal or state.startswith("08"):
        return CannotAsk(f"the server ended the connection: {message}", "connection")
    if state == "55P03":
        return CannotAsk(LOCKED, "lock")
    if state == "57014":
        return CannotAsk(message, "other" if "user request" in message else "timeout")
    if state == "40001":
        fix = "check the primary, or raise the standby's `max_standby_streaming_delay`"
        return CannotAsk(f"the standby cancelled the query to replay the primary's changes; {fix}", "conflict")
    if state == "42501" and error.diag.source_function == "check_enable_rls":
        return CannotAsk(f"{message}, which may hide rows; use a role with BYPASSRLS", "hidden")
    if state == "42501":
        return CannotAsk(message + _grant_for(message), "permission")
    if state == "0A000" and "unlogged" in message:
        return CannotAsk("a standby has no rows of an unlogged table; check the primary")
    if state.startswith(_QUOTES_NO_ROW) or error.diag.source_file == "guc.c":  # the second is a setting of the URL
        return CannotAsk(message, _CAUSES.get(state, "other"))
    name = re.sub("(?<=[a-z])(?=[A-Z])", " ", type(error).__name__).lower()
    return CannotAsk(f"{name} (SQLSTATE {state}); the server's message is left out, since it may quote a row")


def _grant_for(message: str) -> str:
    if not (found := re.fullmatch("permission denied for (schema|sequence|.*?table|.*?view) (.+)", message)):
        return ""
    right = "USAGE" if found[1] == "schema" else "SELECT"
    return f"; GRANT {right} on it to the gate's role, or GRANT pg_read_all_data"
