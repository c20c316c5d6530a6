"""What the wiring rules say of objects that do not fit, a real node and real controllers do."""

import json

from tests.objects import as_yaml, plain
from tests.policies.rules.wiring.objects import app, budget, deployed, service, verdict
from tests.servers import wait_for

SERVER = {"image": "busybox:1", "command": ["httpd", "-f", "-p", "8000"]}
IDLE = {"image": "busybox:1", "command": ["sleep", "inf"]}


def endpoints(running):
    slices = running.items("endpointslices")
    return sorted(one["targetRef"]["name"].split("-")[0] for found in slices for one in found["endpoints"] or ())


def eviction(running):
    name = running.items("pods")[0]["metadata"]["name"]
    address = f"/api/v1/namespaces/{running.namespace}/pods/{name}/eviction?dryRun=All"
    return running.kubectl(
        "create", "--raw", address, "-f", "-", stdin=json.dumps(plain("Eviction", name, "policy/v1"))
    )


def reading(sub_path):
    pod = {"volumes": [{"name": "v", "configMap": {"name": "orders"}}]}
    mounts = [{"name": "v", "mountPath": "/app.ini", "subPath": sub_path}]
    command = ["sh", "-c", "cat /app.ini && sleep inf"]
    probe = {"exec": {"command": ["test", "-f", "/app.ini"]}, "periodSeconds": 1}
    reader = app(pod=pod, volumeMounts=mounts, image="busybox:1", command=command, readinessProbe=probe)
    return [plain("ConfigMap", "orders", data={"app.ini": "x"}), reader]


def test_the_bad_twins_fail_and_the_good_one_works(node):
    web, worker = app(**SERVER), app("worker", {"app": "orders"}, port=None, **IDLE)
    twins = {
        "service-selector": [web, service(selector={"app": "orders-api"})],
        "stray-endpoints": [web, service(), worker],
        "drain-blocked": [web, budget(minAvailable=1)],
        "missing-reference": reading("apps.ini"),
    }
    good = [web, service(), budget(maxUnavailable=1), app("worker", port=None, **IDLE)]
    assert all(verdict(rule, deployed(*objects)) and not verdict(rule, good) for rule, objects in twins.items())
    twins |= {"good": good, "good mount": reading("app.ini")}
    idle, stray, strict, mount, right, right_mount = (node.deploy({"k8s/a": as_yaml(*one)}) for one in twins.values())

    assert [one.outcome() for one in (idle, stray, strict, right, right_mount)] == ["Ready"] * 5
    assert wait_for(lambda: endpoints(right)) == ["orders"] and endpoints(idle) == []
    assert wait_for(lambda: endpoints(stray)[1:]) == ["worker"]
    assert "Is a directory" in mount.outcome()
    wait_for(lambda: not eviction(right).returncode)
    assert "would violate the pod's disruption budget" in eviction(strict).stderr
