import pytest

from policies.model.source import UNKNOWN
from tests.support import checked, model_of, places

PATH = ".gitlab-ci.yml"


def jobs(text, **others):
    model = model_of({PATH: text, **others})
    assert model.faults == []
    return {job.id: job for job in model.jobs()}


def test_include_extends_reference_and_default():
    shared = """
        .base:
          variables: {A: base, B: base}
          script: [never]
        .login:
          script:
            - login $A
        default:
          image: python:$PYTHON
          before_script: [setup]
        """
    text = """
        include: [{local: /ci/*.yml}]
        variables: {PYTHON: "3.11", C: $B-c}
        deploy:
          extends: .base
          variables: {B: own}
          script:
            - !reference [.login, script]
            - if true; then
            - app $B $C $CI_JOB_ID
            - fi
        bare:
          inherit: {default: false, variables: false}
          script: app $PYTHON
        """
    found = jobs(text, **{"ci/shared.yml": shared})
    assert [(command.program, command.args, command.at[:2]) for command in found["deploy"].commands] == [
        ("setup", (), ("ci/shared.yml", 9)),
        ("login", ("base",), ("ci/shared.yml", 6)),
        ("app", ("own", "own-c", UNKNOWN), (PATH, 9)),
    ]
    assert found["deploy"].container.image.text == "python:3.11"
    assert ([command.args for command in found["bare"].commands], found["bare"].container) == ([(UNKNOWN,)], None)


def test_order_comes_from_stages_or_needs():
    found = jobs("""
        stages: [a, b]
        one: {stage: a, script: x}
        two: {stage: a, script: x}
        staged: {stage: b, script: x}
        needing: {stage: b, needs: [{job: two}], script: x}
        never: {stage: b, script: x, rules: [{when: never}]}
        """)
    assert {name: job.needs for name, job in found.items()} == {
        "one": (),
        "two": (),
        "staged": ("one", "two"),
        "needing": ("two",),
    }


def test_a_variable_that_rules_may_set_is_unknown():
    (job,) = jobs("a: {variables: {N: x}, rules: [{if: $A, variables: {'N': z}}], script: app $N}\n").values()
    assert job.commands[0].args == (UNKNOWN,)


@pytest.mark.parametrize(
    ("spec", "more", "is_open"),
    [
        ("", "", True),
        ("ci: {variables: [TOKEN]}", "", False),
        ("ci: {variables: []}", "include: [{template: Auto-DevOps.gitlab-ci.yml}]", True),
        ("ci: {variables: []}", "b: {script: x, artifacts: {reports: {dotenv: b.env}}}", True),
    ],
)
def test_project_variables_are_unknown_until_listed(spec, more, is_open):
    assert jobs(f"a: {{script: app}}\n{more}\n", **{"gate.yaml": spec})["a"].commands[0].env.open == is_open


def test_matrix_child_pipeline_and_inputs():
    child = "spec:\n  inputs: {stage: {default: test}}\n---\n"
    child += "child:\n  stage: $[[ inputs.stage ]]\n  script: app $[[ inputs.stage ]]\n"
    text = "a: {parallel: {matrix: [{R: [x, z]}]}, script: app $R}\nb: {trigger: {include: child.yml}}\n"
    model = model_of({PATH: text, "child.yml": child})
    assert model.faults == []
    assert [command.args for job in model.jobs() for command in job.commands] == [("x",), ("z",), (UNKNOWN,)]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a:\n  scripts: [x]\n", "has no key `scripts`"),
        ("a:\n  extends: .missing\n  script: x\n", "`.missing`, which does not exist"),
        ("a:\n  extends: a\n  script: x\n", "extends itself"),
        ("a:\n  script: [!reference [.b, script]]\n", "points to nothing"),
        ("\n\ninclude: missing.yml\n", "`missing.yml` does not exist"),
        ("a:\n  needs: [nope, {job: maybe, optional: true}]\n  script: x\n", "no job `nope`"),
        ("a:\n  stage: ship\n  script: x\n", "no stage `ship`"),
        ("\n\na:\n  image: x\n", "has no `script`"),
        ("a:\n  script: [echo a: b]\n", "none of the forms"),
    ],
)
def test_what_gitlab_refuses(text, said):
    (finding,) = checked({PATH: text}).findings
    assert (finding.rule, places(finding), said in finding.message) == ("syntax/workflow", [f"{PATH}:2"], True)


def test_a_template_from_elsewhere_is_skipped_and_not_refused():
    report = checked({PATH: "include: [{project: a/b, file: c.yml}]\na: {extends: .theirs}\n"})
    assert (report.findings, [gap.what for gap in report.skipped]) == ([], [f"{PATH}:1"])


@pytest.mark.parametrize(("tag", "is_read"), [("twin-runner", True), ("saas-windows-medium", False), ("win10", False)])
def test_only_a_windows_runners_script_is_skipped(tag, is_read):
    assert bool(jobs(f"a: {{tags: [{tag}], script: app}}\n")["a"].commands) == is_read
