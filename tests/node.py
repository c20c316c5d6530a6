"""A real one-node cluster inside the test engine's namespaces. It has no DNS and no kube-proxy."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.engine import Engine
from tests.servers import ApiServer, api_server, controller_manager, running, wait_for
from tests.stand_ins import import_named
from tests.support import ROOT, as_bytes, program

_SOCKET = "/run/node/containerd.sock"
_NAMES = (f"case-{number}" for number in count())
# kubelet rewrites these at start. It gets copies, so the machine keeps its own.
_PRIVATE_TUNABLES = """
mount --make-private /proc
for key in vm/overcommit_memory kernel/panic kernel/panic_on_oops; do
  cat /proc/sys/$key >/run/${key##*/} && mount --bind /run/${key##*/} /proc/sys/$key
done
for folder in /var/lib /var/log; do mount -t tmpfs none $folder; done
exec "$@"
"""
_NETWORK = {"type": "host-local", "subnet": "10.244.0.0/22", "dataDir": "/run/ipam", "routes": [{"dst": "0.0.0.0/0"}]}
_CONTAINERD = """\
version = 2
root = "{folder}/containerd"
state = "/run/node"
grpc.address = "{socket}"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "docker.io/library/pause:1"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
netns_mounts_under_state_dir = true
cni = {{bin_dir = "{plugins}", conf_dir = "{folder}/cni"}}
"""
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": f"unix://{_SOCKET}",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
    "imageGCHighThresholdPercent": 100,
    "makeIPTablesUtilChains": False,
    "failSwapOn": False,
    "featureGates": {"KubeletInUserNamespace": True},
}
_ON_THE_WAY = ("ContainerCreating", "PodInitializing")


class Deployed(NamedTuple):
    node: "Node"
    namespace: str

    def kubectl(self, *words, stdin=""):
        return self.node.server.kubectl("--namespace", self.namespace, *words, stdin=stdin)

    def items(self, kind):
        return json.loads(self.kubectl("get", kind, "--output=json").stdout)["items"]

    def outcome(self, patience=8):
        """`Ready`, or why not: the kubelet's reason and a dead container's log, or a warning that has lasted."""
        warned = []

        def settled():
            pods = self.items("pods")
            if failure := next(filter(None, map(self._failure, pods)), None):
                return failure
            if pods and all(map(_is_ready, pods)):
                return "Ready"
            warnings = [event for event in self.items("events") if event["type"] == "Warning"]
            warned.extend([time.monotonic()] if warnings else ())
            if warned and time.monotonic() > warned[0] + patience:
                return "\n".join(f"{event['reason']}: {event['message']}" for event in warnings)
            return time.sleep(0.4)

        return wait_for(settled)

    def get(self, service, path="/"):
        """The status line from the endpoint that kube-proxy would pick for the Service's first port, or the error."""
        for one in self.items("endpointslices"):
            if one["metadata"]["labels"]["kubernetes.io/service-name"] == service and one["endpoints"] and one["ports"]:
                address = f"http://{one['endpoints'][0]['addresses'][0]}:{one['ports'][0]['port']}{path}"
                words = self.node.engine.inside(
                    program("busybox"), "wget", "-qS", "-Y", "off", "-O", os.devnull, address
                )
                return subprocess.run(words, capture_output=True, text=True, timeout=30).stderr.splitlines()[0].strip()
        return "no endpoints"

    def _failure(self, pod):
        status = pod["status"]
        for container in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
            waiting = container["state"].get("waiting", {})
            ended = container["state"].get("terminated") or container["lastState"].get("terminated")
            if ended and (ended["exitCode"] or container["restartCount"]):
                log = self.kubectl("logs", pod["metadata"]["name"], "--container", container["name"]).stdout
                return f"{ended['reason']}: {ended.get('message', '')}{log}"
            if waiting and waiting["reason"] not in _ON_THE_WAY:
                return f"{waiting['reason']}: {waiting.get('message', '')}"
        return None


class Node(NamedTuple):
    engine: Engine
    server: ApiServer

    def deploy(self, files):
        """Builds `Dockerfile` in place of the image `web:1`, and applies `k8s/` in a new namespace."""
        deployed = Deployed(self, name := next(_NAMES))
        manifests = "\n---\n".join(as_bytes(text).decode() for path, text in files.items() if path.startswith("k8s/"))
        images = import_named(self.engine, manifests)
        if "Dockerfile" in files:
            built = self.engine.build(files, f"web:{name}")
            assert built.returncode == 0, built.stdout
            images.append(f"web:{name}")
        self.load(*images)
        deployed.kubectl("create", "namespace", name)
        wait_for(lambda: deployed.items("serviceaccounts"))
        applied = deployed.kubectl("apply", "--filename=-", stdin=manifests.replace("web:1", f"web:{name}"))
        assert applied.returncode == 0, applied.stderr
        return deployed

    def load(self, *images):
        script = f'[ $# = 0 ] || docker save "$@" | ctr -a {_SOCKET} -n k8s.io images import -'
        words = [*self.server.enter, "sh", "-c", script, "sh", *images]
        subprocess.run(words, env=self.engine.env, check=True, capture_output=True)


@pytest.fixture(scope="session")
def session_node(engine):
    program("ptp")
    namespaces = (f"--{kind}=/proc/{engine.pid}/ns/{name}" for kind, name in (("net", "net"), ("mount", "mnt")))
    inside = (program("nsenter"), *namespaces, f"--pid=/proc/{engine.pid}/ns/pid_for_children", "--wd=.")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="node", ignore_cleanup_errors=True)))
        _configure(folder)
        with_shims = (*inside, "env", f"PATH={engine.env['PATH']}")
        stack.enter_context(running("containerd", {"config": "containerd.toml"}, folder, with_shims))
        server = stack.enter_context(
            api_server(folder, flags={"kubelet-preferred-address-types": "InternalIP"}, enter=inside)
        )
        stack.enter_context(controller_manager(server, "endpointslice", "disruption", "root-ca-cert-publisher"))
        client = {"kubeconfig": server.kubeconfig}
        stack.enter_context(running("kube-scheduler", {**client, "leader-elect": "false"}, folder, inside))
        node = Node(engine, server)
        built = engine.build({"Dockerfile": 'FROM busybox:1\nUSER 65535\nENTRYPOINT ["sleep", "inf"]'}, "pause:1")
        assert built.returncode == 0, built.stdout
        node.load("pause:1")
        flags = {**client, "config": "kubelet.json", "root-dir": folder / "kubelet", "cert-dir": folder / "certs"}
        flags |= {"hostname-override": "node", "node-ip": "172.17.0.1"}
        stack.enter_context(running("kubelet", flags, folder, (*inside, "sh", "-c", _PRIVATE_TUNABLES, "sh")))
        wait_for(lambda: not server.kubectl("wait", "--for=condition=Ready", "node/node", "--timeout=5s").returncode)
        server.kubectl("taint", "node", "node", "node.kubernetes.io/not-ready-")
        yield node


@pytest.fixture
def node(session_node):
    yield session_node
    kinds = "deployments,statefulsets,daemonsets,replicasets,jobs,pods"
    session_node.server.kubectl("delete", kinds, "--all", "--all-namespaces", "--force", "--wait=false")


def _configure(folder):
    network = {"cniVersion": "1.0.0", "name": "node", "plugins": [{"type": "ptp", "ipam": _NETWORK}]}
    (folder / "cni").mkdir()
    (folder / "cni/node.conflist").write_text(json.dumps(network))
    plugins = ROOT / ".tools/ptp/usr/lib/cni"
    (folder / "containerd.toml").write_text(_CONTAINERD.format(folder=folder, socket=_SOCKET, plugins=plugins))
    (folder / "kubelet.json").write_text(json.dumps({**_KUBELET, "podLogsDir": str(folder / "logs")}))


def _is_ready(pod):
    conditions = {one["type"]: one["status"] for one in pod["status"].get("conditions", ())}
    return conditions.get("Ready") == "True" or pod["status"]["phase"] == "Succeeded"
