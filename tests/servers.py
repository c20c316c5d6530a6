"""Real servers for tests, on free loopback ports and in a folder of their own."""

import json
import os
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.support import program


class ApiServer(NamedTuple):
    """An API server with no controllers and no node: it stores and validates objects, and runs nothing."""

    kubeconfig: Path
    enter: tuple[str, ...] = ()  # the command that enters its namespaces

    def kubectl(self, *args, kubeconfig=None, binary="kubectl", stdin="", cwd=None, timeout=30):
        """Real kubectl, with no plugins and nothing of the developer's settings."""
        home = self.kubeconfig.parent
        env = {"KUBECONFIG": str(kubeconfig or self.kubeconfig), "HOME": str(home), "PATH": os.devnull}
        return subprocess.run(
            [*self.enter, program(binary), *args],
            env=env,
            cwd=cwd or home,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )


@contextmanager
def api_server(folder, binary="kube-apiserver", flags=None, enter=()):
    """etcd and kube-apiserver, ready for requests. Use it in a module's or session's fixture: it takes seconds."""
    etcd, peer, secure = free_ports(3)
    token = secrets.token_hex(16)
    (folder / "tokens.csv").write_text(f'{token},admin,1,"system:masters"\n')
    subprocess.run([program("openssl"), "genrsa", "-out", folder / "sa.key", "2048"], check=True, capture_output=True)
    server = ApiServer(_write_kubeconfig(folder, secure, token), enter)
    etcd_flags = {
        "data-dir": "etcd",
        "listen-client-urls": f"http://127.0.0.1:{etcd}",
        "advertise-client-urls": f"http://127.0.0.1:{etcd}",
        "listen-peer-urls": f"http://127.0.0.1:{peer}",
        "initial-advertise-peer-urls": f"http://127.0.0.1:{peer}",
        "initial-cluster": f"default=http://127.0.0.1:{peer}",
    }
    server_flags = {
        "etcd-servers": f"http://127.0.0.1:{etcd}",
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",  # the others refuse a loopback address
        "secure-port": secure,
        "cert-dir": "certs",
        "token-auth-file": "tokens.csv",
        "authorization-mode": "RBAC",
        "service-account-key-file": "sa.key",
        "service-account-signing-key-file": "sa.key",
        "service-account-issuer": "https://kubernetes.default.svc",
        "service-cluster-ip-range": "10.96.0.0/16",
        "allow-privileged": "true",
        "watch-cache": "false",  # the packaged etcd is too old for the watch cache
        **(flags or {}),
    }
    with ExitStack() as stack:
        stack.enter_context(running("etcd", etcd_flags, folder, enter))
        process = stack.enter_context(running(binary, server_flags, folder, enter))
        deadline = time.monotonic() + 120
        while server.kubectl("get", "--raw", "/readyz").returncode:
            assert process.poll() is None and time.monotonic() < deadline, f"no API server; see the logs in {folder}"
            time.sleep(0.3)
        yield server


def controller_manager(server, *more):
    """The controllers that turn workloads into Pods and count them against quotas. No Pod is ever scheduled."""
    controllers = ",".join(["deployment,replicaset,statefulset,daemonset,job,resourcequota,serviceaccount", *more])
    flags = {"kubeconfig": server.kubeconfig, "controllers": controllers, "leader-elect": "false", "secure-port": 0}
    flags |= {"kube-api-qps": 500, "kube-api-burst": 500, "horizontal-pod-autoscaler-sync-period": "3s"}
    return running("kube-controller-manager", flags, server.kubeconfig.parent, server.enter)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "the server did not get there"
        time.sleep(0.1)
    return result


@contextmanager
def running(name, flags, folder, enter=()):
    command = [*enter, program(name), *(f"--{flag}={value}" for flag, value in flags.items())]
    with (
        open(folder / f"{name}.log", "w") as log,
        subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _write_kubeconfig(folder, port, token):
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(folder / "certs/apiserver.crt")}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "current-context": "test",
    }
    path = folder / "kubeconfig"
    path.write_text(json.dumps(config))
    return path
