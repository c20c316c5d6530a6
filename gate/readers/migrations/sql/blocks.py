"""The SQL statements of a PL/pgSQL `DO` block."""

import re
from collections.abc import Iterator

from gate.readers.migrations.sql.cursor import Cursor
from gate.readers.migrations.sql.tokens import statements
from migrations_check.sql import Token
from policies.model.source import UNKNOWN

_OPENERS = {"IF": "THEN", "CASE": "THEN", "FOR": "LOOP", "FOREACH": "LOOP", "WHILE": "LOOP"}
_ONLY_CONTROL = ("RAISE", "NULL", "EXIT", "CONTINUE", "GET", "ASSERT", "RETURN", "OPEN", "FETCH", "CLOSE", "END")


def block_statements(body: Token) -> Iterator[tuple[list[Token], bool]]:
    """Each with whether it may not be reached, or its failure may be swallowed."""
    inner = body.unquoted
    if body.text.endswith("$"):
        start = body.start + (len(body.text) - len(inner)) // 2
        found = statements(inner, "postgresql", start)
    else:
        found = _placed_at(body, inner)
    is_doubtful = any(Cursor(tokens, "postgresql").has("EXCEPTION WHEN") for tokens in found)
    depth, is_declaring = 0, False
    for tokens in found:
        cursor = Cursor(tokens, "postgresql")
        while word := cursor.take(
            *_OPENERS, "ELSIF", "ELSEIF", "WHEN", "ELSE", "EXCEPTION", "LOOP", "BEGIN", "DECLARE", "< <"
        ):
            depth += word in (*_OPENERS, "LOOP")
            is_declaring = word == "DECLARE" or (is_declaring and word != "BEGIN")
            if word == "< <":
                cursor.until((">",))
                cursor.take("> >")
            elif word in (*_OPENERS, "ELSIF", "ELSEIF", "WHEN"):
                cursor.until((closer := _OPENERS.get(word, "THEN"),))
                cursor.take(closer)
        depth -= bool(cursor.at("END IF", "END LOOP", "END CASE"))
        is_doubtful |= bool(cursor.at("RETURN"))
        is_assignment = cursor.peek(1) == "=" or cursor.has(": =")
        if cursor and not (is_declaring or is_assignment or cursor.at(*_ONLY_CONTROL)):
            yield from ((one, is_doubtful or depth > 0) for one in _as_sql(cursor))


def _as_sql(cursor: Cursor) -> list[list[Token]]:
    first = cursor.rest[0]
    if cursor.take("PERFORM"):
        return [[first._replace(keyword="SELECT"), *cursor.rest]]
    if cursor.at("SELECT", "WITH") and cursor.has("INTO") and not cursor.has("INSERT"):  # into a variable
        return [cursor.until(("INTO",)).tokens]
    if not cursor.take("EXECUTE"):
        return [cursor.rest]
    command = cursor.until(("INTO", "USING"))
    if command.take("FORMAT") and command.at("("):
        return _placed_at(first, re.sub(r"%(?:\d+\$)?[sIL]", UNKNOWN, _joined(command.bracketed().until((",",)))))
    return _placed_at(first, _joined(command))


def _joined(cursor: Cursor) -> str:
    """Of `'text' || name || 'text'`."""
    pieces = []
    while cursor:
        piece = cursor.until(("|",)).tokens
        pieces += [one.unquoted for one in piece] if all(one.kind == "string" for one in piece) else [UNKNOWN]
        cursor.take_all("|")
    return "".join(pieces) or UNKNOWN


def _placed_at(token: Token, sql: str) -> list[list[Token]]:
    """Statements that a string holds, each starting where that token does."""
    return [
        [one._replace(start=one.start - tokens[0].start + token.start) for one in tokens]
        for tokens in statements(sql, "postgresql")
    ]
