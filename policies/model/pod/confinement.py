"""What a pod imposes on one of its containers."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from policies.model.files import is_inside, names_development
from policies.model.node import Node
from policies.model.process import Process
from policies.model.repository import Model, once_per_model
from policies.model.source import UNKNOWN, Location
from policies.model.topology import Topology

CLAIMS = ("persistentVolumeClaim", "ephemeral", "claim")
_ALWAYS_READ_ONLY = ("configMap", "secret", "downwardAPI", "projected", "image")


class Mounted(NamedTuple):
    path: str  # may hold an unknown part
    node: Node  # its entry in `volumeMounts`
    volume: Node  # missing for a StatefulSet's claim

    @property
    def kind(self) -> str:
        return next((key for key, _ in self.volume.items() if key != "name"), "emptyDir" if self.volume else "claim")

    @property
    def is_part(self) -> bool:
        return bool(self.node["subPath"].text or self.node["subPathExpr"].text)

    @property
    def is_read_only(self) -> bool:
        return self.kind in _ALWAYS_READ_ONLY or self.node["readOnly"].value is True

    @property
    def at(self) -> Location:
        return self.node["mountPath"].at


class Confinement:
    def __init__(self, topology: Topology, process: Process, pod: Node, container: Node) -> None:
        self.topology, self.process, self.pod, self.container = topology, process, pod, container

    @property
    def name(self) -> str:
        """For a message."""
        return f"container `{self.container['name'].text}` of {self.process.subject}"

    def setting(self, name: str) -> Node:
        """Of the security context: the container's own comes before the pod's."""
        return self.container["securityContext"][name] or self.pod["securityContext"][name]

    @property
    def read_only_root(self) -> Node | None:
        setting = self.container["securityContext"]["readOnlyRootFilesystem"]
        return setting if setting.value is True else None

    def dropping(self, capability: str) -> Node | None:
        """The entry that takes a default capability away."""
        context = self.container["securityContext"]
        added, dropped = (
            [
                one
                for one in context["capabilities"][key]
                if one.text.upper().removeprefix("CAP_") in (capability, "ALL")
            ]
            for key in ("add", "drop")
        )
        return dropped[0] if dropped and not added and context["privileged"].value is not True else None

    def is_unknown(self, node: Node) -> bool:
        return self.topology.destination.server.is_filled_in(node)

    @cached_property
    def mounts(self) -> list[Mounted]:
        return self.mounts_of(self.container)

    def mounts_of(self, container: Node) -> list[Mounted]:
        volumes = {volume["name"].text: volume for volume in self.pod["volumes"]}
        return [
            Mounted(
                UNKNOWN
                if not (path := one["mountPath"]).text or self.is_unknown(path)
                else real_path("/" + path.text.lstrip("/")),
                one,
                volumes.get(one["name"].text, self.pod["volumes"]["none"]),
            )
            for one in container["volumeMounts"]
        ]

    def mount_over(self, path: str) -> Mounted | None:
        """The innermost one."""
        over = (one for one in self.mounts if is_inside(real_path(path), one.path.rstrip("/")))
        return max(over, key=lambda one: len(one.path), default=None)


@once_per_model
def confinements(model: Model) -> Iterator[Confinement]:
    """One for each container of a whole workload that runs on Linux."""
    for topology in model.topologies:
        for pods in topology.pods:
            pod = pods.template["spec"]
            if "windows" not in (pod["os"]["name"].text, pod["nodeSelector"]["kubernetes.io/os"].text):
                for process in topology.processes_of(pods.workload):
                    assert process.deployed
                    yield Confinement(topology, process, pod, process.deployed.container)


def real_path(path: str) -> str:
    """`/var/run` is a link to `/run` in every common image."""
    return re.sub(r"^/var/run(?=/|$)", "/run", posixpath.normpath(path))


def is_surely_its_image(process: Process) -> bool:
    """False where a guessed link has nothing to bear it out, or where another stage may be the one that is built."""
    if not (dockerfile := process.dockerfile):
        return True
    if names_development(dockerfile.final.name) and len(dockerfile.stages) > 1:
        return False
    return not process.inferred


def sets_images_later(model: Model) -> bool:
    """Then a manifest's image may only hold the place."""
    commands = (command for run in model.runs() for command in run.commands)
    return any(one.program in ("kubectl", "oc") and {"set", "image"} <= set(one.args) for one in commands)


def may_be_given_a_user(model: Model) -> bool:
    """OpenShift, and a policy that mutates pods, fill `runAsUser` in."""
    for destination in model.destinations:
        for one in (*destination.environment.objects, *destination.cluster.objects):
            mutates = one.kind in ("ClusterPolicy", "Policy", "Assign", "MutatingAdmissionPolicy", "MutatingPolicy")
            if one.group.endswith("openshift.io") or (
                mutates and re.search(r"(?i)mutat.*runAsUser", f"{one.api_version} {one.kind} {one.node.value}")
            ):
                return True
    return any(command.program == "oc" for run in model.runs() for command in run.commands)
