import re
from collections.abc import Iterator

from policies.model.kubectl.applied import Manifests
from policies.model.kubectl.resources import builtin_kind
from policies.model.kubernetes import KubeObject
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.rules.kubectl._files import is_touched
from policies.rules.kubectl._uses import Problem, Use, uses


def check(model: Model) -> Iterator[Finding]:
    elsewhere: dict[str, Manifests] = {}
    for use in uses(model):
        if (given := use.line.value("namespace")) and given.known and use.line.option("filename"):
            if given.text not in elsewhere:
                objects = (each for environment in model.environments for each in environment.objects)
                elsewhere[given.text] = Manifests(model, [each for each in objects if _differs(each, given.text)])
            yield from use.findings(conflicts(use, elsewhere[given.text]))


def _differs(found: KubeObject, namespace: str) -> bool:
    """A custom kind may be cluster-wide, and then its namespace is dropped."""
    if found.namespace in ("", namespace) or not re.fullmatch("[a-z0-9-]+", found.namespace):
        return False
    kind = builtin_kind(f"{found.kind}.{found.api_version.rpartition('/')[0]}")
    return bool(kind and kind.namespaced)


def conflicts(use: Use, manifests: Manifests) -> Iterator[Problem]:
    line, given = use.line, use.line.value("namespace")
    if not given or not line.parsed or line.is_on("local") or line.is_on("all-namespaces") or line.name == "run":
        return
    # An overlay or a chart may have put the namespace there, and kubectl is given the file without it.
    written = (
        each
        for each in manifests.given_to(use.call)
        if each.node["metadata"]["namespace"].written.value == each.namespace
    )
    first = next(written, None)
    if first and not any(is_touched(use.call, file.text) for file in line.values("filename") if file.text != "-"):
        yield Problem(
            f"kubectl refuses {first.subject}: its namespace is `{first.namespace}`, and `-n` says `{given.text}`",
            "Make the two agree, or drop one of them.",
            given.at,
            others=(first.node["metadata"]["namespace"].at.labelled("the object's own namespace"),),
        )


RULE = Rule(
    id="kubectl/namespace-conflict",
    severity="error",
    summary="`-n` names one namespace, and the manifest another",
    explanation="kubectl does not move an object: it exits 1 when `--namespace` differs from `metadata.namespace`.",
    example=Example(
        "Makefile",
        "deploy:\n\tkubectl apply -n staging -f k8s/service.yaml\n",
        "deploy:\n\tkubectl apply -n shop -f k8s/service.yaml\n",
        {"k8s/service.yaml": "apiVersion: v1\nkind: Service\nmetadata: {name: web, namespace: shop}\n"},
    ),
    check=check,
)
