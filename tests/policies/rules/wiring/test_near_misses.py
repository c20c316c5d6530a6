"""What wiring/missing-reference finds with no gate.yaml."""

import pytest

from tests.objects import as_yaml, claim, plain
from tests.policies.rules.wiring.objects import (
    app,
    cases,
    closed,
    deployed,
    found,
    gateway,
    ingress,
    route,
    scaler,
    service,
    verdict,
)
from tests.support import checked, places, program, rules_of, workflow

RBAC = "rbac.authorization.k8s.io"
ACCOUNT = plain("ServiceAccount", "orders")
SETTINGS = plain("ConfigMap", "orders-config", data={"log-level": "info", "app.ini": ""})
CREATE = "kubectl create secret generic db --from-literal=dsn=$DSN"


def as_account(name):
    return app(pod={"serviceAccountName": name})


def loading(name, kind="configMap", user="orders"):
    return app(user, envFrom=[{f"{kind}Ref": {"name": name}}])


def reading(name, key, kind="configMap"):
    return app(env=[{"name": "X", "valueFrom": {f"{kind}KeyRef": {"name": name, "key": key}}}])


def mounting(source, **mount):
    return app(volumeMounts=[{"name": "v", "mountPath": "/v", **mount}], pod={"volumes": [{"name": "v", **source}]})


def secret(name, **fields):
    return plain("Secret", name, stringData={"dsn": "x"}, **fields)


def binding(role="reader", **subject):
    subjects = [{"kind": "ServiceAccount", "name": "orders", **subject}]
    reference = {"apiGroup": RBAC, "kind": "Role", "name": role}
    return plain("RoleBinding", "orders", f"{RBAC}/v1", roleRef=reference, subjects=subjects)


def custom(kind, api_version, field, name):
    return plain(kind, "orders", api_version, spec={field: {"kind": "Deployment", "name": name}})


READER = plain("Role", "reader", f"{RBAC}/v1")
REFLECTED = {"annotations": {"reflector.v1.k8s.emberstack.com/reflection-allowed": "true"}}
NAMES = {
    "backend": ([service(), ingress("orders-svc")], "error"),
    "backend without its suffix": ([service("orders-service"), ingress("orders")], "error"),
    "backend without its release": ([service("shop-orders"), ingress("orders", name="shop-orders")], "error"),
    "backend, second path": ([service(), ingress("orders", "odrers")], "error"),
    "backend of another team": (
        [service(), ingress("orders", "orders-admin", "orders-v2", "orders-gateway", "orders-api")],
        "warning warning warning warning",
    ),
    "backend that is a proxy": ([service(), ingress("oauth2-proxy")], "warning"),
    "backend that any release may make": (deployed(ingress("oauth2-proxy"), before=["helm install auth x/y"]), ""),
    "backend that nothing deploys": ({"k8s/all.yaml": as_yaml(service(), ingress("oauth2-proxy"))}, ""),
    "backend in another namespace": ([service(), ingress("orders", namespace="edge")], "error"),
    "backend in another folder": (
        deployed(service(), ingress("orders-api")) | {"api/all.yaml": as_yaml(service("orders-api"))},
        "",
    ),
    "backend of a release": (deployed(service(), ingress("orders-web"), before=["helm install orders-web x/y"]), ""),
    "route": ([service(), route({"name": "orders-svc"})], "error"),
    "gRPC route": ([service(), route({"name": "order"}, kind="GRPCRoute")], "error"),
    "route to another kind": ([service(), route({"name": "orders-svc", "group": "x.io", "kind": "Bucket"})], ""),
    "parent": ([service(), gateway("public-gateway"), route()], "error"),
    "parent in another namespace": ([service(), gateway(namespace="edge"), route()], "error"),
    "parent of the platform": ([service(), route(parent={"namespace": "edge"})], ""),
    "account": ([ACCOUNT, as_account("orders-api")], "error"),
    "account that is bound": ([ACCOUNT, READER, binding(), as_account("orders-sa")], "error"),
    "account of the platform": ([ACCOUNT, as_account("platform-deployer")], ""),
    "account made by eksctl": (
        deployed(ACCOUNT, as_account("orders-api"), before=["eksctl create iamserviceaccount --name orders-api"]),
        "",
    ),
    "account made by Terraform": (
        deployed(ACCOUNT, as_account("orders-api"))
        | {"main.tf": 'resource "kubernetes_service_account" "a" { metadata { name = "orders-api" } }'},
        "",
    ),
    "subject": ([ACCOUNT, READER, binding(name="orders-sa")], "error"),
    "subject in another namespace": ([ACCOUNT, READER, binding(namespace="default")], "error"),
    "subject of another team": ([ACCOUNT, READER, binding(name="prometheus", namespace="monitoring")], ""),
    "role": ([ACCOUNT, READER, binding("reader-role")], "error"),
    "ConfigMap": ([SETTINGS, loading("orders-configmap")], "error"),
    "ConfigMap with a plain name": ([SETTINGS, reading("app-config", "log-level")], "error"),
    "ConfigMap beside one in use": ([SETTINGS, loading("orders-config"), loading("orders-flags", user="b")], "warning"),
    "ConfigMap that another uses rightly": (
        [SETTINGS, loading("orders-config", user="b"), reading("orders-settings", "log-level")],
        "error",
    ),
    "ConfigMap with other keys": ([SETTINGS, reading("orders-settings", "region")], "warning"),
    "ConfigMap that is named twice": (
        [SETTINGS, app(envFrom=[{"configMapRef": {"name": "orders-cm-config"}}] * 2)],
        "error",
    ),
    "ConfigMap with Kustomize's hash": ([plain("ConfigMap", "flags-9dk2fhkktf"), loading("flags")], "error"),
    "ConfigMap in use, taken for a Secret": (
        [SETTINGS, loading("orders-config", user="b"), reading("orders-config", "log-level", "secret")],
        "error",
    ),
    "Secret with a sample": ([secret("db-example"), reading("db", "dsn", "secret")], ""),
    "key that the pipeline adds": (
        deployed(SETTINGS, reading("orders-config", "sha"), before=["yq -i '.data.sha = 1' k8s/all.yaml"]),
        "",
    ),
    "backend apart from its pods too": ([app(), service(namespace="default"), ingress("orders")], ""),
    "ConfigMap for a dashboard": (
        [plain("ConfigMap", "orders-dashboard", data={"a.json": ""}), loading("orders")],
        "warning",
    ),
    "Secret": ([secret("orders-secrets"), loading("orders-secret", "secret")], "error"),
    "Secret taken for a ConfigMap": ([secret("orders"), loading("orders")], "error"),
    "Secret named as the ConfigMap": (
        [SETTINGS, loading("orders-config"), loading("orders-config", "secret", "b")],
        "",
    ),
    "Secret made elsewhere": ([secret("orders-tls"), loading("orders-secrets", "secret")], ""),
    "Secret of an operator": (
        [secret("db"), plain("Cluster", "db", "postgresql.cnpg.io/v1"), loading("db-app", "secret")],
        "",
    ),
    "Secret in the README": (
        deployed(secret("db-secret"), loading("db", "secret")) | {"README.md": f"    {CREATE}"},
        "",
    ),
    "Secret in another namespace": ([secret("db", namespace="data"), loading("db", "secret")], "error"),
    "Secret that is copied": ([secret("db", namespace="data", metadata=REFLECTED), loading("db", "secret")], ""),
    "Secret that the pipeline creates": (deployed(loading("db-secret", "secret"), before=[CREATE]), "error"),
    "its key": (deployed(reading("db", "url", "secret"), before=[CREATE]), "error"),
    "its right key": (deployed(reading("db", "dsn", "secret"), before=[CREATE]), ""),
    "its keys from a file": (deployed(reading("db", "url", "secret"), before=[f"{CREATE} --from-file=keys"]), ""),
    "its keys in gate.yaml": (
        closed(reading("db", "url", "secret"), existing={"Secret/db": ["url"]}) | {"scripts/dev.sh": CREATE},
        "",
    ),
    "key": ([SETTINGS, reading("orders-config", "log_level")], "error"),
    "key, in another folder": (
        deployed(reading("orders-config", "level")) | {"a/b.yaml": as_yaml(SETTINGS)},
        "warning",
    ),
    "subPath": ([SETTINGS, mounting({"configMap": {"name": "orders-config"}}, subPath="apps.ini")], "error"),
    "right subPath": ([SETTINGS, mounting({"configMap": {"name": "orders-config"}}, subPath="app.ini")], ""),
    "claim": ([claim("uploads-pvc"), mounting({"persistentVolumeClaim": {"claimName": "uploads"}})], "error"),
    "autoscaler": ([app(), scaler("orders-deployment")], "error"),
    "autoscaler of another release": ([app(), scaler("mailer", "mailer")], "warning"),
    "KEDA": ([app(), custom("ScaledObject", "keda.sh/v1alpha1", "scaleTargetRef", "orders-api")], "error"),
    "VPA": ([app(), custom("VerticalPodAutoscaler", "autoscaling.k8s.io/v1", "targetRef", "order")], "error"),
    "autoscaler of another kind": ([app(kind="StatefulSet"), scaler()], "error"),
    "serviceName": ([service("orders-hl"), app(kind="StatefulSet", spec={"serviceName": "orders"})], "warning"),
    "serviceName with no Service": ([app(kind="StatefulSet", spec={"serviceName": "orders"})], ""),
}


@pytest.mark.parametrize(**cases(NAMES))
def test_a_name_that_is_not_deployed(files, expected):
    assert verdict("missing-reference", files) == expected


def test_it_shows_the_object_that_was_meant():
    [finding] = found("missing-reference", [ACCOUNT, as_account("orders-api")])
    assert finding.fix.startswith("Did you mean `orders`?")
    assert places(finding) == ["k8s/all.yaml:25", "k8s/all.yaml:4"]


@pytest.mark.parametrize(
    ("listed", "more", "expected"),
    [
        ("app.yaml", {}, "error"),
        ("app.yaml, account.yaml", {}, ""),
        ("app.yaml", {"README.md": "An administrator runs `kubectl apply -f k8s/account.yaml`."}, ""),
        ("app.yaml", {"scripts/setup.sh": "kubectl apply -f k8s/account.yaml"}, ""),
    ],
)
def test_a_file_that_the_kustomization_leaves_out(listed, more, expected):
    program("kustomize")
    files = {"k8s/app.yaml": as_yaml(as_account("orders")), "k8s/account.yaml": as_yaml(ACCOUNT)}
    assert verdict("missing-reference", files | more | {"k8s/kustomization.yaml": f"resources: [{listed}]"}) == expected


def chart(*objects, values=""):
    about = "{apiVersion: v2, name: orders, version: 1.0.0}"
    templates = as_yaml(*objects).replace("GIVEN", "{{ .Values.name }}")
    return {"chart/Chart.yaml": about, "chart/values.yaml": values, "chart/templates/all.yaml": templates}


@pytest.mark.parametrize(
    **cases(
        {
            "in a template": (chart(service(), ingress("orders-svc")), "error"),
            "in a default": (chart(service(), ingress("GIVEN"), values="name: orders-svc"), "warning"),
            "with values out of sight": (
                chart(service(), ingress("orders-svc")) | workflow("helm upgrade orders chart --reuse-values"),
                "warning",
            ),
            "a Secret in the place of the chart's own": (
                chart(secret("orders"), loading("GIVEN", "secret"), values="name: orders-credentials"),
                "",
            ),
        }
    )
)
def test_a_chart_whose_values_are_not_all_known(files, expected):
    program("helm")
    assert verdict("missing-reference", files) == expected


def test_an_object_that_a_chart_renders_twice_is_one_finding():
    program("helm")
    files = chart(SETTINGS, plain("ConfigMap", "orders-config")) | workflow("helm upgrade orders chart")
    assert rules_of(checked(files, select=["syntax", "wiring"]).findings) == ["wiring/duplicate"]
