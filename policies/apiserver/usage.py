"""What an object counts for in a ResourceQuota. Amounts are in billionths."""

from collections import Counter
from collections.abc import Iterable, Mapping

from policies.apiserver.quantity import NANOS, nanos
from policies.model.selectors import meets
from policies.model.submission import Object

Amounts = Counter[str]

# A quota on one of these refuses every container that does not state it.
MUST_BE_STATED = {
    f"{prefix}{name}": ("limits" if prefix == "limits." else "requests", name)
    for prefix in ("", "requests.", "limits.")
    for name in ("cpu", "memory")
}
_COUNTED_BY_PLURAL = ("configmaps", "persistentvolumeclaims", "pods", "replicationcontrollers", "secrets", "services")


def amounts(quantities: Mapping[str, str]) -> Amounts:
    return Counter({name: nanos(quantity) or 0 for name, quantity in quantities.items()})


def times(usage: Amounts, count: int) -> Amounts:
    return Counter({name: amount * count for name, amount in usage.items()})


def pod_resources(spec: Object, side: str) -> Amounts:
    """The most that a Pod holds at once: its containers and sidecars, or one init container and the sidecars so far."""
    sidecars: Amounts = Counter()
    at_start: Amounts = Counter()
    for container in spec.get("initContainers", ()):
        own = _stated(container, side)
        at_start |= own + sidecars
        if container.get("restartPolicy") == "Always":
            sidecars += own
    running = sum((_stated(container, side) for container in spec.get("containers", ())), sidecars)
    return Counter({**(running | at_start), **_stated(spec, side)})


def pod_usage(spec: Object) -> Amounts:
    overhead = amounts(spec.get("overhead", {}))
    usage = counted("pods", "")
    for name, amount in (pod_resources(spec, "requests") + overhead).items():
        usage[f"requests.{name}"] = amount
        if "/" not in name:
            usage[name] = amount
    for name, amount in pod_resources(spec, "limits").items():
        usage[f"limits.{name}"] = amount + overhead[name]
    for volume in spec.get("volumes", ()):
        if claim := volume.get("ephemeral", {}).get("volumeClaimTemplate"):
            usage += counted("persistentvolumeclaims", "") + claim_usage(claim)
    return usage


def counted(plural: str, group: str) -> Amounts:
    names = [f"count/{plural}.{group}".rstrip("."), *([plural] if not group and plural in _COUNTED_BY_PLURAL else ())]
    return Counter(dict.fromkeys(names, NANOS))


def claim_usage(claim: Object) -> Amounts:
    spec = claim.get("spec", {})
    usage = Counter({"requests.storage": _stated(spec, "requests")["storage"]})
    if name := spec.get("storageClassName"):
        usage[f"{name}.storageclass.storage.k8s.io/requests.storage"] = usage["requests.storage"]
        usage[f"{name}.storageclass.storage.k8s.io/persistentvolumeclaims"] = NANOS
    return usage


def service_usage(service: Object) -> Amounts:
    spec = service.get("spec", {})
    ports = spec.get("ports", ()) if spec.get("type") in ("NodePort", "LoadBalancer") else ()
    taken = [port for port in ports if spec.get("allocateLoadBalancerNodePorts", True) or port.get("nodePort")]
    is_balancer = spec.get("type") == "LoadBalancer"
    return Counter({"services.nodeports": len(taken) * NANOS, "services.loadbalancers": is_balancer * NANOS})


def is_in_scope(quota: Object, pod: Object | None) -> bool:
    """`quota` and `pod` are specs. A quota with scopes counts only Pods."""
    terms = [{"scopeName": name, "operator": "Exists"} for name in quota.get("scopes", ())]
    terms += quota.get("scopeSelector", {}).get("matchExpressions", ())
    return all(pod is not None and _is_in(term, pod) for term in terms)


def _is_in(term: Object, pod: Object) -> bool:
    scope: str = term.get("scopeName", "")
    if scope == "PriorityClass":
        labels = {scope: pod["priorityClassName"]} if "priorityClassName" in pod else {}
        return meets({**term, "key": scope}, labels)
    if scope in ("Terminating", "NotTerminating"):
        return ("activeDeadlineSeconds" in pod) == (scope == "Terminating")
    if scope in ("BestEffort", "NotBestEffort"):
        stated = pod_resources(pod, "requests") + pod_resources(pod, "limits")
        return bool(stated["cpu"] or stated["memory"]) == (scope == "NotBestEffort")
    return scope == "CrossNamespacePodAffinity" and any(
        one.get("namespaces") or "namespaceSelector" in one for one in _affinity_terms(pod)
    )


def _affinity_terms(pod: Object) -> Iterable[Object]:
    for key in ("podAffinity", "podAntiAffinity"):
        for terms in pod.get("affinity", {}).get(key, {}).values():
            yield from (term.get("podAffinityTerm", term) for term in terms)


def _stated(holder: Object, side: str) -> Amounts:
    return amounts(holder.get("resources", {}).get(side, {}))
