"""Tells a snapshot from other files. It holds the names of secrets and whole objects, and nothing deploys it."""

import json
from contextlib import suppress

MARK = "gate-snapshot"
QUOTED_MARK = f'"{MARK}"'.encode()


def is_snapshot(data: bytes, is_named: bool) -> bool:
    """One that gate.yaml names may be damaged. Any other must be whole, so that the mark alone hides no manifest."""
    if QUOTED_MARK not in data[:200]:
        return False
    with suppress(ValueError, TypeError, RecursionError):
        return is_named or (MARK in (document := json.loads(data)) and "kind" not in document)
    return False
