"""Each environment as its cluster would see it."""

import re

from gate.readers.reading import Reading
from policies.model.kubernetes import Environment
from policies.model.repository import Model
from policies.model.substitutions import replaced_texts


def read_destinations(reading: Reading, model: Model) -> Model:
    if not any(environment.objects for environment in model.environments):
        return model
    from gate.readers.clusters import Clusters
    from policies.apiserver.submitting import submit

    clusters, destinations = Clusters(reading, model), []
    replaced = replaced_texts(model)
    for environment in (one for one in model.environments if one.objects):
        with reading.guard(f"environment {environment.name}", path=""):
            cluster = clusters.of(environment)
            landed = environment._replace(namespace=environment.namespace or cluster.namespace)
            destinations.append(submit(landed, cluster, reading.fragments | _patches(environment), replaced))
    return model._replace(destinations=destinations)


def _patches(environment: Environment) -> set[str]:
    """Files that nothing is seen to apply, and that are named as what `kubectl patch` takes."""
    sources = environment.sources
    loose = sources.files if sources and not sources.is_real else ()
    return {path for path in loose if re.search(r"(?i)(?<![a-z])patch(es)?(?![a-z])", path)}
