"""Objects that go to an environment of gate.yaml, and that its entry does not list: a heredoc, or a pasted block."""

from gate.readers.reading import Reading
from policies.model.kubectl.calls import cluster_calls, deployed_environments, job_environment
from policies.model.kubernetes import Environment, Sources
from policies.model.pipeline import Job
from policies.model.repository import Model
from policies.model.spec import EnvironmentSpec
from policies.patterns import lazy_pattern

_OTHER_STAGE = lazy_pattern(r"(?<![a-z])(?:stag|dev|test|qa|uat|preview|review|sandbox|demo)")


def adopted(reading: Reading, model: Model, environment: Environment) -> Environment:
    """With the namespace, the policy and the neighbours of the one environment that it can be a part of."""
    sources = environment.sources
    if environment.spec or not sources or sources.declared_at or reading.live or not model.spec.environments:
        return environment
    homes = _homes_of_pasted(reading, sources) or (_homes_of_deploy(model, sources) if sources.is_real else [])
    if len(homes) != 1:
        return environment
    home, namespace = homes[0], homes[0].namespace_name
    if any(one.pod_spec and one.namespace not in ("", namespace or one.namespace) for one in environment.objects):
        return environment
    own = (one for other in model.environments if other.name == home.name and other.spec for one in other.objects)
    beside = (one._replace(namespace=one.namespace or namespace) for one in own)
    return environment._replace(
        spec=home, namespace=environment.namespace or namespace, beside=(*beside, *environment.beside)
    )


def _homes_of_pasted(reading: Reading, sources: Sources) -> list[EnvironmentSpec]:
    """A block that names its file belongs where that is, unless `--env` says otherwise."""
    pasted = reading.pasted.intersection(sources.files)
    if pasted and (named := reading.spec.environments.get(reading.environment or "")):
        return [named]
    return list(reading.spec.environments.values()) if pasted and sources.has_nameless_block else []


def _homes_of_deploy(model: Model, sources: Sources) -> list[EnvironmentSpec]:
    """The job's `environment` says where it deploys; without one, its context, what else it applies, or its `-n`."""
    calls = [call for call in cluster_calls(model) if (job := call.run.job) and sources.name in _names(job)]
    specs = [one for one in model.spec.environments.values() if sources.namespace in ("", one.namespace_name)]
    specs = [one for one in specs if not sources.context or not one.context or one.context.text == sources.context]
    if any(call.run.job and call.run.job.environment for call in calls):
        return [one for one in specs if any(one is job_environment(model, call) for call in calls)]
    if sources.context:
        return [one for one in specs if one.context]
    # Another stage may well have the same namespace in a cluster of its own.
    stage = _OTHER_STAGE.search(sources.name.lower())
    specs = [one for one in specs if not stage or stage[0] in one.name.lower()]
    applied = [one for one in specs if any(one in deployed_environments(model, call) for call in calls)]
    return applied or (specs if sources.namespace and not (sources.files or sources.overlays or sources.charts) else [])


def _names(job: Job) -> tuple[str, str]:
    return job.id, job.environment.text if job.environment else ""
