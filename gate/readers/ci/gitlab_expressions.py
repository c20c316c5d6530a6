"""The expressions of GitLab's `if`: true, false, or None when that cannot be known."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from policies.model.source import UNKNOWN

Variables = Mapping[str, str | None]  # None for one that is not set; any that is not listed is unknown

_LITERAL = r""""[^"]*"|'[^']*'|/(?:\\.|[^/\\])*/[a-z]*"""
_TOKEN = rf"{_LITERAL}|\$\{{?\w+\}}?|[=!][=~]|&&|\|\||\w+|\S"


def all_of(truths: Iterable[bool | None]) -> bool | None:
    seen = set(truths)
    return False if False in seen else None if None in seen else True


def any_of(truths: Iterable[bool | None]) -> bool | None:
    seen = set(truths)
    return True if True in seen else None if None in seen else False


def holds(expression: str, variables: Variables) -> bool | None:
    return _holds(_tokens(expression), variables)


def matches(text: str, literal: str) -> bool | None:
    """GitLab's patterns never backtrack; one that could do so for long here is left unknown."""
    pattern, _, flags = literal[1:].rpartition("/")
    if literal[:1] != "/" or re.search(r"\)[*+{]|\[[\[:]", pattern) or len(re.findall("[*+]", pattern)) > 5:
        return None
    try:
        return bool(re.search(pattern, text[:40], re.I if "i" in flags else 0))
    except re.error:
        return None


def literals_in(expression: str, variable: str) -> list[str]:
    """What the variable is compared with. For a pattern, a text that is likely to fit it."""
    found = []
    for literal in re.findall(rf"\$\{{?{variable}\}}? *[=!][=~] *({_LITERAL})", expression):
        if literal[0] != "/":
            found.append(literal[1:-1])
            continue
        for choice in re.sub(r"(?<!\\)(\?:|[()^$?])", "", literal[1:].rpartition("/")[0]).split("|"):
            example = re.sub(r"(\\d|\[0-9\]|(?<!\\)\.)[*+]?", "1", choice).replace("\\", "")
            found += [example] if matches(example, literal) else []
    return [text for text in found if text]


@lru_cache(maxsize=1024)
def _tokens(expression: str) -> tuple[str, ...]:
    return tuple(re.findall(_TOKEN, expression))


def _holds(tokens: tuple[str, ...], variables: Variables) -> bool | None:
    for joiner, combine in (("||", any_of), ("&&", all_of)):
        depth = 0
        for index, token in enumerate(tokens):
            depth += (token == "(") - (token == ")")
            if token == joiner and not depth:
                return combine(_holds(side, variables) for side in (tokens[:index], tokens[index + 1 :]))
    if tokens[:1] == ("(",) and tokens[-1] == ")":
        return _holds(tokens[1:-1], variables)
    values = [_value(token, variables) for token in tokens[::2]]
    if UNKNOWN in values or len(tokens) not in (1, 3):
        return None
    if len(tokens) == 1:
        return bool(values[0])
    agree = matches(values[0] or "", values[1] or "") if "~" in tokens[1] else values[0] == values[1]
    return None if agree is None else agree == (tokens[1][0] == "=")


def _value(token: str, variables: Variables) -> str | None:
    if token[0] == "$":
        return variables.get(token.strip("${}"), UNKNOWN)
    if token[0] in "'\"":
        return UNKNOWN if "$[[" in token else token[1:-1]
    return None if token == "null" else token if token[0] == "/" else UNKNOWN
