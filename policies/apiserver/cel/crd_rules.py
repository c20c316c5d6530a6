"""A CRD's `x-kubernetes-validations`, held against a custom resource that is being created."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from policies.apiserver.cel.access import Scope, deciding_path
from policies.apiserver.cel.checking import EMBEDDED, Flaw, flaw_in
from policies.apiserver.cel.evaluator import outcome, reads_name
from policies.apiserver.cel.masking import SECRET, printable_message, without_secrets
from policies.apiserver.cel.outcomes import Failure, Undecided, Unknown
from policies.apiserver.cel.typed import escaped, typed, unescaped
from policies.apiserver.cel.values import LISTS, NONE
from policies.model.node import Path
from policies.model.submission import Object
from policies.patterns import lazy_pattern

RULES = "x-kubernetes-validations"
_NAMES = frozenset(("self", "oldSelf"))
_STEP = lazy_pattern(r"\.([^.\[]+)|\['((?:[^'\\]|\\.)*)'\]")
_OLD_SELF = Unknown("it reads `oldSelf`, which only the cluster has")


class Plan(NamedTuple):
    """The parts of a schema that lead to a rule."""

    place: Path  # in the schema
    schema: Object
    properties: dict[str, "Plan"]
    each: "Plan | None"  # for the items of a list, or the values of a map


class Broken(NamedTuple):
    place: Path  # of the rule, in the schema
    field: Path  # the one that the server names
    nearest: Path  # the one that decided it
    message: str
    is_error: bool = False


def plan_of(schema: Any, place: Path = ()) -> Plan | None:
    if not isinstance(schema, dict):
        return None
    plans = ((name, plan_of(own, (*place, "properties", name))) for name, own in schema.get("properties", {}).items())
    properties = {name: plan for name, plan in plans if plan}
    key = "items" if "items" in schema else "additionalProperties"
    each = plan_of(schema.get(key), (*place, key))
    return Plan(place, schema, properties, each) if schema.get(RULES) or properties or each else None


def rule_flaws(plan: Plan, newest: int) -> Iterator[tuple[Path, Flaw]]:
    """The expressions that the server would not compile, by their place in the schema."""
    schemas = dict.fromkeys(_NAMES, plan.schema if plan.place else plan.schema | {EMBEDDED: True})
    for index, rule in enumerate(plan.schema.get(RULES, ())):
        own = {"self": schemas["self"]} if rule.get("optionalOldSelf") else schemas
        for key, result in (("rule", "bool"), ("messageExpression", "string")):
            if found := flaw_in(rule.get(key, ""), _NAMES, (result,), newest, own):
                yield (*plan.place, RULES, index, key), found
    for inner in filter(None, (*plan.properties.values(), plan.each)):
        yield from rule_flaws(inner, newest)


def broken_rules(value: Object, plan: Plan, exists: bool) -> Iterator[Broken | Undecided]:
    """Of one that `exists` in the cluster, the old value is not known."""
    return _within(typed(value, plan.schema), plan, (), exists)


def _within(value: Any, plan: Plan, path: Path, exists: bool) -> Iterator[Broken | Undecided]:
    if value is None:
        return
    for index, rule in enumerate(plan.schema.get(RULES, ())):
        if found := _by_rule(rule, (*plan.place, RULES, index, "rule"), value, path, exists):
            yield found
    if type(value) is dict:
        for name, own in plan.properties.items():
            yield from _within(value.get(escaped(name)), own, (*path, name), exists)
    if plan.each and (type(value) is dict or type(value) in LISTS):
        for step, child in value.items() if type(value) is dict else enumerate(value):
            yield from _within(child, plan.each, (*path, step), exists)


def _by_rule(rule: Object, place: Path, value: Any, path: Path, exists: bool) -> Broken | Undecided | None:
    text = rule.get("rule", "")
    if not exists and not rule.get("optionalOldSelf") and reads_name(text, "oldSelf"):
        return None
    scope = Scope({"self": value, "oldSelf": _OLD_SELF if exists else NONE})
    result = outcome(text, scope)
    if result is True or isinstance(result, Undecided):
        return None if result is True else result
    is_error = isinstance(result, Failure)
    read = deciding_path(scope.reads[-1:] if is_error else scope.reads, value)
    nearest = (*path, *(unescaped(step) if isinstance(step, str) else step for step in read))
    if is_error:
        return Broken(place, path, nearest, str(result), is_error=True)
    named = tuple(plain or quoted for plain, quoted in _STEP.findall(rule.get("fieldPath", "")))
    return Broken(place, (*path, *named), (*path, *named) if named else nearest, _message(rule, scope, path))


def _message(rule: Object, scope: Scope, path: Path) -> str:
    if text := rule.get("messageExpression"):
        key = next((step for step in reversed(path) if isinstance(step, str)), "")
        value = SECRET if path[-1:] == ("value",) else without_secrets(scope.names["self"], key)
        if message := printable_message(outcome(text, Scope(scope.names | {"self": value}))):
            return message
    return " ".join((rule.get("message") or f"failed rule: {rule['rule']}").split())
