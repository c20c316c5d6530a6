"""The text of SQL: its tokens, its literals and its integer types."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from policies.model.database.schema import Dialect

INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "integer": 32, "bigint": 64}

_DOUBLED = r"{0}(?:[^{0}]|{0}{0})*+{0}"
_ESCAPED = r"{0}(?:[^{0}\\]|\\.|{0}{0})*+{0}"
_BLOCK = r"/\*.*?\*/"
# Comments, strings and quoted names. MySQL runs what stands in `/*! */`, so that is no comment.
_QUOTING = {
    "postgresql": (
        r"--[^\n\r]*",
        "[Ee]" + _ESCAPED.format("'") + "|" + _DOUBLED.format("'") + r"|(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)",
        _DOUBLED.format('"'),
    ),
    "mysql": (
        r"(?:--(?=\s|\Z)|#)[^\n]*|(?!/\*M?!)" + _BLOCK,
        _ESCAPED.format("'") + "|" + _ESCAPED.format('"'),
        _DOUBLED.format("`"),
    ),
    "sqlite": (
        r"--[^\n]*|" + _BLOCK,
        _DOUBLED.format("'"),
        _DOUBLED.format('"') + "|" + _DOUBLED.format("`") + r"|\[[^\]]*\]",
    ),
}


class Token(NamedTuple):
    kind: Literal["string", "name", "word", "sign"]
    text: str  # as written
    start: int
    keyword: str = ""  # a word in upper case, or a sign; empty for what is quoted

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def unquoted(self) -> str:
        if self.keyword:
            return self.text
        quote = self.text[-1]
        if quote == "$":
            tag = self.text.index("$", 1) + 1
            return self.text[tag:-tag]
        if quote == "]":
            return self.text[1:-1]
        return self.text[self.text.index(quote) + 1 : -1].replace(quote * 2, quote)


def tokens_of(sql: str, dialect: Dialect) -> Iterator[Token]:
    """So that no string is taken for code. Comments are left out; a quote or a comment that is left open is a sign."""
    comment, string, name = _QUOTING[dialect]
    pattern = re.compile(
        rf"\s+|{comment}|(?P<string>{string})|(?P<name>{name})|(?P<word>\w[\w$]*)|(?P<sign>/\*|.)", re.S
    )
    position = 0
    while found := pattern.match(sql, position):
        position = found.end()
        if dialect == "postgresql" and found[0] == "/*" and (end := _end_of_nested_comment(sql, position)):
            position = end
        elif kind := found.lastgroup:
            keyword = found[0].upper() if kind in ("word", "sign") else ""
            yield Token(kind, found[0], found.start(), keyword)  # type: ignore[arg-type]


def text_literal(text: str, dialect: Dialect) -> str:
    escaped = text.replace("\\", "\\\\") if dialect == "mysql" else text
    return "'" + escaped.replace("'", "''") + "'"


def mentions(text: str, name: str) -> bool:
    """As a whole word, in any case."""
    return bool(name) and name.lower() in text.lower() and bool(re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", text))


def _end_of_nested_comment(sql: str, position: int) -> int | None:
    depth = 1
    for mark in re.compile(r"/\*|\*/").finditer(sql, position):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return None
