from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.rules.env import _gaps as gaps


def check(model: Model) -> Iterator[Finding]:
    for start in model.starts:
        if not (start.process and start.process.deployed) or start.env.open:
            continue
        for read, when in start.unmet:
            service = start.process.deployed.service_links.get(read.name.removesuffix("_PORT"))
            if service and read.number and read.name.endswith("_PORT"):
                yield Finding(
                    f"Kubernetes sets `{read.name}` to `tcp://ADDRESS:PORT` for Service `{service.name}`, "
                    f"and the code of {gaps.receiver(start.process)} fails to read that as a number",
                    f"Set `{read.name}` in the container's `env`, or `enableServiceLinks: false` in the pod.",
                    start.process.subject,
                    (
                        start.process.at.labelled(f"does not set `{read.name}`"),
                        read.at.labelled("read as a number"),
                        service.node["metadata"]["name"].at.labelled("the Service"),
                    ),
                    "error" if when == "start" and not start.process.inferred else "warning",
                )


_OBJECTS = (
    "apiVersion: v1\nkind: Service\nmetadata: {name: redis}\nspec: {ports: [{port: 6379}]}\n---\n"
    "apiVersion: v1\nkind: Pod\nmetadata: {name: orders}\nspec:\n  containers: [{name: api, image: shop/orders}]\n"
)

RULE = Rule(
    "env/service-link",
    "error",
    "Code reads `NAME_PORT` as a number, and Kubernetes sets it to an address for the Service `name`.",
    "For each Service in a pod's namespace, Kubernetes sets variables such as `REDIS_PORT=tcp://10.0.0.7:6379`. Code "
    "that has a default for `REDIS_PORT` works everywhere else, and fails in the cluster.",
    Example(
        "k8s/all.yaml",
        _OBJECTS,
        _OBJECTS + "  enableServiceLinks: false\n",
        {
            "gate.yaml": "services:\n  orders: {image: shop/orders, dockerfile: Dockerfile}\n",
            "Dockerfile": 'FROM python:3.12\nCOPY main.py .\nCMD ["python", "main.py"]\n',
            "main.py": 'import os\n\nPORT = int(os.getenv("REDIS_PORT", "6379"))\n',
        },
    ),
    check,
)
