import pytest

from tests.support import findings, places, workflow

M = "alembic upgrade head"
TOLERATED = f"- id: migrate\n  run: {M}\n  continue-on-error: true"
FAILED = "  if: steps.migrate.outcome == 'failure'"
JOB = """
    apiVersion: batch/v1
    kind: Job
    metadata: {{name: migrate}}
    spec: {{template: {{spec: {{containers: [{{name: m, image: a, command: [sh, -c, "{}"]}}]}}}}}}
    """


def severities(files):
    return " ".join(finding.severity for finding in findings("ci/masked-failure", files))


@pytest.mark.parametrize(
    ("steps", "job", "expected"),
    [
        ([TOLERATED], "", "error"),
        ([M], "continue-on-error: true", "error"),
        ([f"- run: {M}\n  continue-on-error: ${{{{ true }}}}"], "", "error"),
        ([f"- run: {M}\n  continue-on-error: ${{{{ github.ref != 'main' }}}}"], "", ""),
        ([TOLERATED, "- run: exit 1\n" + FAILED], "", ""),
        ([TOLERATED, f"- run: {M}\n" + FAILED], "", ""),
        ([TOLERATED, "- run: echo oops\n" + FAILED], "", "error"),
        ([TOLERATED], "outputs: {ok: '${{ steps.migrate.outcome }}'}", ""),
        ([TOLERATED, "gate db verify"], "", ""),
        ([TOLERATED, "gate db verify || true"], "", "error error"),
        ([f"{M} || echo bad=1 >> $GITHUB_ENV", "- run: exit 1\n  if: env.bad"], "", ""),
        ([f"{M} | tee log"], "", "error"),
        ([f"{M} | tee log"], "defaults: {run: {shell: bash}}", ""),
        ([f"- run: |\n    {M}\n    echo done\n  shell: bash {{0}}"], "", "error"),
        ([f"{M} || true"], "services: {db: {image: 'postgres:16'}}", "warning"),
        (["uv run python manage.py migrate || echo skipped"], "", "error"),
        ([f"docker compose run --rm app {M} || true"], "", "error"),
        (["alembic upgrade head --sql || true", "alembic current || true", "pytest || true"], "", ""),
        (["psql -f migrations/1.sql"], "", "warning"),
        (["psql -v ON_ERROR_STOP=1 -f migrations/1.sql"], "", ""),
        (["kubectl apply -f k8s || true", "kubectl rollout status deploy/web"], "", "error"),
        (["kubectl rollout status deploy/web || kubectl rollout undo deploy/web"], "", "error"),
        (["kubectl rollout status deploy/web || { kubectl rollout undo deploy/web; exit 1; }"], "", ""),
        (["kubectl wait --for=condition=ready pod/a || true", "kubectl rollout status deploy/web"], "", ""),
        (["kubectl replace -f a.yaml || kubectl create -f a.yaml"], "", ""),
        (["kubectl create -f ns.yaml || true", "kubectl create namespace a || true"], "", ""),
        (["helm install web chart || helm upgrade web chart"], "", ""),
        (["helm upgrade --install web chart || true"], "", "error"),
        (
            ["helm plugin install a || true", "helm diff upgrade web chart | tee diff", "kubectl -n apply get po || :"],
            "",
            "",
        ),
        (["python scripts/migrate.py status || true", "terraform plan -out apply | tee log"], "", ""),
        (["if kubectl rollout status deploy/web; then :; else helm upgrade web chart --wait; fi"], "", ""),
        ([TOLERATED, "- run: exit 1\n  if: contains(steps.*.outcome, 'failure')"], "", ""),
        ([TOLERATED, "- run: exit 1\n  if: steps['migrate'].outcome != 'success'"], "", ""),
        ([TOLERATED, "- run: exit 1\n  if: steps.migrate.outcome == 'failed'"], "", "error"),
        ([TOLERATED, "- run: kubectl apply -f k8s\n  if: steps.migrate.outcome == 'success'"], "", "warning"),
        ([f"- run: {M} || true\n  if: ${{{{ ! cancelled() }}}}"], "", "error"),
        ([f"{M} | tee log"], "env: {SHELLOPTS: 'errexit:pipefail'}", ""),
        ([f'ssh -i key host "cd app && {M} || true"'], "", "error"),
        ([f'ssh -i key host "cd app && {M}"'], "", ""),
        ([f'ssh host "{M}" || true'], "", "error"),
        ([f"ssh host <<EOF\n{M}\necho done\nEOF"], "", "error"),
        ([f"ssh host 'bash -s' <<EOF\nset -e\n{M}\necho done\nEOF"], "", ""),
        ([f'kubectl exec deploy/web -- sh -c "{M}; echo done"'], "", "error"),
        ([f"- uses: appleboy/ssh-action@v1\n  with: {{script: '{M}; echo done'}}"], "", "error"),
        ([f"kubectl exec -i deploy/web -- sh <<EOF\n{M}\necho done\nEOF"], "", "error"),
        ([f"docker run --entrypoint sh image -c '{M}; echo done'"], "", "error"),
        ([f"sshpass -p $P ssh host 'docker compose up -d; docker compose exec web {M}; echo done'"], "", "error"),
        ([f"gcloud compute ssh vm --command '{M}; echo done'"], "", "error"),
        (["kubectl create configmap a --dry-run=client -o yaml | kubectl apply -f - || true"], "", "error"),
        (["kubectl create ns a --dry-run=client -o yaml | kubectl apply -f - || true"], "", ""),
        (["- uses: azure/k8s-deploy@v5\n  continue-on-error: true"], "", "error"),
        (["pnpm prisma migrate deploy || true", "kubectl patch deploy/web -p '{}' || true"], "", "error error"),
        (["kubectl wait --for=condition=complete job/migrate || true"], "", "error"),
        (["kubectl rollout status deploy/a || helm rollback a", "kubectl rollout status deploy/a"], "", "error"),
        (["- uses: helm/kind-action@v1", "kubectl apply -f k8s || true"], "", "warning"),
        (["- run: kubectl rollout status deploy/web || true\n  if: failure()"], "", ""),
    ],
)
def test_github(steps, job, expected):
    assert severities(workflow(*steps, job=job)) == expected


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        (f"script: {M}, allow_failure: true", "error"),
        (f"script: {M}, allow_failure: {{exit_codes: [137]}}", ""),
        (f"script: {M}, rules: [{{if: $A, allow_failure: true}}]", "error"),
        (f"script: {M}, when: manual, allow_failure: true", ""),
        (f"script: {M} | tee log", ""),
        (f"script: [set +e, {M}, echo done]", "error"),
        (f"script: x, after_script: [{M}]", "error"),
    ],
)
def test_gitlab(job, expected):
    assert severities({".gitlab-ci.yml": f"migrate: {{{job}}}\n"}) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"k8s/job.yaml": JOB.format(f"{M}; echo done")}, "error"),
        ({"k8s/job.yaml": JOB.format(f"{M} && echo done")}, ""),
        ({"Dockerfile": f"FROM python:3.12\nCMD {M}; uvicorn app:app\n"}, "warning"),
        ({"remote.sh": f"{M}\necho done\n", **workflow("ssh host 'bash -s' < remote.sh")}, "error"),
        ({"deploy.sh": f"{M} || true\n"}, "warning"),
        ({"deploy.sh": f"{M}\nkubectl apply -f k8s\n"}, "warning"),
        ({"deploy.sh": "kubectl apply -f k8s\necho done\n"}, ""),
        ({"gate.yaml": "database: {command: ./bin/shift up}", **workflow("./bin/shift up || true")}, "error"),
    ],
)
def test_elsewhere(files, expected):
    assert severities(files) == expected


def test_the_mask_the_command_and_its_caller_are_shown_once():
    files = {
        **workflow("./migrate.sh", job="strategy: {matrix: {a: [1, 2]}}"),
        "migrate.sh": f"#!/bin/sh -e\nset +e\n{M}\necho\n",
    }
    (finding,) = findings("ci/masked-failure", files)
    assert places(finding) == ["migrate.sh:2", "migrate.sh:3", ".github/workflows/deploy.yml:7"]
