"""Splits a script into statements.

sqlglot costs 150 ms to import, and hands most DDL back unparsed, so the statements are read from their tokens.
"""

import re

from migrations_check.sql import Token, tokens_of
from policies.model.database.schema import Dialect
from policies.model.source import UNKNOWN

_WITH_A_BODY = ("TRIGGER", "PROCEDURE", "FUNCTION", "EVENT")
_OWN_DELIMITER = "\0"  # stands for the one that MySQL's `DELIMITER` has set
_NEVER_CLOSED = ("'", '"', "`", "/*")


def statements(sql: str, dialect: Dialect | None, offset: int = 0) -> list[list[Token]]:
    """`offset` is where `sql` starts in the text that it is part of."""
    tokens = _tokens(sql, dialect or "postgresql", offset)
    if dialect is None and (is_broken(tokens) or any(one.keyword == "DELIMITER" for one in tokens[:1])):
        tokens = _tokens(sql, "mysql", offset)
    found: list[list[Token]] = [[]]
    brackets = blocks = 0
    has_body = False
    for position, token in enumerate(tokens):
        current = found[-1]
        if token.keyword == _OWN_DELIMITER or (token.keyword == ";" and brackets <= 0 and blocks <= 0):
            found.append([])
            brackets, blocks, has_body = 0, 0, False
            continue
        if token.keyword in _NEVER_CLOSED:
            current += tokens[position:]
            break
        current.append(token)
        brackets += (token.keyword == "(") - (token.keyword == ")")
        if token.keyword in _WITH_A_BODY and current[0].keyword == "CREATE" and len(current) < 12:
            has_body |= not any(one.keyword in ("TABLE", "INDEX", "VIEW") for one in current)
        elif has_body and not brackets and current[-2].keyword not in ("END", "."):
            following = "".join(one.keyword for one in tokens[position + 1 : position + 2])
            is_end = token.keyword == "END" and following not in ("IF", "LOOP", "WHILE", "REPEAT")
            blocks += (token.keyword in ("BEGIN", "CASE")) - is_end
    return [statement for statement in found if statement]


def is_broken(tokens: list[Token]) -> bool:
    return any(token.keyword in _NEVER_CLOSED for token in tokens)


def on_one_line(tokens: list[Token]) -> str:
    pairs = zip(tokens[:1] + tokens, tokens, strict=False)
    return "".join(" " * (token.start > before.end) + token.text for before, token in pairs)


def _tokens(sql: str, dialect: Dialect, offset: int) -> list[Token]:
    found = []
    for token in tokens_of(_for_the_server(sql, dialect).replace(UNKNOWN, "_"), dialect):
        text = token.text if token.text == _OWN_DELIMITER else sql[token.start : token.end]
        found.append(Token(token.kind, text, token.start + offset, token.keyword and text.upper()))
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
