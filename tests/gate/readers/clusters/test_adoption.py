import pytest

from tests.objects import as_yaml, container, plain, pod, repository, workload
from tests.support import checked, rules_of, workflow

FILES = repository(workload(), plain("ConfigMap", "settings"), pod_security="baseline", context="prod", existing={})
PRIVILEGED = as_yaml(pod("debug", hostPID=True))
REPLY = f"```yaml\n{PRIVILEGED}```\n"


def deploying(manifest, flags="", before="", job=""):
    return workflow(f"{before}\nkubectl apply {flags} -f - <<EOF\n{manifest}EOF", job=job)


def found(files, **request):
    return rules_of(checked(files, select=["policy", "wiring"], **request).findings)


@pytest.mark.parametrize(
    "how",
    [
        {"flags": "-n shop"},
        {"flags": "--context prod"},
        {"job": "environment: Production"},
        {"before": "kubectl apply -f k8s"},
    ],
)
def test_a_heredoc_that_goes_to_an_environment_is_held_to_its_policy(how):
    assert found(FILES | deploying(PRIVILEGED, **how)) == ["policy/pod-security"]


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"flags": "-n tools"},
        {"flags": "-n shop --context staging"},
        {"flags": "-n shop", "job": "environment: staging"},
        {"flags": "-n shop", "before": "kind create cluster"},
    ],
)
def test_one_that_may_go_elsewhere_is_not(how):
    assert found(FILES | deploying(PRIVILEGED, **how)) == []


def test_nor_is_one_of_a_job_that_is_named_for_another_stage():
    [(path, text)] = deploying(PRIVILEGED, "-n shop").items()
    assert found(FILES | {path: text.replace("  deploy:", "  deploy-staging:")}) == []


def test_nor_one_that_names_another_namespace():
    agent = {**pod(hostPID=True), "metadata": {"name": "agent", "namespace": "kube-system"}}
    assert found(FILES | deploying(as_yaml(agent), "--context prod")) == []


@pytest.mark.parametrize("name, rules", [("settings", []), ("other", ["wiring/missing-reference"])])
def test_it_may_name_the_environments_objects(name, rules):
    job = pod("migrate", containers=[container(envFrom=[{"configMapRef": {"name": name}}])])
    assert found(FILES | deploying(as_yaml(job), "-n shop")) == rules


def test_a_pasted_manifest_goes_to_the_only_environment_though_that_lists_files():
    files = repository(workload(), pod_security="baseline", manifests=["k8s/all.yaml"])
    assert found(files, pasted=REPLY) == ["policy/pod-security"]


def test_of_several_it_goes_to_the_one_that_is_named_and_is_otherwise_skipped():
    spec = "environments:\n  production: {manifests: [k8s], pod_security: baseline}\n  dev: {manifests: [k8s]}\n"
    files = {"gate.yaml": spec, "k8s/web.yaml": as_yaml(workload())}
    assert found(files, pasted=REPLY, environment="production") == ["policy/pod-security"]
    assert found(files, pasted=REPLY, environment="dev") == []
    assert ["--env" in gap.why for gap in checked(files, pasted=REPLY).skipped] == [True]
