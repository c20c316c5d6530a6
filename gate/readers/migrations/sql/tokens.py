"""Splits SQL into statements and tokens.

sqlglot costs 150 ms to import, and hands most DDL back unparsed, so the little that is needed is done here.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple, cast

from policies.model.database.schema import Dialect
from policies.model.source import UNKNOWN

TokenKind = Literal["word", "quoted", "string", "symbol", "end", "broken"]
_WITH_A_BODY = ("TRIGGER", "PROCEDURE", "FUNCTION", "EVENT")


class Token(NamedTuple):
    kind: TokenKind
    text: str  # as written
    start: int
    key: str  # a word in upper case, or a symbol; empty for what is quoted

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def unquoted(self) -> str:
        if self.kind not in ("quoted", "string"):
            return self.text
        quote = self.text[-1]
        if quote == "$":
            tag = self.text.index("$", 1) + 1
            return self.text[tag:-tag]
        return self.text[1:-1] if quote == "]" else self.text[self.text.index(quote) + 1 : -1].replace(quote * 2, quote)


def statements(sql: str, dialect: Dialect | None, start: int = 0, end: int | None = None) -> list[list[Token]]:
    """A quote or comment that never closes leaves a `broken` token."""
    tokens = list(_tokens(sql, dialect, start, len(sql) if end is None else end))
    if dialect is None and tokens and tokens[-1].kind == "broken":
        return statements(sql, "mysql", start, end)
    found: list[list[Token]] = [[]]
    brackets = blocks = 0
    has_body = False
    for position, token in enumerate(tokens):
        current = found[-1]
        if token.kind == "end" or (token.key == ";" and brackets <= 0 and blocks <= 0):
            found.append([])
            brackets, blocks, has_body = 0, 0, False
            continue
        current.append(token)
        brackets += (token.key == "(") - (token.key == ")")
        if token.key in _WITH_A_BODY and current[0].key == "CREATE" and len(current) < 12:
            has_body |= not any(one.key in ("TABLE", "INDEX", "VIEW") for one in current)
        elif has_body and not brackets and current[-2].key not in ("END", "."):
            closes_other = [one.key for one in tokens[position + 1 : position + 2]]
            is_end = token.key == "END" and closes_other not in (["IF"], ["LOOP"], ["WHILE"], ["REPEAT"])
            blocks += (token.key in ("BEGIN", "CASE")) - is_end
    return [statement for statement in found if statement]


def on_one_line(tokens: list[Token]) -> str:
    return "".join(
        " " * (token.start > before.end) + token.text
        for before, token in zip(tokens[:1] + tokens, tokens, strict=False)
    )


def _tokens(sql: str, dialect: Dialect | None, position: int, end: int) -> Iterator[Token]:
    pattern = _pattern(dialect, "")
    while found := pattern.search(sql, position, end):
        kind, text, position = found.lastgroup, found[0], found.end()
        if kind == "delimiter":
            pattern = _pattern(dialect, text.split()[1].strip(";") and text.split()[1])
        elif kind == "comment" and (closing := _comment_end(sql, position, end, nests=dialect == "postgresql")):
            position = closing
        elif kind in ("comment", "broken"):
            yield Token("broken", text, found.start(), "")
            return
        elif kind != "skipped":
            key = text.upper() if kind in ("word", "symbol") else ""
            yield Token(cast("TokenKind", kind), text, found.start(), key)


def _comment_end(sql: str, position: int, end: int, nests: bool) -> int | None:
    depth = 1
    for mark in re.compile(r"/\*|\*/" if nests else r"\*/").finditer(sql, position, end):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return None


@cache
def _pattern(dialect: Dialect | None, delimiter: str) -> re.Pattern[str]:
    is_mysql = dialect == "mysql"
    escaping = r"'(?:[^'\\]++|\\.|'')*+'"
    dollars = r"\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?\$(?P=tag)\$"
    kinds = {
        "end": re.escape(delimiter) if delimiter else r"(?!)",
        "delimiter": r"(?mi:^DELIMITER[ \t]+\S+)",
        # MySQL runs what stands in `/*!50100 ... */`. A line that starts with a backslash is for psql.
        "skipped": r"--(?:[ \t][^\n]*|(?=\s|\Z))|#[^\n]*|/\*M?!\d*|\*/" if is_mysql else r"--[^\n]*|(?m:^\\[^\n]*)",
        "comment": r"/\*",
        "string": f"[nN]?{escaping}" if is_mysql else rf"[eE]{escaping}|'(?:[^']++|'')*+'|{dollars}",
        "quoted": r'"(?:[^"]++|"")*+"|`(?:[^`]++|``)*+`' + (r"|\[[^\]]+\]" if dialect == "sqlite" else ""),
        "word": rf"[\w{UNKNOWN}][\w{UNKNOWN}{'' if '$' in delimiter else '$'}]*",
        "broken": r"""['"`]""",
        "symbol": r"::|:=|\S",
    }
    return re.compile("|".join(f"(?P<{kind}>{source})" for kind, source in kinds.items()), re.DOTALL)
