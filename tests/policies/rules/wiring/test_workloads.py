"""Autoscalers, budgets, claims, hooks, and objects that collide."""

import pytest

from tests.objects import as_yaml, asking, claim, container, plain
from tests.policies.rules.wiring.objects import app, budget, cases, closed, deployed, ingress, scaler, service, verdict
from tests.support import program, workflow


def metric(name="cpu", kind="resource", target=None, **more):
    source = {"name": name, "target": target or {"type": "Utilization", "averageUtilization": 70}, **more}
    return scaler(metrics=[{"type": kind[0].upper() + kind[1:], kind: source}])


def running(*containers):
    return app(pod={"containers": list(containers)})


def keda(**spec):
    return plain("ScaledObject", "orders", "keda.sh/v1alpha1", spec={"scaleTargetRef": {"name": "orders"}, **spec})


CPU = asking({"cpu": "100m"})
DEFAULTS = plain("LimitRange", "all", spec={"limits": [{"type": "Container", "defaultRequest": {"cpu": "50m"}}]})
SCALING = {
    "right": ([running(CPU), metric()], ""),
    "no request": ([app(), metric()], "error"),
    "the default metric": ([app(), scaler()], "error"),
    "another resource": ([running(CPU), metric("memory")], "error"),
    "a sidecar with none": ([running(CPU, container("proxy")), metric()], "error"),
    "one container's": ([running(CPU, container("proxy")), metric(kind="containerResource", container="app")], ""),
    "a limit": ([running(asking(limits={"cpu": "1"})), metric()], ""),
    "a LimitRange": ([app(), metric(), DEFAULTS], ""),
    "a LimitRange in another folder": (deployed(app(), metric()) | {"base/limits.yaml": as_yaml(DEFAULTS)}, ""),
    "an amount": ([app(), metric(target={"type": "AverageValue", "averageValue": "1"})], ""),
    "not seen to be deployed": ({"k8s/all.yaml": as_yaml(app(), metric())}, "warning"),
    "KEDA": ([app(), keda(triggers=[{"type": "cpu", "metricType": "Utilization"}])], "error"),
    "KEDA on a queue": ([app(), keda(triggers=[{"type": "rabbitmq"}])], ""),
    "two": ([running(CPU), metric(), keda()], "error"),
    "a DaemonSet": ([app(kind="DaemonSet"), scaler(kind="DaemonSet")], "error"),
}


@pytest.mark.parametrize(**cases(SCALING))
def test_an_autoscaler(files, expected):
    assert verdict("autoscaler", files) == expected


def replicas(count, name="orders"):
    return app(name, {"app": "orders"}, spec={"replicas": count})


BUDGETS = {
    "right": ([replicas(2), budget(minAvailable=1)], ""),
    "all of them": ([replicas(2), budget(minAvailable=2)], "warning"),
    "one by default": ([app(), budget(minAvailable=1)], "warning"),
    "rounded up": ([replicas(3), budget(minAvailable="67%")], "warning"),
    "not rounded up": ([replicas(3), budget(minAvailable="66%")], ""),
    "none unavailable": ([replicas(3), budget(maxUnavailable=0)], "warning"),
    "a few unavailable": ([replicas(1), budget(maxUnavailable="10%")], ""),
    "an autoscaler keeps more": ([replicas(1), scaler(minReplicas=3), budget(minAvailable=2)], ""),
    "an autoscaler keeps fewer": ([replicas(3), scaler(minReplicas=2), budget(minAvailable=2)], "warning"),
    "two workloads": ([replicas(1), replicas(1, "canary"), budget(minAvailable=1)], ""),
    "filled in": ([replicas("${COUNT}"), budget(minAvailable=1)], ""),
    "turned off": ([replicas(0), budget(minAvailable=1)], ""),
    "two budgets": ([replicas(3), budget(maxUnavailable=1), budget("all", maxUnavailable=1)], "warning"),
}


@pytest.mark.parametrize(**cases(BUDGETS))
def test_a_budget(files, expected):
    assert verdict("drain-blocked", files) == expected


def mounting(pod=None, **spec):
    return app(
        pod={"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}], **(pod or {})}, spec=spec
    )


def volume(size="1Gi", mode="ReadWriteOnce"):
    return plain("PersistentVolume", "disk", spec={"capacity": {"storage": size}, "accessModes": [mode]})


RECREATE, MANY, ONE_POD = {"type": "Recreate"}, ["ReadWriteMany"], ["ReadWriteOncePod"]
FAST = plain("StorageClass", "fast", "storage.k8s.io/v1", provisioner="pd.csi.storage.gke.io")
CLAIMS = {
    "right": ([claim(), mounting(strategy=RECREATE)], ""),
    "replicas": ([claim(), mounting(replicas=2, strategy=RECREATE)], "warning"),
    "a rolling update": ([claim(), mounting()], "warning"),
    "that stops the old pod": ([claim(), mounting(strategy={"rollingUpdate": {"maxUnavailable": 1}})], ""),
    "on one node": ([claim(), mounting({"nodeName": "a"}, replicas=2)], ""),
    "a local disk": ([claim(storageClassName="local-path"), mounting(replicas=2)], ""),
    "shared": ([claim(accessModes=MANY), mounting(replicas=2)], ""),
    "for one pod": ([claim(accessModes=ONE_POD), mounting()], "error"),
    "a shared disk": ([FAST, claim(accessModes=MANY, storageClassName="fast")], "error"),
    "a shared raw disk": ([claim(accessModes=MANY, storageClassName="gp3", volumeMode="Block")], ""),
    "its volume": ([volume(), claim(volumeName="disk")], ""),
    "a small volume": ([volume("1G"), claim(volumeName="disk")], "error"),
    "a volume of another mode": ([volume(mode="ReadOnlyMany"), claim(volumeName="disk")], "error"),
}


@pytest.mark.parametrize(**cases(CLAIMS))
def test_a_claim(files, expected):
    assert verdict("claim-access", files) == expected


def on_node_port(name, port):
    return service(name, type="NodePort", ports=[{"port": 80, "nodePort": port}])


TWO_FILES = {"k8s/a.yaml": as_yaml(service()), "k8s/b.yaml": as_yaml(service(port=81))}
COLLISIONS = {
    "one file": ([service(), service(port=81)], "error"),
    "identical": ([service(), service()], ""),
    "two namespaces": ([service(), service(port=81, namespace="other")], ""),
    "a folder that is applied": (TWO_FILES | workflow("kubectl apply -f k8s/"), "error"),
    "a folder of gate.yaml": (TWO_FILES | closed(app()), "error"),
    "alternatives": (TWO_FILES, ""),
    "one after the other": (TWO_FILES | workflow("kubectl apply -f k8s/a.yaml", "kubectl apply -f k8s/b.yaml"), ""),
    "one at a time from a folder of gate.yaml": (
        TWO_FILES | closed(app()) | workflow("kubectl apply -f k8s/a.yaml"),
        "",
    ),
    "a node port": ([on_node_port("a", 30080), on_node_port("b", 30080)], "error"),
    "two node ports": ([on_node_port("a", 30080), on_node_port("b", 30081)], ""),
    "a path": ([ingress("a"), ingress("b", name="b")], "warning"),
    "two controllers": ([ingress("a"), ingress("b", name="b", ingressClassName="internal")], ""),
}


@pytest.mark.parametrize(**cases(COLLISIONS))
def test_objects_that_collide(files, expected):
    assert verdict("duplicate", files) == expected


def hook(one, events, weight=0):
    annotations = {"helm.sh/hook": events, "helm.sh/hook-weight": str(weight)}
    return one | {"metadata": one["metadata"] | {"annotations": annotations}}


def chart(*objects):
    return {
        "chart/Chart.yaml": "apiVersion: v2\nname: orders\nversion: 1.0.0",
        "chart/templates/all.yaml": as_yaml(*objects),
        **workflow("helm upgrade --install orders chart -n shop"),
    }


SETTINGS = plain("ConfigMap", "settings", data={"A": "b"})
MIGRATE = app("migrate", kind="Job", envFrom=[{"configMapRef": {"name": "settings"}}])
HOOKS = {
    "made later": (chart(SETTINGS, hook(MIGRATE, "pre-install,pre-upgrade")), "error"),
    "a later hook": (chart(hook(SETTINGS, "pre-install"), hook(MIGRATE, "pre-install", -5)), "error"),
    "an earlier hook": (chart(hook(SETTINGS, "pre-install", -5), hook(MIGRATE, "pre-install")), ""),
    "on upgrades only": (chart(SETTINGS, hook(MIGRATE, "post-install,pre-upgrade")), ""),
    "made elsewhere": (chart(hook(MIGRATE, "pre-install")), ""),
}


@pytest.mark.parametrize(**cases(HOOKS))
def test_a_hook(files, expected):
    program("helm")
    assert verdict("hook-order", files) == expected


@pytest.mark.parametrize(
    ("namespace", "command", "expected"),
    [
        (None, "kubectl apply -f k8s", "warning"),
        ("shop", "kubectl apply -f k8s", ""),
        (None, "kubectl apply -n $NAMESPACE -f k8s", ""),
        (None, "kubectl config set-context --current --namespace=shop; kubectl apply -f k8s", ""),
    ],
)
def test_an_object_with_no_namespace(namespace, command, expected):
    files = {"k8s/all.yaml": as_yaml(app(namespace="shop"), service(namespace=namespace)), **workflow(command)}
    assert verdict("split-namespace", files) == expected
