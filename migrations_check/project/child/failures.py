"""An exception of the project's code, told in one line that holds no row's values."""

from __future__ import annotations

import os
import re
import traceback
from typing import Any

# Where a server quotes a row in the first line of its message.
_VALUES = re.compile(
    r"""(?<=Duplicate entry )'.*'(?= for key)|(?<=value: )'.*'|(?<=: )".*"$|(?<=value )".*"(?= is out of range)"""
)


class Refused(BaseException):
    """The gate stops the project's code. It is no `Exception`, so that a retry loop does not swallow it."""


def is_projects(path: str, root: str) -> bool:
    return path.startswith(os.path.join(root, "")) and "site-packages" not in path and __package__ not in path


def described(error: BaseException, root: str) -> dict[str, Any]:
    # Flask-Migrate logs the error and exits, and Flask wraps it.
    while type(error).__name__ in ("SystemExit", "NoAppException") and error.__context__:
        error = error.__context__
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_projects(frame.filename, root)]
    places = [f"{os.path.relpath(frame.filename, root)}:{frame.lineno}" for frame in frames]
    return {
        "error": _in_one_line(error),
        "code": _code_of(getattr(error, "orig", None) or error),
        "exception": type(error).__name__,
        "place": places[-1] if places else "",
        "lacks_package": isinstance(error, ImportError),
        "trace": "".join(traceback.format_list(frames)),
    }


def _code_of(cause: BaseException) -> str:
    named = (getattr(cause, name, None) for name in ("sqlstate", "pgcode", "sqlite_errorname"))
    return str(cause.args[0] if _is_of_mysql(cause) else next(filter(None, named), ""))


def _is_of_mysql(cause: BaseException) -> bool:
    return len(cause.args) >= 2 and isinstance(cause.args[0], int) and not isinstance(cause, OSError)


def _in_one_line(error: BaseException) -> str:
    if isinstance(error, Refused):
        return str(error)
    if isinstance(error, SystemExit):
        return f"it exited with {error.code!r}"
    if type(error).__name__ == "ValidationError" and callable(getattr(error, "errors", None)):
        # pydantic's own text quotes the settings that it was given.
        faults = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())  # type: ignore[attr-defined]
        return "ValidationError: " + "; ".join(faults)
    cause = getattr(error, "orig", None) or error
    text = f"{cause.args[1]} ({cause.args[0]})" if _is_of_mysql(cause) else str(cause)
    line = re.sub(r"^<class '[\w.]+'>: ", "", text.strip().partition("\n")[0])
    if cause is not error or _code_of(cause):
        line = _VALUES.sub("…", line)
    return f"{type(cause).__name__}: {line}".rstrip(": ")
