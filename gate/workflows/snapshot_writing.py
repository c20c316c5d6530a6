"""Puts a snapshot on disk, in the place of nothing but an earlier one."""

import os
import tempfile
from contextlib import suppress

from gate.errors import CannotCheck, UsageError
from gate.readers.snapshot_mark import QUOTED_MARK


def write_snapshot(path: str, text: str) -> None:
    """A reader sees the old file or the new one, whenever this is stopped."""
    folder, temporary = os.path.dirname(path) or ".", ""
    if os.path.exists(path) and not os.path.isfile(path):
        raise UsageError(f"{path}: it is not a file; `-o -` prints the snapshot")
    try:
        if _holds_something_else(path):
            raise UsageError(f"{path}: it is not a snapshot, so it is left as it is; remove it or name another file")
        os.makedirs(folder, exist_ok=True)
        handle, temporary = tempfile.mkstemp(prefix=".snapshot-", dir=folder)
        with open(handle, "w", encoding="ascii", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(handle)
        os.chmod(temporary, os.stat(path).st_mode if os.path.exists(path) else 0o644)
        os.replace(temporary, path)
    except OSError as error:
        raise CannotCheck(f"{path} cannot be written: {error.strerror}") from error
    finally:
        with suppress(OSError):
            os.remove(temporary)


def _holds_something_else(path: str) -> bool:
    """A snapshot may be damaged, or saved as UTF-16."""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        held = file.read().replace(b"\0", b"")
        return bool(held.strip()) and QUOTED_MARK not in held
    return False
