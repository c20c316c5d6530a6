"""Shell arithmetic, as far as counters and deadlines need it."""

import operator
import re
from collections.abc import Callable

from gate.readers.shell.state import State
from policies.model.source import UNKNOWN, Location, Value

_LEVELS: tuple[dict[str, Callable[[int, int], int]], ...] = (
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": operator.floordiv, "%": operator.mod},
)
_TOKEN = r"\w+|\+\+|--|&&|\|\||[-+*/%<>=!]=|\S"


def calculate(expression: str, state: State, at: Location) -> tuple[int | None, State]:
    """The value, if it can be known, and the state after the expression's assignments."""
    calculation = _Calculation(re.findall(_TOKEN, expression), state, at)
    value = calculation.assignment()
    while calculation.take(","):
        value = calculation.assignment()
    if not calculation.tokens:
        return value, calculation.state
    for name in re.findall(r"([A-Za-z_]\w*)\s*(?:\+\+|--|(?:[-+*/%|&^]|<<|>>)?=(?!=))", expression):
        state = state.assign(name, Value(UNKNOWN, at))
    return None, state


def as_number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\s*-?[0-9]{1,18}\s*", text) else None


class _Calculation:
    def __init__(self, tokens: list[str], state: State, at: Location) -> None:
        self.tokens, self.state, self._at = tokens[::-1], state, at

    def take(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else ""

    def assignment(self) -> int | None:
        if len(self.tokens) < 2 or self.tokens[-2] not in ("=", "+=", "-=", "*=", "/=", "%="):
            return self._binary(0) if self.tokens else 1
        name, sign = self.tokens.pop(), self.tokens.pop()[:-1]
        value = self.assignment()
        return self._store(name, _apply(sign, self._load(name), value) if sign else value)

    def _binary(self, level: int) -> int | None:
        if level == len(_LEVELS):
            return self._unary()
        value = self._binary(level + 1)
        while sign := self.take(*_LEVELS[level]):
            value = _apply(sign, value, self._binary(level + 1))
        return value

    def _unary(self) -> int | None:
        if sign := self.take("!", "-", "+"):
            return _apply("==" if sign == "!" else sign, 0, self._unary())
        if self.take("("):
            value = self.assignment()
            return value if self.take(")") else None
        step = self.take("++", "--")
        token = self.tokens.pop() if self.tokens else UNKNOWN
        if not token.isidentifier():
            return as_number(token)
        before = self._load(token)
        if step:
            return self._store(token, _apply(step[0], before, 1))
        if step := self.take("++", "--"):
            self._store(token, _apply(step[0], before, 1))
        return before

    def _load(self, name: str) -> int | None:
        value = self.state.lookup(name)
        return as_number(value.text or "0") if value else 0 if self.state.is_unset(name) else None

    def _store(self, name: str, number: int | None) -> int | None:
        self.state = self.state.assign(name, Value(UNKNOWN if number is None else str(number), self._at))
        return number


def _apply(sign: str, left: int | None, right: int | None) -> int | None:
    if (sign == "&&" and 0 in (left, right)) or (sign == "||" and (left or right)):
        return int(sign == "||")
    if left is None or right is None or (sign in "/%" and right == 0):
        return None
    return int(next(level[sign] for level in _LEVELS if sign in level)(left, right))
