"""A value that may be a secret, and the names that make it one."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from assertions.placeholders import words_of
from policies.model.credentials import occurrences
from policies.model.secret import Form, Kind, Reach
from policies.model.secret_names import HINTS, secret_kind
from policies.model.source import Location
from policies.model.spec import Spec
from policies.patterns import lazy_pattern

_LONGEST_NAME = 80
_NAME_PART = lazy_pattern(r"[\w-]*")
_ASCII_LOWER = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")


class Candidate(NamedTuple):
    name: str
    value: str
    at: Location
    form: Form
    reach: Reach
    kind: Kind | None = None  # when the place says more than the name does
    declared: Location | None = None  # likewise
    issuer: str = ""


class Names:
    """The names that look like a secret's, and those that gate.yaml declares to be one."""

    def __init__(self, spec: Spec) -> None:
        scopes = (spec.env, *(environment.env for environment in spec.environments.values()))
        secrets = [variable for scope in scopes for variable in scope.values() if variable.shape.secret]
        self._declared = {tuple(words_of(variable.name)): variable.at for variable in secrets}
        self._hints = {*HINTS, *(max(words, key=len) for words in self._declared if words)}
        self.kind = cache(self._kind)

    def declared(self, name: str) -> Location | None:
        return self._declared.get(tuple(words_of(name))) if self._declared else None

    def hinted_in(self, text: str) -> bool:
        lowered = text.lower()
        return any(hint in lowered for hint in self._hints)

    def spans_in(self, text: str) -> Iterator[tuple[int, int]]:
        """Where each secret's name stands, in order."""
        # `lower` can change the length of text that is not ASCII.
        lowered = lower if len(lower := text.lower()) == len(text) else text.translate(_ASCII_LOWER)
        end = 0
        for hit in sorted(start for hint in self._hints for start in occurrences(hint, lowered)):
            if hit < end:
                continue
            behind = _NAME_PART.match(text[max(hit - _LONGEST_NAME, 0) : hit][::-1])
            ahead = _NAME_PART.match(text, hit)
            assert behind and ahead
            start, end = hit - behind.end(), ahead.end()
            if end - start <= _LONGEST_NAME and self.kind(text[start:end]):
                yield start, end

    def _kind(self, name: str) -> Kind | None:
        return secret_kind(name) or ("token" if self.declared(name) else None)
