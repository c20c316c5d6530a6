import pytest

from tests.policies.rules.ci.pipelines import CHECKOUT, HELM, SET_IMAGE, as_yaml, github, gitlab, job, uses, verdict
from tests.support import checked, findings, places, rules_of

RULE = "ci/empty-value"
WRITES = {"id": "meta", "run": 'echo "tag=$(git rev-parse HEAD)" >> "$GITHUB_OUTPUT"'}
OUTPUT, NEEDED = "${{ steps.meta.outputs.tag }}", "${{ needs.build.outputs.tag }}"
BUILD = job(WRITES, outputs={"tag": OUTPUT})
CALL = {"uses": "./.github/workflows/called.yml"}


def called(*steps, declares=None, **settings):
    return github({"on": {"workflow_call": declares}}, "called", inner=job(*steps, **settings))


def action(inputs, *steps, **rest):
    runs = {"using": "composite", "steps": [{"shell": "bash", **step} for step in steps]}
    return {".github/actions/ship/action.yml": as_yaml({"name": "ship", "inputs": inputs, "runs": runs, **rest})}


@pytest.mark.parametrize(
    ("build", "needs", "expected"),
    [
        (BUILD, "build", ""),
        (BUILD, "other", "error"),  # an indirect need gives no outputs
        (job(WRITES), "build", "error"),
        (job(WRITES, outputs={"image_tag": OUTPUT}), "build", "error"),
        (job(WRITES, outputs={"TAG": OUTPUT}), "build", ""),
        (job({"run": WRITES["run"]}, outputs={"tag": OUTPUT}), "build", "error"),
        (job({"id": "meta", "run": "echo version=1 >> $GITHUB_OUTPUT"}, outputs={"tag": OUTPUT}), "build", "error"),
        (job({"id": "meta", "run": "echo tag=1 >> $GITHUB_ENV"}, outputs={"tag": OUTPUT}), "build", "error"),
        (job({"id": "meta", "run": "echo tag=1"}, outputs={"tag": OUTPUT}), "build", "error"),
        (job({"id": "meta", "run": "echo ::set-output name=tag::1"}, outputs={"tag": OUTPUT}), "build", ""),
        (job({"id": "meta", "run": "cat values >> $GITHUB_OUTPUT"}, outputs={"tag": OUTPUT}), "build", ""),
        (job({"id": "meta", "run": "python version.py"}, outputs={"tag": OUTPUT}), "build", ""),
        (job({**WRITES, "if": "github.ref_type == 'tag'"}, outputs={"tag": OUTPUT}), "build", ""),
        (job({"id": "meta", "uses": "docker/metadata-action@v5"}, outputs={"tag": OUTPUT}), "build", "error"),
        (job({"id": "meta", "uses": "someone/version@v1"}, outputs={"tag": OUTPUT}), "build", ""),
        ({"uses": "someone/flows/.github/workflows/build.yml@v1"}, "build", ""),
        (job("true", outputs={"tag": "${{ secrets.PREFIX }}-1"}), "build", "error"),
        (job("true", outputs={"tag": "${{ secrets.PREFIX != '' }}"}), "build", ""),
        *(
            (job({"id": "meta", "run": run}, env={"P": "${{ secrets.P }}"}, outputs={"tag": OUTPUT}), "build", level)
            for run, level in (
                ('echo "tag=$P/web" >> $GITHUB_OUTPUT', "error"),
                ('echo "tag=$(lookup $P)" >> $GITHUB_OUTPUT', ""),
                ('docker push $P/web\necho "tag=1" >> $GITHUB_OUTPUT', ""),
            )
        ),
    ],
)
def test_outputs_of_a_job(build, needs, expected):
    files = github(build=build, other=job("true", needs="build"), deploy=job(SET_IMAGE + NEEDED, needs=needs))
    assert verdict(RULE, files) == expected


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (f"{HELM} --set image.tag={NEEDED}", "error"),
        (f"docker build -t web:{NEEDED} .", "error"),
        (f"kustomize edit set image web=web:{NEEDED}", "error"),
        (f"kubectl apply -f - <<EOF\nimage: web:{NEEDED}\nEOF", "error"),
        (uses("docker/build-push-action@v6", tags=f"web:{NEEDED}"), "error"),
        ({"run": "./ship.sh", "env": {"TAG": NEEDED}}, "error"),
        ({"run": "envsubst < web.yaml | kubectl apply -f -", "env": {"TAG": NEEDED}}, "error"),
        ({"run": HELM, "if": "needs.build.outputs.changed == 'true'"}, "error"),
        ({"run": HELM, "if": "needs.build.outputs.skip != 'true'"}, ""),
        (f"docker build --build-arg VERSION={NEEDED} .", "warning"),
        (f"docker build --label version={NEEDED} .", ""),
        (f"curl https://example.com/{NEEDED}", "warning"),
        (f"echo deployed {NEEDED} >> $GITHUB_STEP_SUMMARY", ""),
        (SET_IMAGE + "${{ needs.build.outputs.tag || github.sha }}", ""),
        ({"run": SET_IMAGE + "${TAG:-$GITHUB_SHA}", "env": {"TAG": NEEDED}}, ""),
        ({"run": f'[ -n "$TAG" ] || TAG=$GITHUB_SHA\n{SET_IMAGE}$TAG', "env": {"TAG": NEEDED}}, ""),
    ],
)
def test_where_the_value_goes(step, expected):
    files = github(build=job("true"), deploy=job(CHECKOUT, step, HELM, needs="build"))
    assert verdict(RULE, files | {"ship.sh": f"#!/bin/sh\n{SET_IMAGE}$TAG\n"}) == expected


def test_a_job_that_ships_nothing_is_not_judged():
    assert verdict(RULE, github(build=job(HELM), test=job(f"pytest -k {NEEDED}", needs="build"))) == ""


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["export TAG=$(date +%s)", SET_IMAGE + "$TAG"], "it is set only in another step"),
        ([{"run": "true", "env": {"TAG": "1"}}, SET_IMAGE + "$TAG"], "it is set only in another step"),
        ([f"echo TAG=1 >> $GITHUB_ENV\n{SET_IMAGE}$TAG"], "$GITHUB_ENV reaches only later steps"),
        ([SET_IMAGE + "${{ env.VERSION }}"], "it is set only in the job `build`"),
        ([SET_IMAGE + "$VERSION"], "it is set only in the job `build`"),
        ([SET_IMAGE + "$TAG"], "nothing sets it"),
        ([SET_IMAGE + OUTPUT, WRITES], "no earlier step"),
        ([HELM + " -n ${{ matrix.namespace }}"], "matrix has no such key"),
        (["echo TAG=1 >> $GITHUB_ENV", SET_IMAGE + "$TAG"], ""),
        (["cat .env >> $GITHUB_ENV", SET_IMAGE + "$TAG"], ""),
        ([{"uses": "someone/load@v1"}, SET_IMAGE + "$TAG"], ""),
        ([f". ./made.env\n{SET_IMAGE}$TAG"], ""),
        ([f"for TAG in 1 2; do {SET_IMAGE}$TAG; done"], ""),
        ([f"{HELM} $DRY_RUN ${{{{ env.EXTRA }}}} ${{{{ matrix.flags }}}}"], ""),
        ([SET_IMAGE + "$GITHUB_SHA"], ""),
        ([{"run": "echo GO=1 >> $GITHUB_ENV", "if": "1 == 2"}, {"run": HELM, "if": "env.GO"}, HELM], ""),
        (
            [
                {"id": "a", "run": "date; false && echo go=1 >> $GITHUB_OUTPUT"},
                {"run": HELM, "if": "steps.a.outputs.go"},
            ],
            "",
        ),
    ],
)
def test_variables(steps, expected):
    files = github(build=job("echo VERSION=1 >> $GITHUB_ENV"), deploy=job(*steps, needs="build"))
    found = findings(RULE, files)
    assert [(one.severity, expected in one.message) for one in found] == [("error", True)] * bool(expected)


MIGRATE = {"run": "alembic upgrade head", "env": {"DATABASE_URL": "${{ secrets.DB }}"}}
OPTIONAL = {"secrets": {"DB": {"required": False}}}
TAG_INPUT = {"inputs": {"tag": {"type": "string"}}}


@pytest.mark.parametrize(
    ("call", "callee", "expected"),
    [
        ({}, called(MIGRATE), "error"),
        ({}, called(MIGRATE, declares=OPTIONAL), "error"),
        ({"secrets": "inherit"}, called(MIGRATE), ""),
        ({"secrets": {"DB": "${{ secrets.PROD_DB }}"}}, called(MIGRATE, declares=OPTIONAL), ""),
        ({}, called(MIGRATE, environment="production"), ""),
        ({}, called({"run": HELM, "env": {"SLACK": "${{ secrets.DB }}"}}, declares=OPTIONAL), ""),
        ({}, called('echo "${{ secrets.CONFIG }}" | base64 -d > ~/.kube/config', HELM), "error"),
        ({}, called(uses("docker/login-action@v3", password="${{ secrets.TOKEN }}"), "docker push web"), "error"),
        ({}, called(uses("docker/login-action@v3", password="${{ secrets.GITHUB_TOKEN }}"), "docker push web"), ""),
        ({}, called(SET_IMAGE + "${{ inputs.tag }}", declares=TAG_INPUT), "error"),
        ({"with": {"tag": "1"}}, called(SET_IMAGE + "${{ inputs.tag }}", declares=TAG_INPUT), ""),
        ({"with": {"tag": "1"}}, called(SET_IMAGE + "${{ inputs.image_tag }}", declares=TAG_INPUT), "error"),
        ({}, called({"run": SET_IMAGE + "${{ inputs.tag }}", "if": "inputs.tag"}, HELM, declares=TAG_INPUT), ""),
        ({}, called(HELM + " --set note=${{ inputs.tag }}", declares=TAG_INPUT), ""),
        ({}, called("docker push ${{ env.IMAGE }}:1"), "error"),
    ],
)
def test_called_workflows(call, callee, expected):
    assert verdict(RULE, github({"env": {"IMAGE": "web"}}, ship=CALL | call) | callee) == expected


@pytest.mark.parametrize(("value", "expected"), [("jobs.inner.outputs.tag", ""), (None, "error")])
def test_outputs_of_a_called_workflow(value, expected):
    declares = value and {"outputs": {"tag": {"value": f"${{{{ {value} }}}}"}}}
    files = github(build=CALL, deploy=job(SET_IMAGE + NEEDED, needs="build"))
    assert verdict(RULE, files | called(WRITES, declares=declares, outputs={"tag": OUTPUT})) == expected


@pytest.mark.parametrize(
    ("declared", "given", "expected"),
    [
        ({"required": True}, {}, "error"),
        ({}, {"image_tag": "1"}, "error"),
        ({"required": True}, {"tag": "1"}, ""),
        ({"default": "1"}, {}, ""),
    ],
)
def test_inputs_of_a_composite_action(declared, given, expected):
    files = github(deploy=job(CHECKOUT, {"uses": "./.github/actions/ship", "with": given}))
    files |= action({"tag": {"description": "", **declared}}, {"run": HELM + " --set image.tag=${{ inputs.tag }}"})
    assert verdict(RULE, files) == expected


@pytest.mark.parametrize(
    ("expression", "condition", "expected"),
    [
        ("inputs.tag", True, "error"),
        ("github.event.inputs.tag", True, "error"),
        ("inputs.tag || github.sha", True, ""),
        ("inputs.tag", "github.event_name == 'workflow_dispatch'", ""),
        ("inputs.tag", "inputs.tag != ''", ""),
        ("inputs.tag", "github.ref_type != 'tag'", ""),
    ],
)
def test_a_push_has_no_inputs(expression, condition, expected):
    on = {"push": {"tags": ["v*"]}, "workflow_dispatch": {"inputs": {"tag": {"default": "latest"}}}}
    deploy = job(f"{SET_IMAGE}${{{{ {expression} }}}}", needs="gate")
    assert verdict(RULE, github({"on": on}, gate=job("true", if_=condition), deploy=deploy)) == expected


REPORTS = {"script": ['echo "TAG=$(date +%s)" > build.env'], "artifacts": {"reports": {"dotenv": "build.env"}}}


@pytest.mark.parametrize(
    ("build", "deploy", "expected"),
    [
        (REPORTS, {}, ""),
        (REPORTS, {"needs": ["build", "test"]}, ""),
        (REPORTS, {"needs": ["test"]}, "error"),
        (REPORTS, {"needs": [{"job": "build", "artifacts": False}]}, "error"),
        (REPORTS, {"dependencies": []}, "error"),
        (REPORTS, {"dependencies": [], "variables": {"TAG": "1"}}, ""),
        (REPORTS, {"dependencies": [], "variables": {"T": "$TAG"}, "script": [SET_IMAGE + "$T"]}, "error"),
        ({"script": REPORTS["script"]}, {}, "error"),
        ({"script": REPORTS["script"]}, {"before_script": ["source build.env"]}, ""),
        ({"script": ["export TAG=$(date +%s)"]}, {}, "error"),
        ({"script": ["true"], "variables": {"TAG": "1"}}, {}, "warning"),
        ({"script": ["true"]}, {}, ""),  # it may be the project's
        ({"script": ["export TAG=$(echo $TAG | tr / -)"]}, {}, ""),
        ({"script": ["echo TAG=1 > .env"]}, {}, ""),
        ({**REPORTS, "script": ["echo IMAGE_TAG=1 > build.env"]}, {}, "error"),
        ({**REPORTS, "script": ["echo TAG=1 > deploy.env"]}, {}, "error"),
        ({**REPORTS, "script": ["export TAG=$(date)", "./write > build.env"]}, {}, ""),
    ],
)
def test_gitlab_variables(build, deploy, expected):
    deploy = {"stage": "deploy", "script": [SET_IMAGE + "$TAG"], **deploy}
    assert (
        verdict(RULE, gitlab(build={"stage": "build", **build}, test={"script": ["true"]}, deploy=deploy)) == expected
    )


def test_one_finding_shows_each_side_and_the_near_name():
    files = github(build=job(WRITES, outputs={"tags": OUTPUT}), deploy=job(SET_IMAGE + "$TAG", needs="build"))
    files = {path: text + f"    env:\n      TAG: {NEEDED}\n" for path, text in files.items()}
    [found] = [one for one in checked(files).findings if one.severity == "error"]
    assert rules_of([found]) == [RULE]
    assert found.message.startswith("`needs.build.outputs.tag` is empty, since `build` declares no such output")
    assert found.fix == "Did you mean `tags`?"
    assert [place.rpartition(":")[2] for place in places(found)] == ["16", "3", "14"]


STEPS = f"steps:\n  - run: {SET_IMAGE}{OUTPUT}\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [(STEPS, []), (github({"name": "deploy"}, deploy=job(SET_IMAGE + OUTPUT))[".github/workflows/deploy.yml"], [RULE])],
)
def test_what_a_pasted_excerpt_lacks_may_be_in_the_rest(text, expected):
    assert rules_of(checked({}, pasted=f"```yaml\n{text}```\n", select=[RULE]).findings) == expected
