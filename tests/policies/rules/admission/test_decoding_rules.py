import pytest

from tests.policies.apiserver.schemas.support import sample_text
from tests.support import checked, gaps, places

DEFINITION = sample_text("custom").split("---")[0]


def deployment(container="", pod="", spec="", top="", pin=None):
    text = f"""
        apiVersion: apps/v1
        kind: Deployment
        metadata: {{name: a}}
        spec:
          selector: {{matchLabels: {{app: a}}}}
          template:
            metadata: {{labels: {{app: a}}}}
            spec:
              containers:
                - name: a
                  image: a:1
                  {container}
              {pod}
          {spec}
        {top}
    """
    return {"k8s/a.yaml": text, **({"gate.yaml": f'versions: {{kubernetes: "{pin}"}}'} if pin else {})}


def widget(spec):
    text = f"apiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: a}}\nspec: {{{spec}}}\n"
    return {"crds/widget.yaml": DEFINITION, "k8s/a.yaml": text}


def admission(files):
    return checked(files, select=("admission",)).findings


@pytest.mark.parametrize(
    ("files", "fix"),
    [
        (deployment(spec="replica: 2"), "Write `replicas`."),
        (deployment(container="imagepullpolicy: Always"), "Write `imagePullPolicy`. Case matters."),
        (deployment(container="evn: []"), "Write `env`."),
        (deployment(container="volume_mounts: []"), "Write `volumeMounts`."),
        (deployment(container="volumes: []"), "Move it under `spec.template.spec`."),
        (deployment(container="limits: {cpu: 1}"), "Move it under `spec.template.spec.containers[0].resources`."),
        (deployment(container="livenessProbe: {httpGet: {port: 1}, path: /}"), "livenessProbe.httpGet`."),
        (deployment(container="securityContext: {fsGroup: 1}"), "Move it under `spec.template.spec.securityContext`."),
        (deployment(pod="securityContext: {privileged: true}"), "`spec.template.spec.containers[].securityContext`."),
        (deployment(pod="env: []"), "Move it under `spec.template.spec.containers[]`."),
        (deployment(spec="nodeSelector: {a: b}"), "Move it under `spec.template.spec`."),
        (deployment(top="labels: {a: b}"), "Move it under `metadata`."),
        (deployment(pod="volumes: [{name: a, emptyDir: {pool: b}}]"), "The fields here are medium, mode, sizeLimit."),
        (deployment(pod="hostnameOverride: a", pin="1.33"), "Remove it, or upgrade the cluster first."),
        (deployment(spec="updateStrategy: {}"), "Write `strategy`."),
        (deployment(container="env: [{PORT: '80'}]"), "and `value: TEXT` under it."),
        (deployment(container="resources: {cpu: 1}"), "Move it under `requests` or `limits`."),
        (widget("sise: 1, url: /a"), "Write `size`."),
        (widget("size: 1, url: /a, times: 2"), "Move it under `spec.retry`."),
    ],
)
def test_an_unknown_field_is_one_finding_with_what_was_meant(files, fix):
    [found] = admission(files)
    assert (found.rule, found.severity, found.fix[-len(fix) :]) == ("admission/unknown-field", "error", fix)


@pytest.mark.parametrize(
    ("files", "words", "fix"),
    [
        (
            deployment(container="env: [{name: PORT, value: 8080}]"),
            "must be text, and is a number",
            "Put it in quotes.",
        ),
        (deployment(container="env: [{name: A, value: yes}]"), "is true or false", "Put it in quotes: YAML reads yes"),
        (deployment(container="env: {A: b}"), "must be a list", "Write each variable as an item"),
        (deployment(container="env: [A=b]"), "must be a mapping", "Write each variable as an item"),
        (deployment(container="ports: [80]"), "must be a mapping", "Write `containerPort: NUMBER`."),
        (deployment(pod="nodeSelector: {matchLabels: {a: b}}"), "must be text", "Write the labels themselves"),
        (deployment(container="command: run it"), "must be a list", "Put it in brackets"),
        (deployment(container="args: [echo a: b]"), "is a mapping", "If it is text that holds `: `"),
        (deployment(container="resources: {limits: {memory: 512MB}}"), "is `512MB`", "Write `512Mi`."),
        (deployment(container="resources: {limits: {cpu: 2 cores}}"), "is `2 cores`", "Write `2`."),
        (deployment(container="ports: [{containerPort: '80'}]"), 'is the text "80"', "Write `80`, without quotes."),
        (deployment(container="tty: 'True'"), "must be true or false", "Write `true`, without quotes."),
        (deployment(spec="minReadySeconds: 2m"), "must be a whole number", "Write `120`, with no unit."),
        (deployment(spec="replicas: 1.5"), "is 1.5", "Write a whole number."),
        (deployment(spec="replicas: 3000000000"), "too large for 32 bits", "Write a number from"),
        (deployment(pod="nodeSelector: [{a: b}]"), "must be a mapping", "Take away the `- `"),
        (widget("size: '1', url: /a"), "`spec.size` must be a whole number", "Write `1`, without quotes."),
        (
            {"a.yaml": "{apiVersion: a.io/v1, kind: A, metadata: {name: a, labels: {v: 1}}}"},
            "must be text",
            "Put it in",
        ),
    ],
)
def test_a_wrong_type_is_one_finding_with_its_fix(files, words, fix):
    [found] = admission(files)
    assert (found.rule, found.severity) == ("admission/wrong-type", "error")
    assert (words in found.message, found.fix[: len(fix)]) == (True, fix)


@pytest.mark.parametrize(
    ("spec", "words", "fix"),
    [
        ("url: /a", "`spec.size` is missing", "Add it."),
        ("size: 1, url: /a, routes: [{}]", "name` is missing, and its CRD requires it, and `host` too", "Add them."),
        ("size: 1, url: /a, count: -1", "must be a number of replicas", "Write 0 or more."),
        ("size: 11, url: /a", "must be at most 10, and is 11", "Bring it within its CRD's bounds."),
        ("size: 1, url: /a, mode: fast", "must be `Fast` or `Safe`, and is `fast`", "Write `Fast`."),
        ("size: 1, url: /a, secret: Hunter2", "does not match its CRD's pattern", "Write it in lower case."),
        ("size: 1, url: /a, inline: b", "must have exactly one of `url` or `inline`, and fits 2", "Keep one of them."),
        (
            "size: 1, url: /a, routes: [{name: a, host: a}, {name: a, host: b}]",
            "same `name` and `protocol`",
            "Keep one.",
        ),
    ],
)
def test_a_custom_resource_is_held_to_its_crds_limits(spec, words, fix):
    [found] = admission(widget(spec))
    assert (found.rule, words in found.message, found.fix) == ("admission/invalid-value", True, fix)
    assert "Hunter2" not in str(found)


@pytest.mark.parametrize(
    "files, fix",
    [
        (deployment(pod="volumes: [{name: a, secret: {name: b}}]"), "Write `secretName`."),
        (deployment(container="resources: {limits: {gpu: 1}}"), "Write `nvidia.com/gpu`."),
        (deployment(container="resources: {requests: {nvidia.com/gpu: 1}}"), "Set it under `limits` too."),
        (deployment(spec="replicas: 70%"), "Write `70`, with no unit."),
    ],
)
def test_a_fix_leads_to_what_was_meant(files, fix):
    assert [found.fix for found in admission(files)] == [fix]


def test_a_block_at_the_wrong_level_is_one_finding():
    [found] = admission(deployment(spec="hostname: a\n          subdomain: b"))
    assert found.fix == "Move it under `spec.template.spec`. So too for `subdomain`."
    assert places(found) == ["k8s/a.yaml:14", "k8s/a.yaml:15"]


def test_a_mutating_webhook_may_fill_in_what_is_required():
    webhook = """
        apiVersion: admissionregistration.k8s.io/v1
        kind: MutatingWebhookConfiguration
        metadata: {name: a}
        webhooks: [{rules: [{apiGroups: [example.com]}]}]
    """
    found = admission({**widget("url: /a"), "k8s/webhook.yaml": webhook})
    assert [one.severity for one in found if one.subject == "Widget/a"] == ["warning"]


@pytest.mark.parametrize(
    "entry", ["data: {a: hunter2!}", "stringData: {a: 271828}", "data: {a: 271828}", "a=hunter2: b"]
)
def test_a_secret_is_not_shown(entry):
    [found] = admission({"a.yaml": f"apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\n{entry}\n"})
    assert "hunter2" not in str(found) and "271828" not in str(found)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (deployment(pod="stray:"), "only `kubectl apply` from 1.31 on"),
        (deployment(pod="hostUsers: false", pin="1.32"), "unless the feature gate UserNamespacesSupport is turned on"),
        (deployment(container="lifecycle: {preStop: {sleep: {seconds: 1}}}", pin="1.29"), "PodLifecycleSleepAction"),
        (deployment(pod="hostnameOverride: a", pin=">=1.33,<1.36"), "came with Kubernetes 1.34"),
        (deployment(pod="novelty: a", pin="1.40"), "no schema of the pinned version"),
        (deployment(pod="antiquity: a", pin="1.20"), "no schema of the pinned version"),
        (widget("size: 1, inline: a, url: [/a]"), "the server may let that pass"),
        (deployment(spec="replicas: REPLICAS"), "must be a whole number"),
    ],
)
def test_what_only_may_fail_is_one_warning(files, words):
    [found] = admission(files)
    assert (found.severity, words in found.message) == ("warning", True)


def test_a_word_in_capitals_is_an_error_once_the_file_is_deployed_as_it_is():
    files = {**deployment(spec="replicas: REPLICAS"), "gate.yaml": "environments: {live: {manifests: [k8s]}}"}
    assert [found.severity for found in admission(files)] == ["error"]


@pytest.mark.parametrize(
    "files",
    [
        deployment(pod="hostnameOverride: a"),
        deployment(container="resources: null", spec="replicas: 2.0", top="status: {replicas: 1}"),
        deployment(container="$patch: replace"),
        deployment(top="sops: {version: 3.9.0}", spec="replicas: ENC[AES256_GCM,data:a]"),
        widget("size: 1, url: '${URL}', mode: '${MODE}'"),
        widget("size: '${SIZE}', url: /a"),
    ],
)
def test_what_works_is_silent(files):
    assert admission(files) == []


def test_a_value_that_the_deploy_fills_in_is_skipped():
    files = deployment(spec="replicas: ${REPLICAS}")
    assert admission(files) == []
    assert [gap[:2] for gap in gaps("admission/wrong-type", files)] == [
        ("k8s/a.yaml:14", "`spec.replicas` of Deployment/a is filled in by the deploy")
    ]
