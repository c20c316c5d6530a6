"""Each environment as its cluster would see it."""

from gate.readers.reading import Reading
from policies.model.files import is_inside
from policies.model.kubernetes import Environment
from policies.model.repository import Model
from policies.model.substitutions import replaced_texts
from policies.patterns import lazy_pattern

# The name of a file that is for `kubectl patch`.
_PATCH = lazy_pattern(r"(?i)(?<![a-z])patch(es)?(?![a-z])")


def read_destinations(reading: Reading, model: Model) -> Model:
    if not any(environment.objects for environment in model.environments):
        return model
    from gate.readers.clusters.adoption import adopted
    from gate.readers.clusters.fillers import filled_by_tools
    from gate.readers.clusters.known import Clusters
    from policies.apiserver.submitting import submit

    clusters, destinations = Clusters(reading, model), []
    replaced = replaced_texts(model) + filled_by_tools(reading, model)
    for environment in (adopted(reading, model, one) for one in model.environments if one.objects):
        with reading.guard(f"environment {environment.name}", path=""):
            cluster = clusters.of(environment)
            landed = environment._replace(namespace=environment.namespace or cluster.namespace)
            if reading.pasted:  # of two objects with one name the later stands, and a pasted one is the newer
                objects = sorted(landed.objects, key=lambda one: one.node.at.path in reading.pasted)
                landed = landed._replace(objects=tuple(objects))
            loose = _loose_files(environment)
            destination = submit(landed, cluster, reading.fragments | set(filter(_PATCH.search, loose)), replaced)
            held = (any(is_inside(path, named.text) for named in reading.spec.admission) for path in loose)
            destinations.append(destination._replace(is_policy=bool(loose) and all(held)))
    return model._replace(destinations=destinations)


def _loose_files(environment: Environment) -> tuple[str, ...]:
    """Those that nothing is seen to apply."""
    sources = environment.sources
    return sources.files if sources and not sources.is_real else ()
