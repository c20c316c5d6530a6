"""The arithmetic is held against real controllers in tests/policies/apiserver. This is what those cannot show."""

from tests.objects import as_yaml, asking, plain, repository, workload
from tests.support import checked, places

QUOTA = plain("ResourceQuota", "compute", spec={"hard": {"requests.memory": "2Gi"}})
RECREATE = {"strategy": {"type": "Recreate"}}


def needing(memory, kind="Deployment", name="web", **spec):
    return workload(kind, name, {"containers": [asking({"memory": memory})]}, **spec)


def report_of(*objects, **settings):
    return checked(repository(*objects, **settings), select=["policy"])


def test_one_finding_shows_the_sum_and_the_largest_first():
    small, large = needing("512Mi", replicas=1), needing("1Gi", name="worker", replicas=2)
    [finding] = report_of(QUOTA, small, large).findings
    assert finding.message.endswith("`requests.memory` comes to 2560Mi of 2Gi")
    assert [at.label for at in finding.locations] == ["Deployment/worker: 2Gi", "Deployment/web: 512Mi", "the quota"]


def test_an_autoscaler_gives_the_least_replicas():
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "minReplicas": 3, "maxReplicas": 9}
    scaler = plain("HorizontalPodAutoscaler", "web", "autoscaling/v2", spec=spec)
    assert report_of(QUOTA, needing("1Gi", **RECREATE)).findings == []
    assert "3Gi of 2Gi" in report_of(QUOTA, needing("1Gi", **RECREATE), scaler).findings[0].message


def test_jobs_take_turns_and_a_suspended_one_takes_nothing():
    jobs = needing("1Gi", "Job", "migrate"), needing("1Gi", "CronJob", "report")
    assert report_of(QUOTA, needing("1Gi", **RECREATE), *jobs, needing("9Gi", "CronJob", suspend=True)).findings == []


def test_a_blue_green_rollout_needs_room_for_every_replica_twice():
    rollout = needing("600Mi", "Rollout", replicas=2, strategy={"blueGreen": {"activeService": "web"}})
    [finding] = report_of(QUOTA, rollout).findings
    assert (finding.severity, "with 2 more Pods" in finding.message) == ("error", True)


def test_a_rollout_runs_the_template_of_the_deployment_that_it_names():
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    rollout = plain("Rollout", "web", "argoproj.io/v1alpha1", spec={"replicas": 3, "workloadRef": reference})
    assert "3Gi of 2Gi" in report_of(QUOTA, needing("1Gi", replicas=0), rollout).findings[0].message


def test_a_quota_binds_only_its_own_namespace():
    elsewhere = {**QUOTA, "metadata": {"name": "compute", "namespace": "other"}}
    assert report_of(elsewhere, needing("9Gi")).findings == []


def test_a_policy_file_with_no_namespace_binds_the_environments():
    files = {**repository(needing("9Gi"), policy={"admission": ["policy"]}), "policy/quota.yaml": as_yaml(QUOTA)}
    assert [places(one) for one in checked(files).findings] == [["k8s/all.yaml:4", "policy/quota.yaml:7"]]


def test_what_is_not_known_is_skipped():
    unknown_amount = report_of(QUOTA, needing("${MEMORY}"))
    assert [gap.what for gap in unknown_amount.skipped] == ["Deployment/web against ResourceQuota/compute"]
    placed = {**QUOTA, "metadata": {"name": "compute", "namespace": "shop"}}
    unknown_namespace = checked({"k8s/all.yaml": as_yaml(placed, needing("9Gi"))})
    assert "its namespace is not known" in unknown_namespace.skipped[0].why
    assert unknown_amount.findings == unknown_namespace.findings == []


def test_what_an_exported_quota_says_is_used_is_not_added():
    exported = {**QUOTA, "status": {"used": {"requests.memory": "2Gi"}}}
    files = repository(needing("2Gi", **RECREATE), policy={"admission": ["policy"]})
    assert checked({**files, "policy/quota.yaml": as_yaml(exported)}).findings == []


def test_a_quota_in_a_folder_of_its_own_is_not_passed_over_in_silence():
    quota, web = ({**one, "metadata": {**one["metadata"], "namespace": "shop"}} for one in (QUOTA, needing("9Gi")))
    report = checked({"cluster/quota.yaml": as_yaml(quota), "app/web.yaml": as_yaml(web)})
    assert (report.findings, [gap.what for gap in report.skipped]) == ([], ["ResourceQuota/compute"])


def test_a_pasted_workload_takes_the_place_of_the_repositorys():
    files = repository(QUOTA, needing("1Gi", **RECREATE))
    files["k8s/web.yaml"] = files.pop("k8s/all.yaml")
    [finding] = checked(files, pasted=f"```yaml\n{as_yaml(needing('3Gi', **RECREATE))}```\n").findings
    assert finding.message.endswith("3Gi of 2Gi")


def test_a_limit_range_blames_the_side_that_is_written():
    bounds = plain("LimitRange", "bounds", spec={"limits": [{"type": "Container", "max": {"memory": "2Gi"}}]})
    [finding] = report_of(bounds, workload(pod_spec={"containers": [asking(limits={"memory": "4Gi"})]})).findings
    assert "`limits.memory` of 4Gi" in finding.message
