"""The expressions of a policy or a webhook: where they stand, and what each may name."""

from collections.abc import Iterator

from policies.apiserver.cel.checking import Flawed, flaw_in
from policies.model.kubernetes import KubeObject
from policies.model.submission import Object

_EVERYWHERE = frozenset(("object", "oldObject", "request", "namespaceObject"))
# Each list of a policy's `spec`, the key of an expression in its items, the types that it may have, and further names.
_PLACES = (
    ("matchConditions", "expression", ("bool",), ("authorizer",)),
    ("variables", "expression", (), ("authorizer", "variables")),
    ("validations", "expression", ("bool",), ("authorizer", "variables")),
    ("validations", "messageExpression", ("string",), ("variables",)),
    ("auditAnnotations", "valueExpression", ("string",), ("authorizer", "variables")),
)


def _struct(plain: str = "", **nested: Object) -> Object:
    return {"type": "object", "properties": {**{name: {} for name in plain.split()}, **nested}}


_KIND, _RESOURCE = _struct("group version kind"), _struct("group version resource")
_SCHEMAS = {
    "request": _struct(
        "subResource requestSubResource name namespace operation dryRun options",
        kind=_KIND,
        requestKind=_KIND,
        resource=_RESOURCE,
        requestResource=_RESOURCE,
        userInfo=_struct("username uid groups extra"),
    ),
    "namespaceObject": _struct("metadata spec status"),
}


def flaws(policy: KubeObject, newest: int) -> Iterator[Flawed]:
    """`newest` is the latest minor version that the cluster may run. Raises `Undecided` with no engine."""
    spec = policy.node["spec"]
    variables = {one["name"].text: one["expression"].text for one in spec["variables"]}
    for key, field, results, more in _PLACES:
        names = _EVERYWHERE.union(more, ["params"] if spec["paramKind"] else [])
        for index, item in enumerate(spec[key]):
            visible = list(variables)[:index] if key == "variables" else variables
            schemas = _SCHEMAS | {"variables": _struct(" ".join(visible))}
            text = item[field].text.strip()
            found = flaw_in(text, names, results, newest, schemas)
            # A variable has the type of its own expression.
            if not found and (own := variables.get(text.removeprefix("variables."))):
                is_sound = not flaw_in(own, names, (), newest, schemas)
                found = flaw_in(own, names, results, newest, schemas) if is_sound else None
            if found:
                yield Flawed(item[field], found)


def webhook_flaws(configuration: KubeObject, newest: int) -> Iterator[Flawed]:
    for webhook in configuration.node["webhooks"]:
        for node in (condition["expression"] for condition in webhook["matchConditions"]):
            if found := flaw_in(node.text, _EVERYWHERE | {"authorizer"}, ("bool",), newest, _SCHEMAS):
                yield Flawed(node, found)
