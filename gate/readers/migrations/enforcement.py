"""Where a project turns SQLite's foreign keys on for the connection that migrates."""

import re

from gate.readers.reading import Reading
from policies.model.database.change import Enforcement
from policies.model.database.migration import History

_PRAGMA = r"""PRAGMA\s+(?:main\.)?foreign_keys\s*[=(]\s*['"]?"""
_KEYS_ON = rf"(?im)^[^#\n]*?\b({_PRAGMA}(?:ON|1|true|yes))\b"
_KEYS_OFF = rf"(?im)^[^#\n]*?\b{_PRAGMA}(?:OFF|0|false|no|[{{%])"


def find_enforcement(reading: Reading, history: History) -> Enforcement | None:
    """In env.py it is sure. A listener elsewhere counts only if the migration's process loads it."""
    if history.tool != "alembic" or history.dialect not in ("sqlite", None):
        return None
    own = reading.peek(f"{history.folder}/env.py".lstrip("/"))
    if own and re.search(_KEYS_OFF, own.value):
        return None
    sources = (reading.texts.get(path) for path in reading.find("deployed") if path.endswith(".py"))
    for text in filter(None, (own, *sources)):
        is_listener = "listen" in text.value and (history.is_flask or "(Engine," in text.value)
        if (text is own or is_listener) and (found := re.search(_KEYS_ON, text.value)):
            return Enforcement(text.locate(found.start(1), len(found[1])), text is own)
    return None
