from collections.abc import Iterator

from assertions.versions import parse_versions
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.rules._live import OLD_SNAPSHOT


def check(model: Model) -> Iterator[Finding]:
    for destination in (one for one in model.destinations if one.cluster.origin != "files"):
        cluster, pin = destination.cluster, model.spec.kubernetes_of(destination.environment.spec)
        running = f"1.{cluster.minors[0]}"
        allowed, seen = parse_versions(pin.text if pin else ""), parse_versions(running)
        if pin and allowed and seen and cluster.version_at and not allowed.overlaps(seen):
            source = "the cluster runs" if cluster.origin == "live" else "the snapshot's cluster runs"
            yield Finding(
                f"gate.yaml pins Kubernetes {pin.text}, and {source} {running}, which the objects are judged by",
                f'Pin "{running}"' + ("." if cluster.origin == "live" else ", or take the snapshot again."),
                "kubernetes",
                (pin.at, cluster.version_at.labelled("the cluster's version")),
            )


_SPEC = 'versions: {kubernetes: "%s"}\nenvironments:\n  production: {manifests: [k8s], snapshot: cluster.json}\n'

RULE = Rule(
    id="version/cluster-drift",
    severity="error",
    summary="A Kubernetes pin that the cluster's own version contradicts",
    explanation="The version comes from the environment's snapshot, or with `--live` from the cluster. An environment "
    "that is upgraded before the others takes a pin of its own under `versions`.",
    example=Example(
        "gate.yaml",
        _SPEC % "1.34",
        _SPEC % "1.29",
        {"k8s/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n", "cluster.json": OLD_SNAPSHOT},
    ),
    check=check,
)
