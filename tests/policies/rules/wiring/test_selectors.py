import pytest

from tests.objects import as_yaml, plain
from tests.policies.rules.wiring.objects import (
    app,
    budget,
    cases,
    closed,
    deployed,
    found,
    network_policy,
    service,
    verdict,
)
from tests.support import places, program, workflow

NAME = "app.kubernetes.io/name"
ORDERS = [app(), service()]
DATABASE = service("orders-db", port=5432, target=5432)
LABELLED_ON_TOP = app("api", {"run": "x"}) | {"metadata": {"name": "api", "labels": {"app": "orders"}}}


def selecting(**labels):
    return service(selector=labels)


def orders(**labels):
    return app(labels={"app": "orders", **labels})


NO_PODS = {
    "right": (ORDERS, ""),
    "fewer labels than the pods": ([orders(tier="api"), service()], ""),
    "a suffix": ([app(), selecting(app="orders-api")], "error"),
    "a slip": ([app(), selecting(app="odrers")], "error"),
    "another case": ([app(), selecting(app="Orders")], "error"),
    "an unrelated value": ([app(), selecting(app="checkout")], "error"),
    "another key": ([app(), service(selector={NAME: "orders"})], "error"),
    "one label too many": ([app(), selecting(app="orders", tier="backend")], "error"),
    "an old version": ([orders(version="v2"), selecting(app="orders", version="v1")], "error"),
    "another component": ([orders(component="web"), selecting(app="orders", component="api")], "error"),
    "pods that declare no port": ([app(port=None), selecting(app="orders-api")], "error"),
    "labels on the workload alone": ([LABELLED_ON_TOP, service()], "error"),
    "another namespace": ([app(namespace="staging"), service()], "error"),
    "a second Service": ([*ORDERS, service("orders-metrics", {"app": "order"})], "error"),
    "a StatefulSet": ([app("db", kind="StatefulSet"), service("db-headless", {"app": "database"})], "error"),
    "the only pair": ([app("shop"), service("checkout")], "warning"),
    "an unrelated Service": ([*ORDERS, DATABASE], ""),
    "beside a worker": ([app(port=None), DATABASE], ""),
    "another application of the family": ([*ORDERS, service("orders-admin")], ""),
    "another release's component": (
        [orders(component="api"), service(), service("orders-admin", {"app": "orders", "component": "admin"})],
        "",
    ),
    "another release of it": (
        [orders(release="new"), service(), service("orders-old", {"app": "orders", "release": "old"})],
        "",
    ),
    "a namespace of its name": (
        deployed(app(labels={"app": "api"}), service(), before=["kubectl create namespace orders"]),
        "error",
    ),
    "an Application of its name": (
        [app(labels={"app": "api"}), service(), plain("Application", "orders", "argoproj.io/v1alpha1")],
        "error",
    ),
    "an alias": ([app(), service(type="ExternalName", externalName="x.example.com", selector={"app": "order"})], ""),
    "the idle colour": ([orders(version="blue"), selecting(app="orders", version="green")], "warning"),
    "the idle colour's own": (
        [orders(version="blue"), service(), service("next", {"app": "orders", "version": "green"})],
        "",
    ),
    "a copy that kept its selector": ([*ORDERS, app("billing"), service("billing-svc", {"app": "orders"})], "error"),
    "a second name": ([*ORDERS, service("billing", {"app": "orders"})], ""),
    "a cutover": ([*ORDERS, app("billing", spec={"replicas": 0}), service("billing", {"app": "orders"})], ""),
    "a canary that is not out": ([*ORDERS, service("orders-canary", {"app": "orders", "track": "canary"})], ""),
    "a leader that labels itself": ([app(), selecting(app="orders", role="master")], ""),
    "one member": ([app(kind="StatefulSet"), service(selector={"statefulset.kubernetes.io/pod-name": "orders-1"})], ""),
    "filled in": ([app(), selecting(app="orders", version="${VERSION}")], ""),
    "pods filled in": ([orders(version="${VERSION}"), selecting(app="orders", version="v1")], ""),
    "switched by the pipeline": (
        deployed(
            orders(slot="a"),
            selecting(app="orders", slot="b"),
            before=["""kubectl patch service orders -p '{"spec":{"selector":{"slot":"a"}}}'"""],
        ),
        "",
    ),
    "pods in another folder": (
        deployed(app(), selecting(app="orders-api")) | {"api/app.yaml": as_yaml(app("orders-api"))},
        "",
    ),
    "pods in a template": (
        deployed(app(), selecting(app="orders-api"))
        | {"k8s/api.yaml.j2": "kind: Deployment\nlabels:\n  app: orders-api\n"},
        "",
    ),
    "another stage has them": (
        deployed(app(), selecting(app="orders-api"))
        | {"dev/all.yaml": as_yaml(app("orders-api"), selecting(app="orders-api"))},
        "error",
    ),
    "closed": (closed(*ORDERS, DATABASE), "error"),
    "closed, and listed": (closed(*ORDERS, DATABASE, existing={"StatefulSet/orders-db": []}), ""),
    "closed, with an operator": (closed(*ORDERS, DATABASE, plain("Cluster", "orders-db", "postgresql.cnpg.io/v1")), ""),
    "closed, an operator's label": (closed(*ORDERS, service("db", {"cnpg.io/cluster": "db"})), ""),
    "closed, another release": (closed(*ORDERS, service("db", {"app.kubernetes.io/instance": "db"})), ""),
    "closed, installed beside": (closed(*ORDERS, DATABASE) | workflow("helm install orders-db bitnami/postgresql"), ""),
}


@pytest.mark.parametrize(**cases(NO_PODS))
def test_a_service_with_no_pods(files, expected):
    assert verdict("service-selector", files) == expected


def test_it_shows_the_label_on_both_sides():
    [finding] = found("service-selector", [app(), selecting(app="orders-api")])
    assert finding.fix.startswith("The pods of Deployment/orders have `app=orders`.")
    assert places(finding) == ["k8s/all.yaml:27", "k8s/all.yaml:12"]


@pytest.mark.parametrize(("selectors", "expected"), [(True, ""), (False, "error")])
def test_an_overlay_that_relabels_only_the_pods(selectors, expected):
    program("kubectl")
    labels = {"pairs": {"tier": "api"}, "includeSelectors": selectors}
    files = {
        "base/kustomization.yaml": as_yaml({"resources": ["app.yaml"], "labels": [labels]}),
        "base/app.yaml": as_yaml(app()),
        "prod/kustomization.yaml": "namePrefix: prod-\nresources: [../base, service.yaml]",
        "prod/service.yaml": as_yaml(selecting(app="orders", tier="api")),
    }
    assert verdict("service-selector", files) == expected


@pytest.mark.parametrize(("label", "expected"), [("orders", ""), ("orders-prod", "error")])
def test_one_stage_of_a_chart_relabels_the_pods(label, expected):
    program("helm")
    files = {
        "chart/Chart.yaml": "apiVersion: v2\nname: orders\nversion: 1.0.0",
        "chart/values.yaml": "label: orders",
        "chart/templates/all.yaml": as_yaml(app(labels={"app": "{{ .Values.label }}"}), service()),
        "prod.yaml": f"label: {label}",
        **workflow("helm install orders chart -n staging", "helm install orders chart -n shop -f prod.yaml"),
    }
    assert verdict("service-selector", files) == expected


def sharing(name, kind="Deployment", port=None, **fields):
    return app(name, {"app": "orders"}, kind, port, **fields)


MIGRATE = sharing("migrate", "Job", command=["alembic"])
STRAYS = {
    "a worker": ([*ORDERS, sharing("tasks", command=["celery", "-A", "app", "worker"])], "error"),
    "another program": ([*ORDERS, sharing("cache", port=6379, image="redis:7")], "error"),
    "an unknown program": ([*ORDERS, sharing("sync", command=["./sync"])], "warning"),
    "no declared ports": ([app(port=None), service(), sharing("tasks", command=["celery"])], "error"),
    "a Job": ([*ORDERS, MIGRATE], "warning"),
    "a CronJob": ([*ORDERS, sharing("report", "CronJob", command=["report"])], "warning"),
    "a named port": ([app(), service(target="http"), MIGRATE], ""),
    "headless": ([app(), service(clusterIP="None"), MIGRATE], ""),
    "a canary": ([*ORDERS, sharing("canary", image="registry.example.com/app:2")], ""),
    "a rewrite on the same port": ([*ORDERS, sharing("next", port=8000, image="next:1")], ""),
    "scaled to nothing": ([*ORDERS, sharing("worker", command=["worker"], spec={"replicas": 0})], ""),
}


@pytest.mark.parametrize(**cases(STRAYS))
def test_a_service_with_pods_that_do_not_serve_it(files, expected):
    assert verdict("stray-endpoints", files) == expected


def admitting(labels, **peer):
    return network_policy(ingress=[{"from": [{"podSelector": {"matchLabels": labels}, **peer}]}])


IDLE = {
    "right": ([app(), budget(maxUnavailable=1), admitting({"app": "orders"})], ""),
    "a budget": ([app(), budget(labels={NAME: "orders"}, maxUnavailable=1)], "warning"),
    "a budget for other pods": ([app(), budget("db", {"app": "postgres"}, maxUnavailable=1)], ""),
    "closed": (closed(app(), budget("db", {"app": "postgres"}, maxUnavailable=1)), "warning"),
    "a policy": ([app(), network_policy(selects={"app": "orders-api"})], "warning"),
    "a peer": ([app(), admitting({"app": "order"})], "warning"),
    "a peer in another namespace": ([app(), admitting({"app": "order"}, namespaceSelector={})], ""),
    "a peer that is deployed apart": (closed(app(), admitting({"app": "frontend"})), ""),
    "a label for clients": ([app(), admitting({"orders-client": "true"})], ""),
}


@pytest.mark.parametrize(**cases(IDLE))
def test_other_selectors_with_no_pods(files, expected):
    assert verdict("idle-selector", files) == expected
