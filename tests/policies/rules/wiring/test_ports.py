"""Each case runs every rule on ports, since one cause must give one finding."""

import pytest

from policies.registry import load_rule, run_rule
from tests.served import EXPRESS, FASTAPI, UVICORN, deployment, django, env, image, service
from tests.support import findings, model_of, places, program

RULES = ("loopback-bind", "probe-port", "probe-path", "probe-refused", "target-port", "policy-port", "port-clash")
APP = image(UVICORN, {"main.py": FASTAPI})
LOCAL = image("uvicorn main:app", {"main.py": FASTAPI})
NODE = image("node s.js", {"s.js": EXPRESS + "app.listen(process.env.PORT || 3000);"})
HTTP, UNSEEN = "ports: [{name: http, containerPort: %d}]", "envFrom: [{configMapRef: {name: elsewhere}}]"
PROXY = "name: proxy, image: 'envoyproxy/envoy:v1'"


def probe(port, path="/healthz", more="", kind="readiness"):
    return f"{kind}Probe: {{httpGet: {{path: '{path}', port: {port}, {more}}}}}"


def found(files, *manifests):
    model = model_of({**files, **({"k8s/web.yaml": "---\n".join(manifests)} if manifests else {})})
    return ", ".join(f"{one.severity} {name}" for name in RULES for one in run_rule(load_rule("wiring/" + name), model))


def pod(*fields, beside=()):
    return deployment(", ".join(fields), *beside)


def to(target):
    return service(f"{{port: 80, targetPort: {target}}}")


def policy(rules):
    head = "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: web}\n"
    return f"{head}spec: {{podSelector: {{}}, {rules}}}\n"


def site(settings):
    return image("gunicorn -b :8000 shop.wsgi", django('path("healthz", view)', settings))


def curl(url):
    return f"livenessProbe: {{exec: {{command: [curl, -f, 'http://localhost:{url}']}}}}"


HOSTS = 'ALLOWED_HOSTS = os.environ.get("HOSTS", ".example.com").split(",")'
STARLETTE = (
    "from fastapi.middleware.trustedhost import TrustedHostMiddleware as T\napp.add_middleware(T, allowed_hosts=%s)"
)
CASES = [
    (LOCAL, [pod(probe(8000), probe(8000, kind="liveness")), to(8000)], "error loopback-bind"),
    (LOCAL, [pod(), to(8000)], "error loopback-bind"),
    (LOCAL, [pod(probe(8000), UNSEEN)], "warning loopback-bind"),
    (LOCAL, [pod(curl("8000/healthz"))], ""),
    (LOCAL, [pod(beside=[f"{PROXY}, {HTTP % 8080}, {probe(8080)}"]), to(8080)], ""),
    (LOCAL, [pod(probe(8000), beside=[f"{PROXY}, {HTTP % 8000}"])], ""),
    (LOCAL, [deployment(probe(8000), pod="hostNetwork: true")], ""),
    (image("uvicorn main:app", {"main.py": FASTAPI}, "EXPOSE 8000"), [], "error loopback-bind"),
    (image("uvicorn main:app --port ${PORT:-80}", {"main.py": FASTAPI}, "EXPOSE 80/tcp"), [], "error loopback-bind"),
    (
        image("uvicorn main:app", {"main.py": FASTAPI, "compose.yaml": "command: x"}, "EXPOSE 8000"),
        [],
        "warning loopback-bind",
    ),
    (image("nginx && uvicorn main:app", {"main.py": FASTAPI}, "EXPOSE 80"), [], ""),
    (LOCAL, [], "warning loopback-bind"),
    (APP, [], ""),
    (
        APP,
        [pod(HTTP % 80, *(probe("http", kind=kind) for kind in ("startup", "liveness"))), to("http")],
        "error probe-port",
    ),
    (APP, [pod(HTTP % 8000, probe("http")), to("http")], ""),
    (APP, [pod(HTTP % 80, probe(8000)), to(8000)], ""),
    (APP, [pod(HTTP % 8000, probe("web")), to("web")], "error probe-port"),
    (APP, [pod(probe("web", kind="liveness"))], "warning probe-port"),
    (APP, [pod(probe("http"), beside=[f"{PROXY}, {HTTP % 8080}"])], "error probe-port"),
    (APP, [pod(probe(8080), beside=[f"{PROXY}, {HTTP % 8080}"])], ""),
    (APP, [pod(probe(8080), beside=[PROXY])], "warning probe-port"),
    (APP, [pod(probe(8080), beside=["name: logs, image: 'fluent/fluent-bit:3'"])], "error probe-port"),
    (APP, [pod(probe(15021))], ""),
    (image("node s.js", {"s.js": EXPRESS + "app.listen(found());"}), [pod(probe(80)), to(81)], ""),
    (APP, [pod(probe("'${PORT}'"))], ""),
    (APP, [pod(probe(9090), env(METRICS_PORT=9090))], ""),
    (APP, [pod(probe(8080), env(PORT=8080))], "error probe-port"),
    (APP, [pod(curl("8080/healthz"))], "error probe-port"),
    (APP, [pod(probe(8000), "command: [celery, -A, main, worker]")], "warning probe-port"),
    (NODE, [pod(probe(8080), env(PORT=8080))], ""),
    (NODE, [pod(probe(3000), env(PORT=8080))], "error probe-port"),
    (NODE, [pod(probe(8080), UNSEEN)], "warning probe-port"),
    (NODE, [pod(probe(8080), UNSEEN, HTTP % 3000)], "error probe-port"),
    ({}, [pod(HTTP % 8000, probe(8081))], ""),
    ({}, [pod(HTTP % 8000, probe(8081), probe(8000, kind="liveness"))], "warning probe-port"),
    (APP, [pod(probe(8000)), to(8080)], "error target-port"),
    (APP, [pod(), service("{port: 80}")], "error target-port"),
    (APP, [pod(), service("{port: 8000}")], ""),
    (APP, [pod(), service("{port: 80}", "clusterIP: None")], ""),
    (APP, [pod(HTTP % 8080), to("http")], "error target-port"),
    (APP, [pod(), service("{name: a, port: 80, targetPort: 8000}, {name: b, port: 9090}")], ""),
    ({}, [pod(HTTP % 8000), to("web")], "error target-port"),
    ({}, [pod(HTTP % 8000), to(8080)], "warning target-port"),
    ({}, [pod(HTTP % 8000, "args: ['--listen=:8080']"), to(8080)], ""),
    ({}, [pod(), to(8080)], ""),
    ({}, [pod().replace("web:1", "redis:7"), to(6380)], "error target-port"),
    ({}, [pod("args: [--port, '6380']").replace("web:1", "redis:7"), to(6380)], ""),
    (APP, [pod(probe(8000, "/ready"), probe(8000, "/ready", kind="liveness"))], "warning probe-path"),
    (APP, [pod(probe(8000, "healthz?deep=1"))], ""),
    (APP, [pod(curl("8000/ready"))], "warning probe-path"),
    (APP, [pod(probe(8000, more="scheme: HTTPS"))], "error probe-refused"),
    (image(UVICORN + " --ssl-certfile c", {"main.py": FASTAPI}), [pod(probe(8000, more="scheme: HTTPS"))], ""),
    (APP, [pod("readinessProbe: {grpc: {port: 8000}}")], "error probe-refused"),
    (site(HOSTS), [pod(probe(8000), probe(8000, kind="liveness"))], "warning probe-refused"),
    (site(HOSTS), [pod(probe(8000, more="httpHeaders: [{name: Host, value: a.example.com}]"))], ""),
    (site(HOSTS), [pod(probe(8000), env(HOSTS="a,*"))], ""),
    (site(HOSTS), [pod(probe(8000), UNSEEN)], ""),
    (site(HOSTS + "\nimport socket\nALLOWED_HOSTS.append(socket.gethostbyname('a'))"), [pod(probe(8000))], ""),
    (site("SECURE_SSL_REDIRECT = True"), [pod(probe(8000))], "warning probe-refused"),
    (site("SECURE_SSL_REDIRECT = True\nSECURE_REDIRECT_EXEMPT = ['healthz']"), [pod(probe(8000))], ""),
    (image(UVICORN, {"main.py": FASTAPI + STARLETTE % "['a.com']"}), [pod(probe(8000))], "warning probe-refused"),
    (image(UVICORN, {"main.py": FASTAPI + STARLETTE % "['*']"}), [pod(probe(8000))], ""),
    ({}, [pod(), to(8000), policy("ingress: [{ports: [{port: 80}]}]")], "warning policy-port"),
    (
        {},
        [pod(), to(8000), policy("egress: [{to: [{podSelector: {matchLabels: {app: web}}}], ports: [{port: 80}]}]")],
        "warning policy-port",
    ),
    ({}, [pod(), to(8000), policy("ingress: [{ports: [{port: 80}, {port: 8000}]}]")], ""),
    ({}, [pod(), to(8000), policy("ingress: [{ports: [{port: 80, endPort: 9000}]}]")], ""),
    ({}, [pod(HTTP % 8000), to("http"), policy("ingress: [{ports: [{port: http}]}]")], ""),
    (APP, [pod(), to(8000), policy("ingress: [{ports: [{port: 8080}, {port: 443}]}]")], "warning policy-port"),
    (APP, [pod(), to(8000), policy("ingress: [{ports: [{port: 9090}]}, {from: [{podSelector: {}}]}]")], ""),
    (APP, [pod(beside=["name: b, image: 'web:1'"])], "error port-clash"),
    ({}, [pod(HTTP % 80, beside=[f"{PROXY}, ports: [{{containerPort: 80}}]"])], "warning port-clash"),
    (APP, [deployment(pod="initContainers: [{name: b, image: 'web:1'}]")], ""),
]


@pytest.mark.parametrize(("files", "manifests", "expected"), CASES)
def test_ports(files, manifests, expected):
    assert found(files, *manifests) == expected


def test_a_finding_shows_every_side():
    files = {**NODE, "k8s/web.yaml": pod(probe(3000), "\n" + " " * 12 + env(PORT=8080)), "k8s/service.yaml": to(3000)}
    (one,) = findings("wiring/probe-port", files)
    assert one.message == (
        "Deployment/web is probed on port 3000, but the application listens on 8080, so the pods will never be Ready"
    )
    assert places(one) == ["k8s/web.yaml:10", "k8s/service.yaml:4", "k8s/web.yaml:11"]


def test_a_path_that_lacks_its_prefix_is_named():
    files = image(UVICORN, {"main.py": FASTAPI.replace("/healthz", "/api/healthz")})
    (one,) = findings("wiring/probe-path", {**files, "k8s/web.yaml": pod(probe(8000))})
    assert (one.fix, places(one)) == ("Did you mean `/api/healthz`?", ["k8s/web.yaml:10", "main.py:3"])


CHART = {
    "gate.yaml": "environments: {production: {helm: {chart: chart, release: web}}}",
    "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
    "chart/templates/web.yaml": pod("ports: [{name: http, containerPort: {{ .Values.port }} }]", probe("http")),
}
OVERLAY = {
    "base/kustomization.yaml": "resources: [web.yaml]",
    "base/web.yaml": pod(probe(3000), "envFrom: [{configMapRef: {name: web}}]"),
}
GENERATOR = "resources: [../base]\nconfigMapGenerator: [{name: web, literals: [PORT=%d]}]"


@pytest.mark.parametrize(("port", "expected"), [(80, "error probe-port"), (3000, "")])
@pytest.mark.parametrize("tool", ["helm", "kustomize"])
def test_rendered_environments_of_a_monorepo(tool, port, expected):
    program(tool)
    if tool == "helm":
        deploy = {**CHART, "chart/values.yaml": f"port: {port}"}
    else:
        deploy = {**OVERLAY, "production/kustomization.yaml": GENERATOR % port}
    services = {f"{name}/{path}": text for name, one in (("web", NODE), ("api", APP)) for path, text in one.items()}
    assert found({**services, **deploy}) == expected
