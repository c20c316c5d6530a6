"""Decodes an object as `kubectl apply` and the server do between them, and fills in its defaults."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from policies.apiserver.schemas import table
from policies.apiserver.schemas.builtin import BuiltinDecoder
from policies.apiserver.schemas.defaults import on_creation, with_pod_defaults
from policies.apiserver.schemas.shapes import shapes_for
from policies.apiserver.schemas.walk import Walk, without_nulls
from policies.model.cluster import SUPPORTED, Cluster
from policies.model.kubernetes import KubeObject
from policies.model.node import Path
from policies.model.submission import Object, Problem

__all__ = ["Decoded", "Resource", "Schemas", "with_pod_defaults"]


class Decoded(NamedTuple):
    value: Object  # a copy, as the server would store it
    schema: Literal["builtin", "custom", "none"]
    misfits: Sequence[Problem] = ()
    unknown: Sequence[Path] = ()


class Resource(NamedTuple):
    plural: str
    namespaced: bool


class Schemas:
    """The built-in kinds of one cluster, and its CRDs."""

    def __init__(self, cluster: Cluster, definitions: Sequence[KubeObject]) -> None:
        self._cluster, self._definitions = cluster, definitions
        self._shapes = shapes_for(cluster.minors, cluster.minors != SUPPORTED)

    def resource(self, api_version: str, kind: str) -> Resource | None:
        found = table.versions_of(kind).get(api_version)
        return Resource(found.plural, found.namespaced) if found else None

    def decode(self, value: Object, is_unknown: Callable[[str], bool]) -> Decoded:
        """Text that `is_unknown` and does not fit its field is left out, and is no misfit."""
        kind = str(value["kind"])
        found = table.versions_of(kind).get(str(value["apiVersion"]))
        if not found:
            return Decoded(without_nulls(value), "none")
        walk = Walk(is_unknown)
        decoded = on_creation(kind, BuiltinDecoder(walk, self._shapes, found.type).decode(value))
        return Decoded(decoded, "builtin", walk.misfits, walk.unknown)
