"""The gate's decoding beside a real server's."""

import json
from pathlib import Path

from gate.readers.yaml.dialects import KUBERNETES
from gate.readers.yaml.load import load_documents
from policies.apiserver.schemas import Schemas
from policies.apiserver.schemas.defaults import GENERATED_UID
from policies.apiserver.schemas.walk import without_nulls
from policies.model.cluster import Cluster
from policies.model.kubernetes import KubeObject
from policies.model.node import Node
from policies.model.source import Location, Text
from policies.model.submission import field_name

# What the server makes up, and what its admission plugins add.
_MADE_UP = {
    "": ".metadata.uid .metadata.creationTimestamp .metadata.generation .metadata.managedFields .metadata.namespace "
    ".metadata.resourceVersion .metadata.selfLink .metadata.finalizers .metadata.name",
    "Pod": ".spec.tolerations .spec.priority .spec.preemptionPolicy .status.qosClass .status.conditions",
    "Service": ".spec.clusterIP .spec.clusterIPs .spec.ipFamilies .spec.ipFamilyPolicy .nodePort "
    ".spec.healthCheckNodePort",
    "DaemonSet": ".metadata.annotations",
    "PersistentVolume": ".status.lastPhaseTransitionTime",
    "CustomResourceDefinition": ".status.storedVersions",
    "CertificateSigningRequest": ".spec.username .spec.groups .spec.uid .spec.extra",
}


def documents(text):
    return [node.value for node in load_documents(Text(text, Location("test.yaml")), KUBERNETES)]


def sample_text(name):
    return (Path(__file__).parent / f"{name}.yaml").read_text()


def sample(name):
    return documents(sample_text(name))


def decoded(value, minor=34, definitions=()):
    held = [
        KubeObject(Node(one, None), one["apiVersion"], one["kind"], one["metadata"]["name"], "") for one in definitions
    ]
    return Schemas(Cluster((minor,)), held).decode(value, lambda text: False)


def refusals(result):
    return [(misfit.kind, field_name(misfit.path)) for misfit in result.misfits if not misfit.is_warning]


def _as_kubectl_sends(value):
    sent = without_nulls(value)
    if isinstance(annotations := (value.get("metadata") or {}).get("annotations"), dict):
        sent["metadata"]["annotations"] |= {key: "" for key, text in annotations.items() if text is None}
    return sent


def offer(client, value):
    """The stored object or None, and the server's words."""
    status, reply, _ = client.send(
        "POST", f"{client.collection(value)}?dryRun=All&fieldValidation=Strict", _as_kubectl_sends(value)
    )
    return (reply, "") if status == 201 else (None, reply["message"])


def differences(ours, stored):
    ignored = tuple(f"{_MADE_UP['']} {_MADE_UP.get(stored['kind'], '')}".split())
    uid = stored["metadata"].get("uid")
    # A reply has been through storage and been given defaults a second time; a policy sees the object before that.
    ignored += (".metadata.labels",) * (stored["kind"] == "Job" and "labels" not in ours["metadata"])
    ignored += (".status",) * ("." in stored["apiVersion"] and "status" not in ours)
    return list(_differences(ours, without_nulls(stored), "", ignored, uid))


def _differences(ours, theirs, path, ignored, uid):
    if path.endswith(ignored) or (ours == [] and theirs is None):
        return
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in sorted({*ours, *theirs}):
            yield from _differences(ours.get(key), theirs.get(key), f"{path}.{key}", ignored, uid)
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for one, other in zip(ours, theirs, strict=True):
            yield from _differences(one, other, f"{path}[]", ignored, uid)
    elif (ours, theirs) != (GENERATED_UID, uid) and (ours != theirs or type(ours) is not type(theirs)):
        yield path, ours, theirs


_STRANGERS = (
    None,
    "",
    "text",
    "3",
    "true",
    0,
    -1,
    7,
    1.0,
    2.5,
    2**31,
    10**19,
    True,
    False,
    [],
    {},
    ["a"],
    [None],
    [{}],
)


def slip(value, random):
    """A copy with one change of the sort that decoding sees: another type, an empty value, a stray or missing key."""
    value = json.loads(json.dumps(value))
    envelope = ("apiVersion", "kind", "metadata")
    parent, key = random.choice(
        [(held, key) for held, key in _places(value) if held is not value or key not in envelope]
    )
    change = random.randrange(10)
    if change < 6:
        parent[key] = random.choice(_STRANGERS)
    elif change == 6:
        del parent[key]
    elif isinstance(parent, list):
        parent.append(parent[key])
    elif change == 7:
        parent[key] = [parent[key]]
    else:
        parent[random.choice((key[:-1], key.lower(), key.title(), f"{key}s"))] = parent.pop(key)
    return value


def _places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from _places(child)
