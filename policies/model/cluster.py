"""The cluster that an environment deploys to, as far as it is known."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from policies.model.kubernetes import KubeObject
from policies.model.source import Location

# A version is its minor number: 34 is 1.34.
SUPPORTED = tuple(range(29, 38))
LIVE_PATH = "<cluster>"  # the folder, as it were, of the objects that only the live cluster holds
# Of a Namespace that was seen: those that its last deploy set, and the next may remove.
APPLIED_LABELS = "appliedLabels"


class Cluster(NamedTuple):
    minors: tuple[int, ...] = SUPPORTED  # it runs one of these
    version_at: Location | None = None  # the pin or the snapshot that says so
    origin: Literal["files", "snapshot", "live"] = "files"
    # What decides on other objects: CRDs, Namespaces, admission policies, bindings, params, quotas and webhooks.
    objects: tuple[KubeObject, ...] = ()
    served: frozenset[tuple[str, str]] | None = None  # each apiVersion and kind, if they were listed
    # By namespace and kind, each name with its keys. A pair that is absent was not listed, so anything may exist.
    existing: Mapping[tuple[str, str], Mapping[str, tuple[str, ...]]] = {}
    current: tuple[KubeObject, ...] = ()  # live only: the present copies of what is deployed under a quota
    own: tuple[KubeObject, ...] = ()  # of `objects`, those that it holds itself, and that no file only says it does
    namespace: str = ""  # where objects land, if their environment names none
    drift: tuple[str, ...] = ()  # live only: how it differs from the environment's snapshot
