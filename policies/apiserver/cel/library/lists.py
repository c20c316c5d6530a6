"""Lists, sets, and what the comprehensions over two variables expand to."""

from collections.abc import Iterable
from functools import cmp_to_key, reduce
from itertools import pairwise
from typing import Any

from policies.apiserver.cel.library.operators import ORDERED
from policies.apiserver.cel.library.table import FUNCTIONS, Body, provide
from policies.apiserver.cel.outcomes import BUDGET, Failure, Unknown, mismatch
from policies.apiserver.cel.values import LISTS, NONE, Duration, Optional, UInt, compare, equal, holds

_BY_ORDER = cmp_to_key(compare)


def _all_of(items: list[Any]) -> list[Any]:
    """For a function that looks at every item."""
    BUDGET.spend(len(items))
    if unknown := next((item for item in items if type(item) is Unknown), None):
        raise unknown.undecided
    return items


def _extreme(choose: Body) -> Body:
    def pick(items: list[Any]) -> Any:
        if not items:
            raise Failure(f"{choose.__name__} called on empty list")
        return choose(_all_of(items), key=_BY_ORDER)

    return pick


def _sum(items: list[Any]) -> Any:
    if _all_of(items) and type(items[0]) not in (int, UInt, float, Duration):
        raise mismatch("sum")
    return reduce(FUNCTIONS["_+_", False, 2].call, items) if items else 0


def _position(items: list[Any], wanted: Any, order: Iterable[int]) -> int:
    BUDGET.spend(len(items) >> 2)
    return next((index for index in order if equal(items[index], wanted)), -1)


def _contains(items: list[Any], wanted: list[Any]) -> bool:
    return all(holds(items, one) for one in wanted)


def _slice(items: list[Any], start: int, end: int) -> list[Any]:
    if not 0 <= start <= end <= len(items):
        raise Failure("cannot slice: the range is not in the list")
    return items[start:end]


def _flatten(items: list[Any], depth: int = 1) -> list[Any]:
    if depth < 0:
        raise Failure("level must be non-negative")
    if not depth:
        return items
    return [one for item in _all_of(items) for one in (_flatten(item, depth - 1) if type(item) in LISTS else [item])]


def _distinct(items: list[Any]) -> list[Any]:
    kept: list[Any] = []
    for item in items:
        kept += [] if holds(kept, item) else [item]
    return kept


def _range(size: int) -> list[int]:
    BUDGET.spend(max(size, 0))
    return list(range(size))


def _sorted_by(items: list[Any], keys: list[Any]) -> list[Any]:
    if len(set(map(type, _all_of(keys)))) > 1:
        raise Failure("list elements must have the same type")
    return [items[index] for index in sorted(range(len(items)), key=lambda index: _BY_ORDER(keys[index]))]


def _unwrapped(options: list[Any]) -> list[Any]:
    if wrong := [option for option in options if type(option) is not Optional]:
        raise mismatch("unwrap", *wrong)
    return [option.value for option in options if option.has_value]


def _merged(entries: dict[Any, Any], more: dict[Any, Any]) -> dict[Any, Any]:
    BUDGET.spend(len(entries) >> 5)
    if entries.keys() & more.keys():
        raise Failure("insert failed: the key already exists")
    return entries | more


provide(
    {
        **{f".min(list<{kind}>) -> {kind}": _extreme(min) for kind in ORDERED},
        **{f".max(list<{kind}>) -> {kind}": _extreme(max) for kind in ORDERED},
        **{f".sum(list<{kind}>) -> {kind}": _sum for kind in ("int", "uint", "double", "duration")},
        ".isSorted(list<~A>) -> bool": lambda items: all(compare(*pair) <= 0 for pair in pairwise(_all_of(items))),
        ".indexOf(list<~A>, ~A) -> int": lambda items, one: _position(items, one, range(len(items))),
        ".lastIndexOf(list<~A>, ~A) -> int": lambda items, one: _position(items, one, reversed(range(len(items)))),
        "cel.@mapInsert(map, ~K, ~V)": lambda entries, key, value: _merged(entries, {key: value}),
        "cel.@mapInsert(map, map)": _merged,
    }
)
provide(
    {
        "sets.contains(list<~A>, list<~A>) -> bool": _contains,
        "sets.equivalent(list<~A>, list<~A>) -> bool": lambda one, two: _contains(one, two) and _contains(two, one),
        "sets.intersects(list<~A>, list<~A>) -> bool": lambda one, two: any(holds(two, item) for item in one),
    },
    since=30,
)
provide(
    {
        ".first(list)": lambda items: Optional(True, items[0]) if items else NONE,
        ".last(list)": lambda items: Optional(True, items[-1]) if items else NONE,
        "optional.unwrap(list<optional_type<~A>>) -> list<~A>": _unwrapped,
        ".unwrapOpt(list<optional_type<~A>>) -> list<~A>": _unwrapped,
    },
    since=33,
)
provide(
    {
        ".slice(list, int, int)": _slice,
        ".flatten(list)": _flatten,
        ".flatten(list, int)": _flatten,
        ".distinct(list)": _distinct,
        ".reverse(list)": lambda items: items[::-1],
        ".sort(list)": lambda items: _sorted_by(items, items),
        ".@sortByAssociatedKeys(list, list)": _sorted_by,
        "lists.range(int)": _range,
    },
    since=35,
)
provide(
    {".includes(dyn, dyn) -> bool": lambda among, one: holds(among if type(among) in LISTS else [among], one)},
    since=38,
)
