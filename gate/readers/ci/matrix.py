"""The combinations of a job's matrix."""

from collections.abc import Iterable, Mapping
from itertools import islice, product

from policies.model.node import Node

Combination = Mapping[str, Node]

_MAX_MADE = 4096
_READ_IN_FULL = 12


def crossed(axes: Mapping[str, list[Node]]) -> list[Combination]:
    rows = islice(product(*axes.values()), _MAX_MADE)
    return [dict(zip(axes, row, strict=True)) for row in rows] if axes else []


def github_combinations(matrix: Node) -> list[Combination]:
    """An axis that an expression gives stands as one unknown value."""
    axes = {name: node.one_or_many() for name, node in matrix.items() if name not in ("include", "exclude")}
    base = [
        combination
        for combination in crossed(axes)
        if not any(_agree(combination, dict(excluded.items()), excluded.value) for excluded in matrix["exclude"])
    ]
    extended, added = [dict(combination) for combination in base], []
    for entry in (dict(node.items()) for node in matrix["include"]):
        fitting = [combination for combination in extended if _agree(combination, entry, entry.keys() & axes.keys())]
        for combination in fitting:
            combination.update({name: node for name, node in entry.items() if name not in axes})
        if not fitting:
            added.append(entry)
    return [*extended, *added]


def representative(combinations: list[Combination]) -> list[Combination]:
    """All of a small matrix. Of a large one, enough combinations for each value to be seen."""
    if len(combinations) <= _READ_IN_FULL:
        return combinations or [{}]
    seen: set[tuple[str, str]] = set()
    kept = []
    for combination in combinations:
        if not (pairs := {(name, repr(node.value)) for name, node in combination.items()}) <= seen:
            seen |= pairs
            kept.append(combination)
    return kept


def _agree(combination: Combination, entry: Combination, names: Iterable[str] | None) -> bool:
    return all(
        name in combination and name in entry and combination[name].value == entry[name].value for name in names or ()
    )
