"""A StatefulSet's claims and a CronJob's Jobs are sent too."""

from tests.objects import claim, container, workload

DATABASE = workload("StatefulSet", "db", volumeClaimTemplates=[claim(storageClassName="")])


def test_a_policy_on_claims_refuses_a_statefulset_until_its_claim_is_there(stage):
    stage.apply(claim("data-old-0"))
    stage.install(*stage.policy("persistentvolumeclaims", "false"), until_refused=claim())
    old = workload("StatefulSet", "old", volumeClaimTemplates=[claim(storageClassName="")])
    assert stage.dry_run(DATABASE).returncode == 0
    stage.repository(DATABASE, old)
    [finding] = stage.live().findings
    assert finding["message"].startswith("the cluster refuses the claims of StatefulSet/db: ValidatingAdmissionPolicy")


def test_a_claim_has_the_labels_that_its_controller_adds(stage):
    stage.install(*stage.policy("persistentvolumeclaims", "object.metadata.labels.app == 'db'"), until_refused=claim())
    stage.repository(DATABASE)
    done = stage.live()
    assert (done.code, done.findings, done.report["checked"]["dry runs"]) == (0, [], 3)


def test_a_policy_on_jobs_judges_a_cronjob(stage):
    stage.install(*stage.policy("jobs", "has(object.spec.ttlSecondsAfterFinished)"), until_refused=workload("Job"))
    nightly = workload("CronJob", "nightly")
    stage.repository(nightly)
    [finding] = stage.live().findings
    assert finding["message"].startswith("the cluster refuses the Jobs of CronJob/nightly: ValidatingAdmissionPolicy")
    nightly = workload("CronJob", "nightly", {"containers": [container(image="app:${TAG}")]})
    nightly["spec"]["jobTemplate"]["spec"]["ttlSecondsAfterFinished"] = 60
    stage.repository(nightly)
    done = stage.live()
    assert (done.code, done.findings, done.report["checked"]["dry runs"]) == (0, [], 3)
