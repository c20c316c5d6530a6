"""What was probably meant by a name that the server does not know."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from policies.model.node import Path
from policies.model.submission import field_name

# A schema's fields, each with the schema of what it holds and whether it holds a list of that. `*` is any key.
FieldsOf = Callable[[Any], Mapping[str, tuple[Any, bool]]]

_FARTHEST = 4  # levels up and down, to where a field may belong
_WIDEST = 2000
_NEVER_MEANT = ("status", "ephemeralContainers", "managedFields", "ownerReferences", "*")


class _Place(NamedTuple):
    name: str
    schema: Any
    written: Any
    unwritten: int = 0  # how many of the levels on the way would have to be added


def nearest(name: str, candidates: Collection[str], likeness: float = 0.75) -> str | None:
    from difflib import get_close_matches

    letters, by_letters = _letters(name)[:100], {_letters(candidate): candidate for candidate in sorted(candidates)}
    swapped = (f"{letters[:at]}{letters[at + 1]}{letters[at]}{letters[at + 2 :]}" for at in range(len(letters) - 1))
    alike = [one for one in (letters, *swapped) if one in by_letters]
    found = alike or get_close_matches(letters, by_letters, 1, likeness)
    return by_letters[found[0]] if found else None


def field_fix(path: Path, base: Path, written: Any, schema: Any, fields_of: FieldsOf, otherwise: str = "") -> str:
    """For the unknown field at `path`. `written` stands at `base`, and has `schema`."""
    name, levels = str(path[-1]), list(_levels(path[:-1], _Place(field_name(base), schema, written), base, fields_of))
    own = fields_of(levels[-1].schema)
    unused = [field for field in own if not _has(levels[-1].written, field)]
    if meant := nearest(name, unused, 0.85):
        return f"Write `{meant}`." + " Case matters." * (meant.lower() == name.lower())
    if (home := _home(name, levels, fields_of)) is not None:
        return f"Move it under `{home}`." if home else "Move it to the top level of the object."
    if meant := nearest(name, unused) or nearest(name, own):
        return f"Write `{meant}`." if meant in unused else f"Merge it into `{meant}`, or remove it."
    return otherwise or "Remove it." + (f" The fields here are {', '.join(sorted(own))}." if 0 < len(own) <= 8 else "")


def _levels(path: Path, root: _Place, base: Path, fields_of: FieldsOf) -> Iterator[_Place]:
    """Each mapping from the root down to `path`."""
    yield root
    _, schema, written, _ = root
    for index, step in enumerate(path[len(base) :], len(base)):
        written = written[step]
        if isinstance(step, str):
            fields = fields_of(schema)
            schema = (fields.get(step) or fields.get("*") or (schema, False))[0]
        if isinstance(written, dict):
            yield _Place(field_name(path[: index + 1]), schema, written)


def _home(name: str, levels: list[_Place], fields_of: FieldsOf) -> str | None:
    """The closest other place that lacks such a field. One that is already written is likelier than one that is not."""
    parent = "." + levels[-1].name.rpartition(".")[2]
    best: tuple[int, str | None] = (2 * _FARTHEST, None)
    for up, start in enumerate(reversed(levels[-_FARTHEST - 1 :])):
        queue = [(up, start)]
        for distance, place in queue:
            if (rank := distance + place.unwritten) >= best[0] or len(queue) > _WIDEST:
                continue
            is_aside = bool(up and place.unwritten)
            # A Pod's `securityContext` is taken for a container's, but one kind of volume not for another.
            is_likely = not is_aside or place.name.endswith(parent)
            if is_likely and name in fields_of(place.schema) and not _has(place.written, name):
                best = rank, place.name
            elif distance < _FARTHEST and not is_aside and place.unwritten < 3:
                queue += ((distance + 1, child) for child in _children(place, fields_of))
    return best[1]


def _children(place: _Place, fields_of: FieldsOf) -> Iterator[_Place]:
    for field, (schema, is_list) in fields_of(place.schema).items():
        if field not in _NEVER_MEANT and fields_of(schema):
            is_written = _has(place.written, field)
            written = place.written[field] if is_written else None
            written = written[0] if isinstance(written, list) and len(written) == 1 else written
            name = f"{place.name}.{field}{'[]' * is_list}".removeprefix(".")
            yield _Place(name, schema, written, place.unwritten + (not is_written))


def _has(written: Any, field: str) -> bool:
    return isinstance(written, dict) and field in written


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
