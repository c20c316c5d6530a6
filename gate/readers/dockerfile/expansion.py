"""Quotes, escapes and `$VARIABLE`, as BuildKit's own small shell reads them outside `RUN`."""

import re
from collections.abc import Callable, Collection

from policies.model.source import UNKNOWN

_NAME = re.compile(r"\d+|[@*#?$!-]|\w*")
_OPERATOR = re.compile(r"\}|:[-+?]|[-+?]|##?|%%?|//?")


class BadWord(Exception):
    """The text says what BuildKit would refuse in the word."""


def expand(
    word: str,
    lookup: Callable[[str], str | None],
    escape: str = "\\",
    undecided: Collection[str] = (),
    quotes: bool = True,
) -> str:
    """`undecided` names are unset unless the build gives them: a fallback stands in, and otherwise they are unknown."""
    return _Expansion(word, lookup, escape, undecided, "'\"" if quotes else "").until("")


class _Expansion:
    def __init__(
        self, word: str, lookup: Callable[[str], str | None], escape: str, undecided: Collection[str], quotes: str
    ) -> None:
        self._word, self._lookup, self._escape, self._undecided, self._quotes = word, lookup, escape, undecided, quotes
        self._position = 0

    def until(self, stop: str, keep_escapes: bool = False) -> str:
        parts = []
        while (char := self._next()) != stop:
            if not char:
                raise BadWord(f"a `${{` lacks its `{stop}`")
            if char == "$":
                parts.append(self._variable())
            elif char in self._quotes:
                parts.append(self._quoted(char, keep_escapes))
            elif char == self._escape:
                parts.append(char * keep_escapes + self._next())
            else:
                parts.append(char)
        return "".join(parts)

    def _next(self) -> str:
        self._position += 1
        return self._word[self._position - 1 : self._position]

    def _take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self._word, self._position)
        self._position += len(found[0]) if found else 0
        return found[0] if found else ""

    def _quoted(self, quote: str, keep_escapes: bool) -> str:
        parts = []
        while (char := self._next()) != quote:
            if not char:
                raise BadWord(f"a `{quote}` is never closed")
            if quote == '"' and char == "$":
                char = self._variable()
            elif quote == '"' and char == self._escape and self._word.startswith(('"', "$", char), self._position):
                char = char * keep_escapes + self._next()
            parts.append(char)
        return "".join(parts)

    def _variable(self) -> str:
        if not self._word.startswith("{", self._position):
            name = self._take(_NAME)
            return self._value(name) if name else "$"
        self._position += 1
        name = self._take(_NAME)
        operator = self._take(_OPERATOR)
        if not operator or (not name and operator[0] in "}:"):
            raise BadWord(f"`${{{name}{self._next()}` is not a substitution that a Dockerfile can hold")
        if operator == "}":
            return self._value(name)
        if operator[-1] in "-+?":
            return self._choose(name, operator, self.until("}"))
        pattern = self.until("/" if operator[0] == "/" else "}", keep_escapes=True)
        replacement = self.until("}", keep_escapes=True) if operator[0] == "/" else ""
        return _edit(self._value(name), operator, pattern, replacement)

    def _value(self, name: str) -> str:
        value = self._lookup(name)
        return UNKNOWN if value is None and name in self._undecided else value or ""

    def _choose(self, name: str, operator: str, word: str) -> str:
        value = self._lookup(name)
        if value == UNKNOWN or (value is None and name in self._undecided and operator[-1] != "-"):
            return UNKNOWN
        if value is not None and (value or operator[0] != ":"):
            return word if operator[-1] == "+" else value
        if operator[-1] == "?" and value is None:
            raise BadWord(f"`{name}` is demanded, and has no value here")
        return {"-": word, "+": "", "?": UNKNOWN}[operator[-1]]


def _edit(value: str, operator: str, pattern: str, replacement: str) -> str:
    """`${NAME#prefix}`, `${NAME%suffix}` and `${NAME/old/new}`."""
    star = ".*?" if operator in ("#", "%") else ".*"
    pieces = []
    for token in re.findall(r"\\.?|.", pattern, re.S):
        if token[0] == "\\" and token[1:] not in tuple("*?\\}/"):
            raise BadWord(f"`{token}` is not an escape that a pattern can hold")
        pieces.append({"*": star, "?": "."}.get(token, re.escape(token[-1])))
    if UNKNOWN in value + pattern:
        return UNKNOWN
    # Stars side by side match the same as one, and would take exponential time.
    pieces = [piece for index, piece in enumerate(pieces) if piece != star or pieces[index + 1 : index + 2] != [star]]
    if operator[0] == "#":
        return re.sub("^" + "".join(pieces), "", value, count=1)
    if operator[0] == "%":
        return re.sub("^" + "".join(reversed(pieces)), "", value[::-1], count=1)[::-1]
    if operator == "/":
        return re.sub("".join(pieces), lambda _: replacement, value, count=1)
    # Go, unlike Python, does not match the empty text right after a match.
    return re.sub(
        "".join(pieces), lambda found: replacement if found[0] or star not in pieces or not value else "", value
    )
