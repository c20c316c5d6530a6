from collections.abc import Iterator
from typing import NamedTuple

from policies.apiserver.pod_security import CHANGES, LEVELS, Violation, violations
from policies.model.node import Path
from policies.model.repository import Model
from policies.model.source import Location
from policies.model.submission import Destination, Submission
from policies.rule import Example, Finding, Gap, Rule, Severity
from policies.rules.policy._refusals import is_undecided, predicted, refused, undecided

_LABEL = "pod-security.kubernetes.io/"
_NEWEST = 99


class _Standard(NamedTuple):
    level: str
    at: Location
    version: int = _NEWEST
    only_warns: bool = False
    is_declared: bool = False  # by gate.yaml


def check(model: Model) -> Iterator[Finding | Gap]:
    for destination in model.destinations:
        spec = destination.environment.spec
        if not (spec and spec.pod_security) and "Namespace" not in destination.standing:
            continue
        standards: dict[str, list[_Standard]] = {}
        for pod in destination.pods():
            if pod.namespace not in standards:
                standards[pod.namespace] = list(_standards(destination, pod.namespace))
            yield from _judged(destination, pod, standards[pod.namespace])


def _standards(destination: Destination, namespace: str) -> Iterator[_Standard]:
    """Those that refuse, before one that only warns."""
    environment = destination.environment
    made = destination.standing_named("Namespace", "", namespace)
    labels = made.node["metadata"]["labels"] if made else None
    # A namespace other than the environment's own, with a level of its own, is meant to differ.
    differs = labels and f"{_LABEL}enforce" in labels and environment.namespace not in ("", namespace)
    if environment.spec and (level := environment.spec.pod_security) and not differs:
        yield _Standard(level.text, level.at, is_declared=True)
    for mode in ("enforce", "warn"):
        if labels and (label := labels[_LABEL + mode]).text in LEVELS:
            minor = labels[f"{_LABEL}{mode}-version"].text.removeprefix("v1.")
            yield _Standard(label.text, label.at, int(minor) if minor.isdecimal() else _NEWEST, mode == "warn")


def _judged(destination: Destination, pod: Submission, standards: list[_Standard]) -> Iterator[Finding | Gap]:
    reported: set[Path] = set()
    for standard in standards:
        oldest, *later = (min(minor, standard.version) for minor in destination.cluster.minors)
        versions = sorted({oldest, *CHANGES.intersection(later)})
        verdicts = [{found.path: found for found in violations(pod.value, standard.level, one)} for one in versions]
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
    start = f"{pod.subject} will get a warning from" if standard.only_warns else refused(pod)
    first = alike[0]
    cause, fix = f"it does not allow {first.setting}", first.fix
    if first.is_lacking:
        containers = dict.fromkeys(f"`{pod.written((*one.path[:3], 'name')).text}`" for one in alike)
        settings = ", ".join(dict.fromkeys(one.setting for one in alike))
        cause = f"it needs `{settings}` for the container{'s' * (len(containers) > 1)} {', '.join(containers)}"
        fix = f"Add them to the container: `securityContext: {{{settings}}}`."
    places = (*(pod.written(one.path).at for one in alike), standard.at.labelled("the level"))
    severity: Severity = "error" if is_sure and not standard.only_warns else "warning"
    # Mutations fill in what is lacking, and leave a privilege that was asked for. gate.yaml's level is no prediction.
    about = None if standard.is_declared else predicted(pod, is_mendable=first.is_lacking)
    return Finding(f"{start} {name}: {cause}", fix, pod.subject, tuple(dict.fromkeys(places)), severity, about=about)


_DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: "web:1", securityContext: {privileged: %s}}]
"""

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
