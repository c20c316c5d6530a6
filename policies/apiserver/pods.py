"""The Pod that a workload's controller would ask for."""

from policies.apiserver.nested import as_mapping, at
from policies.apiserver.schemas.defaults import GENERATED_UID, generated_name, job_labels
from policies.model.kubernetes import POD_SPEC_AT
from policies.model.node import Path
from policies.model.submission import Object, Submission

_WORKLOAD_GROUPS = {
    "ReplicationController": "",
    "Rollout": "argoproj.io",
    **dict.fromkeys(("Job", "CronJob"), "batch"),
    **dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), "apps"),
}
# Stand-ins, of the real ones' lengths, for what a controller makes up.
_HASH, _MINUTE = "5d8f7b9c64", "29000000"
HOOK_ANNOTATIONS = ("helm.sh/hook", "argocd.argoproj.io/hook")  # such an object is made anew for each deploy
_DAEMON_TOLERATES = {
    **dict.fromkeys(("not-ready", "unreachable"), "NoExecute"),
    **dict.fromkeys(("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"), "NoSchedule"),
}


def template_path(workload: Submission) -> Path:
    """Empty for what is no workload, such as another vendor's `Job`."""
    return POD_SPEC_AT[workload.kind][:-1] if _WORKLOAD_GROUPS.get(workload.kind) == workload.group else ()


def pod_manifest(workload: Submission) -> Object | None:
    """The template's lists keep their order, so that a path in the Pod is one in the template."""
    path = template_path(workload)
    template = at(workload.value, *path)
    if not path or not at(template, "spec", "containers"):
        return None
    kind, name, written = workload.kind, workload.name, as_mapping(template.get("metadata"))
    if "name" not in as_mapping(workload.value.get("metadata")):
        name = generated_name(name)
    spec, labels = {**template["spec"]}, {**as_mapping(written.get("labels"))}
    owner = {"apiVersion": workload.api_version, "kind": kind, "name": name, "uid": GENERATED_UID, "controller": True}
    if kind in ("Deployment", "Rollout"):
        owner |= {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{name[:242]}-{_HASH}"}
        labels["pod-template-hash" if kind == "Deployment" else "rollouts-pod-template-hash"] = _HASH
    elif kind == "CronJob":
        owner |= {"kind": "Job", "name": f"{name}-{_MINUTE}"}
        labels = job_labels(f"{name}-{_MINUTE}") | labels
    elif kind == "DaemonSet":
        labels |= {"controller-revision-hash": _HASH, "pod-template-generation": "1"}
        spec["tolerations"] = [*spec.get("tolerations", ()), *_daemon_tolerations(spec)]
    pod_name = generated_name(f"{owner['name']}-")
    if kind == "StatefulSet":
        pod_name = _as_member(workload.value["spec"], name, spec, labels)
    metadata: Object = {key: written[key] for key in ("annotations", "finalizers") if key in written}
    metadata |= {"name": pod_name, "generateName": f"{owner['name']}-", "labels": labels, "ownerReferences": [owner]}
    metadata |= {"namespace": workload.namespace} if workload.namespace else {}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def containers_of(spec: Object) -> list[tuple[Path, Object]]:
    lists = ("initContainers", "containers", "ephemeralContainers")
    return [(("spec", key, index), one) for key in lists for index, one in enumerate(spec.get(key, ()))]


def _daemon_tolerations(spec: Object) -> list[Object]:
    taints = _DAEMON_TOLERATES | ({"network-unavailable": "NoSchedule"} if spec.get("hostNetwork") else {})
    wanted = ({"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": how} for key, how in taints.items())
    return [toleration for toleration in wanted if toleration not in spec.get("tolerations", ())]


def _as_member(stateful_set: Object, name: str, spec: Object, labels: Object) -> str:
    """Gives the first Pod of a StatefulSet its identity and its claims, and returns its name."""
    index = stateful_set.get("ordinals", {}).get("start", 0)
    spec["hostname"] = pod_name = f"{name}-{index}"
    if "serviceName" in stateful_set:
        spec["subdomain"] = stateful_set["serviceName"]
    labels["controller-revision-hash"] = f"{name}-{_HASH}"
    labels["statefulset.kubernetes.io/pod-name"] = pod_name
    labels["apps.kubernetes.io/pod-index"] = str(index)
    names = (claim.get("metadata", {}).get("name", "") for claim in stateful_set.get("volumeClaimTemplates", ()))
    claims = {one: {"name": one, "persistentVolumeClaim": {"claimName": f"{one}-{pod_name}"}} for one in names}
    if claims:
        own = [claims.pop(volume.get("name", ""), volume) for volume in spec.get("volumes", ())]
        spec["volumes"] = [*own, *claims.values()]
    return pod_name
