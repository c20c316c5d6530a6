"""What the rules on ports and paths say will happen does happen on a real kubelet."""

import time

from tests.served import FLASK, deployment, service
from tests.servers import wait_for
from tests.stand_ins import PYTHON
from tests.support import checked, rules_of

IMAGE = {
    "Dockerfile": f"""
        FROM {PYTHON}
        RUN pip install flask
        COPY main.py .
        ENTRYPOINT ["flask", "--app", "main", "run", "--port", "8000"]
        CMD ["--host", "0.0.0.0"]
    """,
    "main.py": FLASK,
}


def probed(action="path: /healthz, port: 8000", more="", *beside):
    return deployment(f"readinessProbe: {{httpGet: {{{action}}}, periodSeconds: 2}}, {more}", *beside)


def targeting(port):
    return service(f"{{port: 80, targetPort: {port}}}")


GOOD = probed()
# By its name: the manifest, the rule, and what its events and its log come to say.
UP = "Running on"
BAD = {
    "local": (probed(more="args: [--no-reload]"), "loopback-bind", (UP, "connection refused")),
    "closed": (probed("path: /healthz, port: 8080"), "probe-port", (UP, "connection refused")),
    "unnamed": (probed("path: /healthz, port: http"), "probe-port", (UP, "errored")),
    "lost": (probed("path: /healthz/, port: 8000"), "probe-path", (" 404 -",)),
    "https": (probed("path: /healthz, port: 8000, scheme: HTTPS"), "probe-refused", ("code 400",)),
    "clash": (deployment("", "name: second, image: 'web:1'"), "port-clash", ("Address already in use",)),
}


def wiring_rules(*manifests):
    report = checked({**IMAGE, "k8s/web.yaml": "---\n".join(manifests)})
    return [rule.removeprefix("wiring/") for rule in rules_of(report.findings) if rule.startswith("wiring/")]


def test_each_fault_breaks_the_deploy_and_the_good_twin_serves(node):
    assert (wiring_rules(GOOD, targeting(8000)), wiring_rules(GOOD, targeting(8080))) == ([], ["target-port"])
    assert [wiring_rules(text) for text, _, _ in BAD.values()] == [[rule] for _, rule, _ in BAD.values()]

    files = {f"k8s/{name}.yaml": text.replace("web}", name + "}") for name, (text, _, _) in BAD.items()}
    files |= {"k8s/web.yaml": GOOD, "k8s/right.yaml": targeting(8000)}
    files["k8s/wrong.yaml"] = targeting(8080).replace("name: web", "name: wrong")
    deployed = node.deploy({**IMAGE, **files})

    said = {}

    def has_failed(name):
        time.sleep(1)
        log = deployed.kubectl("logs", f"deployment/{name}", "--all-containers").stdout
        events = (one["message"] for one in deployed.items("events") if one["involvedObject"]["name"].startswith(name))
        said[name] = log + " ".join(events)
        return all(text in said[name] for text in BAD[name][2])

    deadline = time.monotonic() + 100
    for name in BAD:
        while not has_failed(name):
            assert time.monotonic() < deadline, said[name]
    wait_for(lambda: deployed.get("web", "/healthz") == "HTTP/1.1 200 OK")
    assert "Connection refused" in deployed.get("wrong", "/healthz")
    ready = {one["metadata"]["name"] for one in deployed.items("deployments") if one["status"].get("readyReplicas")}
    assert ready <= {"web", "clash"}  # with no probe, a container is Ready until it crashes
