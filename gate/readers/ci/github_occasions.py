"""The events and refs that can start a workflow, and what a job's `if` comes to on each."""

import re
from collections.abc import Iterator, Sequence

from gate.readers.ci.expressions import Result, Scope, condition, context
from policies.model.node import Node
from policies.model.pipeline import Occasion

_MAX_NAMES = 12


def triggers_of(workflow: Node) -> tuple[str, ...]:
    on = workflow["on"]
    return tuple(on.value if isinstance(on.value, dict) else (node.text for node in on.one_or_many()))


def occasions_of(workflow: Node) -> tuple[Occasion, ...]:
    """One ref stands for each name that the workflow tells apart, and one for all the others."""
    conditions = (job["if"].text for _, job in workflow["jobs"].items() if "ref" in job["if"].text)
    names = [re.sub("^refs/(heads|tags)/", "", name) for text in conditions for name in re.findall("'([^']*)'", text)]
    names = list(dict.fromkeys(name or "other" for name in names))
    found = []
    for event in triggers_of(workflow):
        refs = _refs(event, workflow["on"][event], [*names, "other"]) if len(names) <= _MAX_NAMES else [""]
        found += [Occasion("" if event == "workflow_call" else event, ref) for ref in refs]
    return tuple(dict.fromkeys(found))


def runs_on(node: Node, scope: Scope, occasions: Sequence[Occasion]) -> dict[Occasion, bool | None]:
    return {one: condition(node, {**scope, "github": context(facts_of(one))}) for one in occasions} if node else {}


def _refs(event: str, filters: Node, names: Sequence[str]) -> Iterator[str]:
    if event == "pull_request":  # once it is merged, the ref is its base's
        yield "" if "closed" in [kind.text for kind in filters["types"].one_or_many()] else "refs/pull/1/merge"
    elif event != "push":
        yield ""
    else:
        kinds = [kind for kind in ("branches", "tags") if kind in filters or f"{kind}-ignore" in filters]
        for kind in kinds or ("branches", "tags"):
            patterns = [pattern.text for pattern in filters[kind].one_or_many()]
            prefix = "refs/heads/" if kind == "branches" else "refs/tags/"
            if patterns and not re.search(r"[*?+\[!]", "".join(patterns)):
                yield from (prefix + name for name in patterns)
            else:  # a name in a condition may be only the start of one that fits
                literal = (pattern for pattern in patterns if re.fullmatch(r"[\w./-]+", pattern))
                yield from (prefix + name for name in (*literal, *names))


def facts_of(occasion: Occasion) -> dict[str, Result]:
    """As members of the `github` context."""
    known = {"event_name": Result(occasion.event)} if occasion.event else {}
    if ref := occasion.ref:
        kind = "tag" if ref.startswith("refs/tags/") else "branch"
        known |= {"ref": Result(ref), "ref_name": Result(ref.split("/", 2)[2]), "ref_type": Result(kind)}
    return known
