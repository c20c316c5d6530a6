import pytest

from tests.policies.rules.kubectl.lines import TWO_ENVIRONMENTS, severities
from tests.support import findings


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("kubectl delete namespace shop", "error"),
        ("kubectl delete ns/shop --ignore-not-found", "error"),
        ("kubectl delete ns --all", "error"),
        ("kubectl delete pvc --all -A", "error"),
        ("kubectl config use-context shop-prod\nkubectl delete deploy --all", "error"),
        ("kubectl replace --force -n shop -f k8s", "error"),
        ("kubectl apply --prune --all -n shop -f k8s", "error"),
        ("kubectl apply --prune -l app=web -n shop -f k8s", "warning"),
        ("kubectl delete namespace other", "warning"),
        ("kubectl --context elsewhere delete namespace shop", "warning"),
        ('kubectl delete namespace "pr-$NUMBER"', ""),
        ("kubectl create namespace scratch\nkubectl delete namespace scratch", ""),
        ("kubectl delete namespace shop --dry-run=client", ""),
        ("kubectl delete pods -l app=web -n shop", ""),
        ("kubectl delete pods --all=false web -n shop", ""),
        ("kubectl replace -n shop -f k8s", ""),
        ("kind create cluster\nkubectl delete namespace shop", ""),
    ],
)
def test_severity(script, expected):
    assert severities("destructive", script, files=TWO_ENVIRONMENTS) == expected


@pytest.mark.parametrize(("namespace", "expected"), [("shop", "warning"), ("other", "")])
def test_a_manifest_may_hold_the_namespace(namespace, expected):
    files = {**TWO_ENVIRONMENTS, "k8s/ns.yaml": f"apiVersion: v1\nkind: Namespace\nmetadata: {{name: {namespace}}}\n"}
    assert severities("destructive", "kubectl delete -f k8s", files=files) == expected


def test_the_job_says_where_it_runs():
    line = "kubectl delete deploy --all"
    assert severities("destructive", line, files=TWO_ENVIRONMENTS, job="environment: production") == "error"
    assert severities("destructive", "- uses: helm/kind-action@v1", f"{line} -n shop", files=TWO_ENVIRONMENTS) == ""


@pytest.mark.parametrize(("namespace", "expected"), [("demo", []), ("shop", ["error"])])
def test_a_teardown_script_may_delete_what_gate_yaml_does_not_name(namespace, expected):
    files = {**TWO_ENVIRONMENTS, "teardown.sh": f"kubectl delete ns {namespace}\n"}
    assert [finding.severity for finding in findings("kubectl/destructive", files)] == expected
