"""A real kubelet gives a container the values that the gate says it gets."""

from tests.servers import wait_for
from tests.stand_ins import PYTHON
from tests.support import checked

MAIN = """
    import os
    assert os.environ["MQ_URL"] == "amqp://mq", repr(os.environ["MQ_URL"])
    assert os.environ["DB_USER"] == "shop", repr(os.environ["DB_USER"])
    int(os.environ["SIZE"])
    print("started")
"""
OBJECTS = """
    apiVersion: v1
    kind: Secret
    metadata: {{name: {name}}}
    data: {{DB_USER: {user}}}
    ---
    apiVersion: v1
    kind: Pod
    metadata: {{name: {name}}}
    spec:
      restartPolicy: Never
      containers:
        - name: web
          image: web:1
          envFrom: [{{secretRef: {{name: {name}}}}}]
          env: [{first}, {{name: MQ_URL, value: "{url}"}}, {{name: SIZE, value: "{size}"}}, {last}]
"""
HOST, OTHER = "{name: MQ_HOST, value: mq}", "{name: OTHER, value: x}"
GOOD = {"user": "c2hvcA==", "first": HOST, "last": OTHER, "url": "amqp://$(MQ_HOST)", "size": "30"}
TWINS = [
    ({}, None, "started\n"),
    ({"first": OTHER, "last": HOST}, "env/unexpanded-reference", "'amqp://$(MQ_HOST)'"),
    ({"url": "amqp://$(IMAGE_HOST)"}, "env/unexpanded-reference", "'amqp://$(IMAGE_HOST)'"),
    ({"url": "amqp://${MQ_HOST}"}, "env/unexpanded-reference", "'amqp://${MQ_HOST}'"),
    ({"user": "c2hvcAo="}, "env/stray-characters", r"'shop\n'"),
    ({"size": "30s"}, "env/unusable-value", "invalid literal for int()"),
]


def test_each_fault_stops_the_container_and_the_twin_runs(node):
    dockerfile = f'FROM {PYTHON}\nENV IMAGE_HOST=mq\nCOPY main.py .\nCMD ["python", "main.py"]\n'
    image, manifests = {"Dockerfile": dockerfile, "main.py": MAIN}, {}
    for number, (change, rule, _) in enumerate(TWINS):
        manifest = {f"k8s/{number}.yaml": OBJECTS.format(name=f"web-{number}", **GOOD | change)}
        found = checked(image | manifest, select=("env",)).findings
        assert [(one.rule, one.severity) for one in found] == ([(rule, "error")] if rule else [])
        manifests |= manifest
    deployed = node.deploy(image | manifests)

    def ended():
        phases = [pod["status"]["phase"] for pod in deployed.items("pods")]
        return phases if {*phases} <= {"Succeeded", "Failed"} else None

    assert wait_for(ended) == ["Failed" if rule else "Succeeded" for _, rule, _ in TWINS]
    for number, (_, _, sign) in enumerate(TWINS):
        assert sign in deployed.kubectl("logs", f"web-{number}").stdout
