"""Source lines for a report, with their secrets taken out."""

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
        for secret in self._secrets.get((at.path, at.line), ()):
            span = slice(secret.column - 1, secret.column - 1 + (secret.length or len(line)))
            hidden[span] = "*" * len(hidden[span])
        return "".join(hidden)
