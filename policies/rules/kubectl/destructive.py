import re
from collections.abc import Iterator
from typing import NamedTuple

from policies.model.kubectl.applied import Manifests
from policies.model.kubectl.calls import job_environment
from policies.model.kubectl.resources import targets
from policies.model.repository import Model
from policies.model.source import Location, Value
from policies.rule import Example, Finding, Rule
from policies.rules.kubectl._forbidden import bans
from policies.rules.kubectl._uses import Use, uses

_MEANT_TO_DESTROY = r"(?i)tear[-_]?down|clean|destroy|uninstall|undeploy|delete|remove|purge|reset|e2e|test|preview"


class Harm(NamedTuple):
    does: str
    fix: str
    at: Location
    namespace: Value | None = None  # the one that it deletes
    bounded: bool = False  # a selector limits it
    in_file: bool = False  # it undoes `apply -f`, which is most often meant


def check(model: Model) -> Iterator[Finding]:
    objects = (each for environment in model.environments for each in environment.objects)
    namespaces = Manifests(model, [each for each in objects if each.kind == "Namespace" and each.api_version == "v1"])
    told = set()
    for use in uses(model):
        line = use.line
        if not line.parsed or line.dry_run != "none" or use.call.aim.throwaway or any(bans(model.spec, use)):
            continue
        for harm in _harms(use, namespaces):
            named = _named_target(model, use, harm)
            if named or not (harm.in_file or _looks_meant(use, harm)):
                # A script that is only run by hand gets one warning.
                if not named and use.call.run.kind == "script" and harm.at.path in told:
                    continue
                told.add(harm.at.path)
                unsure = harm.bounded or harm.in_file or (harm.namespace and not harm.namespace.known)
                yield Finding(
                    f"`{use.subject}` {harm.does}" + (f", in the environment `{named[0]}`" if named else ""),
                    harm.fix,
                    use.subject,
                    (harm.at, *(named[1:] if named else ()), *use.call.command.callers),
                    "error" if named and not unsure else "warning",
                )


def _harms(use: Use, namespaces: Manifests) -> Iterator[Harm]:
    line, at = use.line, use.call.command.at
    everything, force, prune = (line.option(name) if line.is_on(name) else None for name in ("all", "force", "prune"))
    if line.name == "delete":
        named = targets(line)
        if everything and named:
            types = ", ".join(dict.fromkeys(f"`{target.type.shown}`" for target in named))
            yield Harm(
                f"deletes every object of type {types}", "Name the objects, or select them with `-l`.", everything.at
            )
        doomed = [target.name for target in named if target.kind == "Namespace" and target.name]
        if not line.option("selector"):
            doomed += dict.fromkeys(Value(each.name, at) for each in namespaces.given_to(use.call))
        for name in doomed:
            does = f"deletes the namespace `{name.shown}` with all its Secrets and volume claims"
            yield Harm(does, "Delete the objects that should go, by name.", at, name, in_file=not named)
    elif line.name == "replace" and force:
        does = "deletes each object before it makes it again, so its Pods stop and a Service loses its address"
        yield Harm(does, "Use `kubectl apply`, which changes objects in place.", force.at)
    elif line.name == "apply" and prune and everything:
        does = "deletes every applied object that these manifests lack, whoever applied it"
        yield Harm(does, "Limit it with `-l` instead of `--all`.", prune.at)
    elif line.name == "apply" and prune and line.option("selector"):
        does = "deletes every object that matches the selector and that these manifests lack"
        yield Harm(
            does, "Preview it with `kubectl diff --prune`, and waive this line if it is meant.", prune.at, bounded=True
        )


def _named_target(model: Model, use: Use, harm: Harm) -> tuple[str, Location] | None:
    """The environment of gate.yaml that it hits, and the line that shows so."""
    context, namespace = use.call.aim.context, harm.namespace or use.call.aim.namespace
    everywhere = use.line.is_on("all-namespaces") or (
        not harm.namespace and any(t.kind == "Namespace" for t in targets(use.line))
    )
    environments = sorted(
        model.spec.environments.values(), key=lambda found: found is not job_environment(model, use.call)
    )
    for found in environments:
        if found.context and context and context.known and found.context.text != context.text:
            continue
        if found.namespace and (everywhere or (namespace and namespace.text == found.namespace.text)):
            return found.name, found.namespace.at.labelled("its namespace")
        if found.context and context and found.context.text == context.text:
            return found.name, found.context.at.labelled("its context")
        if not namespace and found is job_environment(model, use.call):
            return found.name, found.at.labelled("the job's environment")
    return None


def _looks_meant(use: Use, harm: Harm) -> bool:
    """In a teardown or a test, or against a namespace that is worked out or that the run itself makes."""
    command, job = use.call.command, use.call.run.job
    namespace = harm.namespace or use.call.aim.namespace
    names = [job.id if job else "", *(at.path for at in (command.at, *command.via))]
    makes_it = any(
        other.args[:1] == ("create",) and namespace and namespace.text in other.args[1:3]
        for other in use.call.run.commands
    )
    return (
        any(re.search(_MEANT_TO_DESTROY, name) for name in names) or bool(namespace and not namespace.known) or makes_it
    )


RULE = Rule(
    id="kubectl/destructive",
    severity="error",
    summary="A kubectl command that deletes a namespace, or more than it names",
    explanation="`delete namespace`, `delete --all`, `replace --force` and `apply --prune` remove running workloads "
    "and their data. It is an error against a namespace or context that gate.yaml names, and otherwise a warning. "
    "Dry runs, throwaway clusters, and teardowns of other namespaces pass.",
    example=Example(
        "deploy.sh",
        "kubectl delete deployments --all -n shop\n",
        "kubectl delete deployment/old-worker -n shop\n",
        {"gate.yaml": "environments:\n  production: {namespace: shop}\n"},
    ),
    check=check,
)
