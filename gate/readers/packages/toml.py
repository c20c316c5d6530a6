"""TOML files, with a search for where their values stand."""

import re
from functools import cached_property
from typing import Any

from gate.readers.packages.gathering import Gathering
from policies.model.source import Location, Text


class Toml:
    def __init__(self, text: Text, data: dict[str, Any]) -> None:
        self.text, self.data = text, data

    def table(self, *keys: str) -> dict[str, Any]:
        found: Any = self.data
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}

    def key(self, *keys: str) -> Location:
        """Where the last key is set, in the table that the others name."""
        return self.text.locate(self._offset(keys), len(keys[-1]))

    def string(self, value: str, *keys: str) -> Location:
        """Where `value` is written in the array that the keys name."""
        start = self._offset(keys)
        quoted = (self.text.value.find(quote + value + quote, start) for quote in "\"'")
        offsets = [offset + 1 for offset in quoted if offset >= 0]
        return self.text.locate(min(offsets), len(value)) if offsets else self.key(*keys)

    def _offset(self, keys: tuple[str, ...]) -> int:
        header = max(self.text.value.find("[" + ".".join(keys[:-1]) + "]"), 0)
        return next((offset for offset in self._keys.get(keys[-1], ()) if offset >= header), header)

    @cached_property
    def _keys(self) -> dict[str, list[int]]:
        offsets: dict[str, list[int]] = {}
        for found in re.finditer(r"""(?m)^[ \t]*["']?([\w.-]+)["']?[ \t]*=""", self.text.value):
            offsets.setdefault(found[1], []).append(found.start(1))
        return offsets


def read_toml(into: Gathering, path: str) -> Toml | None:
    import tomllib

    if not (text := into.reading.source(path)):
        return None
    # Nine tenths of a lock file are hashes.
    content = re.sub(r'\n +\{ ?(?:url|file) = .*"sha256:.*\},(?=\n)', "\n", text.value)
    try:
        data = tomllib.loads(content)
    except tomllib.TOMLDecodeError as error:
        _report(into, path, content, str(error))
        return None
    into.reading.count("requirements", path)
    return Toml(Text(content, text.at), data)


def _report(into: Gathering, path: str, content: str, error: str) -> None:
    cause, _, place = error.rpartition(" (at ")
    lines = content.rstrip().split("\n")
    line, column = (int(number) for number in re.findall(r"\d+", place) or (len(lines), 1))
    at, written = Location(path, line, column), "".join(lines[line - 1 : line])
    if re.search(r"\{\{|\{%", written):
        into.give_up(path, "it is a template")
    elif re.search(r"\{.*,\s*\}|\{(?:[^}]*,)?\s*(?:#.*)?$", written):
        into.give_up(path, "it has an inline table that spans lines or ends in a comma, which needs TOML 1.1")
    elif re.search(r"\\e|\\x[0-9a-fA-F]{2}|= *(?:[\d-]{10}[T ])?\d\d:\d\d(?!:)", written):
        into.give_up(path, "it has an escape or a time that needs TOML 1.1")
    else:
        into.refuse(f"the file is not valid TOML: {cause[:1].lower()}{cause[1:]}", "Correct the TOML here.", at)
