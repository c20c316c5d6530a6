from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.rules._live import OLD_SNAPSHOT
from policies.wording import some_of


def check(model: Model) -> Iterator[Finding]:
    for destination in model.destinations:
        spec = destination.environment.spec
        if spec and spec.snapshot and (drift := destination.cluster.drift):
            yield Finding(
                f"the snapshot of `{spec.name}` no longer matches its cluster: {some_of(drift, 8, '; ')}",
                f"Run `gate snapshot --env {spec.name}`, and commit the file.",
                f"environment {spec.name}",
                (spec.snapshot.at,),
            )


RULE = Rule(
    id="policy/stale-snapshot",
    severity="warning",
    summary="A snapshot that differs from the live cluster",
    explanation="Checks with no credentials go by the snapshot, so they miss what the cluster has gained since. "
    "`--live` compares the two: the version, the APIs, CRDs, policies, quotas and webhooks, the environment's own "
    "namespaces, and the names and keys of objects that the environment does not deploy itself.",
    example=Example(
        "gate.yaml",
        "environments:\n  production: {manifests: [k8s], snapshot: old.json}\n",
        "environments:\n  production: {manifests: [k8s]}\n",
        {
            "k8s/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n",
            "old.json": OLD_SNAPSHOT,
        },
        in_cluster="",
    ),
    check=check,
)
