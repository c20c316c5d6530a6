"""Turns a word into its values. What cannot be known becomes UNKNOWN."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from gate.readers.shell import syntax as sh
from gate.readers.shell.arithmetic import as_number, calculate
from gate.readers.shell.state import Context, State
from policies.model.blanks import is_mark
from policies.model.source import UNKNOWN, Location, Value
from policies.model.symbols import plain, shortened, symbol, trimmed

if TYPE_CHECKING:
    from gate.readers.shell.interpreter import Interpreter

MAX_SEQUENCE = 1000
_MAX_VALUE = 2**20  # `x=$x$x` in a loop doubles


class Expander:
    """Expansion runs commands and assigns variables, so it carries the state along."""

    def __init__(self, interpreter: "Interpreter", state: State, context: Context) -> None:
        self._interpreter, self.state, self._context = interpreter, state, context
        self.substituted: Location | None = None  # the last `$(...)`, whose status the state now holds
        self._status = state.status

    def value(self, word: sh.Word) -> Value:
        """Without splitting, as in an assignment."""
        return Value(self.text(self._with_home(word.parts)), word.at)

    def text(self, parts: Iterable[sh.Part]) -> str:
        text = "".join(" ".join(self._pieces(part)) for part in parts)
        return text if len(text) < _MAX_VALUE else UNKNOWN

    def fields(self, word: sh.Word) -> list[Value]:
        only = word.parts[0] if len(word.parts) == 1 else None
        if isinstance(only, sh.Parameter) and only.quoted and (elements := self._elements(only)) is not None:
            return list(elements)  # they keep the places where they were written
        return [field for parts in _braces(self._with_home(word.parts)) for field in self._split(parts, word.at)]

    def _split(self, parts: Iterable[sh.Part], at: Location) -> Iterator[Value]:
        current: str | None = None
        splits = False
        for part in parts:
            pieces = self._pieces(part)
            quoted = isinstance(part, sh.Arithmetic) or part.quoted
            if not quoted and not isinstance(part, sh.Literal):
                pieces = re.split(r"[ \t\n]+", " ".join(pieces))
            for index, piece in enumerate(pieces):
                if index and current is not None:
                    yield Value(current, at, splits)
                    current, splits = None, False
                if piece or quoted:
                    current = (current or "") + piece
                many = not quoted or (isinstance(part, sh.Parameter) and "@" in (part.name, part.subscript))
                splits = splits or (many and UNKNOWN in piece)
        if current is not None:
            yield Value(current if len(current) < _MAX_VALUE else UNKNOWN, at, splits)

    def _with_home(self, parts: tuple[sh.Part, ...]) -> tuple[sh.Part, ...]:
        first = parts[0] if parts else None
        if not isinstance(first, sh.Literal) or first.quoted or not (first.text + "/").startswith("~/"):
            return parts
        home = self.state.lookup("HOME")
        return (sh.Literal(home.text if home else UNKNOWN, True), sh.Literal(first.text[1:], False), *parts[1:])

    def _pieces(self, part: sh.Part) -> list[str]:
        if isinstance(part, sh.Literal):
            return [part.text]
        if isinstance(part, sh.Arithmetic):
            number = self.number(part)
            return [UNKNOWN if number is None else str(number)]
        if isinstance(part, sh.Substitution):
            self.state, output = self._interpreter.substitute(part, self.state, self._context)
            self.substituted = part.at
            return [UNKNOWN if part.as_file else output.rstrip("\n")]
        elements = self._elements(part)
        return [self._parameter(part)] if elements is None else [element.text for element in elements]

    def number(self, arithmetic: sh.Arithmetic) -> int | None:
        expression = self.text(arithmetic.parts)
        self._interpreter.notice_clock(expression)
        number, self.state = calculate(expression, self.state, self._interpreter.at)
        return number

    def _elements(self, part: sh.Parameter) -> tuple[Value, ...] | None:
        """For `$@` and `${array[@]}`."""
        if part.operator or "@" not in (part.name, part.subscript):
            return None
        return self.state.arrays.get(part.name)

    def _parameter(self, part: sh.Parameter) -> str:
        self._interpreter.notice_clock(part.name)
        value, sign = self._current(part), part.operator.lstrip(":")
        if self._interpreter.reading.is_symbolic and (named := self._as_symbol(part, value)):
            return named
        if sign in ("", "?") and self.state.lacks(part.name) and not self._interpreter.records.sets_unseen:
            self._interpreter.records.free.setdefault(part.name, Value(part.name, part.at))
        value = UNKNOWN if sign in ("-", "=", "+") and is_mark(value) else value
        missing = value is None or (not value and part.operator.startswith(":"))
        if value is None and (sign == "?" or (not sign and "nounset" in self.state.options)):
            self._interpreter.note_unset(Value(part.name, part.at), self._context)
        if sign in ("-", "=") and (missing or value == UNKNOWN):
            # An empty default only quiets `set -u`; taking it would hide the rest of the script behind a guard.
            default = self.text(part.argument)
            default = default if missing and (default or value is not None or part.name.isdigit()) else UNKNOWN
            if sign == "=":
                self.state = self.state.assign(part.name, Value(default, part.at))
            return default
        if sign == "+":
            return "" if missing else UNKNOWN if value == UNKNOWN else self.text(part.argument)
        if value is None:
            return "" if part.name.isdigit() else UNKNOWN
        if sign in ("", "-", "=", "?"):
            return value
        if sign == "length" and part.subscript in ("@", "*"):
            return self._count(part.name)
        return _edited(value, sign, self.text(part.argument))

    def _as_symbol(self, part: sh.Parameter, value: str | None) -> str:
        if value == UNKNOWN and part.name.isidentifier() and not part.subscript and not self.state.lookup(part.name):
            value = symbol(f"${part.name}")
        if not value or plain(value) != UNKNOWN:
            return ""
        if not part.operator or part.operator.endswith("?") or (value, part.operator) == (symbol("commit"), ":-"):
            return value
        if part.operator in ("#", "##") and value != UNKNOWN:
            return trimmed(value, self.text(part.argument))
        start = part.operator == "other" and re.fullmatch(r":0?:(\d\d?)", self.text(part.argument))
        return shortened(value, int(start[1])) if start else "" if value == UNKNOWN else UNKNOWN

    def _current(self, part: sh.Parameter) -> str | None:
        """None when it is certainly unset."""
        name, state = part.name, self.state
        if name in ("?", "#"):
            return self._count("@") if name == "#" else UNKNOWN if self._status is None else str(self._status)
        if name == "PWD":
            return state.place.cwd or UNKNOWN
        index = part.subscript or "0"
        if name in ("@", "*") or (name.isdigit() and name != "0"):
            name, index = "@", "@" if name in ("@", "*") else str(int(name) - 1)
        if name in state.arrays:
            elements = state.arrays[name]
            if index in ("@", "*"):
                return " ".join(element.text for element in elements) if elements else None
            position = as_number(index)
            if position is None or position < 0 or any(element.splits for element in elements[: position + 1]):
                return UNKNOWN
            return elements[position].text if position < len(elements) else None
        if found := state.lookup(name):
            return found.text if index == "0" else UNKNOWN
        return None if name.isidentifier() and state.is_unset(name) else UNKNOWN

    def _count(self, name: str) -> str:
        elements = self.state.arrays.get(name)
        return UNKNOWN if elements is None or any(element.splits for element in elements) else str(len(elements))


def _edited(value: str, sign: str, pattern: str) -> str:
    if UNKNOWN in value + pattern or len(value) > 1000:
        return UNKNOWN
    if sign == "length":
        return str(len(value))
    if sign[0] in "#%":
        cuts = range(len(value) + 1)
        for cut in cuts if sign in ("#", "%%") else reversed(cuts):
            removed, kept = (value[:cut], value[cut:]) if sign[0] == "#" else (value[cut:], value[:cut])
            if fnmatchcase(removed, pattern):
                return kept
        return value
    old, _, new = pattern.partition("/")
    if sign[0] == "/" and re.fullmatch(r"[^*?[#%]+", old):
        return value.replace(old, new, 1 if sign == "/" else -1)
    return UNKNOWN


def _braces(parts: tuple[sh.Part, ...]) -> list[tuple[sh.Part, ...]]:
    """`{a,b}` and `{1..30}`, where the braces and all between them are plain text."""
    for index, part in enumerate(parts):
        if not isinstance(part, sh.Literal) or part.quoted or "{" not in part.text:
            continue
        if not (found := re.search(r"\{(?:(\d{1,9})\.\.(\d{1,9})|([^{},]*,[^{}]*))\}", part.text)):
            if re.search(r"\{\d+\.\.", part.text):
                return [(sh.Literal(UNKNOWN, False),)]
            continue
        choices = found[3].split(",") if found[3] else sequence(int(found[1]), int(found[2]))
        words: list[tuple[sh.Part, ...]] = []
        for choice in choices:
            chosen = sh.Literal(part.text[: found.start()] + choice + part.text[found.end() :], False)
            words += _braces((*parts[:index], chosen, *parts[index + 1 :]))
            if len(words) > MAX_SEQUENCE:
                return [(sh.Literal(UNKNOWN, False),)]
        return words
    return [parts]


def sequence(first: int, last: int, step: int = 0) -> list[str]:
    step = step or (1 if last >= first else -1)
    numbers = range(first, last + (1 if step > 0 else -1), step)
    return [str(number) for number in numbers] if len(numbers) <= MAX_SEQUENCE else [UNKNOWN]
