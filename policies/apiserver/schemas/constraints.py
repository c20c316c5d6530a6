"""Holds a decoded custom resource against its CRD's limits: enums, patterns, formats, bounds and alternatives."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from policies.apiserver.schemas.custom import EMBEDDED, TYPES
from policies.apiserver.schemas.formats import lacks_format, matches
from policies.model.node import Path
from policies.model.submission import Object, Problem, field_name
from policies.wording import listed, shown

_COUNTED: dict[type, tuple[str, str]] = {
    str: ("Length", "characters"),
    list: ("Items", "items"),
    dict: ("Properties", "keys"),
}
MISSING = "is missing, and its CRD requires it"
_MOST_CHOICES = 12
_MENDS: dict[str, Callable[[str], str]] = {
    "it without spaces at its ends": str.strip,
    "it in lower case": str.lower,
    "it in capitals": str.upper,
}


def violations(value: Any, schema: Object, path: Path = ()) -> Iterator[Problem]:
    """At most one for each value. Text is not quoted unless it is to be one of a list, since it may be a secret."""
    if value is None:
        return
    inside: list[Problem] = []
    if type(value) is dict:
        inside += _in_mapping(value, schema, path)
        yield from inside
    elif type(value) is list and isinstance(items := schema.get("items"), dict):
        inside += (problem for index, item in enumerate(value) for problem in violations(item, items, (*path, index)))
        yield from inside
        yield from _repeats(value, schema, path)
    if complaint := _not_in_enum(value, schema) or _out_of_bounds(value, schema) or _misshapen(value, schema):
        yield Problem(path, *complaint, rests_on_absence=type(value) in (dict, list))
    elif not inside:
        yield from _against_alternatives(value, schema, path)


def _in_mapping(value: Object, schema: Object, path: Path) -> Iterator[Problem]:
    properties, others = schema.get("properties", {}), schema.get("additionalProperties")
    for key in dict.fromkeys((*schema.get("required", ()), *("apiVersion", "kind") * bool(schema.get(EMBEDDED)))):
        if key not in value:
            yield Problem((*path, key), MISSING, "Add it.", rests_on_absence=True)
    for key, child in value.items():
        if isinstance(own := properties.get(key, others), dict):
            yield from violations(child, own, (*path, key))


def _not_in_enum(value: Any, schema: Object) -> tuple[str, str] | None:
    choices = schema.get("enum")
    if not choices or any(value == one and (type(value) is bool) == (type(one) is bool) for one in choices):
        return None
    from policies.apiserver.schemas.near import nearest

    meant = nearest(value, [one for one in choices if isinstance(one, str)]) if isinstance(value, str) else None
    allowed = listed(choices) if len(choices) <= _MOST_CHOICES else f"one of its CRD's {len(choices)} choices"
    found = "another" if isinstance(value, dict | list) else shown(value)
    return f"must be {allowed}, and is {found}", f"Write `{meant}`." if meant else "Write one of those."


def _out_of_bounds(value: Any, schema: Object) -> tuple[str, str] | None:
    if type(value) in _COUNTED:
        keyword, unit = _COUNTED[type(value)]
        if len(value) < (least := schema.get(f"min{keyword}", 0)):
            return f"has too few {unit}: {len(value)}, where its CRD asks for {least}", "Fill it in."
        if len(value) > (most := schema.get(f"max{keyword}", len(value))):
            return f"has too many {unit}: {len(value)}, where its CRD allows {most}", "Take some away."
    elif type(value) in (int, float):
        for keyword, sign, words in (("Minimum", -1, ("at least", "above")), ("Maximum", 1, ("at most", "below"))):
            bound, is_open = schema.get(keyword.lower()), schema.get(f"exclusive{keyword}", False)
            if bound is not None and (sign * value > sign * bound or (is_open and value == bound)):
                return f"must be {words[is_open]} {bound}, and is {value}", "Bring it within its CRD's bounds."
        if type(value) is int and type(step := schema.get("multipleOf")) is int and step and value % step:
            return f"must be a multiple of {step}, and is {value}", "Round it."
    return None


def _misshapen(value: Any, schema: Object) -> tuple[str, str] | None:
    if type(value) is not str:
        return None
    if "pattern" in schema and matches(value, schema["pattern"]) is False:
        pattern = schema["pattern"]
        mended = next((how for how, mend in _MENDS.items() if matches(mend(value), pattern)), "a value that does")
        is_short = len(pattern) <= 160 and pattern.isprintable()
        return f"does not match its CRD's pattern{f' `{pattern}`' * is_short}", f"Write {mended}."
    if "format" in schema and (example := lacks_format(value, schema["format"])):
        return f"is not in the format `{schema['format']}`, which its CRD asks for", f"Write it like `{example}`."
    return None


def _repeats(items: list[Any], schema: Object, path: Path) -> Iterator[Problem]:
    list_type, keys = schema.get("x-kubernetes-list-type"), schema.get("x-kubernetes-list-map-keys", ())
    firsts: dict[str, int] = {}
    for index, item in enumerate(items if list_type in ("set", "map") else ()):
        if list_type == "map":
            item = [item.get(key) for key in keys] if type(item) is dict else None
        if item is not None and (first := firsts.setdefault(json.dumps(item, sort_keys=True), index)) != index:
            message = f"has the same {listed(keys, 'and')} as an earlier item" if keys else "repeats an earlier item"
            yield Problem((*path, index), f"{message}, which its CRD forbids", "Keep one.", others=((*path, first),))


def _against_alternatives(value: Any, schema: Object, path: Path) -> Iterator[Problem]:
    for part in schema.get("allOf", ()):
        yield from violations(value, part, path)
    if "not" in schema and _fits(value, schema["not"]):
        names = _required_in([schema["not"]])
        message = f"may not have {listed(names, 'together with')}" if names else "has a value that its CRD rules out"
        yield Problem(path, message, "Remove what its CRD forbids.", rests_on_absence=not names)
    for keyword, amount in (("anyOf", "at least one"), ("oneOf", "exactly one")):
        forms = schema.get(keyword, ())
        count = sum(_fits(value, form) for form in forms)
        if forms and (not count or (count > 1 and keyword == "oneOf")):
            names = _required_in(forms)
            wanted = f"have {amount} of {listed(names)}" if len(names) > 1 else f"take {amount} of its CRD's forms"
            fix = "Keep one of them." if count else _ways_to_fit(value, forms, keyword)
            yield Problem(path, f"must {wanted}, and fits {count or 'none'}", fix, rests_on_absence=not count)


def _ways_to_fit(value: Any, forms: list[Object], keyword: str) -> str:
    firsts = (next(violations(value, form), None) for form in forms[:4])
    ways = [f"{f'`{field_name(one.path)}`' if one.path else 'it'} {one.message}" for one in firsts if one]
    return f"Mend one of these: {'; '.join(ways)}." if ways else f"See `{keyword}` for this field in the CRD."


def _fits(value: Any, form: Object) -> bool:
    """Only the two forms of an int-or-string may name a type."""
    is_of_type = form.get("type") not in TYPES or type(value) in TYPES[form["type"]][1]
    return is_of_type and not any(violations(value, form))


def _required_in(forms: list[Object]) -> list[str]:
    return list(dict.fromkeys(name for form in forms for name in form.get("required", ())))[:_MOST_CHOICES]
