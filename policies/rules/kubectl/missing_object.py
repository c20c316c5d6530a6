from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Example, Finding, Rule


def check(model: Model) -> Iterator[Finding]:
    for need in model.absences:
        subject = f"{need.access.target}/{need.access.name}"
        place = f" in `{need.access.namespace}`" if need.access.namespace else ""
        lack = f"`{subject}`{place} has no {need.detail}" if need.detail else f"the cluster has no `{subject}`{place}"
        yield Finding(
            f"{lack}, so {need.subject} {'will' if need.is_sure else 'may'} fail",
            "Correct the name or the namespace, or deploy it first.",
            subject,
            need.places,
            "error" if need.is_sure else "warning",
        )


_JOB = "deploy:\n  script: [kubectl apply -f k8s, kubectl label configmap/%s release=2]\n"

RULE = Rule(
    id="kubectl/missing-object",
    severity="error",
    summary="A command that changes or waits for an object that the live cluster lacks",
    explanation="With `--live`, the object that `set`, `rollout`, `scale`, `patch`, `label`, `annotate`, `expose` or "
    "`autoscale` names is looked up, and so is the container of `set image`, unless an earlier kubectl or helm "
    "command may make it. It is an error for a typed command that comes first, and otherwise a warning, "
    "since something else may make it in time.",
    example=Example(
        ".gitlab-ci.yml",
        _JOB % "wbe",
        _JOB % "web",
        {"k8s/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n"},
        in_cluster="",
    ),
    check=check,
)
