import pytest

from gate.workflows.past import Past
from policies.rules.admission.immutable_field import RULE
from tests.support import checked, places, program, rules_of, workflow

OLD, NEW = RULE.example.good, RULE.example.bad
JOB = """\
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: app, image: "orders:1"}]
"""


def found(old, new, beside=(), **request):
    before, after = ({"k8s/a.yaml": text, **dict(beside)} for text in (old, new))
    return checked(after, before, select=[RULE.id], **request).findings


def job_found(job=JOB, beside=()):
    return found(job, job.replace("orders:1", "orders:2"), beside)


def test_a_finding_names_both_values():
    [finding] = found(OLD, NEW)
    assert places(finding) == ["k8s/a.yaml:5"]
    assert finding.message == (
        "Deployment/orders: `spec.selector.matchLabels.tier` was not set and is now `web`, "
        "but `spec.selector` cannot change once the Deployment exists"
    )


def test_accepting_a_change_of_the_spec_does_not_accept_this():
    assert rules_of(found(OLD, NEW, accept_spec_change=True)) == [RULE.id]


def test_a_waiver_in_the_spec_applies():
    waiver = f"waivers: [{{rule: {RULE.id}, path: k8s/a.yaml, reason: deleted by hand, until: 2999-01-01}}]"
    assert found(OLD, NEW, {"gate.yaml": waiver}) == []


@pytest.mark.parametrize("metadata", ["{name: other}", "{name: orders, namespace: other}"])
def test_another_name_is_another_object(metadata):
    assert found(OLD, NEW.replace("{name: orders}", metadata)) == []


def test_an_object_is_followed_to_another_file():
    assert rules_of(checked({"deploy/b.yaml": NEW}, {"k8s/a.yaml": OLD}, select=[RULE.id]).findings) == [RULE.id]


def test_environments_are_not_mixed():
    before = {"staging/a.yaml": NEW, "production/a.yaml": OLD}
    [finding] = checked({**before, "production/a.yaml": NEW}, before, select=[RULE.id]).findings
    assert places(finding) == ["production/a.yaml:5"]


def test_mending_what_the_server_refused_changes_nothing():
    assert found(OLD.replace("{app: orders}", "{app: order}"), OLD) == []


def test_a_value_that_the_deploy_fills_in_may_be_the_same():
    assert found(JOB, JOB.replace("orders:1", "${IMAGE}")) == found(JOB.replace("orders:1", "${IMAGE}"), JOB) == []


def test_a_secrets_values_are_not_shown():
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nimmutable: true\nstringData:\n  image: hunter1\n"
    [finding] = found(secret, secret.replace("hunter1", "hunter2"))
    assert (
        finding.message == "Secret/db: `stringData.image` has changed, but `data` cannot change once the Secret exists"
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{name: migrate}", "{name: migrate, annotations: {helm.sh/hook: pre-upgrade}}"),
        ("{name: migrate}", "{name: migrate, annotations: {argocd.argoproj.io/hook: PreSync}}"),
        ("{name: migrate}", "{generateName: migrate-}"),
        ("{name: migrate}", "{name: 'migrate-${SHA}'}"),
        ("spec:\n  template", "spec:\n  ttlSecondsAfterFinished: 60\n  template"),
    ],
)
def test_a_job_that_is_made_anew_may_change(old, new):
    assert job_found(JOB.replace(old, new)) == []


@pytest.mark.parametrize(
    ("script", "is_refused"),
    [
        ("kubectl apply -f k8s", True),
        ("kubectl delete job other; kubectl apply -f k8s", True),
        ("kubectl delete pod -l app=orders; kubectl apply -f k8s", True),
        ("kubectl apply --server-side --force-conflicts -f k8s", True),
        ("kubectl delete job migrate --ignore-not-found; kubectl apply -f k8s", False),
        ("kubectl apply -f k8s; kubectl delete jobs.batch/migrate", False),
        ("kubectl delete -f k8s/a.yaml; kubectl apply -f k8s", False),
        ("kubectl delete jobs -l app=orders; kubectl apply -f k8s", False),
        ("kubectl replace --force -f k8s", False),
    ],
)
def test_a_deploy_may_delete_it_first(script, is_refused):
    assert len(job_found(beside=workflow(script))) == is_refused


def test_a_script_that_tears_down_is_no_deploy():
    assert len(job_found(beside={**workflow("kubectl apply -f k8s"), "clean.sh": "kubectl delete -f k8s\n"})) == 1


def test_a_label_that_an_overlay_adds_reaches_the_selector():
    program("kustomize")
    before = {"k8s/a.yaml": OLD, "k8s/kustomization.yaml": "resources: [a.yaml]\n"}
    after = {**before, "k8s/kustomization.yaml": "resources: [a.yaml]\ncommonLabels: {team: shop}\n"}
    [finding] = checked(after, before, select=[RULE.id]).findings
    assert "`spec.selector.matchLabels.team` was not set" in finding.message


@pytest.mark.parametrize(("name", "count"), [("migrate", 1), ("'migrate-{{ .Release.Revision }}'", 0)])
def test_a_charts_job_may_be_named_for_the_revision(name, count):
    program("helm")
    before = {
        "chart/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
        "chart/values.yaml": "tag: a\n",
        "chart/templates/job.yaml": JOB.replace("migrate", name).replace("orders:1", "orders:{{ .Values.tag }}"),
    }
    assert len(checked({**before, "chart/values.yaml": "tag: b\n"}, before, select=[RULE.id]).findings) == count


def test_the_base_is_not_read_unless_a_manifest_changed(monkeypatch):
    monkeypatch.delattr(Past, "reading")
    report = checked({"k8s/a.yaml": OLD, "app.py": "a = 2"}, {"k8s/a.yaml": OLD, "app.py": "a = 1"})
    assert (report.findings, report.unverified) == ([], [])


@pytest.mark.parametrize(("force", "count"), [("false", 1), ("true", 0)])
def test_flux_may_be_told_to_force(force, count):
    program("kustomize")
    flux = f"""
        apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {{name: shop, namespace: flux-system}}
        spec: {{path: ./k8s, force: {force}, prune: true, sourceRef: {{kind: GitRepository, name: flux-system}}}}
    """
    assert len(job_found(beside={"clusters/production/shop.yaml": flux})) == count
