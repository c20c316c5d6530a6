"""A real one-node cluster inside the test engine's namespaces. It has no DNS and no kube-proxy."""

import json
import os
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from glob import glob
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.engine import Engine, lay_out
from tests.objects import plain
from tests.servers import ApiServer, api_server, controller_manager, running, wait_for
from tests.stand_ins import import_named
from tests.support import ROOT, program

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
root = "/run/node-images"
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
    # A few dozen pods start at once, and no test is to wait for, or lose, the event of one.
    "kubeAPIQPS": 500,
    "kubeAPIBurst": 500,
    "eventRecordQPS": 0,
    "featureGates": {"KubeletInUserNamespace": True},
}
_CONTROLLERS = "endpointslice disruption root-ca-cert-publisher horizontalpodautoscaling persistentvolume-binder"
_KINDS = "pods,events,endpointslices,horizontalpodautoscalers,poddisruptionbudgets,persistentvolumeclaims"


class Deployed(NamedTuple):
    server: ApiServer  # its kubeconfig names the namespace
    namespace: str
    output: str  # of the deploy's script, and then `exit` and its status


class State(NamedTuple):
    """A namespace at one moment."""

    objects: list[dict]
    logs: str

    def of_kind(self, kind):
        return [one for one in self.objects if one["kind"] == kind]

    @property
    def is_up(self):
        """A pod that is never restarted must have ended well, and any other be ready."""
        pods = self.of_kind("Pod")
        return bool(pods) and all(map(_is_up, pods))

    @property
    def text(self):
        """The logs, the warnings, and each object's status as JSON."""
        warnings = (f"{one['reason']}: {one['message']}" for one in self.of_kind("Event") if one["type"] == "Warning")
        statuses = (json.dumps(one["status"]) for one in self.objects if one.get("status"))
        return "\n".join([self.logs, *warnings, *statuses])


class Node(NamedTuple):
    engine: Engine
    server: ApiServer

    def build(self, repositories):
        """Gives the node the image of each `Dockerfile`, by its tag, and the stand-ins that the manifests name."""
        images = set()
        for tag, files in repositories:
            if "Dockerfile" in files and tag not in images:
                built = self.engine.build(files, tag)
                assert built.returncode == 0, built.stdout
                images.add(tag)
            manifests = (text for path, text in files.items() if path.endswith(".yaml"))
            images.update(import_named(self.engine, "\n".join(manifests)))
        self.load(*images)

    def namespaces(self, count):
        names = [next(_NAMES) for _ in range(count)]
        listed = {"apiVersion": "v1", "kind": "List", "items": [plain("Namespace", name) for name in names]}
        made = self.server.kubectl("create", "--filename=-", stdin=json.dumps(listed))
        assert made.returncode == 0, made.stderr
        # No pod is admitted without the first, or started without the second.
        wait_for(lambda: all(len(state.objects) == 2 for state in self.states(names, "serviceaccounts,configmaps")))
        return names

    def deploy(self, namespace, files, script):
        """Runs a pipeline's script on a checkout of the files, with the namespace as that of kubectl's context."""
        home = self.server.kubeconfig.parent
        lay_out(checkout := home / namespace, files)
        config = json.loads(self.server.kubeconfig.read_text())
        config["contexts"][0]["context"]["namespace"] = namespace
        server = self.server._replace(kubeconfig=home / f"{namespace}.json")
        server.kubeconfig.write_text(json.dumps(config))
        env = {"KUBECONFIG": str(server.kubeconfig), "HOME": str(home), "PATH": os.environ["PATH"]}
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run([*server.enter, "sh", "-ec", script], cwd=checkout, env=env, timeout=150, **output)
        return Deployed(server, namespace, f"{done.stdout}exit {done.returncode}")

    def states(self, namespaces, kinds=_KINDS):
        """One request for them all, since kubectl costs more than most pods do."""
        listed = self.server.kubectl("get", kinds, "--all-namespaces", "--output=json")
        assert listed.returncode == 0, listed.stderr
        objects = json.loads(listed.stdout)["items"]
        return [
            State([one for one in objects if one["metadata"]["namespace"] == name], self._logs(name))
            for name in namespaces
        ]

    def _logs(self, namespace):
        texts = []
        for path in glob(f"{self.server.kubeconfig.parent}/logs/{namespace}_*/*/*.log"):
            with suppress(FileNotFoundError):  # the kubelet removes a restarted container's
                texts.append(Path(path).read_text(errors="replace"))
        return "".join(texts)

    def load(self, *images):
        script = f'[ $# = 0 ] || docker save "$@" | ctr -a {_SOCKET} -n k8s.io images import -'
        words = [*self.server.enter, "sh", "-c", script, "sh", *images]
        subprocess.run(words, env=self.engine.env, check=True, capture_output=True)


@pytest.fixture(scope="session")
def session_node(engine):
    for name in ("ptp", "helm", "kustomize", "envsubst"):  # a deploy's script may run these
        program(name)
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
        stack.enter_context(controller_manager(server, *_CONTROLLERS.split()))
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
    kinds = "horizontalpodautoscalers,deployments,statefulsets,daemonsets,replicasets,jobs,pods"
    session_node.server.kubectl("delete", kinds, "--all", "--all-namespaces", "--force", "--wait=false", timeout=120)


def _configure(folder):
    network = {"cniVersion": "1.0.0", "name": "node", "plugins": [{"type": "ptp", "ipam": _NETWORK}]}
    (folder / "cni").mkdir()
    (folder / "cni/node.conflist").write_text(json.dumps(network))
    plugins = ROOT / ".tools/ptp/usr/lib/cni"
    (folder / "containerd.toml").write_text(_CONTAINERD.format(folder=folder, socket=_SOCKET, plugins=plugins))
    (folder / "kubelet.json").write_text(json.dumps({**_KUBELET, "podLogsDir": str(folder / "logs")}))


def _is_up(pod):
    if pod["spec"]["restartPolicy"] == "Never":
        return pod["status"]["phase"] == "Succeeded"
    conditions = {one["type"]: one["status"] for one in pod["status"].get("conditions", ())}
    return conditions.get("Ready") == "True"
