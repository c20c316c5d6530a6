"""What the rules on ports and paths say will happen does happen on a real kubelet."""

from tests.served import FASTAPI, deployment, service
from tests.stand_ins import PYTHON
from tests.support import checked, rules_of

DOCKERFILE = f"""\
FROM {PYTHON}
RUN pip install fastapi uvicorn
COPY main.py .
ENTRYPOINT ["uvicorn", "main:app"]
CMD ["--host", "0.0.0.0"]
"""
HOSTS = """\
from fastapi.middleware.trustedhost import TrustedHostMiddleware
app.add_middleware(TrustedHostMiddleware, allowed_hosts=["example.com"])
"""


def twin(action="path: /healthz, port: 8000", more="", target=8000, beside=(), code=""):
    probe = f"readinessProbe: {{httpGet: {{{action}}}, periodSeconds: 1}}, {more}"
    files = {
        "k8s/web.yaml": deployment(probe, *beside),
        "k8s/service.yaml": service(f"{{port: 80, targetPort: {target}}}"),
    }
    return {"Dockerfile": DOCKERFILE, "main.py": FASTAPI + code, **files}


# Each with its rule, and what the kubelet reports once the server is up.
BAD = [
    (twin(more="args: [--port, '8000']"), "loopback-bind", "connection refused"),
    (twin("path: /healthz, port: 8080"), "probe-port", "connection refused"),
    (twin("path: /healthz, port: http"), "probe-port", "errored"),
    (twin("path: /ready, port: 8000"), "probe-path", "statuscode: 404"),
    (twin("path: /healthz, port: 8000, scheme: HTTPS"), "probe-refused", "HTTP response to HTTPS client"),
    (twin(code=HOSTS), "probe-refused", "statuscode: 400"),
    (twin(beside=["name: second, image: 'web:1'"]), "port-clash", "address already in use"),
]


def test_each_fault_breaks_the_deploy_and_the_good_twin_serves(node):
    good, misdirected = twin("path: /healthz/, port: 8000"), twin(target=8080)
    twins = [good, misdirected, *(files for files, _, _ in BAD)]
    rules = [[], ["wiring/target-port"], *([f"wiring/{rule}"] for _, rule, _ in BAD)]
    assert [[one for one in rules_of(checked(files).findings) if one.startswith("wiring/")] for files in twins] == rules

    *failing, unreachable, serving = map(node.deploy, reversed(twins))
    assert (serving.outcome(patience=60), serving.get("web", "/healthz")) == ("Ready", "HTTP/1.1 200 OK")
    assert unreachable.outcome(patience=60) == "Ready"
    assert "Connection refused" in unreachable.get("web", "/healthz")
    for deployed, (_, _, reported) in zip(failing, reversed(BAD), strict=True):
        assert reported in deployed.outcome(patience=0) or reported in deployed.outcome()
