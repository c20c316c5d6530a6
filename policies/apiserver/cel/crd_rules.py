"""A CRD's `x-kubernetes-validations`, held against a custom resource that is being created or changed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from policies.apiserver.cel.access import Scope, deciding_path
from policies.apiserver.cel.checking import Flaw, flaw_in
from policies.apiserver.cel.evaluator import outcome, reads_name
from policies.apiserver.cel.masking import SECRET, printable_message, without_secrets
from policies.apiserver.cel.outcomes import Failure, Undecided, Unknown
from policies.apiserver.cel.typed import escaped, typed, unescaped
from policies.apiserver.cel.values import LISTS, NONE, Optional
from policies.apiserver.schemas.custom import EMBEDDED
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


class _Site(NamedTuple):
    """A rule, and a value that it applies to."""

    rule: Object
    place: Path
    path: Path
    value: Any
    old: Any

    @property
    def is_transition(self) -> bool:
        return reads_name(self.rule.get("rule", ""), "oldSelf")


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
    for site in _sites(typed(value, plan.schema), None, plan, ()):
        is_due = exists or site.rule.get("optionalOldSelf") or not site.is_transition
        if is_due and (found := _by_rule(site, _OLD_SELF if exists else NONE)):
            yield found


def broken_transitions(old: Object, new: Object, plan: Plan) -> Iterator[Broken]:
    """The rules that read `oldSelf`, where a value has changed."""
    for site in _sites(typed(new, plan.schema), typed(old, plan.schema), plan, ()):
        if site.old is not None and site.old != site.value and site.is_transition:
            found = _by_rule(site, Optional(True, site.old) if site.rule.get("optionalOldSelf") else site.old)
            # The object in the cluster may have fields that others set, and the base lacks.
            if isinstance(found, Broken) and not found.is_error:
                yield found


def _sites(value: Any, old: Any, plan: Plan, path: Path) -> Iterator[_Site]:
    if value is None:
        return
    for index, rule in enumerate(plan.schema.get(RULES, ())):
        yield _Site(rule, (*plan.place, RULES, index, "rule"), path, value, old)
    if type(value) is dict:
        was = old if type(old) is dict else {}
        for name, own in plan.properties.items():
            yield from _sites(value.get(escaped(name)), was.get(escaped(name)), own, (*path, name))
        if plan.each:
            for name, child in value.items():
                yield from _sites(child, was.get(name), plan.each, (*path, name))
    elif plan.each and type(value) in LISTS:
        # Only the items of a list with keys have an earlier self.
        keys = [escaped(key) for key in plan.schema.get("x-kubernetes-list-map-keys", ())]
        earlier = {_identity(item, keys): item for item in old} if keys and type(old) in LISTS else {}
        for index, item in enumerate(value):
            yield from _sites(item, earlier.get(_identity(item, keys)) if earlier else None, plan.each, (*path, index))


def _identity(item: Any, keys: list[str]) -> str:
    return repr([item.get(key) for key in keys] if type(item) is dict else item)


def _by_rule(site: _Site, old: Any) -> Broken | Undecided | None:
    rule, place, path, value, _ = site
    scope = Scope({"self": value, "oldSelf": old})
    result = outcome(rule.get("rule", ""), scope)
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
        names = {
            name: SECRET if path[-1:] == ("value",) or _holds_old(value) else without_secrets(value, key)
            for name, value in scope.names.items()
        }
        if message := printable_message(outcome(text, Scope(names))):
            return message
    return " ".join((rule.get("message") or f"failed rule: {rule['rule']}").split())


def _holds_old(value: Any) -> bool:
    """Secrets are not looked for inside an optional."""
    return type(value) is Optional and value != NONE
