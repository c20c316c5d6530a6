"""Objects on their way into a cluster, as its API server would hold them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from policies.model.cluster import Cluster
from policies.model.kubernetes import Environment, KubeObject
from policies.model.node import Node, Path

Object = dict[str, Any]


class Problem(NamedTuple):
    """Why the server refuses one field. Neither text holds a secret's value or the object's name."""

    path: Path
    message: str  # goes on from the field's name: "must be 1 to 65535, and is 70000"
    fix: str
    kind: Literal["api-version", "unknown-field", "wrong-type", "invalid-value"] = "invalid-value"
    others: tuple[Path, ...] = ()  # the other sides of the conflict, in the same object
    rests_on_absence: bool = False  # more fields could mend it, so a part of an object is not blamed for it
    minors: Sequence[int] | None = None  # the versions that refuse it, if not all do
    is_warning: bool = False  # the server takes it, and warns or drops it


class Submission(NamedTuple):
    source: KubeObject  # as written; for the Pod of a workload, the workload
    api_version: str
    kind: str
    name: str
    namespace: str  # where it lands; empty for a cluster-wide kind, or where nothing says
    value: Object  # decoded and with defaults; without what was unknown or did not decode
    schema: Literal["builtin", "custom", "none"]
    misfits: Sequence[Problem] = ()  # what decoding refused or warned of
    unknown: Sequence[Path] = ()  # values that only the deploy fills in, and that were left out
    is_fragment: bool = False  # a patch, or a pasted block with parts left out
    template: Path = ()  # for the Pod of a workload: where its template stands in `source`
    pod: "Submission | None" = None  # what a workload would make

    @property
    def subject(self) -> str:
        return self.source.subject

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def is_decoded(self) -> bool:
        return all(misfit.is_warning for misfit in self.misfits)

    def written(self, path: Path = ()) -> Node:
        """What stands in the file for a path in `value`. One that is not written has the place of its parent."""
        node = self.source.node
        if self.kind == "Secret" and len(path) == 2 and path[0] == "data" and (plain := node["stringData"][path[1]]):
            return plain  # the server merges it into `data`
        return node.follow((*self.template, *path))


class Server(Protocol):
    """What the cluster holds once an environment is applied: its own objects, over those that were there."""

    standing: dict[str, list[KubeObject]]  # by kind, each with the namespace where it lands
    by_namespace: dict[tuple[str, str], dict[str, KubeObject]]  # by kind and namespace, then by name

    def take(self, one: KubeObject) -> Submission: ...

    def stored(self, one: KubeObject) -> Object: ...

    def is_filled_in(self, field: Node) -> bool:
        """Whether the deploy gives this field its value on the way out."""

    def custom_schema(self, submission: Submission) -> Object | None: ...

    def mutated(self, destination: "Destination", submission: Submission) -> Submission: ...


class Destination(NamedTuple):
    """One environment's objects, and the cluster that is to take them."""

    environment: Environment
    cluster: Cluster
    server: Server
    submissions: Sequence[Submission] = ()
    replaced: Sequence[str] = ()  # patterns for text that the deploy replaces on its way out
    resources: Mapping[tuple[str, str], tuple[str, bool]] = {}  # by apiVersion and kind: the plural, and if namespaced
    is_policy: bool = False  # the files under `policy.admission`, which the cluster holds already
    unused_patches: Collection[str] = ()  # files of parts that nothing is seen to apply

    @property
    def standing(self) -> Mapping[str, Sequence[KubeObject]]:
        return self.server.standing

    def standing_in(self, kind: str, namespace: str) -> Collection[KubeObject]:
        return self.server.by_namespace.get((kind, namespace), {}).values()

    def standing_named(self, kind: str, namespace: str, name: str) -> KubeObject | None:
        return self.server.by_namespace.get((kind, namespace), {}).get(name)

    def stored(self, one: KubeObject) -> Object:
        """Decoded, and with defaults."""
        return self.server.stored(one)

    def holds(self, submission: Submission) -> bool:
        """Whether the cluster is known to have it already, so that the deploy updates it."""
        listed = self.cluster.existing.get((submission.namespace, submission.kind), ())
        return not submission.template and submission.name in listed

    def admitted(self, submission: Submission) -> Submission:
        """With what the server's own plugins add: a Pod's token volume, a LimitRange's defaults."""
        return self.server.mutated(self, submission)

    def judged(self) -> Iterator[Submission]:
        """What reaches the policies: each whole object that decodes, and after a workload its Pod."""
        for submission in () if self.is_policy else self.submissions:
            if submission.is_decoded and not submission.is_fragment:
                yield self.admitted(submission)
                if submission.pod and submission.pod.is_decoded:
                    yield self.admitted(submission.pod)

    def pods(self) -> Iterator[Submission]:
        return (one for one in self.judged() if (one.api_version, one.kind) == ("v1", "Pod"))


def field_name(path: Path) -> str:
    """A key with a dot in it stands in brackets, as the server writes it: `data[app.yaml]`."""
    name = ""
    for step in path:
        name += f"[{step}]" if isinstance(step, int) or (name and "." in step) else f".{step}"
    return name.removeprefix(".")
