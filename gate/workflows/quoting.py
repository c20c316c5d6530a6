"""Source lines for a report, with their secrets taken out."""

import re
from collections.abc import Iterable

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
        if re.search(r"(?m)^kind: *Secret\b", text.value) and _is_in_data(text, at.line):
            start = key.end() if (key := re.match(r"\s*[\w.-]+: ", line)) else 0
            hidden[start:] = re.sub(r"\S", "*", line[start:])
        for secret in self._secrets.get((at.path, at.line), ()):
            span = slice(secret.column - 1, secret.column - 1 + (secret.length or len(line)))
            hidden[span] = "*" * len(hidden[span])
        return "".join(hidden)


def _is_in_data(text: Text, number: int) -> bool:
    top_level = (line for line in map(text.line, range(number, 0, -1)) if re.match(r"\w+:", line))
    return next(top_level, "").startswith(("data:", "stringData:"))
