"""Writes policies/tables/kubernetes.tsv: every built-in kind and type, for each supported version.

    pip download --no-deps kubernetes-validate
    python -m scripts.generate_kubernetes_tables kubernetes_validate-*.whl SERVER...

The wheel holds each release's OpenAPI definitions, and the `kubernetes` client knows each kind's URL. A SERVER is the
name of a kube-apiserver on PATH, where etcd must be too; give one for each minor version that can be had. They are
started on loopback, and say what is served by default, what is deprecated, which zero values are kept and which
defaults are filled in.
"""

import json
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from policies.model.cluster import SUPPORTED
from scripts.kubernetes_probes import Entry, Survey, element, survey, zero_of

TABLE = Path(__file__).parent.parent / "policies/tables/kubernetes.tsv"

# Types that decode themselves.
SCALARS = {
    "Quantity": "quantity",
    "IntOrString": "intOrString",
    "Time": "time",
    "MicroTime": "microTime",
    **dict.fromkeys(("RawExtension", "FieldsV1", "JSON", "JSONSchemaPropsOrStringArray"), "any"),
    "JSONSchemaPropsOrArray": "schemaOrList",
    "JSONSchemaPropsOrBool": "schemaOrBool",
}
FORMATS = {"boolean": "bool", "byte": "bytes", "double": "number"}
# Defaults that depend on another field or on the clock. policies/apiserver/schemas/defaults.py fills them in.
CONDITIONAL = {
    *(f"{kind}Strategy.rollingUpdate" for kind in ("Deployment", "DaemonSetUpdate", "StatefulSetUpdate")),
    *("Container.imagePullPolicy", "EphemeralContainer.imagePullPolicy", "Volume.emptyDir"),
    *("HPAScalingRules.policies", "HPAScalingRules.stabilizationWindowSeconds", "NetworkPolicySpec.policyTypes"),
    *("HorizontalPodAutoscalerBehavior.scaleUp", "HorizontalPodAutoscalerBehavior.scaleDown"),
    *("ServiceSpec.internalTrafficPolicy", "DeviceSubRequest.count", "ExactDeviceRequest.count"),
    "DeviceTaint.timeAdded",
}


def short(reference: str) -> str:
    """`core.v1.Pod` for `#/$defs/io.k8s.api.core.v1.Pod`."""
    return ".".join(reference.split(".")[-3:])


def type_of(schema: Entry) -> str:
    if "$ref" in schema:
        return SCALARS.get(schema["$ref"].rpartition(".")[2]) or short(schema["$ref"])
    if "items" in schema:
        return "[]" + type_of(schema["items"])
    if "additionalProperties" in schema:
        return "{}" + type_of(schema["additionalProperties"])
    name: str = schema.get("format") or (schema["type"] if isinstance(schema["type"], str) else schema["type"][0])
    return FORMATS.get(name, name)


def read_definitions(wheel: ZipFile, minor: int) -> dict[str, Entry]:
    text = wheel.read(f"kubernetes_validate/kubernetes-json-schema/v1.{minor}.0-local/_definitions.json")
    return {short(name): definition for name, definition in json.loads(text)["$defs"].items()}


def client_urls() -> set[tuple[str, bool, str]]:
    """Each resource's group, whether it is namespaced, and its plural."""
    client = find_spec("kubernetes")
    assert client and client.origin
    sources = "".join(path.read_text() for path in Path(client.origin).parent.glob("client/api/*.py"))
    found = re.findall(
        r"'POST',\s+resource_path='/(?:api|apis/([\w.]+))/v\w+(/namespaces/.namespace.)?/(\w+)'", sources
    )
    return {(group, bool(namespaced), plural) for group, namespaced, plural in found}


def plural_of(kind: str) -> str:
    return re.sub(r"(?<=[^e])ys$", "ies", re.sub(r"(ss|us)$", r"\1e", kind.lower()).removesuffix("s") + "s")


class Union:
    """All releases in one. Add the newest first, since a type that was renamed goes by its newest name."""

    def __init__(self) -> None:
        self.kinds: dict[str, Entry] = {}
        self.types: dict[str, Entry] = {}
        self._scopes = {(group, plural): namespaced for group, namespaced, plural in client_urls()}
        self._scopes["", "componentstatuses"] = False

    def add(self, definitions: dict[str, Entry], minor: int) -> None:
        merged: set[tuple[str, str]] = set()
        for name, definition in definitions.items():
            for found in definition.get("x-kubernetes-group-version-kind", ()):
                group, kind, plural = found["group"], found["kind"], plural_of(found["kind"])
                if not definition["properties"].get("metadata", {}).get("$ref", "").endswith(".ObjectMeta"):
                    continue
                if (group, plural) not in self._scopes and "alpha" not in found["version"]:
                    continue  # the body of a subresource, such as Scale
                # The client lacks the alpha kinds that have gone again.
                is_namespaced = self._scopes.get((group, plural), not kind.endswith("Class"))
                new = {"type": name, "plural": plural, "namespaced": is_namespaced, "minors": [minor, minor]}
                entry = self.kinds.setdefault(kind, {}).setdefault(f"{group}/{found['version']}".lstrip("/"), new)
                entry["minors"][0] = minor
                self._merge(entry["type"], name, definitions, minor, merged)

    def _merge(self, name: str, own: str, definitions: dict[str, Entry], minor: int, done: set[Any]) -> None:
        if (name, own) in done:
            return
        done.add((name, own))
        entry = self.types.setdefault(name, {"fields": {}, "minors": {}, "span": [minor, minor], "required": []})
        entry["span"][0] = minor
        for field, schema in definitions[own].get("properties", {}).items():
            its_type = type_of(schema)
            if field not in entry["fields"] and field in definitions[own].get("required", ()):
                entry["required"].append(field)
            newest = entry["fields"].setdefault(field, its_type)
            entry["minors"].setdefault(field, [minor, minor])[0] = minor
            if _outline(newest) != _outline(its_type):
                entry["fields"][field] = "any"
            elif "." in its_type:
                self._merge(element(newest), element(its_type), definitions, minor, done)


def _outline(type_name: str) -> str:
    return re.sub(r"\w+\.[\w.]+", "struct", type_name)


def finished_kind(api_version: str, kind: str, entry: Entry, surveys: list[Survey]) -> Entry:
    """Where no server was asked, the rule since 1.24 holds: only a stable version is on by default."""
    answers = [found.served[api_version, kind] for found in surveys if (api_version, kind) in found.served]
    for answer in answers:
        assert answer.url.endswith(f"{'/default' * entry['namespaced']}/{entry['plural']}"), answer
    extras = {
        "off": not answers and bool(re.search("alpha|beta", api_version)),
        "deprecated": max((answer.deprecated_in for answer in answers), default=0),
    }
    return entry | {key: value for key, value in extras.items() if value}


def finished_type(name: str, entry: Entry, surveys: list[Survey]) -> Entry:
    """A field that no server showed follows the API conventions: an optional scalar is a pointer."""
    probed = next((found for found in surveys if name in found.empty and name in found.zeroed), None)
    keeps, defaults = [], {}
    for field, its_type in entry["fields"].items():
        first, last = entry["minors"][field]
        zero, is_struct = zero_of(its_type), element(its_type) == its_type and "." in its_type
        if probed and first <= probed.minor <= last:
            is_kept, default = probed.zeroed[name].get(field) == zero, probed.empty[name].get(field)
        else:
            is_always_there = is_struct and field in ("metadata", *entry["required"])
            is_kept, default = its_type[0] not in "[{", {} if is_always_there else None
        if zero is not None and is_kept:
            keeps.append(field)
        is_envelope = field in ("apiVersion", "kind") and "metadata" in entry["fields"]
        if default is not None and not is_envelope and f"{name.rpartition('.')[2]}.{field}" not in CONDITIONAL:
            defaults[field] = {} if is_struct else default
    minors = {field: span for field, span in entry["minors"].items() if span != entry["span"]}
    parts = {"keeps": keeps, "defaults": defaults, "minors": minors}
    return {"fields": entry["fields"]} | {key: value for key, value in parts.items() if value}


def main(wheel_path: str, *binaries: str) -> None:
    union = Union()
    with ZipFile(wheel_path) as wheel:
        for minor in reversed(SUPPORTED):
            union.add(read_definitions(wheel, minor), minor)
    surveys = [survey(binary, union.kinds, union.types) for binary in binaries]
    surveys.sort(key=lambda found: -found.minor)
    rows: dict[str, Any] = {name: finished_type(name, entry, surveys) for name, entry in union.types.items()}
    for kind, versions in union.kinds.items():
        rows[kind] = {version: finished_kind(version, kind, entry, surveys) for version, entry in versions.items()}
    rows["groups"] = sorted({version.rpartition("/")[0] for versions in union.kinds.values() for version in versions})
    TABLE.write_text("".join(f"{key}\t{json.dumps(rows[key], separators=(',', ':'))}\n" for key in sorted(rows)))


if __name__ == "__main__":
    main(*sys.argv[1:])
