from collections.abc import Iterator
from typing import NamedTuple

from policies.apiserver.pod_security import CHANGES, LEVELS, Violation, violations
from policies.model.kubectl.calls import cluster_calls
from policies.model.kubectl.resources import targets
from policies.model.kubernetes import KubeObject
from policies.model.node import Path
from policies.model.repository import Model
from policies.model.source import Location
from policies.model.submission import Destination, Submission
from policies.rule import Example, Finding, Gap, Rule, Severity, example_deployment
from policies.rules.policy._refusals import is_undecided, kept_apart, predicted, refused, undecided

_LABEL = "pod-security.kubernetes.io/"
_NEWEST = 99


class _Standard(NamedTuple):
    level: str
    at: Location
    version: int = _NEWEST
    only_warns: bool = False
    is_declared: bool = False  # by gate.yaml
    is_elsewhere: bool = False  # set by a command, or in a folder of its own: perhaps for another cluster


def check(model: Model) -> Iterator[Finding | Gap]:
    elsewhere = dict(_set_elsewhere(model))
    for destination in model.destinations:
        spec, possible = destination.environment.spec, list(_possible_levels(model, destination))
        if not (spec and spec.pod_security) and "Namespace" not in destination.standing and not (elsewhere or possible):
            continue
        standards: dict[str, list[_Standard]] = {}
        for pod in destination.pods():
            if pod.namespace not in standards:
                standards[pod.namespace] = list(_standards(destination, pod.namespace, elsewhere))
            yield from _judged(destination, pod, standards[pod.namespace])
            if not standards[pod.namespace]:
                yield from _unplaced(destination, pod, possible)


def _set_elsewhere(model: Model) -> Iterator[tuple[str, _Standard]]:
    """By namespace."""
    for made in kept_apart(model, "Namespace"):
        yield from ((made.name, one._replace(is_elsewhere=True)) for one in _of_labels(made, "enforce"))
    for call in cluster_calls(model):
        if (line := call.invocation) and line.name == "label" and not call.aim.throwaway and line.dry_run == "none":
            names = [one.name.text for one in targets(line) if one.kind == "Namespace" and one.name]
            for word in line.args:
                if (level := word.text.removeprefix(f"{_LABEL}enforce=")) != word.text and level in LEVELS:
                    yield from ((name, _Standard(level, word.at, is_elsewhere=True)) for name in names)


def _possible_levels(model: Model, destination: Destination) -> Iterator[tuple[str, str]]:
    """Each level that may bind a Pod whose place is not known, and the namespace that has it, if that is known."""
    environment = destination.environment
    if not environment.spec and environment.sources and environment.sources.has_nameless_block:
        yield from ((one.pod_security.text, "") for one in model.spec.environments.values() if one.pod_security)
    for made in destination.standing.get("Namespace", ()) if not environment.namespace else ():
        yield from ((one.level, made.name) for one in _of_labels(made, "enforce"))


def _unplaced(destination: Destination, pod: Submission, possible: list[tuple[str, str]]) -> Iterator[Gap]:
    for level, namespace in possible:
        if not (namespace and pod.namespace) and any(violations(pod, level, destination.cluster.minors[-1])):
            if namespace:
                why = f"the namespace `{namespace}` would refuse its Pods; give the environment a `namespace`"
            else:
                why = "an environment has a Pod Security level that would refuse its Pods; name its own with `--env`"
            yield undecided(pod, f"Pod Security `{level}`", why)
            return


def _standards(destination: Destination, namespace: str, elsewhere: dict[str, _Standard]) -> Iterator[_Standard]:
    """Those that refuse, before one that only warns."""
    environment = destination.environment
    made = destination.standing_named("Namespace", "", namespace)
    declared = environment.spec.pod_security if environment.spec else None
    is_labelled = made is not None and f"{_LABEL}enforce" in made.node["metadata"]["labels"]
    # A namespace other than the environment's own, with a level of its own, is meant to differ.
    if declared and not (is_labelled and environment.namespace not in ("", namespace)):
        yield _Standard(declared.text, declared.at, is_declared=True)
    if made:
        yield from _of_labels(made, "enforce", "warn")
    if namespace in elsewhere and not (declared or is_labelled) and destination.cluster.origin == "files":
        yield elsewhere[namespace]


def _of_labels(namespace: KubeObject, *modes: str) -> Iterator[_Standard]:
    labels = namespace.node["metadata"]["labels"]
    for mode in modes:
        if (label := labels[_LABEL + mode]).text in LEVELS:
            minor = labels[f"{_LABEL}{mode}-version"].text.removeprefix("v1.")
            yield _Standard(label.text, label.at, int(minor) if minor.isdecimal() else _NEWEST, mode == "warn")


def _judged(destination: Destination, pod: Submission, standards: list[_Standard]) -> Iterator[Finding | Gap]:
    reported: set[Path] = set()
    for standard in standards:
        oldest, *later = (min(minor, standard.version) for minor in destination.cluster.minors)
        versions = sorted({oldest, *CHANGES.intersection(later)})
        verdicts = [{found.path: found for found in violations(pod, standard.level, one)} for one in versions]
        found = {path: one for verdict in verdicts for path, one in verdict.items() if path not in reported}
        reported.update(found)
        if unknown := {path for path in found if is_undecided(destination, pod, [path])}:
            yield undecided(pod, "Pod Security")
        # All that a Pod lacks has one cause, and so has a setting that several containers share.
        causes: dict[tuple[str, bool], list[Violation]] = {}
        for path, one in found.items():
            if path not in unknown:
                is_sure = all(path in verdict for verdict in verdicts)
                causes.setdefault(("" if one.is_lacking else one.setting, is_sure), []).append(one)
        for (_, is_sure), alike in causes.items():
            yield _finding(pod, standard, alike, is_sure)


def _finding(pod: Submission, standard: _Standard, alike: list[Violation], is_sure: bool) -> Finding:
    name = f"Pod Security `{standard.level}`" + ("" if is_sure else " on some Kubernetes versions")
    name += f", if its cluster gives `{pod.namespace}` that level" * standard.is_elsewhere
    start = f"{pod.subject} will get a warning from" if standard.only_warns else refused(pod)
    first = alike[0]
    cause, fix = f"it does not allow {first.setting}", first.fix
    if first.is_lacking:
        containers = dict.fromkeys(f"`{pod.written((*one.path[:3], 'name')).text}`" for one in alike)
        settings = ", ".join(dict.fromkeys(one.setting for one in alike))
        cause = f"it needs `{settings}` for the container{'s' * (len(containers) > 1)} {', '.join(containers)}"
        fix = f"Add them to the container: `securityContext: {{{settings}}}`."
    places = (*(pod.written(one.path).at for one in alike), standard.at.labelled("the level"))
    severity: Severity = "error" if is_sure and not (standard.only_warns or standard.is_elsewhere) else "warning"
    # Mutations fill in what is lacking, and leave a privilege that was asked for. gate.yaml's level is no prediction.
    about = None if standard.is_declared else predicted(pod, is_mendable=first.is_lacking)
    return Finding(f"{start} {name}: {cause}", fix, pod.subject, tuple(dict.fromkeys(places)), severity, about=about)


_DEPLOYMENT = example_deployment("image: web:1, securityContext: {privileged: %s}")

RULE = Rule(
    id="policy/pod-security",
    severity="error",
    summary="A Pod that the namespace's Pod Security level refuses",
    explanation="The server accepts a workload whatever its template holds, and refuses only its Pods, later. "
    "The level comes from the environment's `pod_security` and from the Namespace's `enforce` label; a `warn` label "
    "gives warnings.",
    example=Example(
        "k8s/web.yaml",
        _DEPLOYMENT % "true",
        _DEPLOYMENT % "false",
        {"gate.yaml": "environments:\n  production: {manifests: [k8s], pod_security: baseline}\n"},
    ),
    check=check,
)
