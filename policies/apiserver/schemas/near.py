"""What was probably meant by a name that the server does not know."""

from collections.abc import Callable, Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import TypeVar

from policies.model.node import Path
from policies.model.submission import field_name

Schema = TypeVar("Schema")
# A schema's fields, each with the schema of what it holds and whether it holds a list of that.
FieldsOf = Callable[[Schema], Mapping[str, tuple[Schema, bool]]]

_FARTHEST = 4  # levels up and down, to where a field may belong


def nearest(name: str, candidates: Collection[str], likeness: float = 0.75) -> str | None:
    by_letters = {_letters(candidate): candidate for candidate in sorted(candidates)}
    found = get_close_matches(_letters(name)[:100], by_letters, 1, likeness)
    return by_letters[found[0]] if found else None


def field_fix(path: Path, beside: Collection[str], root: Schema, fields_of: FieldsOf[Schema], base: Path = ()) -> str:
    """For the unknown field at `path`, which has the keys `beside` next to it. `root` is the schema of `base`."""
    name, levels = str(path[-1]), list(_levels(path[:-1], len(base), root, fields_of))
    own = fields_of(levels[-1][1])
    unused = [field for field in own if field not in beside]
    if meant := nearest(name, unused, 0.85):
        return f"Write `{meant}`." + " Case matters." * (meant.lower() == name.lower())
    if (home := _home(name, levels, fields_of)) is not None:
        return f"Move it under `{home}`." if home else "Move it to the top level of the object."
    if meant := nearest(name, unused) or nearest(name, own):
        return f"Write `{meant}`." if meant in unused else f"Merge it into `{meant}`, or remove it."
    if ":" in name or "=" in name:
        return "Write `key: value`, with a space after the colon."
    return "Remove it." + (f" The fields here are {', '.join(sorted(own))}." if 0 < len(own) <= 8 else "")


def _levels(path: Path, start: int, schema: Schema, fields_of: FieldsOf[Schema]) -> Iterator[tuple[str, Schema]]:
    """Each mapping from the root down to `path`."""
    yield field_name(path[:start]), schema
    for index, step in enumerate(path[start:], start):
        fields = fields_of(schema)
        if isinstance(step, str) and (found := fields.get(step) or fields.get("*")):
            schema, is_list = found
            yield field_name(path[: index + 1 + is_list]), schema


def _home(name: str, levels: list[tuple[str, Schema]], fields_of: FieldsOf[Schema]) -> str | None:
    """The closest other place that has such a field. Too little or too much indentation is likelier than both."""
    homes = []
    for up, start in enumerate(reversed(levels[-_FARTHEST - 1 :])):
        ring = [start]
        for down in range(_FARTHEST - up + 1):
            rank = up + down + bool(up and down)
            homes += [(rank, place) for place, schema in ring if name in fields_of(schema)]
            ring = [
                (f"{place}.{field}{'[]' * is_list}".removeprefix("."), child)
                for place, schema in ring
                for field, (child, is_list) in fields_of(schema).items()
                if field not in ("status", "ephemeralContainers", "managedFields", "*")
            ][:2000]
    return min(homes, key=lambda home: home[0])[1] if homes else None


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
