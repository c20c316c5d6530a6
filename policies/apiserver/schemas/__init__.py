"""Decodes an object as `kubectl apply` and the server do between them, and fills in its defaults."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from policies.apiserver.schemas import table
from policies.apiserver.schemas.audience import is_for_a_cluster
from policies.apiserver.schemas.builtin import BuiltinDecoder, decode_metadata
from policies.apiserver.schemas.defaults import on_creation, with_pod_defaults
from policies.apiserver.schemas.shapes import shapes_for
from policies.apiserver.schemas.walk import Walk, without_nulls
from policies.model.cluster import SUPPORTED, Cluster
from policies.model.kubernetes import DEFINITION, KubeObject
from policies.model.node import Path
from policies.model.submission import Object, Problem

if TYPE_CHECKING:
    from policies.apiserver.schemas.definitions import Definitions

__all__ = ["Decoded", "Resource", "Schemas", "is_for_a_cluster", "with_pod_defaults"]

_SOPS_VALUE = "ENC[AES256_GCM,"


class Decoded(NamedTuple):
    value: Object  # a copy, as the server would store it
    schema: Literal["builtin", "custom", "none"]
    misfits: Sequence[Problem] = ()
    unknown: Sequence[Path] = ()


class Resource(NamedTuple):
    plural: str
    namespaced: bool


# CRDs are large, and most environments of a repository share them. Each entry keeps alive what its key is the id of.
_DECODED_DEFINITIONS: dict[int, tuple[Object, Decoded]] = {}


class Schemas:
    """The built-in kinds of one cluster, and its CRDs. Of two CRDs for one kind, the later stands."""

    def __init__(self, cluster: Cluster, definitions: Sequence[KubeObject]) -> None:
        self._cluster, self._written_definitions = cluster, definitions
        self._shapes = shapes_for(cluster.minors, cluster.minors != SUPPORTED)
        self._objections: dict[tuple[str, str], Problem | None] = {}

    def resource(self, api_version: str, kind: str) -> Resource | None:
        if found := table.versions_of(kind).get(api_version):
            return Resource(found.plural, found.namespaced)
        if not (definition := self.definition(api_version, kind)):
            return None
        spec = definition.node["spec"]
        return Resource(spec["names"]["plural"].text, spec["scope"].text != "Cluster")

    def definition(self, api_version: str, kind: str) -> KubeObject | None:
        return self._definitions.find(api_version, kind) if self._written_definitions else None

    def custom_schema(self, api_version: str, kind: str) -> Object | None:
        """The `openAPIV3Schema` of a custom resource, decoded: each keyword holds a value of its right type."""
        version = self._custom_version(api_version, kind)
        return version["schema"]["openAPIV3Schema"] if version else None

    def decode(self, value: Object, is_unknown: Callable[[str], bool], is_lax: bool = False) -> Decoded:
        """Text that `is_unknown` and does not fit its field is left out, and is no misfit."""
        api_version, kind = str(value.get("apiVersion")), str(value.get("kind"))
        walk = Walk(is_unknown, is_lax)
        if isinstance(value.get("sops"), dict):  # the deploy decrypts the file, and takes this away
            value = {key: child for key, child in value.items() if key != "sops"}
            walk = Walk(lambda text: text.startswith(_SOPS_VALUE) or is_unknown(text), is_lax)
        builtin = table.versions_of(kind).get(api_version)
        unknown = [] if builtin else [(key,) for key in ("apiVersion", "kind") if walk.is_placeholder(value.get(key))]
        if unknown:
            return Decoded(without_nulls(value), "none", (), unknown)
        if (api_version, kind) not in self._objections:
            self._objections[api_version, kind] = self._objection(api_version, kind, builtin)
        if objection := self._objections[api_version, kind]:
            walk.misfits.append(objection)
        if objection and not objection.is_warning:
            return Decoded(self._without_schema(Walk(is_unknown), value), "none", walk.misfits)
        if builtin:
            return Decoded(self._builtin(walk, value, kind, builtin), "builtin", walk.misfits, walk.unknown)
        if version := self._custom_version(api_version, kind):
            from policies.apiserver.schemas.definitions import decode_custom

            return Decoded(decode_custom(walk, self._shapes, version, value), "custom", walk.misfits, walk.unknown)
        return Decoded(self._without_schema(walk, value), "none", walk.misfits, walk.unknown)

    def _builtin(self, walk: Walk, written: Object, kind: str, builtin: table.BuiltinKind) -> Object:
        value = BuiltinDecoder(walk, self._shapes, builtin.type, written).decode()
        if "status" in written and "status" in value and kind != "Node":  # the server starts it afresh
            value["status"] = BuiltinDecoder(walk, self._shapes, builtin.type, {}).decode()["status"]
        if not builtin.namespaced:
            value["metadata"].pop("namespace", None)
        if kind == DEFINITION and not walk.unknown and not walk.misfits:
            from policies.apiserver.schemas.structural import schema_mistakes

            walk.misfits += schema_mistakes(value, self._shapes)
        return on_creation(kind, value)

    def _without_schema(self, walk: Walk, written: Object) -> Object:
        """kubectl itself reads the metadata of every kind, and minds its types."""
        own = Walk(walk.is_unknown)
        metadata = decode_metadata(own, self._shapes, written.get("metadata") or {})
        walk.misfits += (misfit for misfit in own.misfits if misfit.path[1:2] in (("labels",), ("annotations",)))
        walk.unknown += own.unknown
        return {**without_nulls(written), "metadata": metadata}

    def _objection(self, api_version: str, kind: str, builtin: table.BuiltinKind | None) -> Problem | None:
        cluster = self._cluster
        is_plain = builtin and not (builtin.off or builtin.deprecated or table.lacking(builtin.minors, cluster.minors))
        if is_plain and (cluster.served is None or (api_version, kind) in cluster.served):
            return None
        from policies.apiserver.schemas.api_versions import builtin_problem, unlisted_problem

        if builtin:
            return builtin_problem(cluster, api_version, kind)
        if self.definition(api_version, kind):
            return self._definitions.version_problem(api_version, kind)
        found = unlisted_problem(cluster, api_version, kind)
        if not self._written_definitions or table.versions_of(kind) or (cluster.served is not None and not found):
            return found
        slip = self._definitions.slip(api_version, kind, is_refused=bool(found and not found.is_warning))
        return slip or found

    def _custom_version(self, api_version: str, kind: str) -> Object | None:
        return self._definitions.version(api_version, kind) if self.definition(api_version, kind) else None

    @cached_property
    def _definitions(self) -> "Definitions":
        from policies.apiserver.schemas.definitions import Definitions

        return Definitions(self._written_definitions, self._usable)

    def _usable(self, definition: KubeObject) -> Object | None:
        written = definition.node.value
        if id(written) not in _DECODED_DEFINITIONS:
            _DECODED_DEFINITIONS[id(written)] = written, Schemas(Cluster(), ()).decode(written, lambda _: False)
        decoded = _DECODED_DEFINITIONS[id(written)][1]
        is_sound = all(misfit.is_warning or misfit.path[0] != "spec" for misfit in decoded.misfits)
        return decoded.value if decoded.schema == "builtin" and is_sound else None
