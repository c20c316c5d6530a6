from collections.abc import Iterator
from typing import Literal

from policies.model.kubectl.calls import Call, calls_of, cluster_calls, deployed_environments, job_environment
from policies.model.kubectl.resources import builtin_kind, targets
from policies.model.repository import Model
from policies.model.source import Value
from policies.model.spec import EnvironmentSpec
from policies.rule import Example, Finding, Rule, Severity
from policies.rules.kubectl import namespace_conflict

Part = Literal["context", "namespace"]

_READS = ("get", "describe", "logs", "top", "diff", "events", "auth", "version", "cluster-info", "port-forward")
_OFFLINE = ("config", "kustomize", "completion", "explain")
_HELM_CHANGES = frozenset(("install", "upgrade", "rollback", "uninstall"))


def check(model: Model) -> Iterator[Finding]:
    if not any(found.context or found.namespace for found in model.spec.environments.values()):
        return
    refused = {finding.locations[0] for finding in namespace_conflict.check(model)}
    for call in cluster_calls(model):
        if _reaches_cluster(call):
            findings = (
                _wrong(model, call, "context", call.aim.context),
                _wrong(model, call, "namespace", call.aim.namespace),
            )
            yield from [found for found in findings if found and found.locations[0] not in refused][:1]


def _reaches_cluster(call: Call) -> bool:
    line = call.invocation
    if call.aim.throwaway or not line:
        return not call.aim.throwaway and bool(_HELM_CHANGES.intersection(call.command.args))
    return line.parsed and line.name.split()[0] not in _OFFLINE and line.dry_run == "none" and not line.is_on("local")


def _wrong(model: Model, call: Call, part: Part, given: Value | None) -> Finding | None:
    if not given or not given.known:
        return None
    meant, severity = _meant(model, call, part)
    pins = [getattr(environment, part) for environment in meant]
    if not pins or any(not pin or pin.text == given.text for pin in pins):
        return None
    others = (
        other for other in model.spec.environments.values() if (pin := getattr(other, part)) and pin.text == given.text
    )
    owner, job = next(others, None), call.run.job
    if job and job.environment and not job_environment(model, call) and job.environment.text in given.text:
        return None  # an environment that gate.yaml does not describe, in a place of its own
    if owner and _is_earlier_stage(model, call, owner, meant):
        return None
    if not owner and not _is_ours(model, call, meant):
        return None  # another cluster's or namespace's own business, such as an ingress controller
    if call.invocation and call.invocation.name.split()[0] in _READS:
        if not _is_ours(model, call, meant) or owner:
            return None
        severity = "warning"
    places = [given.at, pins[0].at.labelled(f"the {part} of {meant[0].name}")]
    if job and job.environment:
        places.append(job.environment.at.labelled("the job's environment"))
    return Finding(
        f"{call.command.program} works on `{meant[0].name}` in the {part} `{given.text}`"
        + (f", which is `{owner.name}`'s" if owner else "")
        + f", and gate.yaml says `{pins[0].text}`",
        f"Use the {part} `{pins[0].text}`, or correct gate.yaml.",
        f"environment {meant[0].name}",
        (*places, *call.command.callers),
        "error" if owner and _is_ours(model, call, meant) else severity,
    )


def _meant(model: Model, call: Call, part: Part) -> tuple[list[EnvironmentSpec], Severity]:
    """The environments that the call may be for, and how sure that is."""
    if named := job_environment(model, call):
        return [named], "error"
    job, context = call.run.job, call.aim.context
    meant = deployed_environments(model, call)
    # A script that nothing calls may put the same manifests on a developer's own cluster.
    severity: Severity = "error" if meant and (job or not model.files.is_file(call.command.at.path)) else "warning"
    if job and job.environment:  # one that gate.yaml does not describe
        meant, severity = ([], severity) if not job.environment.known else (meant, "warning")
    elif not meant:
        meant = [found for found in model.spec.environments.values() if _names_object(model, call, found)]
    if part == "namespace" and context and context.known:
        meant = [found for found in meant if not found.context or found.context.text == context.text]
    return meant, severity


def _is_earlier_stage(model: Model, call: Call, owner: EnvironmentSpec, meant: list[EnvironmentSpec]) -> bool:
    """Whether it puts another environment's own manifests in their place, in a run that goes on to the meant one."""
    deployed = deployed_environments(model, call)
    if owner not in deployed or any(found in deployed for found in meant):
        return False
    later = (other for other in calls_of(call.run) if other.position > call.position)
    return any(found in meant for other in later for found in deployed_environments(model, other))


def _is_ours(model: Model, call: Call, meant: list[EnvironmentSpec]) -> bool:
    deployed = deployed_environments(model, call)
    return any(found in deployed or _names_object(model, call, found) for found in meant)


def _names_object(model: Model, call: Call, spec: EnvironmentSpec) -> bool:
    """Whether the call names the environment's release, or one of its objects that lives in its namespace."""
    if not call.invocation:
        return bool(spec.helm and spec.helm.release in call.command.args[:3])
    named = {
        (kind.name, target.name.text)
        for target in targets(call.invocation)
        if target.name and (kind := builtin_kind(target.type.text)) and kind.namespaced
    }
    return bool(named) and any(
        (each.kind, each.name) in named and each.namespace in ("", environment.namespace)
        for environment in model.environments
        if environment.spec and environment.name == spec.name
        for each in environment.objects
    )


RULE = Rule(
    id="kubectl/wrong-target",
    severity="error",
    summary="kubectl or helm is aimed at a context or namespace that is not the environment's",
    explanation="A command is for an environment when its CI job names it, or when it is given that environment's "
    "manifests or objects. Its context and namespace, from flags or from `kubectl config` earlier in the run, must "
    "then be the ones in gate.yaml.",
    example=Example(
        "Makefile",
        "deploy:\n\tkubectl --context shop-staging apply -f k8s/\n",
        "deploy:\n\tkubectl --context shop-prod apply -f k8s/\n",
        {
            "gate.yaml": "environments:\n  production: {context: shop-prod, manifests: [k8s]}\n"
            "  staging: {context: shop-staging}\n",
            "k8s/service.yaml": "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n",
        },
    ),
    check=check,
)
