"""What kubectl or Helm would fail on, though the server takes each object. The programs themselves say so too."""

import subprocess

import pytest

from tests.objects import as_yaml, container, plain, workload
from tests.support import after_checkout, program, write_files

SETTINGS = plain("ConfigMap", "settings")
BIG = plain("ConfigMap", "big", data={"text": "x" * 270_000})
CHART = {"chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n"}


@pytest.mark.parametrize(
    ("one", "command", "said"),
    [
        (BIG, "apply", "ConfigMap/big is too big for `kubectl apply`"),
        (BIG, "apply --server-side", None),
        (BIG, "create", None),
        (SETTINGS, "create", "ConfigMap/settings is in the cluster already"),
        (SETTINGS, "replace", None),
        (workload(), "replace", "Deployment/web is not in the cluster"),
        (workload(), "replace --force", None),
        (plain("ConfigMap", "settings", metadata={"resourceVersion": "1"}), "apply", "the cluster refuses ConfigMap"),
    ],
    ids=lambda value: value["metadata"]["name"] if isinstance(value, dict) else None,
)
def test_it_fails_where_kubectl_does(stage, one, command, said):
    stage.apply(SETTINGS)
    stage.repository(one, files=after_checkout(f"kubectl {command} -f k8s"))
    done = stage.live("--select", "admission")
    assert (done.code, [found["message"][: len(said)] for found in done.findings]) == ((1, [said]) if said else (0, []))
    assert bool(stage.kubectl(*command.split(), "-f", "k8s", cwd=stage.folder).returncode) == bool(said)


@pytest.mark.parametrize(
    "files",
    [
        after_checkout("kubectl create -f k8s || true"),
        after_checkout("kubectl create -f k8s || kubectl replace -f k8s"),
        after_checkout("kubectl get configmap settings || kubectl create -f k8s"),
        after_checkout("kubectl delete configmap -l app=web\nkubectl create -f k8s"),
        after_checkout("kubectl create -f k8s --dry-run=client -o yaml | kubectl apply -f -"),
        {"install.sh": "kubectl create -f k8s\n"},
    ],
)
def test_a_create_that_allows_for_what_is_there_is_no_block(stage, files):
    stage.apply(SETTINGS)
    stage.repository(SETTINGS, files=files)
    assert stage.live("--select", "admission").findings == []


def helm(stage, *words):
    env = {"KUBECONFIG": str(stage.server.kubeconfig), "HOME": str(stage.folder.parent)}
    return subprocess.run([program("helm"), *words], cwd=stage.folder, env=env, capture_output=True).returncode


def test_helm_does_not_take_over_what_is_not_its_releases(stage):
    def install(release, *flags):
        words = ("upgrade", "--install", release, "chart", "-n", stage.namespace, *flags)
        write_files(stage.folder, after_checkout(f"helm {' '.join(words)}"))
        messages = [finding["message"].partition(", so")[0] for finding in stage.live().findings]
        assert bool(helm(stage, *words)) == bool(messages)
        return messages

    program("helm")
    stage.apply(SETTINGS)
    write_files(stage.folder, CHART | {"chart/templates/settings.yaml": as_yaml(SETTINGS)})
    assert install("web") == ["ConfigMap/settings is in the cluster already and belongs to no release"]
    assert install("web", "--take-ownership") == install("web") == []
    assert install("other") == ["ConfigMap/settings is in the cluster already and belongs to the release `web`"]


def test_what_a_chart_makes_only_if_it_is_absent_is_no_block(stage):
    program("helm")
    stage.apply(SETTINGS)
    guarded = '{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "settings") }}\n%s{{ end }}\n'
    words = ("upgrade", "--install", "web", "chart", "-n", stage.namespace)
    files = {"chart/templates/settings.yaml": guarded % as_yaml(SETTINGS), **after_checkout(f"helm {' '.join(words)}")}
    write_files(stage.folder, CHART | files)
    assert (stage.live().code, helm(stage, *words)) == (0, 0)


@pytest.mark.parametrize(
    "command", ["rollout restart deploy/%s", "scale deployment %s --replicas=2", "set image deploy/web %s=app:2"]
)
def test_a_typed_command_needs_its_object(stage, command):
    stage.apply(workload(pod_spec={"containers": [container("web")]}))
    for name, rules in (("web", []), ("wbe", [("kubectl/missing-object", "error")])):
        assert stage.live("-c", f"kubectl -n {stage.namespace} {command % name}").rules == rules
        assert bool(stage.kubectl(*(command % name).split()).returncode) == bool(rules)


@pytest.mark.parametrize(
    ("script", "severities"),
    [
        ("kubectl apply -f k8s && kubectl rollout status deploy/web", []),
        ("kubectl apply -f k8s && kubectl rollout status deploy/wbe", ["warning"]),
        ("kubectl apply -f https://example.com/all.yaml && kubectl rollout status deploy/other", []),
        ("kubectl create deployment other --image=app:1 && kubectl rollout status deploy/other", []),
        ("kubectl rollout restart deploy/$NAME", []),
        ("kubectl get deploy/other", []),
    ],
)
def test_an_object_that_an_earlier_command_may_make_is_not_missing(stage, script, severities):
    stage.repository(workload())
    done = stage.live("--select", "kubectl/missing-object", "-n", stage.namespace, "-c", script)
    assert [severity for _, severity in done.rules] == severities
