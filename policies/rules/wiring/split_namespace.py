from collections.abc import Iterator

from policies.model.references import references
from policies.model.repository import Model
from policies.model.submission import Submission
from policies.model.topology import Topology
from policies.rule import Example, Finding, Rule, example_deployment
from policies.rules.wiring._outside import Outside


def check(model: Model) -> Iterator[Finding]:
    outside = Outside(model)
    for topology in model.topologies:
        sources, blamed = topology.destination.environment.sources, set()
        is_plain = sources and sources.is_real and not (sources.spec or sources.charts or sources.declared_at)
        for pair in _links(topology) if is_plain else ():
            bare, placed = sorted(pair, key=lambda one: bool(one.namespace))
            if bare.namespace or placed.namespace in ("", "default") or id(bare) in blamed:
                continue
            if not any(call.aim.namespace for call in outside.calls if call.invocation and call.invocation.applies):
                blamed.add(id(bare))
                yield Finding(
                    f"{bare.subject} names no namespace, nor does the deploy, so it will land in the context's own, "
                    f"apart from {placed.subject} in `{placed.namespace}`",
                    f"Set `metadata.namespace: {placed.namespace}`.",
                    bare.subject,
                    (bare.source.node["metadata"]["name"].at, placed.source.node["metadata"]["namespace"].at),
                )


def _links(topology: Topology) -> Iterator[tuple[Submission, Submission]]:
    """Pairs that work only within one namespace."""
    for service in topology.services:
        yield from ((service, pods.workload) for pods in topology.pods_of(service)[:1])
    for user in topology.destination.submissions:
        for one in (one for one in references(user) if not one.namespace and "Cluster" not in one.kind + user.kind):
            group = "apps" if one.kind in ("Deployment", "StatefulSet") else ""
            if needed := topology.named(one.kind, one.name.text, user.namespace, group):
                yield user, needed


_SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: web%s}\nspec: {selector: {app: web}, ports: [{port: 80}]}\n"
_DEPLOY = {
    "k8s/web.yaml": example_deployment("image: web:1").replace("{name: web}", "{name: web, namespace: shop}"),
    ".gitlab-ci.yml": "deploy:\n  script: kubectl apply -f k8s\n",
}

RULE = Rule(
    id="wiring/split-namespace",
    severity="warning",
    summary="Of two objects that need each other, only one names its namespace",
    explanation="Without `-n`, the other lands in the namespace of kubectl's context, which is usually `default`.",
    example=Example("k8s/service.yaml", _SERVICE % "", _SERVICE % ", namespace: shop", _DEPLOY),
    check=check,
)
