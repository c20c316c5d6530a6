from collections.abc import Iterator

from policies.apiserver.quantity import nanos
from policies.model.node import Node
from policies.model.repository import Model
from policies.model.submission import Submission
from policies.model.topology import Pods, Topology
from policies.rule import Example, Finding, Rule
from policies.rules.wiring._outside import is_filled_in

# Provisioners of disks that attach to one node, and the classes that the clouds ship for them.
_DISKS = (
    *("ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com", "kubernetes.io/aws-ebs", "gp2", "gp3"),
    *("pd.csi.storage.gke.io", "kubernetes.io/gce-pd", "standard-rwo", "premium-rwo"),
    *("disk.csi.azure.com", "kubernetes.io/azure-disk", "managed-csi", "managed-csi-premium", "managed-premium"),
    *("dobs.csi.digitalocean.com", "do-block-storage", "csi.hetzner.cloud", "hcloud-volumes"),
)
_OF_ONE_NODE = ("local", "host", "manual", "nfs", "efs", "file")  # or for any number of them


def check(model: Model) -> Iterator[Finding]:
    for topology in model.topologies:
        for claim in topology.of_kind("PersistentVolumeClaim"):
            yield from _unbound(topology, claim, claim.source.node["spec"])
        for pods in topology.pods:
            for template in pods.workload.source.node["spec"]["volumeClaimTemplates"]:
                yield from _unbound(topology, pods.workload, template["spec"])
            for volume in pods.template["spec"]["volumes"] if not pods.runs_to_completion else ():
                name = volume["persistentVolumeClaim"]["claimName"]
                if found := topology.named("PersistentVolumeClaim", name.text, pods.namespace):
                    yield from _contested(topology, pods, found, name)


def _unbound(topology: Topology, owner: Submission, spec: Node) -> Iterator[Finding]:
    modes, named = spec["accessModes"], spec["storageClassName"]
    if is_filled_in(topology, spec.value):
        return
    if volume := topology.named("PersistentVolume", spec["volumeName"].text, ""):
        if misfit := next(_misfits(spec, volume.source.node["spec"]), None):
            message = f"{owner.subject} asks for {misfit[0]} than {volume.subject} has, so it will never be bound"
            sides = (misfit[1].at, misfit[2].at.labelled("the volume"))
            if not is_filled_in(topology, misfit[2].value) and not topology.rivals(volume):
                yield Finding(message, "Make the claim and the volume agree.", owner.subject, sides)
    elif "ReadWriteMany" in _texts(modes) and spec["volumeMode"].text != "Block" and not spec["volumeName"]:
        declared = topology.named("StorageClass", named.text, "", "storage.k8s.io")
        provider = declared.source.node["provisioner"] if declared else named
        if provider.text in _DISKS and not topology.of_kind("PersistentVolume"):
            yield Finding(
                f"{owner.subject} asks for ReadWriteMany from `{named.text}`, whose disks attach to one node, so it "
                "will never be bound",
                "Use ReadWriteOnce, or a class for shared file systems.",
                owner.subject,
                (modes.key_at, provider.at.labelled("a class of disks")),
            )


def _misfits(claim: Node, volume: Node) -> Iterator[tuple[str, Node, Node]]:
    if not _texts(claim["accessModes"]) <= _texts(volume["accessModes"]):
        yield "other access modes", claim["accessModes"], volume["accessModes"]
    if claim["storageClassName"] and claim["storageClassName"].text != volume["storageClassName"].text:
        yield "another storage class", claim["storageClassName"], volume["storageClassName"]
    asked, held = claim["resources"]["requests"]["storage"], volume["capacity"]["storage"]
    if (size := nanos(held.text)) and (nanos(asked.text) or 0) > size:
        yield "more storage", asked, held


def _contested(topology: Topology, pods: Pods, claim: Submission, name: Node) -> Iterator[Finding]:
    workload, spec, pod = pods.workload, claim.source.node["spec"], pods.template["spec"]
    modes = _texts(spec["accessModes"])
    is_for_one_pod = modes == {"ReadWriteOncePod"}
    is_pinned = pod["nodeName"] or pod["affinity"]["podAffinity"] or "kubernetes.io/hostname" in pod["nodeSelector"]
    is_local = any(word in spec["storageClassName"].text for word in _OF_ONE_NODE) or topology.of_kind(
        "PersistentVolume"
    )
    if not is_for_one_pod and (modes != {"ReadWriteOnce"} or is_pinned or is_local):
        return
    count, written = topology.fewest_replicas(workload)
    wait = "will wait for ever" if is_for_one_pod else "will wait for ever if it lands on another node"
    if count and count > 1:
        cause, fix = f"runs {count} pods", "Run one replica, use ReadWriteMany, or give each pod a claim of its own."
    elif count == 1 and _surges(workload) and (is_for_one_pod or topology.destination.environment.is_deployed):
        cause, fix = "starts a new pod before it stops the old one", "Set `strategy: {type: Recreate}`."
    else:
        return
    yield Finding(
        f"{workload.subject} {cause}, and {claim.subject} is {min(modes)}, so the second pod {wait}",
        fix,
        workload.subject,
        (written.at, name.at.labelled("mounts it"), spec["accessModes"].key_at.labelled("the claim")),
        "error" if is_for_one_pod else "warning",
    )


def _surges(workload: Submission) -> bool:
    """With one replica. A percentage of unavailable pods is rounded down."""
    strategy = workload.source.node["spec"]["strategy"]
    surge, down = (strategy["rollingUpdate"][key].text for key in ("maxSurge", "maxUnavailable"))
    stays_up = down in ("", "0") or (down.endswith("%") and down != "100%")
    return (
        workload.kind == "Deployment" and strategy["type"].text != "Recreate" and stays_up and surge not in ("0", "0%")
    )


def _texts(items: Node) -> set[str]:
    return {item.text for item in items}


_CLAIM = """\
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: uploads}
spec: {storageClassName: gp3, accessModes: [%s], resources: {requests: {storage: 1Gi}}}
"""

RULE = Rule(
    id="wiring/claim-access",
    severity="error",
    summary="A claim that cannot be bound, or that more pods need than its access mode allows",
    explanation="A cloud's disk cannot be ReadWriteMany, and a claim binds to a named volume only if that has its "
    "modes, class and size. A ReadWriteOnce volume attaches to one node, so a second replica, or the new pod of a "
    "rolling update, hangs unless it lands on the same one.",
    example=Example("k8s/claim.yaml", _CLAIM % "ReadWriteMany", _CLAIM % "ReadWriteOnce"),
    check=check,
)
