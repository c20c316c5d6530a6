import pytest

from tests.policies.rules.ci.pipelines import HELM, github, gitlab, job, verdict
from tests.support import findings

MAIN, TAG = '$CI_COMMIT_BRANCH == "main"', "$CI_COMMIT_TAG"
REQUEST = '$CI_PIPELINE_SOURCE == "merge_request_event"'


def rules(*conditions):
    return {"rules": [{"if": one} if isinstance(one, str) else one for one in conditions]}


def changes(*paths):
    return rules({"if": MAIN, "changes": list(paths)})


@pytest.mark.parametrize(
    ("build", "deploy", "expected"),
    [
        ({}, rules(MAIN), ""),
        (rules(MAIN, TAG), rules(TAG), ""),
        (rules("$CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH"), rules(MAIN), ""),
        (rules("$CI_COMMIT_BRANCH"), {"only": ["main"]}, ""),
        (rules({"if": MAIN, "when": "manual"}), rules(MAIN), ""),
        (rules(TAG), rules(r"$CI_COMMIT_TAG =~ /^v\d+\.\d+/"), ""),
        (rules('$CI_PROJECT_PATH == "shop/web"'), {}, ""),
        (rules({"exists": ["Dockerfile"]}), {}, ""),
        (changes("api/**/*", "web/**/*"), changes("api/src/*.py"), ""),
        (changes("{api,web}/**/*"), changes("web/**/*"), ""),
        (rules({"changes": ["api/*"]}), rules(TAG), ""),  # for a tag, everything has changed
        (rules({"changes": ["api/*"]}, {"when": "manual"}), {}, ""),
        (rules("$SHIP"), rules('$SHIP == "yes"'), ""),
        (rules(MAIN), rules(TAG), "error"),
        (rules(REQUEST), rules(MAIN), "error"),
        (rules(MAIN), rules(MAIN, TAG), "error"),
        ({"only": ["merge_requests"]}, {"only": ["main"]}, "error"),
        ({"except": ["tags"]}, {"only": ["tags"]}, "error"),
        (rules({"if": TAG, "when": "never"}, {"when": "always"}), rules(TAG), "error"),
        (rules(MAIN), {}, "warning"),
        (changes("migrations/*"), rules(MAIN), "warning"),
        (changes("api/**/*"), changes("api/**/*", "k8s/*"), "warning"),
        ({"only": {"changes": ["migrations/*"]}}, {}, "warning"),
        (rules('$MIGRATE == "true"'), rules(MAIN), "warning"),
        (rules("$CI_COMMIT_MESSAGE !~ /skip-build/"), rules(MAIN), "warning"),
    ],
)
def test_filtered_need(build, deploy, expected):
    def pipeline(need):
        return gitlab(build={"script": ["true"], **build}, deploy={"script": [HELM], "needs": [need], **deploy})

    assert verdict("ci/filtered-need", pipeline("build")) == expected
    assert verdict("ci/filtered-need", pipeline({"job": "build", "optional": True})) == ""


@pytest.mark.parametrize(
    "top", [{"workflow": rules(MAIN)}, {"include": [{"template": "Workflows/Branch-Pipelines.gitlab-ci.yml"}]}]
)
def test_the_workflow_may_rule_the_other_pipelines_out(top):
    files = gitlab(**top, build={"script": ["true"], **rules(MAIN)}, deploy={"script": [HELM], "needs": ["build"]})
    assert verdict("ci/filtered-need", files) == ""


ON_MAIN, ON_REQUEST = "github.ref == 'refs/heads/main'", "github.event_name == 'pull_request'"
MIGRATIONS, API = (f"needs.changes.outputs.{name} == 'true'" for name in ("migrations", "api"))
GOES_ON = "!cancelled() && !failure()"


@pytest.mark.parametrize(
    ("script", "earlier", "own", "expected"),
    [
        ("true", ON_REQUEST, ON_MAIN, "error"),
        ("true", "startsWith(github.ref, 'refs/tags/')", ON_MAIN, "error"),
        ("true", True, "github.ref == 'main'", "error"),
        ("true", True, "github.ref_name == 'main'", ""),
        ("true", ON_REQUEST, f"{GOES_ON} && {ON_MAIN}", ""),
        ("true", ON_MAIN, True, ""),
        ("true", "github.event_name == 'push'", ON_MAIN, ""),
        ("true", API, ON_MAIN, ""),
        ("true", True, "github.event_name == 'release'", ""),
        ("alembic upgrade head", MIGRATIONS, ON_MAIN, "warning"),
        ("alembic upgrade head", MIGRATIONS, "always() && needs.first.result != 'failure'", ""),
        ("alembic upgrade head", API, True, ""),
        ("alembic upgrade head", "inputs.run_migrations", True, "warning"),
        ("true", API, "needs.first.result == 'success' || needs.first.result == 'skipped'", "warning"),
        ("true", API, f"{API} || needs.changes.outputs.web == 'true'", "warning"),
    ],
)
def test_skipped_deploy(script, earlier, own, expected):
    first, deploy = job(script, needs="changes", if_=earlier), job(HELM, needs=["changes", "first"], if_=own)
    files = github({"on": ["push", "pull_request"]}, changes=job("true"), first=first, deploy=deploy)
    assert verdict("ci/skipped-deploy", files) == expected


@pytest.mark.parametrize(("own", "expected"), [(True, "warning"), (GOES_ON, "")])
def test_a_skip_passes_through_a_job_that_ran(own, expected):
    build, deploy = job("true", needs="test", if_=GOES_ON), job(HELM, needs="build", if_=own)
    assert (
        verdict("ci/skipped-deploy", github(test=job("true", if_="vars.TEST"), build=build, deploy=deploy)) == expected
    )


def group(name, cancels=False):
    return {"concurrency": {"group": name, "cancel-in-progress": cancels}}


@pytest.mark.parametrize(
    ("top", "script", "environment", "expected"),
    [
        ({}, "alembic upgrade head", "production", "overlapping-deploys"),
        ({}, HELM + " -n prod", None, "overlapping-deploys"),
        (group("${{ github.sha }}"), "kubectl apply -f https://example.com/a", "production", "overlapping-deploys"),
        ({}, "kubectl apply -f https://example.com/a -n prod", None, ""),
        ({}, HELM, "staging", ""),
        ({}, HELM, None, ""),
        ({"on": {"push": {"tags": ["v*"]}}}, HELM, "production", ""),
        ({"on": "workflow_dispatch"}, HELM, "production", ""),
        (group("${{ github.ref }}"), HELM, "production", ""),
        (group("${{ github.ref }}", True), HELM, "production", "cancelled-deploy"),
        (group("deploy", True), "python manage.py migrate", None, "cancelled-deploy"),
        (group("deploy", True), HELM, "preview", ""),
        (group("${{ github.head_ref || github.run_id }}", True), HELM, "production", ""),
        (group("deploy", "${{ github.event_name == 'pull_request' }}"), HELM, "production", ""),
        ({"on": "pull_request", **group("deploy", True)}, HELM, None, ""),
    ],
)
def test_two_runs_on_github(top, script, environment, expected):
    assert clashes(github(top, deploy=job(script, environment=environment))) == expected


@pytest.mark.parametrize(
    ("top", "deploy", "expected"),
    [
        ({}, {}, "overlapping-deploys"),
        ({}, {"when": "manual"}, ""),
        ({}, rules(TAG), ""),
        ({}, {"resource_group": "production"}, ""),
        ({"default": {"interruptible": True}}, {"resource_group": "production"}, "cancelled-deploy"),
        ({"default": {"interruptible": True}}, {"resource_group": "production", "interruptible": False}, ""),
        ({}, {"resource_group": "production", "interruptible": True}, ""),  # the build has pinned the pipeline
    ],
)
def test_two_runs_on_gitlab(top, deploy, expected):
    deploy = {"stage": "deploy", "script": [HELM], "environment": "production", **deploy}
    assert clashes(gitlab(**top, build={"script": ["true"]}, deploy=deploy)) == expected


def clashes(files):
    return " ".join(name for name in ("overlapping-deploys", "cancelled-deploy") for _ in findings(f"ci/{name}", files))


def calling(top=None, inner=None, **call):
    callee = github({"on": "workflow_call", **(inner or {})}, "called", inner=job("true"))
    return github(top, ship={"uses": "./.github/workflows/called.yml", **call}) | callee


ALL = {"concurrency": "${{ github.workflow }}"}
OIDC = {"permissions": {"id-token": "write"}}
TRUE = {"script": ["true"]}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (github(a=job({"run": "true", "if": "secrets.KEY != ''"})), "`secrets` cannot be read in this `if`"),
        (github(a=job({"run": "true", "if": "env.KEY != 'secrets.x'"})), ""),
        (github(a=job("true", if_="env.SHIP")), "`env` cannot be read in this `if`"),
        (github(a=job("true", env={"A": "${{ env.B }}/web"})), "`env` cannot be read in this `env`"),
        (github(a=job("true", env={"A": "env.B ${{ matrix.env.b }}"})), ""),
        (github(a=job("true", environment={"name": "a", "url": "${{ steps.a.outputs.url }}"})), ""),
        (github(a=job("true", needs="b"), b=job("true", needs="a")), "wait for each other"),
        (github(a=job("true", needs="tests"), Tests=job("true")), ""),
        (calling(ALL, ALL), "deadlock"),
        (calling(ALL, {"concurrency": "inner"}), ""),
        (calling({"permissions": {"contents": "read"}}, OIDC), "asks for `id-token: write`"),
        (calling({"permissions": {"contents": "read"}}, OIDC, **OIDC), ""),
        (calling(None, OIDC), ""),
        (calling(None, {"on": "push"}), "no `workflow_call` trigger"),
        (gitlab(a={**TRUE, "stage": "build", "needs": ["b"]}, b=TRUE), "in a later stage"),
        (gitlab(a={**TRUE, "needs": ["b"]}, b=TRUE), ""),
        (gitlab(a={**TRUE, "needs": ["b"], "dependencies": ["c"]}, b=TRUE, c=TRUE), "not among the job's `needs`"),
        (gitlab(a={**TRUE, "dependencies": ["built"]}), "no job `built`"),
    ],
)
def test_what_the_platform_refuses(files, expected):
    assert [expected in one.message for one in findings("syntax/workflow", files)] == [True] * bool(expected)
