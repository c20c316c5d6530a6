from collections.abc import Iterator

from policies.model.kubectl.applied import Manifests
from policies.model.node import Node
from policies.model.repository import Model
from policies.model.submission import Submission
from policies.model.topology import Topology
from policies.rule import Example, Finding, Rule
from policies.rules.wiring._outside import Outside, is_filled_in


def check(model: Model) -> Iterator[Finding]:
    outside = Outside(model)
    for topology in model.topologies:
        holders: dict[object, tuple[Submission, Node]] = {}
        for one in topology.destination.submissions:
            for claim, node in _claims(one) if not one.is_fragment else ():
                other, theirs = holders.setdefault(claim, (one, node))
                if other is one or not _conflict(one, other, claim) or is_filled_in(topology, list(claim)):
                    continue
                if _are_applied_together(model, topology, outside, one, other):
                    yield _finding(claim, one, node, other, theirs)


def _claims(one: Submission) -> Iterator[tuple[tuple[str, ...], Node]]:
    """What only one object can have."""
    metadata, spec = one.source.node["metadata"], one.source.node["spec"]
    if metadata["name"].text and "helm.sh/hook" not in metadata["annotations"]:
        yield ("name", one.group, one.kind, one.namespace, one.name), metadata["name"]
    for port in spec["ports"] if (one.group, one.kind) == ("", "Service") else ():
        if port["nodePort"].value:
            yield ("nodePort", port["nodePort"].text), port["nodePort"]
    if (one.group, one.kind) == ("networking.k8s.io", "Ingress"):
        annotations = metadata["annotations"]
        # These controllers tell two such rules apart by further annotations.
        if not any(mark in key for key, _ in annotations.items() for mark in ("canary", "alb.", "traefik.", "konghq")):
            controller = (spec["ingressClassName"] or annotations["kubernetes.io/ingress.class"]).text
            for rule in (rule for rule in spec["rules"] if rule["host"].text):
                for path in rule["http"]["paths"]:
                    address = rule["host"].text + path["path"].text
                    yield ("path", controller, path["pathType"].text, address), path["path"]


def _conflict(one: Submission, other: Submission, claim: tuple[str, ...]) -> bool:
    if claim[0] == "name":
        return one.kind != "Namespace" and one.source.node.value != other.source.node.value
    return (one.namespace, one.name) != (other.namespace, other.name)


def _are_applied_together(model: Model, topology: Topology, outside: Outside, *pair: Submission) -> bool:
    """A folder that nothing is seen to apply may hold alternatives, and a later command may mean to replace one."""
    environment = topology.destination.environment
    sources, paths = environment.sources, {one.source.node.at.path for one in pair}
    if not sources or sources.has_nameless_block:
        return False
    if not paths.intersection(sources.files):
        return len(sources.charts) + len(sources.overlays) == 1 and not sources.heredocs
    if len(paths) == 1:
        return True
    manifests = Manifests(model, [one.source for one in pair])
    given = [(len(manifests.given_to(call)), call) for call in outside.calls]
    # gate.yaml may name a whole folder, from which the commands take one version at a time.
    is_named = bool(environment.spec) and not any(count == 1 for count, _ in given)
    return is_named or any(count == 2 and call.run.job for count, call in given)


def _finding(claim: tuple[str, ...], one: Submission, node: Node, other: Submission, theirs: Node) -> Finding:
    message, fix = {
        "name": (
            f"{one.subject} is defined twice, and differently, so only one of the two will be there",
            "Rename one of them, or merge the two.",
        ),
        "nodePort": (
            f"{one.subject} and {other.subject} both take the node port {claim[-1]}, so the second will be refused",
            "Give each its own, or leave `nodePort` out.",
        ),
        "path": (
            f"{one.subject} and {other.subject} both route `{claim[-1]}`, so one will be refused or ignored",
            "Remove one of the two rules.",
        ),
    }[claim[0]]
    sides = (node.at, theirs.at.labelled("the other"))
    return Finding(message, fix, one.subject, sides, "warning" if claim[0] == "path" else "error")


_SETTINGS = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {PORT: "80"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: %s}
data: {QUEUE: mail}
"""

RULE = Rule(
    id="wiring/duplicate",
    severity="error",
    summary="Two objects that are deployed together with one name, one node port, or one host and path",
    explanation="kubectl applies both objects of one name, and the later replaces the earlier; Helm refuses to install "
    "them. Identical copies are not reported, nor two versions that are not seen to be applied together.",
    example=Example("k8s/settings.yaml", _SETTINGS % "web", _SETTINGS % "worker"),
    check=check,
)
