"""Takes out of a cluster's objects what is secret, what changes by itself, and what no check reads."""

from typing import Any

from gate.clients.cluster.facts import DECIDING, without_status
from gate.clients.cluster.merging import deployed_fields
from policies.apiserver.nested import as_mapping
from policies.model.cluster import APPLIED_LABELS
from policies.model.kubernetes import DEFINITION, LAST_APPLIED
from policies.model.submission import Object

# Tools keep copies of whole objects, and the state of their own work, under these.
_BOOKKEEPING = (LAST_APPLIED, "kapp.k14s.io/", "objectset.rio.cattle.io/", "cattle.io/status", "banzaicloud.com/")
_SCHEMA_LISTS = ("allOf", "anyOf", "oneOf")
_SCHEMAS = ("items", "additionalProperties", "not")
_PROSE = ("description", "example", "externalDocs", "title")


def trimmed(one: Object) -> Object:
    """A ResourceQuota keeps its status."""
    kind, written = one["kind"], one["metadata"]
    metadata = {key: written[key] for key in ("name", "namespace") if key in written}
    # Only namespaces and params are selected by their labels, or read by a policy.
    if kind == "Namespace" or kind not in DECIDING:
        notes = {key: text for key, text in written.get("annotations", {}).items() if not key.startswith(_BOOKKEEPING)}
        metadata |= {key: got for key, got in (("labels", written.get("labels")), ("annotations", notes)) if got}
    kept = {**(one if kind == "ResourceQuota" else without_status(one)), "metadata": metadata}
    if kind == "Namespace":
        kept.pop("spec", None)
        applied = as_mapping(as_mapping(as_mapping(deployed_fields(one)).get("metadata")).get("labels"))
        kept |= {APPLIED_LABELS: sorted(applied)} if applied else {}
    elif kind == DEFINITION:
        kept["spec"] = _definition(one["spec"])
    elif kind.endswith("WebhookConfiguration"):
        kept["webhooks"] = [_without(hook, "clientConfig") for hook in one.get("webhooks", ())]
    return kept


def keys_of(one: Object) -> tuple[str, ...]:
    return tuple(sorted((*(one.get("data") or ()), *(one.get("binaryData") or ()))))


def is_passing(kind: str, metadata: Object) -> bool:
    """Controllers and Helm make and remove these as they work, and no manifest refers to one."""
    labels = metadata.get("labels", {})
    if kind in ("Job", "ReplicaSet", "ReplicationController"):
        return bool(metadata.get("ownerReferences") or metadata.get("generateName"))
    if kind == "PersistentVolumeClaim":
        return any(owner.get("kind") == "Pod" for owner in metadata.get("ownerReferences", ()))
    is_release = labels.get("owner") == "helm" and metadata["name"].startswith("sh.helm.release.")
    return is_release or "cert-manager.io/next-private-key" in labels


def _definition(spec: Object) -> Object:
    versions = [_without(version, "additionalPrinterColumns") for version in spec["versions"]]
    for version in versions:
        if schema := version.get("schema", {}).get("openAPIV3Schema"):
            version["schema"] = {"openAPIV3Schema": _schema(schema)}
    return {**spec, "conversion": _without(spec.get("conversion", {}), "webhook"), "versions": versions}


def _schema(schema: Any) -> Any:
    """Only where a schema stands is `description` prose: among `properties` it is a field."""
    if not isinstance(schema, dict):
        return schema
    kept = _without(schema, *_PROSE)
    for key, value in kept.items():
        if key == "properties":
            kept[key] = {name: _schema(child) for name, child in value.items()}
        elif key in _SCHEMA_LISTS:
            kept[key] = [_schema(child) for child in value]
        elif key in _SCHEMAS:
            kept[key] = _schema(value)
    return kept


def _without(mapping: Object, *keys: str) -> Object:
    return {key: value for key, value in mapping.items() if key not in keys}
