"""Tells a placeholder, which anyone could guess or look up, from a value that someone made to be secret."""

from __future__ import annotations

import re

# Too long to turn up by chance, so these count wherever they stand, even before a random tail.
_PHRASES = (
    r"change(?:me|this|itin|before|inprod|forprod|onprod)|(?:please|must|tobe)(?:change|replace|set)"
    r"|replace(?:me|this|with|before|inprod)|placeholder|insecure|notsecure|donotuse|dontuse|notforprod"
    r"|not(?:a|so|very|really)?(?:real)?secret|keyboardcat|willneverguess|hardtoguess|overrideme|fillmein|goeshere"
    r"|0123456789|abcdefghij"
)
# One of these marks a value that is made of words.
_MARKS = (
    r"change|changeit|default|demo|dev|devel|development|dummy|example|fake|fallback|fixme|insert|local|mock|replace|"
    r"sample|tbd|temp|temporary|test|testing|todo|unsafe|your"
)
# A value that is made only of these says nothing but that it is a secret.
_FILLER = (
    r"(?:secrets?|password|passwd|passw0rd|pass|phrase|key|token|api|jwt|session|signing|cookie|app|auth|access|refresh"
    r"|super|very|really|top|my|our|some|the|this|is|a|an|long|random|strong|secure|string|value|here|goes|admin|flask"
    r"|django|dev|test|your|default|dummy|fake|example|local|foo|bar|baz|blah|shh+|qwerty|asdf|abc(?:def?)?|xyz|letmein)"
)
_ENDING = r"(?:0?1(?:2(?:3(?:4(?:5(?:6(?:7(?:8(?:90?)?)?)?)?)?)?)?)?)?"
_WORD = r"(?:[a-z]+|[A-Z]+|[A-Za-z][a-z]+(?:[A-Z][a-z]+)+|[A-Z][a-z]+)?[0-9]{0,10}"
_LONGEST = 200


def is_placeholder(value: str) -> bool:
    """A URL is judged by its password."""
    value = value.strip()
    if "://" in value:
        login = re.search(r"://[^/:@\s]*:([^/\s]+)@", value[: 10 * _LONGEST])
        return bool(login and is_placeholder(login[1]))
    if not value or len(value) > _LONGEST:
        return False
    squashed = re.sub(r"[\W_]", "", value).lower()
    if re.search(_PHRASES, squashed) or re.fullmatch(r"<[^<>]+>|(.)\1{2,}|(?:\w+[-_])*[xX]{4,}[-_xX]*", value):
        return True
    if not all(re.fullmatch(_WORD, chunk) for chunk in re.split(r"[\W_]+", value)) and len(value) > 16:
        return False
    if re.fullmatch(_FILLER + "{0,12}" + _ENDING, squashed):
        return len(squashed) > 2
    return value.count(" ") < 6 and any(re.fullmatch(_MARKS, word) for word in words_of(value))


def words_of(text: str) -> list[str]:
    """`jwtSecret`, `JWT_SECRET` and `jwt-secret` are the same two words."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+", text)]
