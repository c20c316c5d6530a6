"""The engine and the node tell a working deploy from a broken one, so the other tests' verdicts mean something."""

from tests.stand_ins import PYTHON

WEB = """
    apiVersion: v1
    kind: Pod
    metadata: {name: web, labels: {app: web}}
    spec:
      containers:
        - {name: web, image: "web:1", readinessProbe: {tcpSocket: {port: 8000}, periodSeconds: 1}}
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8000}]}
"""


def test_a_build_installs_packages_and_makes_accounts(engine):
    text = f"FROM {PYTHON}\nRUN pip install gunicorn && useradd -m -u 1234 app\nUSER app\nCOPY go /\nCMD /go"
    ran = engine.run({"Dockerfile": text, "go*": "#!/bin/bash\nid -u\ngunicorn -v"})
    assert ran.stdout.startswith("1234\ngunicorn")


def test_a_pod_serves_and_a_crash_shows_its_log(node):
    good = node.deploy({"Dockerfile": 'FROM busybox:1\nCMD ["httpd", "-f", "-p", "8000"]', "k8s/web.yaml": WEB})
    bad = node.deploy({"Dockerfile": "FROM busybox:1\nCMD echo broken; exit 1", "k8s/web.yaml": WEB})
    assert (good.outcome(), good.get("web", "/etc/group")) == ("Ready", "HTTP/1.1 200 OK")
    assert bad.outcome() == "Error: broken\n"
