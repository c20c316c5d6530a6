"""A policy's expressions: where they stand, what each may name, and whether the server would compile them."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from policies.apiserver.cel.checking import Flaw, flaw
from policies.apiserver.cel.engine import Refused
from policies.apiserver.cel.syntax import parse
from policies.model.kubernetes import KubeObject
from policies.model.node import Node
from policies.model.source import UNKNOWN
from policies.patterns import lazy_pattern

_PLACEHOLDER = lazy_pattern(rf"{UNKNOWN}|\$\{{[A-Za-z_]\w*(?::?[-=][^}}]*)?\}}")
_EVERYWHERE = frozenset(("object", "oldObject", "request", "namespaceObject"))
# Each list of a policy's `spec`, the key of an expression in its items, the types that it may have, and further names.
_PLACES = (
    ("matchConditions", "expression", ("bool",), ("authorizer",)),
    ("variables", "expression", (), ("authorizer", "variables")),
    ("validations", "expression", ("bool",), ("authorizer", "variables")),
    ("validations", "messageExpression", ("string",), ("variables",)),
    ("auditAnnotations", "valueExpression", ("string",), ("authorizer", "variables")),
)


class Flawed(NamedTuple):
    node: Node
    flaw: Flaw


@cache
def is_filled_in(text: str) -> bool:
    """Whether the deploy puts something in the expression's own text."""
    return bool(_PLACEHOLDER.search(text))


def flaws(policy: KubeObject, newest: int) -> Iterator[Flawed]:
    """`newest` is the latest minor version that the cluster may run. Raises `Undecided` with no engine."""
    spec = policy.node["spec"]
    defined = [variable["name"].text for variable in spec["variables"]]
    for key, field, results, more in _PLACES:
        names = _EVERYWHERE.union(more, ["params"] if spec["paramKind"] else [])
        for index, item in enumerate(spec[key]):
            text = item[field].value
            if not isinstance(text, str) or not text.strip() or is_filled_in(text):
                continue
            visible = defined[:index] if key == "variables" else defined
            if found := flaw(text, names, results, newest) or _undefined_variable(text, visible):
                yield Flawed(item[field], found)


def _undefined_variable(text: str, visible: list[str]) -> Flaw | None:
    try:
        parts = list(parse(text).walk())
    except Refused:
        return None
    if any(part.kind == "loop" and "variables" in part.value for part in parts):
        return None
    read = (part.name for part in parts if part.kind in ("select", "has") and part.parts[0].dotted == "variables")
    return next((Flaw(f"no variable `{name}` is defined before it") for name in read if name not in visible), None)
