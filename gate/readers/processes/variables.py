"""The variables that the kubelet gives a container."""

import binascii
import re
from collections.abc import Collection, Mapping
from functools import cached_property

from policies.model.kubernetes import Environment, KubeObject
from policies.model.node import Node
from policies.model.process import Deployed
from policies.model.source import UNKNOWN, Location, Value
from policies.patterns import lazy_pattern

# Annotations and labels that ask a webhook to add variables, or to wrap the command in something that does.
_INJECTOR = lazy_pattern(r"vault|inject|doppler|infisical|1password|akeyless|berglas|secrets?-init|podpreset")
_MESH = lazy_pattern(r"istio\.io/|linkerd\.io/|kuma\.io/")
_REFERENCE = lazy_pattern(r"\$\$|\$\(([^)]*)\)")


class _Unlocated(Value):
    """Holds a `Node` in the place of its location, and parses the document again only if asked for the line."""

    __slots__ = ()

    @property
    def at(self) -> Location:
        place: Location | Node = self[1]
        return place.at if isinstance(place, Node) else place


def _value(text: str, node: Node) -> Value:
    return _Unlocated._make((text, node, False))


class Sources:
    """An environment's ConfigMaps, Secrets and Services."""

    def __init__(self, environment: Environment, amended: Collection[str]) -> None:
        self.amended = amended  # the words of `kubectl set env` commands, which name workloads
        self._environment = environment
        self._objects: dict[tuple[str, str], list[KubeObject]] = {}
        for found in environment.objects:
            if found.kind in ("ConfigMap", "Secret"):
                self._objects.setdefault((found.kind, found.name), []).append(found)

    def entries(self, kind: str, name: Node, user: KubeObject) -> dict[str, Value] | None:
        """The keys and values of a ConfigMap or Secret, or None when they cannot be seen."""
        namespace = self._namespace(user)
        near = self._objects.get((kind, name.text), [])
        found = [one for one in near if not namespace or self._namespace(one) in ("", namespace)]
        if len(found) == 1:
            node = found[0].node
            decode = _from_base64 if kind == "Secret" else str
            entries = {key: _value(decode(entry.text), entry) for key, entry in node["data"].items()}
            # One with no keys is filled in by something else.
            return entries | {key: _value(entry.text, entry) for key, entry in node["stringData"].items()} or None
        spec = self._environment.spec
        keys = (spec.existing or {}).get(f"{kind}/{name.text}") if spec else None
        return {key: _value(UNKNOWN, name) for key in keys} if keys else None

    def service_links(self, workload: KubeObject) -> Mapping[str, KubeObject]:
        pod = workload.pod_spec
        return (
            self._services.get(self._namespace(workload), {})
            if pod and pod["enableServiceLinks"].text != "false"
            else {}
        )

    def _namespace(self, found: KubeObject) -> str:
        return found.namespace or self._environment.namespace

    @cached_property
    def _services(self) -> dict[str, dict[str, KubeObject]]:
        services: dict[str, dict[str, KubeObject]] = {}
        for found in self._environment.objects:
            spec = found.node["spec"]
            if found.subject.startswith("Service/") and spec["clusterIP"].text != "None" and not spec["externalName"]:
                services.setdefault(self._namespace(found), {})[found.name.upper().replace("-", "_")] = found
        return services


class Variables:
    """`envFrom` in its order, then `env` in its order."""

    def __init__(self, deployed: Deployed, sources: Sources) -> None:
        self._workload, self._sources = deployed.workload, sources
        self.values: dict[str, Value] = {}
        self.secret: set[str] = set()
        self.open = _asks_for_injection(deployed.workload) or any(
            name in sources.amended for name in (deployed.workload.name, UNKNOWN)
        )
        for source in deployed.container["envFrom"]:
            self._add_all(source)
        for entry in deployed.container["env"]:
            self._add(entry)

    def expand(self, node: Node) -> Value:
        """`$(VAR)` is replaced by an earlier variable, and stays as it is when there is none."""

        def replace(reference: re.Match[str]) -> str:
            if reference[1] is None:
                return "$"
            if reference[1] in self.values:
                return self.values[reference[1]].text
            may_be_set = self.open or "_SERVICE_" in reference[1] or "_PORT" in reference[1]
            return UNKNOWN if may_be_set and re.fullmatch(r"[A-Z][A-Z\d_]*", reference[1]) else reference[0]

        return _value(_REFERENCE.sub(replace, node.text), node)

    def _add_all(self, source: Node) -> None:
        kind, reference = ("Secret", "secretRef") if source["secretRef"] else ("ConfigMap", "configMapRef")
        prefix = source["prefix"].text
        entries = self._sources.entries(kind, source[reference]["name"], self._workload)
        self.open |= entries is None
        for key, value in (entries or {}).items():
            self._set(prefix + key, value, kind == "Secret")

    def _add(self, entry: Node) -> None:
        name, source = entry["name"].text, entry["valueFrom"]
        self.open |= bool(re.search(rf"[{UNKNOWN}${{]", name)) or not name
        if not source:
            written = entry["value"] or entry["name"]
            holds_secret = any(used in self.secret for used in _REFERENCE.findall(entry["value"].text))
            self._set(name, _value(self.expand(entry["value"]).text, written), holds_secret)
            return
        kind, reference = (
            ("Secret", source["secretKeyRef"]) if source["secretKeyRef"] else ("ConfigMap", source["configMapKeyRef"])
        )
        entries = self._sources.entries(kind, reference["name"], self._workload)
        value = (entries or {}).get(reference["key"].text)
        # A missing key that is not optional stops the pod from starting at all, which is another fault.
        if value or entries is None or reference["optional"].value is not True:
            known = value and value.known
            self._set(name, value if value and known else _value(UNKNOWN, entry["name"]), kind == "Secret")

    def _set(self, name: str, value: Value, secret: bool) -> None:
        self.values[name] = value
        (self.secret.add if secret else self.secret.discard)(name)


def _asks_for_injection(workload: KubeObject) -> bool:
    template = workload.node
    for key in workload.pod_spec.path[len(template.path) : -1] if workload.pod_spec else ():
        template = template[key]
    return any(
        _INJECTOR.search(str(key).lower()) and not _MESH.search(key)
        for metadata in (workload.node["metadata"], template["metadata"])
        for part in ("annotations", "labels")
        for key, _ in metadata[part].items()
    )


def _from_base64(text: str) -> str:
    try:
        return binascii.a2b_base64(text.replace("\n", ""), strict_mode=True).decode()
    except ValueError:
        return UNKNOWN
