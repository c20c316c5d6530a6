from tests.objects import as_yaml, container, namespace, plain, pod, repository, workload
from tests.support import checked, rules_of, workflow

PART = as_yaml(plain("Deployment", "web", "apps/v1", spec={"replicas": 3}))


def test_a_patch_is_not_blamed_for_what_it_leaves_out_unless_it_is_applied():
    assert checked({"k8s/replicas-patch.yaml": PART}).findings == []
    assert checked({"k8s/dispatcher.yaml": PART}).verdict == "blocked"
    applied = {"k8s/replicas-patch.yaml": PART, **workflow("kubectl apply -f k8s/replicas-patch.yaml")}
    assert checked(applied).verdict == "blocked"


def test_what_an_unused_patch_holds_is_a_warning():
    misspelt = PART.replace("replicas", "replica")
    [finding] = checked({"k8s/patch.yaml": misspelt}).findings
    assert (finding.rule, finding.severity) == ("admission/unknown-field", "warning")
    assert checked({}, pasted=f"```yaml\n{misspelt}  # ... the rest is unchanged\n```\n").verdict == "blocked"


def test_a_placeholder_for_a_name_blocks_only_where_the_file_is_deployed():
    account = plain("ServiceAccount", "KSA_NAME")
    assert [one.severity for one in checked({"k8s/a.yaml": as_yaml(account)}).findings] == ["warning"]
    assert checked(repository(account)).verdict == "blocked"
    assert checked({"k8s/a.yaml": as_yaml(plain("ServiceAccount", "MY_APP"))}).verdict == "blocked"


def test_a_reply_with_parts_left_out_is_not_blamed_for_them():
    assert checked({}, pasted=f"```yaml\n{PART}  # ... the rest is unchanged\n```\n").findings == []


def test_the_policy_files_are_validated_and_not_judged_by_themselves():
    files = repository(workload(), policy={"admission": ["policy"]})
    held = pod(hostPID=True) | {"metadata": {"name": "agent", "namespace": "shop"}}
    assert checked({**files, "policy/held.yaml": as_yaml(namespace(enforce="baseline"), held)}).findings == []
    broken = checked({**files, "policy/held.yaml": as_yaml(namespace("Shop"))})
    assert rules_of(broken.findings) == ["admission/invalid-value"]


def test_a_broken_script_in_a_container_is_no_refusal_of_the_manifest():
    files = repository(pod(containers=[container(command=["sh", "-c", "if true; then exit"])]))
    assert checked(files, select=["syntax", "admission"]).findings == []
    assert rules_of(checked(files).findings) == ["wiring/container-script"]


def test_test_data_under_a_deploy_folder_is_no_environment():
    assert checked({"pkg/deploy/testdata/web.yaml": PART}).findings == []
    assert checked({"pkg/deploy/test/web.yaml": PART}).verdict == "blocked"
