from collections.abc import Iterator

from policies.model.live import Need
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.wording import some_of


def check(model: Model) -> Iterator[Finding]:
    """One rule in a Role mends all that lacks verbs on one resource."""
    causes: dict[tuple[str, str, str, bool], list[Need]] = {}
    for need in model.denials:
        causes.setdefault((need.access.target, need.access.namespace, need.detail, need.is_sure), []).append(need)
    for (target, namespace, detail, is_sure), needs in causes.items():
        verbs = ", ".join(sorted({need.access.verb for need in needs}))
        place, users = f"in `{namespace}`" if namespace else "across the cluster", some_of(n.subject for n in needs)
        message = f"this identity may not {verbs} `{target}` {place}, so {users} {'will' if is_sure else 'may'} fail"
        fix = f"Grant it `{verbs}` on `{target}`, or check with the identity that deploys."
        if detail:
            message = f"{users} grants what this identity does not hold, so it will be refused: {detail}"
            fix = "Grant the deployer those rights too, or `escalate` and `bind` on the role."
        places = tuple(dict.fromkeys(at for need in needs for at in need.places))[:5]
        yield Finding(message, fix, needs[0].subject, places, "error" if is_sure else "warning")


_ROLE = """\
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: deployer}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, create, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: deployer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: deployer}
subjects: [{kind: User, name: deployer}]
"""

RULE = Rule(
    id="policy/permission",
    severity="error",
    summary="Something that the deploy does and this identity may not",
    explanation="With `--live`, the dry runs show whether each object may be written, and access reviews whether the "
    "other kubectl commands of the job that deploys it may run. A command that may not be reached, or whose failure "
    "is ignored, gives a warning.",
    example=Example(
        ".gitlab-ci.yml",
        "deploy:\n  script: [kubectl apply -f k8s, kubectl rollout restart deployment/web]\n",
        "deploy:\n  script: [kubectl apply -f k8s]\n",
        {"k8s/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n"},
        in_cluster=_ROLE,
    ),
    check=check,
)
