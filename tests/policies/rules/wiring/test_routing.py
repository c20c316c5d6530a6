import pytest

from tests.objects import as_yaml, container, plain
from tests.policies.rules.wiring.objects import (
    GATEWAY_API,
    app,
    cases,
    closed,
    deployed,
    found,
    gateway,
    ingress,
    network_policy,
    route,
    service,
    variables,
    verdict,
)

PORTS = {
    "number": ([service(), ingress("orders")], ""),
    "name": ([service(), ingress("orders", port="web")], ""),
    "another number": ([service(), ingress("orders", port=8080)], "error"),
    "the container's name": ([service(), ingress("orders", port="http")], "error"),
    "the target port": ([service(), ingress("orders", port=8000)], "error"),
    "the target port under nginx": ([service(), ingress("orders", port=8000, ingressClassName="nginx")], "warning"),
    "in another folder": (deployed(ingress("orders", port=8000)) | {"api/all.yaml": as_yaml(service())}, "warning"),
    "an action": ([service(), ingress("orders", port="use-annotation")], ""),
    "an alias": ([service(type="ExternalName", externalName="x.example.com"), ingress("orders", port=443)], ""),
    "filled in": ([service(port="${PORT}"), ingress("orders")], ""),
    "a route": ([service(), route({"port": 8000})], "error"),
    "a gRPC route": ([service(), route(kind="GRPCRoute")], ""),
}


@pytest.mark.parametrize(**cases(PORTS))
def test_a_backend_port(files, expected):
    assert verdict("backend-port", files) == expected


def grant(namespace="data", kind="HTTPRoute", **to):
    spec = {"from": [{"kind": kind, "namespace": "shop"}], "to": [{"group": "", "kind": "Service", **to}]}
    return plain("ReferenceGrant", "shop", GATEWAY_API + "beta1", namespace=namespace, spec=spec)


def at_the_edge(**namespaces):
    return [gateway(namespace="edge", allowedRoutes={"namespaces": namespaces}), route(parent={"namespace": "edge"})]


ACROSS = [service(namespace="data"), route({"namespace": "data"})]
BY_LABEL = at_the_edge(**{"from": "Selector", "selector": {"matchLabels": {"public": "yes"}}})
ROUTES = {
    "right": ([gateway(), route(parent={"sectionName": "http", "port": 80})], ""),
    "section": ([gateway(), route(parent={"sectionName": "https"})], "error"),
    "port": ([gateway(), route(parent={"port": 443})], "error"),
    "protocol": ([gateway(protocol="TCP"), route()], "error"),
    "host": ([gateway(hostname="*.example.com"), route(hostnames=["example.com"])], "error"),
    "wildcard host": ([gateway(hostname="*.example.com"), route(hostnames=["x.org", "a.b.example.com"])], ""),
    "own namespace only": (at_the_edge(), "error"),
    "all namespaces": (at_the_edge(**{"from": "All"}), ""),
    "an unlabelled namespace": ([*BY_LABEL, plain("Namespace", "shop")], "error"),
    "a labelled namespace": ([*BY_LABEL, plain("Namespace", "shop", labels={"public": "yes"})], ""),
    "an unseen namespace": (BY_LABEL, ""),
    "no grant": (ACROSS, "error"),
    "a grant": ([*ACROSS, grant()], ""),
    "a grant beside the route": ([*ACROSS, grant("shop")], "error"),
    "a grant for another kind": ([*ACROSS, grant(kind="GRPCRoute")], "error"),
    "a grant for another Service": ([*ACROSS, grant(name="billing")], "error"),
    "a grant in another folder": (deployed(*ACROSS) | {"platform/grant.yaml": as_yaml(grant())}, ""),
    "another team's Service": (ACROSS[1:], ""),
}


@pytest.mark.parametrize(**cases(ROUTES))
def test_a_route_and_its_gateway(files, expected):
    assert verdict("route-refused", files) == expected


def calling(**values):
    return app("web", env=variables(**values))


def proxying(line):
    pod = {"volumes": [{"name": "v", "configMap": {"name": "nginx"}}]}
    return [app("web", pod=pod), plain("ConfigMap", "nginx", data={"site.conf": line})]


DATABASE = [app("db", port=5432), service("postgres-svc", {"app": "db"}, 5432, 5432)]
LOCAL = variables(DATABASE_URL="postgresql://localhost:5432/shop")
ADDRESSES = {
    "right": ([service(), calling(A="http://orders", B="http://orders.shop.svc.cluster.local:80/v1")], ""),
    "the pods' port": ([service(), calling(ORDERS_URL="http://orders:8000")], "error"),
    "with no scheme": ([service(), calling(ORDERS_ADDR="orders.shop:8000")], "error"),
    "in two variables": ([service(), calling(ORDERS_HOST="orders", ORDERS_PORT="8000")], "error"),
    "in an argument": ([service(), app("web", args=["--upstream=http://orders:8000"])], "error"),
    "through envFrom": (
        [
            service(),
            app("web", envFrom=[{"configMapRef": {"name": "web"}}]),
            plain("ConfigMap", "web", data={"API": "http://orders:8000"}),
        ],
        "error",
    ),
    "the scheme's port": ([service(port=8000), calling(ORDERS_URL="http://orders/v1")], "warning"),
    "headless": ([service(clusterIP="None"), calling(ORDERS_URL="http://orders:8000")], ""),
    "headless, by the Service's port": ([service(clusterIP="None"), calling(ORDERS_URL="http://orders:80")], "warning"),
    "for a browser": ([service(), calling(CORS_ORIGIN="http://orders:8000")], ""),
    "a bucket": ([service(), calling(EXPORTS="s3://order/x")], ""),
    "in a file": ([service(), *proxying("proxy_pass http://orders:8000;")], "warning"),
    "in a comment": ([service(), *proxying("# proxy_pass http://orders:8000;")], ""),
    "an upstream": ([service(), *proxying("upstream order { server orders; }\nproxy_pass http://order;")], ""),
    "a suffix": ([*DATABASE, calling(DSN="postgresql+psycopg://u:p@postgres:5432/shop")], "error"),
    "the workload's name": ([*DATABASE, calling(DB_HOST="db")], "error"),
    "the only database": ([*DATABASE, calling(DSN="postgres://store:5432/shop")], "warning"),
    "a name from Compose": ([service(port=8000), calling(API_URL="http://backend:8000")], "warning"),
    "a port that is added": ([service(port=8000), calling(API_URL="http://orders", API_PORT="8000")], ""),
    "a managed database": ([*DATABASE, calling(DB_HOST="postgres.abc.rds.amazonaws.com", X_HOST="postgres.io")], ""),
    "another team's": ([service(), calling(A="http://billing", B="http://orders.legacy.svc")], ""),
    "an operator's": (
        [*DATABASE, plain("postgresql", "postgres", "acid.zalan.do/v1"), calling(DB_HOST="postgres")],
        "",
    ),
    "listed": (closed(*DATABASE, calling(DB_HOST="postgres"), existing={"Service/postgres": []}), ""),
    "another namespace": ([service(namespace="api"), calling(ORDERS_URL="http://orders")], "error"),
    "the default namespace": ([service(), calling(ORDERS_URL="http://orders.default.svc")], "error"),
    "localhost": ([*DATABASE, app("web", env=LOCAL)], "warning"),
    "a sidecar": ([*DATABASE, app("web", pod={"containers": [container(env=LOCAL), container("proxy")]})], ""),
}


@pytest.mark.parametrize(**cases(ADDRESSES))
def test_an_address(files, expected):
    assert verdict("service-address", files) == expected


def test_an_address_is_shown_without_its_login():
    [finding] = found("service-address", [*DATABASE, calling(DSN="postgres://shop:hunter2@postgres/shop")])
    assert finding.message == "`DSN` names the host `postgres`, which is no Service, so it will not resolve"
    assert finding.fix == "Did you mean `postgres-svc`?"


def pods(name):
    return {"podSelector": {"matchLabels": {"app": name}}}


def leaving(*rules, name="web"):
    return network_policy(name, {"app": "web"}, policyTypes=["Egress"], egress=list(rules))


def entering(*peers):
    return network_policy("db", {"app": "db"}, ingress=[{"from": list(peers)}])


def in_namespace(name):
    return [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}]


SHOP = [*DATABASE, calling(DB_HOST="postgres-svc")]
TO_DB, DNS = {"to": [pods("db")]}, {"ports": [{"port": 53, "protocol": "UDP"}]}
ROUTED = [app(), service(), ingress("orders")]
TRAFFIC = {
    "right": ([*SHOP, leaving(TO_DB, DNS), entering(pods("web"))], ""),
    "no DNS": ([*SHOP, leaving(TO_DB)], "warning"),
    "nothing at all": ([*SHOP, leaving()], "warning"),
    "DNS over TCP": ([*SHOP, leaving(TO_DB, {"ports": [{"port": 53}]})], "warning"),
    "DNS in its own namespace": ([*SHOP, leaving(TO_DB, DNS | {"to": [{"podSelector": {}}]})], "warning"),
    "all of kube-system": ([*SHOP, leaving(TO_DB, {"to": in_namespace("kube-system")})], ""),
    "all of another namespace": ([*SHOP, leaving(TO_DB, {"to": in_namespace("data")})], "warning"),
    "DNS in a second policy": ([*SHOP, leaving(TO_DB), leaving(DNS, name="dns")], ""),
    "DNS in another folder": (deployed(*SHOP, leaving(TO_DB)) | {"base/a.yaml": as_yaml(leaving(DNS, name="dns"))}, ""),
    "Cilium": ([*SHOP, leaving(TO_DB), plain("CiliumNetworkPolicy", "dns", "cilium.io/v2")], ""),
    "a pod that calls nothing": ([app("web"), leaving()], ""),
    "egress that is not enforced": ([*SHOP, network_policy(policyTypes=["Ingress"], ingress=[{}], egress=[TO_DB])], ""),
    "a peer that wiring/idle-selector reports": ([*SHOP, entering(pods("web-svc"))], ""),
    "no way in for a route": ([*ROUTED, network_policy()], "warning"),
    "only from its own namespace": ([*ROUTED, network_policy(ingress=[{"from": [{"podSelector": {}}]}])], "warning"),
    "from the controller's": ([*ROUTED, network_policy(ingress=[{"from": in_namespace("edge")}])], ""),
    "from anywhere": ([*ROUTED, network_policy(ingress=[{"ports": [{"port": 8000}]}])], ""),
    "only DNS": ([*SHOP, leaving(DNS)], "warning"),
    "another client": ([*SHOP, entering(pods("reports"))], "warning"),
    "the whole namespace": ([*SHOP, entering({"podSelector": {}})], ""),
}


@pytest.mark.parametrize(**cases(TRAFFIC))
def test_network_policies(files, expected):
    assert verdict("traffic-blocked", files) == expected


def monitor(port="web", namespace=None, **spec):
    spec |= {"selector": {"matchLabels": {"app": "orders"}}, "endpoints": [{"port": port}]}
    return plain("ServiceMonitor", "orders", "monitoring.coreos.com/v1", namespace=namespace, spec=spec)


def pod_monitor(port):
    spec = {"selector": {"matchLabels": {"app": "orders"}}, "podMetricsEndpoints": [{"port": port}]}
    return plain("PodMonitor", "orders", "monitoring.coreos.com/v1", spec=spec)


LABELLED = service(labels={"app": "orders"})
MONITORS = {
    "right": ([app(), LABELLED, monitor(), pod_monitor("http")], ""),
    "the container's port": ([LABELLED, monitor("http")], "warning"),
    "the Service's port": ([app(), pod_monitor("web")], "warning"),
    "the pods' labels": ([app(), service(), monitor()], "warning"),
    "another namespace": ([LABELLED, monitor(namespace="monitoring")], "warning"),
    "that it watches": ([LABELLED, monitor(namespace="monitoring", namespaceSelector={"matchNames": ["shop"]})], ""),
    "another release's": ([service("billing"), monitor()], ""),
}


@pytest.mark.parametrize(**cases(MONITORS))
def test_monitors(files, expected):
    assert verdict("monitor-target", files) == expected
