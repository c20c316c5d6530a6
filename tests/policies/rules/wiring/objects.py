"""Objects that lead to each other, and the repositories that deploy them."""

from tests.objects import as_yaml, container, plain, repository, workload
from tests.support import checked, workflow

GATEWAY_API = "gateway.networking.k8s.io/v1"


def app(name="orders", labels=None, kind="Deployment", port=8000, namespace=None, pod=None, spec=None, **fields):
    """`fields` are its container's."""
    ports = {"ports": [{"name": "http", "containerPort": port}]} if port else {}
    made = workload(kind, name, {"containers": [container(**ports, **fields)], **(pod or {})}, **(spec or {}))
    if labels:
        made["spec"].get("jobTemplate", made)["spec"]["template"]["metadata"]["labels"] = labels
        made["spec"] |= {"selector": {"matchLabels": labels}} if "selector" in made["spec"] else {}
    return placed(made, namespace)


def service(name="orders", selector=None, port=80, target=8000, namespace=None, labels=None, **spec):
    spec = {
        "selector": selector or {"app": name},
        "ports": [{"name": "web", "port": port, "targetPort": target}],
    } | spec
    return plain("Service", name, namespace=namespace, labels=labels, spec=spec)


def ingress(*backends, name="orders", port=80, namespace=None, **spec):
    port = {"number" if isinstance(port, int) else "name": port}
    paths = [
        {"path": f"/{index}", "pathType": "Prefix", "backend": {"service": {"name": backend, "port": port}}}
        for index, backend in enumerate(backends)
    ]
    spec |= {"rules": [{"host": "shop.example.com", "http": {"paths": paths}}]}
    return plain("Ingress", name, "networking.k8s.io/v1", namespace=namespace, spec=spec)


def route(backend=None, parent=None, kind="HTTPRoute", namespace=None, **spec):
    rules = [{"backendRefs": [{"name": "orders", "port": 80, **(backend or {})}]}]
    spec |= {"parentRefs": [{"name": "public", **(parent or {})}], "rules": rules}
    return plain(kind, "orders", GATEWAY_API, namespace=namespace, spec=spec)


def gateway(name="public", namespace=None, **listener):
    spec = {"gatewayClassName": "envoy", "listeners": [{"name": "http", "port": 80, "protocol": "HTTP", **listener}]}
    return plain("Gateway", name, GATEWAY_API, namespace=namespace, spec=spec)


def scaler(target="orders", name="orders", kind="Deployment", **spec):
    spec |= {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": kind, "name": target}, "maxReplicas": 9}
    return plain("HorizontalPodAutoscaler", name, "autoscaling/v2", spec=spec)


def budget(name="orders", labels=None, **spec):
    spec |= {"selector": {"matchLabels": labels or {"app": "orders"}}}
    return plain("PodDisruptionBudget", name, "policy/v1", spec=spec)


def network_policy(name="orders", selects=None, **spec):
    spec |= {"podSelector": {"matchLabels": selects} if selects else {}}
    return plain("NetworkPolicy", name, "networking.k8s.io/v1", spec=spec)


def placed(one, namespace):
    return one | {"metadata": one["metadata"] | ({"namespace": namespace} if namespace else {})}


def variables(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def deployed(*objects, before=()):
    """With no gate.yaml: a pipeline applies them to the namespace `shop`."""
    return {"k8s/all.yaml": as_yaml(*objects), **workflow(*before, "kubectl apply -n shop -f k8s")}


def closed(*objects, existing=None):
    return repository(*objects, existing=existing or {})


def found(rule, files):
    """`files` may be a list of objects, which are then deployed."""
    report = checked(files if isinstance(files, dict) else deployed(*files), select=[f"wiring/{rule}"])
    assert not report.unverified
    return report.findings


def verdict(rule, files):
    return " ".join(finding.severity for finding in found(rule, files))


def cases(table):
    """For `pytest.mark.parametrize`, from names to a repository and its verdict."""
    return {"argnames": ("files", "expected"), "argvalues": table.values(), "ids": table.keys()}
