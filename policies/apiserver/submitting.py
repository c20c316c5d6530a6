"""Takes an environment's objects as far as the server does before it judges them."""

from collections.abc import Collection
from functools import partial

from policies.apiserver.schemas import Schemas
from policies.apiserver.unknowns import is_unknown
from policies.model.cluster import Cluster
from policies.model.kubernetes import POD_SPEC_AT, Environment, KubeObject
from policies.model.submission import Destination, Submission


def submit(
    environment: Environment, cluster: Cluster, fragments: Collection[str] = (), replaced: tuple[str, ...] = ()
) -> Destination:
    latest = {(one.kind, one.namespace, one.name): one for one in (*cluster.objects, *environment.objects)}
    standing: dict[str, list[KubeObject]] = {}
    for one in latest.values():
        standing.setdefault(one.kind, []).append(one)
    schemas = Schemas(cluster, standing.get("CustomResourceDefinition", ()))
    submissions = []
    for one in environment.objects:
        decoded = schemas.decode(one.node.value, partial(is_unknown, replaced=replaced))
        resource = schemas.resource(one.api_version, one.kind)
        namespace = "" if resource and not resource.namespaced else one.namespace or environment.namespace
        submission = Submission(one, one.api_version, one.kind, one.name, namespace, *decoded)
        submission = submission._replace(is_fragment=bool(fragments) and one.node.at.path in fragments)
        template = POD_SPEC_AT.get(one.kind, ())[:-1]
        if template and isinstance(written := submission.written(template).value, dict):
            pod = {**written, "apiVersion": "v1", "kind": "Pod"}
            pod = schemas.decode(pod, partial(is_unknown, replaced=replaced)).value
            made = Submission(one, "v1", "Pod", one.name, namespace, pod, "builtin", template=template)
            submission = submission._replace(pod=made)
        submissions.append(submission)
    return Destination(environment, cluster, submissions, standing, replaced)
