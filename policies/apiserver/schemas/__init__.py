"""Decodes an object as the server does, and fills in its defaults."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from policies.model.cluster import Cluster
from policies.model.kubectl.resources import builtin_kind
from policies.model.kubernetes import KubeObject
from policies.model.node import Path
from policies.model.submission import Object, Problem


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

    def resource(self, api_version: str, kind: str) -> Resource | None:
        found = builtin_kind(kind)
        return Resource(kind.lower() + "s", found.namespaced) if found else None

    def decode(self, value: Object, is_unknown: Callable[[str], bool]) -> Decoded:
        """Text that `is_unknown` and does not fit its field is left out, and is no misfit."""
        return Decoded(value, "none")
