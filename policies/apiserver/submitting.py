"""Takes an environment's objects as far as the server does before it judges them."""

from collections.abc import Callable, Collection
from functools import partial

from policies.apiserver.pods import pod_manifest, template_path
from policies.apiserver.schemas import Decoded, Schemas, is_for_a_cluster, with_pod_defaults
from policies.apiserver.unknowns import is_unknown
from policies.model.cluster import APPLIED_LABELS, Cluster
from policies.model.kubernetes import Environment, KubeObject
from policies.model.node import Node
from policies.model.submission import Destination, Object, Submission

# CRDs are large, and overlays share them. Each entry keeps alive what its key holds the id of.
_DEFINITIONS: dict[tuple[object, ...], tuple[Object, Decoded]] = {}


def submit(
    environment: Environment,
    cluster: Cluster,
    fragments: Collection[str] = (),
    replaced: tuple[str, ...] = (),
    is_lax: Callable[[KubeObject], bool] = lambda one: False,
) -> Destination:
    """`fragments` are the files that hold only parts of objects. Of an object that `is_lax`, unknown fields go."""
    server = _Server(environment, cluster, replaced, is_lax)
    meant = (one for one in environment.objects if is_for_a_cluster(one.api_version, one.kind, one.node.value))
    # Finding the file that a rendered object came from means parsing its whole overlay.
    own = fragments if environment.files is None else environment.files.intersection(fragments)
    submissions = [
        server.take(one, one.kind in environment.unfinished or (bool(own) and one.node.at.path in own)) for one in meant
    ]
    kinds = {("v1", "Pod"), ("apps/v1", "ReplicaSet"), *((one.api_version, one.kind) for one in submissions)}
    resources = {kind: resource for kind in kinds if (resource := server.schemas.resource(*kind))}
    return Destination(environment, cluster, server, submissions, replaced, resources)


def _with_lasting_labels(written: KubeObject, held: KubeObject) -> KubeObject:
    """A deploy leaves the labels that others put on its Namespace, such as a Pod Security level."""
    applied, metadata = held.node[APPLIED_LABELS].value or (), written.node["metadata"]
    labels = {key: label.value for key, label in held.node["metadata"]["labels"].items() if key not in applied}
    labels |= {key: label.value for key, label in metadata["labels"].items()}
    value = {**written.node.value, "metadata": {**metadata.value, "labels": labels}}
    return written._replace(node=Node(value, written.node.document))


class _Server:
    def __init__(
        self,
        environment: Environment,
        cluster: Cluster,
        replaced: tuple[str, ...],
        is_lax: Callable[[KubeObject], bool],
    ) -> None:
        self._is_lax = is_lax
        everything = (*cluster.objects, *environment.objects)
        definitions = {one.name: one for one in everything if one.kind == "CustomResourceDefinition"}
        self.schemas = Schemas(cluster, list(definitions.values()))
        self._is_unknown = partial(is_unknown, replaced=replaced)
        self._outlook = (cluster.minors, cluster.served, cluster.origin, replaced)
        self._namespace = environment.namespace
        self._stored: dict[int, Object] = {}
        self.standing: dict[str, list[KubeObject]] = {}
        self.by_namespace: dict[tuple[str, str], dict[str, KubeObject]] = {}
        # A policy file that names no namespace is meant for the one that the environment deploys to.
        landings = {self._landing(one, self._namespace) for one in environment.objects if one.pod_spec}
        meant = self._namespace or (landings.pop() if len(landings) == 1 else "")
        for objects, namespace in ((cluster.objects, meant), (environment.objects, self._namespace)):
            for one in objects:
                landed = one._replace(namespace=self._landing(one, namespace))
                self.by_namespace.setdefault((one.kind, landed.namespace), {})[one.name] = landed
        for held in (one for one in cluster.own if one.kind == "Namespace"):
            namespaces = self.by_namespace.get(("Namespace", ""), {})
            if (written := namespaces.get(held.name)) and written.node is not held.node:
                namespaces[held.name] = _with_lasting_labels(written, held)
        for (kind, _), named in self.by_namespace.items():
            self.standing.setdefault(kind, []).extend(named.values())

    def take(self, one: KubeObject, is_fragment: bool = False) -> Submission:
        decoded = self._decoded(one)
        if decoded.misfits and any(misfit.kind == "unknown-field" for misfit in decoded.misfits) and self._is_lax(one):
            decoded = self.schemas.decode(one.node.value, self._is_unknown, is_lax=True)
        self._stored[id(one.node.value)] = decoded.value
        identity = (one.api_version, one.kind, one.name, self._landing(one, self._namespace))
        submission = Submission(
            one, *identity, decoded.value, decoded.schema, decoded.misfits, decoded.unknown, is_fragment
        )
        return submission._replace(pod=self._pod_of(submission)) if template_path(submission) else submission

    def stored(self, one: KubeObject) -> Object:
        if id(one.node.value) not in self._stored:
            self._stored[id(one.node.value)] = self._decoded(one).value
        return self._stored[id(one.node.value)]

    def is_filled_in(self, field: Node) -> bool:
        return self._is_unknown(field.text, key=field.path[-1])

    def custom_schema(self, submission: Submission) -> Object | None:
        return self.schemas.custom_schema(submission.api_version, submission.kind)

    def mutated(self, destination: Destination, submission: Submission) -> Submission:
        from policies.apiserver.mutation import mutated

        return mutated(destination, submission)

    def _decoded(self, one: KubeObject) -> Decoded:
        written = one.node.value
        if one.kind != "CustomResourceDefinition":
            return self.schemas.decode(written, self._is_unknown)
        if (key := (id(written), *self._outlook)) not in _DEFINITIONS:
            _DEFINITIONS[key] = written, self.schemas.decode(written, self._is_unknown)
        return _DEFINITIONS[key][1]

    def _pod_of(self, workload: Submission) -> Submission | None:
        if not workload.is_decoded or not (manifest := pod_manifest(workload)):
            return None
        template = template_path(workload)
        if workload.schema == "builtin":  # its template is decoded already
            decoded = Decoded(with_pod_defaults(manifest), "builtin")
        else:
            decoded = self.schemas.decode(manifest, self._is_unknown)
        inherited = (path[len(template) :] for path in workload.unknown if path[: len(template)] == template)
        return workload._replace(
            api_version="v1",
            kind="Pod",
            name=manifest["metadata"]["name"],
            value=decoded.value,
            schema="builtin",
            misfits=decoded.misfits,
            unknown=(*inherited, *decoded.unknown),
            template=template,
        )

    def _landing(self, one: KubeObject, namespace: str) -> str:
        resource = self.schemas.resource(one.api_version, one.kind)
        return "" if resource and not resource.namespaced else one.namespace or namespace
