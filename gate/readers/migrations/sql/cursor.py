"""A place among a statement's tokens."""

from collections.abc import Collection

from gate.readers.migrations.sql.tokens import on_one_line
from migrations_check.sql import Token
from policies.model.database.schema import Dialect, TableName
from policies.model.source import UNKNOWN

_DEPTHS = {"(": 1, "[": 1, ")": -1, "]": -1}


class NotUnderstood(Exception):
    pass


class Cursor:
    def __init__(self, tokens: list[Token], dialect: Dialect | None) -> None:
        self.tokens, self.dialect, self.position = tokens, dialect, 0

    def __bool__(self) -> bool:
        return self.position < len(self.tokens)

    @property
    def rest(self) -> list[Token]:
        return self.tokens[self.position :]

    @property
    def text(self) -> str:
        return on_one_line(self.rest)

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.position + ahead].keyword if self.position + ahead < len(self.tokens) else ""

    def next(self) -> Token:
        if not self:
            raise NotUnderstood
        self.position += 1
        return self.tokens[self.position - 1]

    def at(self, *phrases: str) -> str:
        """The first of these phrases that comes next, if any does."""
        for phrase in phrases:
            if all(self.peek(ahead) == word for ahead, word in enumerate(phrase.split())):
                return phrase
        return ""

    def take(self, *phrases: str) -> str:
        phrase = self.at(*phrases)
        self.position += len(phrase.split())
        return phrase

    def take_all(self, *phrases: str) -> list[str]:
        return list(iter(lambda: self.take(*phrases), ""))

    def expect(self, *phrases: str) -> str:
        if not (phrase := self.take(*phrases)):
            raise NotUnderstood
        return phrase

    def has(self, phrase: str) -> bool:
        """Whether it stands further on, outside brackets."""
        ahead = Cursor(self.rest, self.dialect)
        while ahead and not ahead.at(phrase):
            ahead.skip()
        return bool(ahead)

    def name(self) -> str:
        """PostgreSQL folds a bare name to lower case; SQLite ignores case, so that is also the guess for any."""
        token = self.next()
        if token.kind == "word":
            return token.text if self.dialect in ("mysql", "sqlite") else token.text.lower()
        if token.kind not in ("name", "string"):
            raise NotUnderstood
        return token.unquoted

    def table(self) -> TableName:
        parts = [self.name()]
        while self.take("."):
            parts.append(self.name())
        return TableName(parts[-1], "".join(parts[-2:-1]))

    def skip(self) -> None:
        """One token, or all that a bracket holds."""
        depth = _DEPTHS.get(self.next().keyword, 0)
        while depth > 0 and self:
            depth += _DEPTHS.get(self.next().keyword, 0)

    def until(self, words: Collection[str]) -> "Cursor":
        start = self.position
        while self and self.peek() not in words:
            self.skip()
        return Cursor(self.tokens[start : self.position], self.dialect)

    def bracketed(self) -> "Cursor":
        self.expect("(")
        inner = self.until((")",))
        self.expect(")")
        return inner

    def parts(self) -> list["Cursor"]:
        """What is left, split at its commas."""
        found = []
        while self:
            found.append(self.until((",",)))
            self.take(",")
        return found

    def columns(self) -> tuple[str, ...]:
        """A bracketed list, in which an expression stands as an empty name."""
        return self.keys()[0]

    def keys(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """An index's columns, and the SQL of those that are expressions, without their order or operator class."""
        parts = self.bracketed().parts()
        columns = tuple(part._column() for part in parts)
        return columns, tuple(part._expression() for part, name in zip(parts, columns, strict=True) if not name)

    def _expression(self) -> str:
        last_bracket = max((at for at, token in enumerate(self.tokens) if token.keyword == ")"), default=-1)
        return on_one_line(self.tokens[: last_bracket + 1]) or UNKNOWN

    def _column(self) -> str:
        if not self or self.rest[0].kind not in ("word", "name"):
            return ""
        name = self.name()
        if self.peek() == "(" and self.peek(1).isdigit() and self.peek(2) == ")":  # MySQL's prefix length
            return name if self.dialect == "mysql" else ""
        is_plain = all(token.kind != "sign" for token in self.rest) and not self.at("IS", "AND", "OR", "AT")
        return name if is_plain or UNKNOWN in name else ""
