from collections.abc import Iterator

from policies.apiserver.quantity import NANOS, nanos
from policies.model.node import Node
from policies.model.pod.confinement import Confinement, confinements
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, example_pod

_TOO_SMALL = {"memory": "the container cannot start", "ephemeral-storage": "the kubelet evicts the Pod"}
_LEAST_BYTES = 100_000
# Larger nodes exist, but a Pod that wants one says so with a selector or a toleration.
_MOST_CORES, _MOST_CORES_ANYWHERE = 99, 2000


def check(model: Model) -> Iterator[Finding]:
    for one in confinements(model):
        if not (resources := one.container["resources"]):
            continue
        for name, outcome in _TOO_SMALL.items():
            if 0 < _amount(limit := resources["limits"][name]) < _LEAST_BYTES * NANOS:
                meaning = "`m` means thousandths of a byte" if limit.text.endswith("m") else "that is in bytes"
                message = f"{one.name} has the {name} limit `{limit.text}`: {meaning}, so {outcome}"
                yield _finding(one, limit, message, limit.text.rstrip("mkKi") + "Mi")
        cpu = resources["requests"]["cpu"] or resources["limits"]["cpu"]
        if _amount(cpu) > _MOST_CORES * NANOS and (_amount(cpu) > _MOST_CORES_ANYWHERE * NANOS or not _picks(one.pod)):
            message = f"{one.name} asks for `{cpu.text}` whole CPUs, so no node fits it and its Pod stays Pending"
            yield _finding(one, cpu, message, cpu.text.rstrip("kKMGi") + "m")


def _amount(quantity: Node) -> int:
    return nanos(quantity.text) or 0


def _picks(pod: Node) -> bool:
    return any(pod[key].value for key in ("nodeSelector", "affinity", "tolerations", "nodeName", "schedulerName"))


def _finding(one: Confinement, quantity: Node, message: str, meant: str) -> Finding:
    return Finding(message, f"Did you mean `{meant}`?", one.process.subject, (quantity.at,))


_POD = example_pod("image: web:1, resources: {limits: {memory: %s}}")

RULE = Rule(
    "wiring/resource-unit",
    "error",
    "A valid quantity in the wrong unit, with which no container can run",
    "`memory: 512m` is half a byte, and `memory: 512` is 512 bytes; `cpu: 500` and `cpu: 500M` are that many whole "
    "CPUs. The API server takes them all. A memory request that is too small does no harm, and is not reported.",
    Example("k8s/web.yaml", _POD % "512m", _POD % "512Mi"),
    check,
)
