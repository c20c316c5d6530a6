"""Values that a condition may accept, guessed from its own literals. The database is the judge."""

import re
import string
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from itertools import pairwise

from migrations_check.rehearsal.rows.shapes import Shape, quoted_in
from migrations_check.rehearsal.rows.values import array_of, plain

_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?![\w.])")
_USUAL_TEXT = ("user{n}@example.com", "https://example.com/{n}", "text{n}", "TEXT{n}", "+1555010{n:04}", '{{"n": {n}}}')
_ATOM = re.compile(r"(\[\^?\]?(?:\[:\w+:\]|\\.|[^]])*\]|\\.|.)(?:\{(\d+),?\d*\}|([*+?]))?\??", re.DOTALL)
_GROUP = re.compile(r"(?<!\\)\((?:\?:)?((?:\\.|\[[^]]*\]|[^()\\])*)\)(?:\{(\d+),?\d*\}|([*+?]))?")
_POSIX = {"alpha": "a-zA-Z", "alnum": "a-zA-Z0-9", "digit": "0-9", "lower": "a-z", "upper": "A-Z", "space": " "}
_ALPHABET = string.ascii_lowercase + string.ascii_uppercase + string.digits + string.punctuation + " "


def guesses(shape: Shape, conditions: Iterable[str], n: int) -> list[str]:
    """The likeliest first. `n` varies them, for columns that must be unique."""
    sql = " ".join((*conditions, *shape.conditions))
    texts = list(dict.fromkeys(quoted_in(sql)))
    # PostgreSQL prints a list as an array, at times.
    texts += (
        item.strip('"') for text in list(texts) if re.fullmatch(r"\{[^:]*\}", text) for item in text[1:-1].split(",")
    )
    numbers = [Decimal(number) for number in dict.fromkeys(_NUMBER.findall(sql))]
    match shape.family:
        case "integer" | "decimal" | "float" | "year":
            found = _numbers(numbers, n, shape.family in ("integer", "year"))
        case "date" | "timestamp":
            found = _dates(texts, numbers, n)
        case "text":
            found = (text for text in _texts(texts, numbers, n, bool(sql)) if len(text) <= (shape.size or len(text)))
        case "binary":
            found = (str(n).zfill(int(length)) for length in numbers if 0 < length <= 1024)
        case "json":
            keys = ", ".join(f'"{key}": "{n}"' for text in texts if re.fullmatch(r"\w+", key := text.lstrip("$.")))
            found = iter([f"{{{keys}}}", "{}", "[]", f"[{n}]", f'"{n}"', str(n)])
        case "array":
            element = shape.parts[0]
            sized = (array_of(*[plain(element, n)] * int(length)) for length in numbers if 0 < length <= 64)
            found = iter([*sized, *map(array_of, guesses(element, [sql], n)), "{}"])
        case "enum":
            found = iter(_rotated(list(shape.labels), n))
        case "boolean":
            found = iter("10")
        case _:
            found = iter(texts)
    return list(dict.fromkeys(found))


def _rotated(items: list[str], n: int) -> list[str]:
    """So that the rows take turns at the values of a list."""
    start = (n - 1) % len(items) if items else 0
    return items[start:] + items[:start]


def _numbers(numbers: list[Decimal], n: int, is_whole: bool) -> Iterator[str]:
    near = [number + step for step in (n % 100, -(n % 100), 1, -1) for number in numbers]
    middles = [(low + high) / 2 for low, high in pairwise(numbers)]
    multiples = [number * n for number in numbers]
    texts = [str(int(number) if is_whole else number) for number in (*numbers, *near, *middles, *multiples)]
    yield from _rotated(texts[: len(numbers)], n)
    yield from texts[len(numbers) :]
    yield from ("0", "1", "2", "-1")


def _dates(texts: list[str], numbers: list[Decimal], n: int) -> Iterator[str]:
    years = (f"{number}-01-01" for number in numbers if 1900 < number < 2200)
    for text in (*texts, *years):
        with suppress(ValueError, OverflowError):
            day = date.fromisoformat(text[:10])
            yield from (str(day + timedelta(days)) for days in (n % 25 + 1, -(n % 25) - 1, 1, -1))
            yield text
    yield from (f"{year}-01-{n % 28 + 1:02}" for year in (1990, 2036, 2037))


def _texts(texts: list[str], numbers: list[Decimal], n: int, is_bound: bool) -> Iterator[str]:
    patterns = [text for text in texts if re.search(r"[][^$\\*+|]", text)]
    likes = [text for text in texts if "%" in text or "__" in text]
    yield from _rotated([text for text in texts if text not in patterns and text not in likes], n)
    yield from (text.replace("%", str(n)).replace("_", "a") for text in likes)
    yield from (matching(text, n) for text in patterns)
    yield from patterns
    for length in (int(number) + step for number in numbers for step in (0, 1) if 0 < number <= 1024):
        yield from (str(n).rjust(length, filler)[-length:] for filler in "aA0")
    yield from (form.format(n=n) for form in _USUAL_TEXT if is_bound)


def matching(pattern: str, n: int) -> str:
    """Text that a simple regular expression matches: the first of alternatives, and the fewest repeats."""

    def times(count: str | None, mark: str | None) -> int:
        return min(int(count), 1024) if count else int(mark in (None, "+"))

    def character(atom: str) -> str:
        nonlocal n
        atom = re.sub(r"\[:(\w+):\]", lambda found: _POSIX.get(found[1], "a"), atom)
        try:
            allowed = re.findall(atom, _ALPHABET)
        except re.error:
            allowed = []
        choices = [one for one in allowed if one.isalnum()] or allowed or [""]
        n, place = divmod(n, len(choices))
        return str(choices[place])

    replaced = 1
    while replaced and len(pattern) < 10_000:
        pattern, replaced = _GROUP.subn(lambda group: group[1].split("|")[0] * times(group[2], group[3]), pattern)
    atoms = _ATOM.finditer(pattern.split("|")[0].removeprefix("^").removesuffix("$"))
    return "".join(character(atom[1]) for atom in atoms for _ in range(times(atom[2], atom[3])))
