"""What only the text of a CREATE TABLE tells: the names of keys, CHECKs and collations."""

import re
from typing import NamedTuple

from migrations_check.sql import Token, tokens_of
from policies.model.database.schema import CheckConstraint


class Definition(NamedTuple):
    key_names: list[str]  # of each REFERENCES, in the order of the text; empty for one that has none
    checks: list[CheckConstraint]
    collations: dict[str, str]  # by the column's name in lower case


def read_definition(sql: str) -> Definition:
    found = Definition([], [], {})
    if not re.search("(?i)constraint|check|collate", sql):
        return found
    for part in _parts(sql):
        name = ""
        for index, token in enumerate(part[:-1]):
            following = part[index + 1]
            if token.keyword == "CONSTRAINT":
                name = following.unquoted
            elif token.keyword == "COLLATE":
                found.collations[part[0].unquoted.lower()] = following.unquoted
            elif token.keyword == "REFERENCES":
                found.key_names.append(name)
            elif token.keyword == "CHECK":
                found.checks.append(CheckConstraint(name, following.text[1:-1].strip()))
            if token.keyword in ("REFERENCES", "CHECK", "PRIMARY", "UNIQUE", "NULL", "DEFAULT", "COLLATE"):
                name = ""
    return found


def _parts(sql: str) -> list[list[Token]]:
    """Each column and constraint. What stands in parentheses within one is a single token."""
    parts: list[list[Token]] = [[]]
    depth = opened = 0
    for token in tokens_of(sql, "sqlite"):
        if token.keyword == "(":
            depth += 1
            opened = token.start if depth == 2 else opened
        elif token.keyword == ")":
            depth -= 1
            if depth == 1:
                parts[-1].append(Token("string", sql[opened : token.end], opened))
        elif depth == 1 and token.keyword == ",":
            parts.append([])
        elif depth == 1:
            parts[-1].append(token)
    return parts
