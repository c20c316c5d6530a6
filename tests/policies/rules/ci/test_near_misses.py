"""Faults beside the unusual, correct pipelines that look most like them."""

import pytest

from policies.rule import example_deployment
from tests.policies.rules.ci.pipelines import CHECKOUT, HELM, SET_IMAGE, github, gitlab, job, uses, verdict
from tests.support import findings, places

MIGRATE, WAIT = "alembic upgrade head", "kubectl rollout status deployment/"
NEW, NOW = "registry.example.com/web:$GITHUB_SHA", "$(date +%s)"
PUSH, DEPLOY = f"docker build --push -t {NEW} .", SET_IMAGE + "$GITHUB_SHA"
TEMPLATE = {"k8s/web.yaml": example_deployment('image: "registry.example.com/web:${TAG}"')}
PRISMA = {"package.json": '{"scripts": {"migrate": "prisma migrate deploy"}}'}
EACH = "for f in k8s/*.yaml; do {} envsubst < $f | kubectl apply -f -; done"
CLOUD = uses("aws-actions/configure-aws-credentials@v4", aws_access_key_id="${{ secrets.ID }}")
BARE = {"k8s/web.yaml": example_deployment("image: web"), "Dockerfile": "FROM python:3.12\n"}


def steps(*listed, **settings):
    return github(deploy=job(CHECKOUT, *listed, **settings))


def after_both(condition):
    deploy = job(DEPLOY, needs=["build", "migrate"], if_=condition)
    return github(build=job(PUSH), migrate=job(MIGRATE, needs="build"), deploy=deploy)


def by_rule(when, /, **settings):
    deploy = {"stage": "deploy", "script": HELM, "rules": [{"if": "$CI_COMMIT_BRANCH", "when": when}]}
    return gitlab(migrate={"script": MIGRATE, **settings}, deploy=deploy)


def node_jobs(**install):
    first = {"stage": "build", "script": "npm ci", **install}
    return gitlab(image="node:22", install=first, migrate={"script": "npm run migrate"}) | PRISMA


def called_with_nothing(*listed):
    declared = {"inputs": {"tag": {"type": "string"}}, "secrets": {"K": {"required": False}}}
    called = github({"on": {"workflow_call": declared}}, "called", apply=job(CHECKOUT, *listed))
    return called | github(deploy={"uses": "./.github/workflows/called.yml"}) | TEMPLATE


def released(on):
    tag = "${{ github.ref_name }}"
    return github({"on": on}, build=job(PUSH.replace("$GITHUB_SHA", tag)), deploy=job(SET_IMAGE + tag))


def by_version(pattern, tag):
    meta = uses("docker/metadata-action@v5", images="registry.example.com/web", tags="type=semver,pattern={{version}}")
    push = uses("docker/build-push-action@v6", push=True, tags="${{ steps.meta.outputs.tags }}")
    return github({"on": {"push": {"tags": [pattern]}}}, deploy=job(meta | {"id": "meta"}, push, SET_IMAGE + tag))


def cancelling(sign):
    lock = {"group": "a", "cancel-in-progress": f"${{{{ github.ref {sign} 'refs/heads/main' }}}}"}
    return github({"on": {"push": {"branches": ["main"]}}, "concurrency": lock}, deploy=job(HELM))


def aside(**settings):
    apply = {"run": "kubectl apply -f k8s/web.yaml", **settings}
    return github(deploy=job(uses("actions/checkout@v4", path="src"), apply)) | TEMPLATE


CASES = {
    "syntax/workflow": [("", steps(HELM, needs=[]))],
    "ci/deploys-regardless": [
        ("error", after_both("!cancelled() && needs.build.result == 'success'")),
        ("error", after_both("always() && needs.migrate.result != 'failed'")),
        ("error", after_both("success() || failure()")),
        ("", after_both("always() && needs.migrate.result != 'failure'")),
        ("", after_both("always() && !contains(needs.*.result, 'failure')")),
        ("error", github(build=job(PUSH), deploy=job(DEPLOY, needs="build", if_="always()"))),
        ("error", by_rule("always")),
        ("", by_rule("on_success")),
        ("", by_rule("always", when="manual")),
        ("", by_rule("always", only=["tags"])),
        ("", steps(MIGRATE, {"if": "always() && env.MIGRATED", "run": HELM})),
    ],
    "ci/deploy-before-migration": [
        ("error", steps(PUSH, DEPLOY, MIGRATE)),
        ("warning", by_rule("on_success", when="manual")),
        ("", by_rule("on_success", when="manual", allow_failure=False)),
        ("warning", by_rule("on_success", rules=[{"when": "manual", "allow_failure": True}])),
        ("", by_rule("on_success", rules=[{"when": "manual"}])),
        ("", by_rule("manual", when="manual")),
        ("", steps(PUSH, "helm upgrade --install redis bitnami/redis", MIGRATE, DEPLOY)),
        ("", steps(PUSH, "kubectl get secret a -o yaml | kubectl apply -n b -f -", MIGRATE, DEPLOY)),
        ("", github(migrate=job(MIGRATE), rollback=job(SET_IMAGE + "1.0"))),
        ("", github(migrate=job(MIGRATE), deploy=job(DEPLOY, needs="migrat"))),
        ("", github(migrate=job(MIGRATE), staging=job(DEPLOY), production=job(DEPLOY, needs="migrate"))),
    ],
    "ci/deploy-before-push": [("error", released({"push": {"tags": ["v*"]}})), ("warning", released("push"))],
    "ci/image-not-pushed": [
        ("error", github(a=job(PUSH.replace("$GITHUB_SHA", NOW)), b=job(SET_IMAGE + NOW, needs="a"))),
        ("", steps(f"TAG={NOW}; " + f"{PUSH}; {DEPLOY}".replace("GITHUB_SHA", "TAG"))),
        ("error", steps(PUSH.replace("$GITHUB_SHA", "${GITHUB_REF#refs/tags/v}"), SET_IMAGE + "$GITHUB_REF_NAME")),
        ("", steps(PUSH.replace("$GITHUB_SHA", "${GITHUB_REF#refs/tags/}"), SET_IMAGE + "$GITHUB_REF_NAME")),
        ("error", by_version("v*", "$GITHUB_REF_NAME")),
        ("", by_version("v*", "${GITHUB_REF_NAME#v}")),
        ("", by_version("*", "$GITHUB_REF_NAME")),
        ("error", steps(PUSH, "kubectl apply -f k8s") | BARE),
        ("", steps(PUSH, "kubectl apply -f k8s", DEPLOY) | BARE),
    ],
    "ci/unfilled-placeholder": [
        ("error", steps("TAG=$GITHUB_SHA; " + EACH.format("")) | TEMPLATE),
        ("", steps("export TAG=$GITHUB_SHA; " + EACH.format("")) | TEMPLATE),
        ("", steps(EACH.format("grep -q TAG $f && continue;")) | TEMPLATE),
    ],
    "ci/missing-target": [
        ("error", steps("kubectl apply -f k8s", "kubectl rollout restart deploy/web-app", WAIT + "web") | BARE),
        ("", steps("kubectl apply -f k8s", "kubectl rollout restart deploy/varnish", WAIT + "web") | BARE),
    ],
    "ci/rollout-not-awaited": [("", steps(DEPLOY, WAIT + "web", {"if": "failure()", "run": SET_IMAGE + "1.0"}))],
    "ci/overlapping-deploys": [
        ("warning", steps(DEPLOY, environment="production")),
        ("", steps(DEPLOY, environment="production", concurrency="production")),
    ],
    "ci/cancelled-deploy": [("warning", cancelling("==")), ("", cancelling("!="))],
    "ci/empty-value": [
        ("error", called_with_nothing("echo ${{ secrets.K }} | base64 -d > ~/.kube/config", HELM)),
        ("", called_with_nothing("echo ${{ secrets.K }} > ~/.npmrc", HELM)),
        ("error", called_with_nothing("TAG=${{ inputs.tag }} envsubst < k8s/web.yaml | kubectl apply -f -")),
    ],
    "ci/missing-checkout": [("error", aside()), ("", aside(**{"working-directory": "src"}))],
    "ci/missing-tool": [
        ("error", node_jobs()),
        ("", node_jobs(artifacts={"paths": ["node_modules/"]})),
        ("", steps({"uses": "pnpm/action-setup@v4", "with": {"run_install": True}}, "pnpm run migrate") | PRISMA),
        ("", steps(uses("actions/setup-python@v6", pip_install="-r requirements.txt"), MIGRATE)),
        ("", steps("pipx install poetry; poetry install; eval $(poetry env activate)", MIGRATE)),
        ("error", steps("pipx install poetry", f"poetry run {MIGRATE}")),
        ("", steps("pipx install poetry; poetry install", f"poetry run {MIGRATE}")),
    ],
    "ci/missing-access": [
        ("error", steps(CLOUD, MIGRATE, HELM)),
        ("", steps(CLOUD, "aws eks update-kubeconfig --name shop", HELM)),
        ("", steps(CLOUD, "poetry run invoke connect", HELM)),
        ("", steps(CLOUD, "echo '${{ secrets.SETTINGS }}' >> $GITHUB_ENV", HELM)),
        ("", steps(CLOUD, uses("actions/github-script@v7", script="connect()"), HELM)),
    ],
}


@pytest.mark.parametrize(("rule", "expected", "files"), [(rule, *case) for rule in CASES for case in CASES[rule]])
def test_verdict(rule, expected, files):
    assert verdict(rule, files) == expected


def test_a_value_that_is_read_twice_is_one_finding():
    tag = "${{ steps.version.outputs.tag }}"
    (found,) = findings("ci/empty-value", steps(PUSH.replace("$GITHUB_SHA", tag), SET_IMAGE + tag))
    assert places(found) == [".github/workflows/deploy.yml:7", ".github/workflows/deploy.yml:8"]
