import pytest

from tests.objects import as_yaml, plain, pod, repository, workload
from tests.support import checked, program, workflow

LAX = "kubectl apply --validate=false -f k8s"
STRAY = {"k8s/web.yaml": as_yaml(workload(replica=3))}


def judged(files):
    return [(one.rule, one.severity) for one in checked(files, select=["admission"]).findings]


@pytest.mark.parametrize(
    ("command", "severity"),
    [
        (LAX, "warning"),
        ("kubectl create --validate=warn -f k8s/web.yaml", "warning"),
        (f"kubectl apply --dry-run=server -f k8s; {LAX}", "error"),
        (f"{LAX} --dry-run=client", "error"),
        ("kubectl apply --validate=$STRICTNESS -f k8s", "error"),
        ("kubectl apply --validate=false -f k8s/other.yaml; kubectl apply -f k8s/web.yaml", "error"),
    ],
)
def test_an_unknown_field_is_a_warning_only_if_each_command_that_deploys_it_is_lax(command, severity):
    files = STRAY | {"k8s/other.yaml": as_yaml(plain("ConfigMap", "other"))} | workflow(command)
    assert judged(files) == [("admission/unknown-field", severity)]


@pytest.mark.parametrize("command", ["kubectl apply -k k8s", "kustomize build k8s | kubectl apply -f -"])
def test_an_overlay_may_be_deployed_laxly(command):
    program("kustomize")
    files = STRAY | {"k8s/kustomization.yaml": "resources: [web.yaml]\n"} | workflow(f"{command} --validate=false")
    assert judged(files) == [("admission/unknown-field", "warning")]


def test_a_field_that_is_too_new_is_dropped_too():
    files = repository(pod(resources={"limits": {"cpu": "1"}}), kubernetes="1.30") | workflow(LAX)
    [found] = checked(files, select=["admission"]).findings
    assert (found.severity, "so the server drops it" in found.message) == ("warning", True)


def test_what_is_missing_once_the_field_is_dropped_is_an_error():
    files = repository(pod(containers=[{"name": "app", "imag": "app:1"}])) | workflow(LAX)
    assert sorted(judged(files)) == [("admission/invalid-value", "error"), ("admission/unknown-field", "warning")]
