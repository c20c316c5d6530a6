from collections.abc import Iterator

from policies.model.node import Node
from policies.model.repository import Model
from policies.model.topology import ports_of
from policies.rule import Example, Finding, Rule
from policies.rules.wiring._outside import Outside, is_filled_in
from policies.wording import listed


def check(model: Model) -> Iterator[Finding]:
    outside = Outside(model)
    for topology in model.topologies:
        for backend in (one for route in topology.routes for one in topology.backends(route)):
            port, name = backend.port, backend.name.text
            service = backend.service or outside.sole(topology, backend.route, "Service", name, backend.namespace)
            if not service or not port or service.source.node["spec"]["type"].text == "ExternalName":
                continue
            offered, written = ports_of(service, "port", "name"), service.source.node["spec"]["ports"]
            if not offered or port.text in offered or is_filled_in(topology, port.value, offered):
                continue
            # A folder may hold several versions of the Service, of which one is applied.
            if backend.service and any(port.text in ports_of(one, "port", "name") for one in topology.rivals(service)):
                continue
            behind = next((one["port"].text for one in written if one["targetPort"].text == port.text), None)
            # ingress-nginx also looks among the target ports.
            is_tolerated = behind and backend.route.kind == "Ingress" and _may_be_nginx(backend.route.source.node)
            yield Finding(
                f"{backend.route.subject} sends requests to port `{port.text}` of {service.subject}, which has no such "
                "port, so they will fail" + " under most controllers" * bool(is_tolerated),
                f"That is the pods' port. Use the Service's own, `{behind}`." if behind else f"Use {listed(offered)}.",
                backend.route.subject,
                (port.at, written.key_at.labelled("the Service's ports")),
                "warning" if is_tolerated or not backend.service else "error",
            )


def _may_be_nginx(ingress: Node) -> bool:
    named = ingress["spec"]["ingressClassName"] or ingress["metadata"]["annotations"]["kubernetes.io/ingress.class"]
    return "nginx" in named.text or any(
        key.startswith("nginx.") for key, _ in ingress["metadata"]["annotations"].items()
    )


_INGRESS = """\
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  defaultBackend: {service: {name: web, port: {number: %d}}}
"""
_SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {ports: [{port: 80, targetPort: 8000}]}\n"

RULE = Rule(
    id="wiring/backend-port",
    severity="error",
    summary="An Ingress or a route that names a port which its Service lacks",
    explanation="A backend's port is the Service's `port` or that port's name, and not the pods' port. ingress-nginx "
    "takes a target port too, so there that is a warning.",
    example=Example("k8s/ingress.yaml", _INGRESS % 8000, _INGRESS % 80, {"k8s/service.yaml": _SERVICE}),
    check=check,
)
