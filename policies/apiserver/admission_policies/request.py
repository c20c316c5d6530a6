"""One object on its way in, as a policy's selectors and expressions see it."""

from functools import cached_property
from typing import Any

from policies.apiserver.cel.masking import as_known, replaced, with_placeholders_unknown
from policies.apiserver.cel.outcomes import Unknown
from policies.apiserver.nested import as_mapping, at
from policies.apiserver.schemas.defaults import NAME_LABEL
from policies.apiserver.unknowns import is_unknown
from policies.model.submission import Destination, Object, Submission

NO_NAMESPACE = Unknown("it depends on the namespace, and none is named; give the environment one in gate.yaml")
_OLD_OBJECT = "on an update it reads `oldObject`, which only the cluster has"
_AUTHORIZER = Unknown("it asks the `authorizer`, which only the cluster can answer; use --live", is_needed=True)
_USER = Unknown("it reads `request.userInfo`, which only the cluster knows; use --live", is_needed=True)
_ALLOCATED = ("clusterIP", "clusterIPs", "ipFamilies")
# Lists that may be left unset, and that the server does not then leave out.
_NULL_IF_UNSET = {"Role": ("rules",), "ClusterRole": ("rules",), "EndpointSlice": ("endpoints", "ports")}
_IN_EVERY_VERSION = ("scaleTargetRef", "minReplicas", "maxReplicas")  # of an autoscaler


class Request:
    def __init__(self, destination: Destination, submission: Submission) -> None:
        self.destination, self.submission = destination, submission
        resource = destination.resources.get((submission.api_version, submission.kind))
        self.plural, self.is_namespaced = resource or _guessed_resource(submission.kind)
        is_known = self.is_namespaced and not is_unknown(submission.namespace, destination.replaced, "namespace")
        self.namespace = submission.namespace if is_known else ""
        self.exists = destination.holds(submission)
        self.version = submission.version
        self._names: dict[tuple[str, str], dict[str, Any]] = {}

    @property
    def is_namespace(self) -> bool:
        return (self.submission.api_version, self.submission.kind) == ("v1", "Namespace")

    @cached_property
    def object(self) -> Object:
        submission = self.submission
        value = as_known(self.destination, submission)
        metadata = {**as_mapping(value.get("metadata")), **_SET_BY_SERVER}
        metadata.setdefault("name", _by_server("metadata.name"))
        metadata.pop("namespace", None)
        if self.is_namespaced:
            metadata["namespace"] = self.namespace or NO_NAMESPACE
        value = {**value, "metadata": metadata}
        if submission.schema == "builtin":
            value = {**dict.fromkeys(_NULL_IF_UNSET.get(submission.kind, ())), **value}
            value |= {"status": _by_server("status")} if "status" in value else {}
        is_service = (submission.api_version, submission.kind) == ("v1", "Service")
        return _with_allocations(value) if is_service else value

    @cached_property
    def namespace_object(self) -> Object | Unknown | None:
        if not self.is_namespaced:
            return None
        if not self.namespace:
            return NO_NAMESPACE._replace(known={"metadata": NO_NAMESPACE})
        if found := self.destination.standing_named("Namespace", "", self.namespace):
            stored = self.destination.stored(found) | {"status": {"phase": "Active"}}
            return with_placeholders_unknown(stored, ("metadata", "labels"), found.subject)
        why = f"it depends on the Namespace `{self.namespace}`; add it to `policy.admission`, or take a snapshot"
        labels = Unknown(why, known={NAME_LABEL: self.namespace})
        return Unknown(why, known={"metadata": Unknown(why, known={"name": self.namespace, "labels": labels})})

    def names(self, operation: str, version: str) -> dict[str, Any]:
        """What an expression may name. `version` is the one that the policy asks for."""
        if (operation, version) not in self._names:
            self._names[operation, version] = self._names_in(operation, version)
        return self._names[operation, version]

    def _names_in(self, operation: str, version: str) -> dict[str, Any]:
        value: Any = self.object
        if operation == "UPDATE":
            value = replaced(value, ("metadata", "resourceVersion"), _by_server("metadata.resourceVersion"))
            value = value | {"status": _by_server("status")}
        identity = {key: value["metadata"][key] for key in ("name", "namespace") if key in value["metadata"]}
        old = Unknown(_OLD_OBJECT, known={"kind": value["kind"], "metadata": Unknown(_OLD_OBJECT, known=identity)})
        return {
            "object": value if version == self.version else self._converted(value, version),
            "oldObject": old if operation == "UPDATE" else None,
            "request": self._request(operation, version) | identity,
            "namespaceObject": self.namespace_object,
            "authorizer": _AUTHORIZER,
        }

    @property
    def definition(self) -> Object:
        """The `spec` of a custom resource's CRD."""
        name = f"{self.plural}.{self.submission.group}"
        found = self.destination.standing_named("CustomResourceDefinition", "", name)
        return as_mapping(found.node["spec"].value) if found else {}

    def _request(self, operation: str, version: str) -> Object:
        group, kind = self.submission.group, self.submission.kind
        return {
            "kind": {"group": group, "version": version, "kind": kind},
            "resource": {"group": group, "version": version, "resource": self.plural},
            "requestKind": {"group": group, "version": self.version, "kind": kind},
            "requestResource": {"group": group, "version": self.version, "resource": self.plural},
            "operation": operation,
            "userInfo": _USER,
            "dryRun": False,
            "options": Unknown("it reads `request.options`, which the deploying tool sets"),
            **({"namespace": self.submission.name} if self.is_namespace else {}),
        }

    def _converted(self, value: Object, version: str) -> Object | Unknown:
        api_version = f"{self.submission.group}/{version}"
        if self.submission.schema == "custom" and at(self.definition, "conversion", "strategy") != "Webhook":
            return value | {"apiVersion": api_version}
        why = f"it reads the object as `{api_version}`, to which only the cluster can convert it"
        spec = {key: child for key, child in as_mapping(value.get("spec")).items() if key in _IN_EVERY_VERSION}
        known = {"apiVersion": api_version, "kind": value["kind"], "metadata": value["metadata"]}
        return Unknown(why, known=known | {"spec": Unknown(why, known=spec)})


def _by_server(field: str) -> Unknown:
    return Unknown(f"it reads `{field}`, which the server sets")


_SET_BY_SERVER = {
    key: _by_server(f"metadata.{key}") for key in ("uid", "creationTimestamp", "generation", "managedFields")
}


def _with_allocations(service: Object) -> Object:
    """A Service is given its addresses and node ports before any policy sees it."""
    spec = as_mapping(service.get("spec"))
    if spec.get("type") == "ExternalName":
        return service
    spec = {**{key: _by_server(f"spec.{key}") for key in (*_ALLOCATED, "ipFamilyPolicy")}, **spec}
    has_node_ports = spec.get("type") == "NodePort" or spec.get("allocateLoadBalancerNodePorts")
    if has_node_ports and type(spec.get("ports")) is list:
        spec["ports"] = [{"nodePort": _by_server("nodePort"), **as_mapping(port)} for port in spec["ports"]]
    return service | {"spec": spec}


def _guessed_resource(kind: str) -> tuple[str, bool]:
    """With no CRD at hand, as kubectl and the generators of CRDs would name it."""
    name = kind.lower()
    if name.endswith("y") and name[-2:-1] not in "aeiou":
        name = f"{name[:-1]}ie"
    return name + ("es" if name.endswith(("s", "x", "ch", "sh")) else "s"), not kind.startswith("Cluster")
