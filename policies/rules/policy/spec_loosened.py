from collections import Counter
from collections.abc import Iterator

from policies.model.repository import Base, Model
from policies.model.source import Location
from policies.model.spec import Waiver
from policies.model.waivers import is_valid
from policies.rule import Example, Finding, Rule
from policies.rules.policy._loosening import loosened

_FIX = "Undo it, or have it reviewed and pass `--accept-spec-change`."


def check(model: Model) -> Iterator[Finding]:
    if not (base := model.base):
        return
    before, now = base.spec.document, model.spec.document
    if base.spec.path and not model.spec.path:
        yield _finding(f"`{base.spec.path}` is gone", "gate.yaml", Location(base.spec.path))
    elif now is not None:
        for node, how in loosened(before.value if before else None, now):
            name = ".".join(step for step in node.path if isinstance(step, str))
            yield _finding(f"`{name}` {how}", name, node.key_at)
    for path in model.spec.exclude:
        if path not in base.spec.exclude and now:
            yield _finding(f"`exclude` gains `{path}`", "exclude", now["exclude"].key_at)
    for path in base.changed_policies:
        yield _finding(f"the policy `{path}` is changed or gone", path, Location(path))
    for change in base.loosened_snapshots:
        yield _finding(change.text, "snapshot", change.at)
    for waiver in _new_waivers(model, base):
        yield _finding(f"a waiver of `{waiver.rule}` is new, wider or longer", f"waiver {waiver.rule}", waiver.at)


def _new_waivers(model: Model, base: Base) -> Iterator[Waiver]:
    def scope(waiver: Waiver) -> tuple[object, ...]:
        # A comment may move with its file; which findings it covers is compared elsewhere.
        return (waiver.rule, waiver.reason) if waiver.lines else (waiver.rule, waiver.path, waiver.subject)

    before = [waiver for waiver in (*base.spec.waivers, *base.waivers) if is_valid(waiver)]
    left = Counter(map(scope, before))
    for waiver in filter(is_valid, model.waivers):
        left[scope(waiver)] -= 1
        if left[scope(waiver)] < 0 or all(old.until < waiver.until for old in before if scope(old) == scope(waiver)):
            yield waiver


def _finding(what: str, subject: str, at: Location) -> Finding:
    return Finding(f"this change loosens its own gate: {what}", _FIX, subject, (at,))


RULE = Rule(
    "policy/spec-loosened",
    "error",
    "A change loosens the gate that judges it",
    "With `--base`, gate.yaml may only get stricter: a pin may narrow but not move, and nothing may be waived, "
    "excluded or switched off anew. The same holds for waiver comments, for the files under `policy.admission`, "
    "and for the version and policy in a snapshot. "
    "Only `--accept-spec-change` lets such a change through; no waiver, severity or `--select` does.",
    Example("gate.yaml", 'versions: {python: "3"}\n', 'versions: {python: "3.11"}\n', is_change=True),
    check,
)
