import json

import pytest

from tests.support import findings, places, workflow


def judged(entry, line, rule="policy/kubectl-forbidden"):
    spec = f"policy:\n  kubectl:\n    forbid: [{json.dumps(entry)}]\n"
    return findings(rule, {**workflow(f"kubectl {line}"), "gate.yaml": spec})


@pytest.mark.parametrize(
    ("entry", "line"),
    [
        ("delete namespace", "-n a delete ns/x"),
        ("kubectl delete ns", "delete pods,Namespaces $NAME"),
        ("delete namespace prod-*", "delete ns a prod-eu"),
        ("delete certificate", "delete certificates.cert-manager.io a"),
        ("--record", "apply -f a --record=true"),
        ("--all-namespaces", "get pods -A"),
        ("-n kube-system", "get pods --namespace=kube-system"),
        ("--validate=false", "apply -f a --validate=false"),
        ("replace --force", "replace -f a --force"),
        ("delete --all", "delete --all pods"),
        ("exec", "exec -it web -- sh"),
        ("create secret", "create secret generic a"),
        ("config use-context prod", "config use prod"),
        ("node-shell", "node-shell a"),
    ],
)
def test_matches_by_meaning(entry, line):
    (finding,) = judged(entry, line)
    assert places(finding) == [".github/workflows/deploy.yml:7", "gate.yaml:3"]


@pytest.mark.parametrize(
    ("entry", "line"),
    [
        ("delete namespace", "delete pod namespace --namespace a"),
        ("delete namespace", "get namespace"),
        ("delete namespace prod", "delete namespace dev"),
        ("--record", "apply -f a --record=false"),
        ("--record", "exec web -- app --record"),
        ("--force", "apply -f a --server-side --force-conflicts"),
        ("replace --force", "delete pod a --force"),
        ("-n kube-system", "get pods -n shop"),
        ("delete", "delete --help"),
        ("node-shell", "get pods"),
    ],
)
def test_quiet(entry, line):
    assert judged(entry, line) == []


@pytest.mark.parametrize(
    ("entry", "line", "silent"),
    [
        ("--record", "apply -f a --record", "kubectl/deprecated"),
        ("delete namespace", "delete ns a", "kubectl/destructive"),
        ("--record", "rollout restart deploy/web --record", "policy/kubectl-forbidden"),
    ],
)
def test_one_cause_gives_one_finding(entry, line, silent):
    assert judged(entry, line, silent) == []
