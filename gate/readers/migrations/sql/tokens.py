"""Splits a script into statements.

sqlglot costs 150 ms to import, and hands most DDL back unparsed, so the statements are read from their tokens.
"""

import re
from typing import Literal, NamedTuple

from migrations_check.sql import tokens_of
from policies.model.database.schema import Dialect
from policies.model.source import UNKNOWN

_WITH_A_BODY = ("TRIGGER", "PROCEDURE", "FUNCTION", "EVENT")
_OWN_DELIMITER = "\0"  # stands for the one that MySQL's `DELIMITER` has set
_NEVER_CLOSED = ("'", '"', "`", "/*")


class Token(NamedTuple):
    kind: Literal["string", "name", "word", "sign"]
    text: str  # as written
    start: int
    key: str  # a word in upper case, or a sign; empty for what is quoted

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def unquoted(self) -> str:
        if self.key:
            return self.text
        quote = self.text[-1]
        if quote == "$":
            tag = self.text.index("$", 1) + 1
            return self.text[tag:-tag]
        return self.text[1:-1] if quote == "]" else self.text[self.text.index(quote) + 1 : -1].replace(quote * 2, quote)


def statements(sql: str, dialect: Dialect | None, offset: int = 0) -> list[list[Token]]:
    """`offset` is where `sql` starts in the text that it is part of."""
    tokens = _tokens(sql, dialect or "postgresql", offset)
    if dialect is None and (is_broken(tokens) or any(one.key == "DELIMITER" for one in tokens[:1])):
        tokens = _tokens(sql, "mysql", offset)
    found: list[list[Token]] = [[]]
    brackets = blocks = 0
    has_body = False
    for position, token in enumerate(tokens):
        current = found[-1]
        if token.key == _OWN_DELIMITER or (token.key == ";" and brackets <= 0 and blocks <= 0):
            found.append([])
            brackets, blocks, has_body = 0, 0, False
            continue
        if token.key in _NEVER_CLOSED:
            current += tokens[position:]
            break
        current.append(token)
        brackets += (token.key == "(") - (token.key == ")")
        if token.key in _WITH_A_BODY and current[0].key == "CREATE" and len(current) < 12:
            has_body |= not any(one.key in ("TABLE", "INDEX", "VIEW") for one in current)
        elif has_body and not brackets and current[-2].key not in ("END", "."):
            following = "".join(one.key for one in tokens[position + 1 : position + 2])
            is_end = token.key == "END" and following not in ("IF", "LOOP", "WHILE", "REPEAT")
            blocks += (token.key in ("BEGIN", "CASE")) - is_end
    return [statement for statement in found if statement]


def is_broken(tokens: list[Token]) -> bool:
    return any(token.key in _NEVER_CLOSED for token in tokens)


def on_one_line(tokens: list[Token]) -> str:
    pairs = zip(tokens[:1] + tokens, tokens, strict=False)
    return "".join(" " * (token.start > before.end) + token.text for before, token in pairs)


def _tokens(sql: str, dialect: Dialect, offset: int) -> list[Token]:
    found = []
    for kind, lexed, start, end in tokens_of(_for_the_server(sql, dialect).replace(UNKNOWN, "_"), dialect):
        text = sql[start:end] if lexed != _OWN_DELIMITER else lexed
        found.append(Token(kind, text, start + offset, text.upper() if kind in ("word", "sign") else ""))
    return found


def _for_the_server(sql: str, dialect: Dialect) -> str:
    """With blanks for what only psql or the mysql client reads, so that everything else keeps its place."""
    if dialect != "mysql":
        return re.sub(r"(?m)^\\[a-z]+\b.*", lambda found: " " * len(found[0]), sql)
    # MySQL runs what stands in `/*!50100 ... */`.
    sql = re.sub(r"(?s)(/\*M?!\d*)(.*?)\*/", lambda found: " " * len(found[1]) + found[2] + "  ", sql)
    first, *rest = re.split(r"(?mi)^([ \t]*DELIMITER[ \t]+(\S+))", sql)
    for line, delimiter, part in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        marked = part if delimiter == ";" else part.replace(delimiter, _OWN_DELIMITER.ljust(len(delimiter)))
        first += " " * len(line) + marked
    return first
