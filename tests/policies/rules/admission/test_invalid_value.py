import json

import pytest

from tests.objects import plain
from tests.support import checked, findings, gaps, places

RULE = "admission/invalid-value"
DEPLOYMENT = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: orders}
spec:
  selector: {matchLabels: {app: orders}}
  template:
    metadata: {labels: {app: orders}}
    spec:
      containers:
        - name: app
          image: orders:1
          volumeMounts: [{name: settings, mountPath: /etc/app}]
          resources:
            requests: {memory: 128Mi}
            limits: {memory: 1Gi}
      volumes:
        - {name: settings, configMap: {name: orders}}
"""


def manifest(kind, api_version="v1", name="orders", **rest):
    return json.dumps(plain(kind, name, api_version, **rest), indent=1)


def pod(container=(), **spec):
    return manifest("Pod", spec={"containers": [{"name": "app", "image": "app:1", **dict(container)}], **spec})


def found(text, version=None):
    pin = {"gate.yaml": f'versions: {{kubernetes: "{version}"}}'} if version else {}
    return findings(RULE, {"k8s/a.yaml": text, **pin})


@pytest.mark.parametrize(
    ("old", "new", "message", "fix", "lines"),
    [
        (
            "{labels: {app: orders}}",
            "{labels: {app: order}}",
            "but the Pod template has `order`",
            "app: orders",
            [5, 7],
        ),
        ("[{name: settings", "[{name: setings", "but there is only `settings`", "Write `settings`.", [12, 17]),
        ("128Mi", "2Gi", "is `2Gi`, which is more than its limit, `1Gi`", "raise the limit", [14, 15]),
        ("- name: app", "- name: My_App", "and is `My_App`", "Write `my-app`", [10]),
        ("{name: orders}}\n", "{name: orders, defaultMode: 644}}\n", "and is 644", "`0644` in YAML, or `420`", [17]),
        ("    spec:\n", "    spec:\n      restartPolicy: Never\n", "must be `Always`", "Write `Always`.", [9]),
    ],
)
def test_a_finding_shows_each_side_and_the_fix(old, new, message, fix, lines):
    [finding] = found(DEPLOYMENT.replace(old, new))
    assert message in finding.message and fix in finding.fix
    assert (finding.severity, places(finding)) == ("error", [f"k8s/a.yaml:{line}" for line in lines])


@pytest.mark.parametrize(
    "text",
    [
        DEPLOYMENT.replace("- {name: settings, ", "- {"),
        DEPLOYMENT.replace("{labels: {app: orders}}", "{labels: {'app ': orders}}"),
        DEPLOYMENT.partition("  template:")[0],
        manifest("Service", spec={"type": "Nodeport", "ports": [{"port": 80}], "externalTrafficPolicy": "Local"}),
        pod({"resources": {"limits": {"gpu": 1}}}),
        pod({"volumeMounts": [{"name": "a", "mountPath": "/a"}, {"name": "a", "mountPath": "/b"}]}),
        manifest("Job", "batch/v1", "Bad_", spec={"template": json.loads(pod(restartPolicy="Never"))}),
    ],
)
def test_one_mistake_gives_one_finding(text):
    assert len(found(text)) == 1


@pytest.mark.parametrize(
    ("text", "refusing", "taking"),
    [
        (pod({"env": [{"name": "1:A", "value": "x"}]}), "1.31", "1.32"),
        (pod(dnsConfig={"searches": ["_tcp.example.com"]}), "1.32", "1.33"),
        (pod({"restartPolicy": "Never"}), "1.33", "1.34"),
        (pod({"lifecycle": {"preStop": {"sleep": {"seconds": 0}}}}), "1.32", "1.33"),
        (manifest("Service", name="1st", spec={"clusterIP": "None"}), "1.35", "1.36"),
        (pod(hostAliases=[{"ip": "010.0.0.1"}]), "1.36", "1.35"),
    ],
)
def test_what_only_some_versions_refuse_is_an_error_only_with_a_pin(text, refusing, taking):
    assert [one.severity for one in found(text, refusing)] == ["error"]
    assert found(text, taking) == []
    assert {one.severity for one in found(text)} == {"warning"}


def test_a_node_port_outside_the_usual_range_is_a_warning():
    [finding] = found(manifest("Service", spec={"type": "NodePort", "ports": [{"port": 80, "nodePort": 8080}]}))
    assert finding.severity == "warning"


@pytest.mark.parametrize(
    "text",
    [
        DEPLOYMENT.replace("{name: orders}\n", "{name: '${NAME}'}\n"),
        DEPLOYMENT.replace("{labels: {app: orders}}", "{labels: {app: '${APP}'}}"),
        DEPLOYMENT.replace("- {name: settings,", "- {name: setting, emptyDir: {}}\n        - {name: '${VOLUME}',"),
        manifest("Service", spec={"type": "${TYPE}", "ports": [{"port": "${PORT}", "nodePort": 30080}]}),
        manifest("Secret", type="kubernetes.io/dockerconfigjson", stringData={".dockerconfigjson": "${LOGIN}"}),
        manifest("Secret", type="kubernetes.io/dockerconfigjson", data={".dockerconfigjson": "${LOGIN}"}),
        manifest("Secret", type="kubernetes.io/ssh-auth", data={"ssh-privatekey": "${KEY}"}),
    ],
)
def test_what_the_deploy_fills_in_is_skipped(text):
    assert found(text) == []
    assert gaps(RULE, {"k8s/a.yaml": text})


def test_a_pasted_part_is_not_blamed_for_what_it_leaves_out():
    part = DEPLOYMENT.partition("      volumes:")[0].replace("  selector: {matchLabels: {app: orders}}", "  # ...")
    assert checked({}, pasted=f"```yaml{part}```\n", select=[RULE]).findings == []
    [finding] = checked({}, pasted=f"```yaml{part.replace('128Mi', '2Gi')}```\n", select=[RULE]).findings
    assert "more than its limit" in finding.message


@pytest.mark.parametrize(
    "text",
    [
        pod({"env": [{"name": "PASSWORD=hunter2"}]}),
        pod({"env": [{"name": "A", "value": "hunter2", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]}),
        manifest("Secret", type="kubernetes.io/dockerconfigjson", stringData={".dockerconfigjson": "hunter2"}),
        manifest("Service", spec={"type": "ExternalName", "externalName": "postgres://app:hunter2@db/app"}),
    ],
)
def test_no_secret_is_shown(text):
    [finding] = found(text)
    assert "hunter2" not in finding.message + finding.fix


def test_a_kind_with_no_schema_has_its_labels_checked_and_not_its_spec():
    text = manifest("Service", "serving.knative.dev/v1", spec={"template": {}})
    assert found(text) == []
    [finding] = found(text.replace('"name": "orders"', '"name": "orders", "labels": {"team": "a b"}'))
    assert "`metadata.labels.team`" in finding.message


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (manifest("Service", spec={"ports": [{"port": 70000}]}), ["port"]),
        (manifest("Service", spec={"ports": [{"port": 70000, "targetPort": 70000}]}), ["port", "targetPort"]),
        (pod({"ports": [{"containerPort": 70000}]}, hostNetwork=True), ["containerPort"]),
    ],
)
def test_a_port_that_the_server_copies_is_not_blamed_again(text, fields):
    assert [one.message.split("`")[1].rpartition(".")[2] for one in found(text)] == fields


def test_a_key_with_a_dot_stands_in_brackets():
    [finding] = found(manifest("ConfigMap", data={"app.yaml": "a"}, binaryData={"app.yaml": "YQ=="}))
    assert finding.message == "ConfigMap/orders: `binaryData[app.yaml]` is in `data` too"
