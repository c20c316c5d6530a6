"""Source lines for a report, with their secrets taken out."""

import re
from collections.abc import Iterable
from itertools import takewhile

from gate.readers.reading import Reading
from policies.model.source import Location, Text


class Quoter:
    def __init__(self, given: Iterable[Text]) -> None:
        self._given = {text.at.path: text for text in given}
        self._readings: list[Reading] = []
        self._secrets: dict[tuple[str, int], list[Location]] = {}

    def add(self, reading: Reading, secrets: Iterable[Location]) -> None:
        self._readings.append(reading)
        for at in secrets:
            self._secrets.setdefault((at.path, at.line), []).append(at)

    def line_at(self, at: Location) -> str | None:
        from policies.redaction import redact

        own = (reading.peek(at.path) for reading in self._readings if at.path in reading.files.paths)
        if not (text := self._given.get(at.path) or next(own, None)):
            return None
        line = text.line(at.line)[: at.column + 1000]  # a minified file is one line
        hidden = list(redact(line))
        # The search for secrets cannot read a Secret that does not parse.
        if _is_in_secret(text, at.line) or _is_value_of_secret(text, at.line):
            start = key.end() if (key := re.match(r"[\s-]*[\w.-]+:(?: |$)", line)) else 0
            hidden[start:] = re.sub(r"\S", "*", line[start:])
        for secret in self._secrets.get((at.path, at.line), ()):
            span = slice(secret.column - 1, secret.column - 1 + (secret.length or len(line)))
            hidden[span] = "*" * len(hidden[span])
        return "".join(hidden)


def _is_in_secret(text: Text, number: int) -> bool:
    """In a Secret's data, or under a key that is none of its fields: a misspelt `data`, or an entry not indented."""
    if not re.search(r"(?m)^kind: *Secret\b", text.value):
        return False
    lines = text.value.split("\n")
    above, below = (
        list(takewhile(lambda line: not line.startswith(("---", "```")), part))
        for part in (reversed(lines[:number]), lines[number:])
    )
    key = next((found[1] for line in above if (found := re.match(r"([\w.-]+):", line))), "kind")
    is_secret = any(re.match(r"kind: *Secret\b", line) for line in (*above, *below))
    return is_secret and key not in ("apiVersion", "kind", "metadata", "type", "immutable")


def _is_value_of_secret(text: Text, number: int) -> bool:
    """The `value`, however it is misspelt, under a variable's `name` that is a secret's."""
    from policies.redaction import redact

    name = re.match(r"""\s*- name: *["']?([\w.-]+)""", text.line(number - 1)) if number > 1 else None
    is_value = re.match(r"(?i)\s*v[aelu]{2,5}s?: ", text.line(number))
    return bool(name and is_value and "*" in redact(f"{name[1]}=x"))
