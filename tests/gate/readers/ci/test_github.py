import pytest

from policies.model.shell import CHECKOUT
from policies.model.source import UNKNOWN
from tests.support import checked, model_of, places, workflow

PATH = ".github/workflows/deploy.yml"


def jobs(files):
    return list(model_of(files).jobs())


def last_command(files):
    return jobs(files)[-1].commands[-1]


def test_env_at_each_level_with_the_nearest_winning():
    text = """
        on: push
        env: {A: workflow, B: workflow, C: workflow}
        jobs:
          one:
            runs-on: ubuntu-latest
            env: {B: job, C: job}
            steps:
              - run: echo $A $B $C ${{ env.C }} $D
                env:
                  C: step
                  D: ${{ env.B }}-${{ secrets.D }}
        """
    command = last_command({PATH: text})
    assert command.args == ("workflow", "job", "step", "step", f"job-{UNKNOWN}")
    assert not command.env.open


@pytest.mark.parametrize(
    ("step", "value", "is_open"),
    [
        ('echo "A=one" >> "$GITHUB_ENV"', "one", False),
        ('echo "A=$(cat x)" >> $GITHUB_ENV', UNKNOWN, False),
        ("{ echo 'A<<END'; cat x; echo END; } >> $GITHUB_ENV", UNKNOWN, False),
        ("cat >> $GITHUB_ENV <<EOF\nB=two\nA=one\nEOF", "one", False),
        ("echo A=one | tee -a $GITHUB_ENV", "one", False),
        ("- run: echo A=one >> $GITHUB_ENV\n  if: github.ref == 'x'", UNKNOWN, False),
        ("export A=one", None, False),
        ("cat .env >> $GITHUB_ENV", None, True),
        ("- run: Add-Content $env:GITHUB_ENV A=one\n  shell: pwsh", None, True),
        ("- uses: someone/load-things@v1", None, True),
        ("- uses: actions/setup-python@v5", None, False),
    ],
)
def test_what_a_step_hands_to_the_next(step, value, is_open):
    env = last_command(workflow(step, "app")).env
    assert (env.values["A"].text if "A" in env.values else None, env.open) == (value, is_open)


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("matrix.a || 'other'", "x"),
        ("matrix.missing || 'other'", "other"),
        ("matrix.a == 'X' && 'same' || 'different'", "same"),
        ("format('{0}-{1}', matrix['a'], 2)", "x-2"),
        ("matrix.deep.b", "true"),
        ("!startsWith(matrix.a, 'x')", "false"),
        ("github.ref == 'main' && 'a' || 'b'", UNKNOWN),
        ("'it''s }}'", "it's }}"),
        ("steps.first.outputs.tag", "v1"),
        ("nonsense(((", UNKNOWN),
    ],
)
def test_expressions(expression, text):
    steps = "- id: first\n  run: echo tag=v1 >> $GITHUB_OUTPUT", f'app "${{{{ {expression} }}}}"'
    files = workflow(*steps, job="strategy: {matrix: {a: [x], deep: [{b: true}]}}")
    assert last_command(files).args == (text,)


def test_matrix_with_include_and_exclude():
    matrix = "{a: [1, 2], b: [x, y], exclude: [{a: 2, b: y}], include: [{a: 1, c: new}, {a: 3, b: z}]}"
    found = jobs(workflow("app ${{ matrix.a }}${{ matrix.b }}${{ matrix.c }}", job=f"strategy: {{matrix: {matrix}}}"))
    assert [job.commands[0].args[0] for job in found] == ["1xnew", "1ynew", "2x", "3z"]


def test_a_large_matrix_is_sampled_with_each_value():
    axes = ", ".join(f"{name}: [1, 2, 3, 4, 5, 6]" for name in "abc")
    found = jobs(workflow("app", job=f"strategy: {{matrix: {{{axes}}}}}"))
    assert len(found) < 20
    assert all({job.matrix[name].text for job in found} == set("123456") for name in "abc")


def test_a_step_that_cannot_run_is_not_read():
    (job,) = jobs(workflow("- run: app\n  if: matrix.a == 2", "other", job="strategy: {matrix: {a: [1]}}"))
    assert [command.program for command in job.commands] == ["other"]


def test_working_directory():
    files = workflow("app", "- run: app\n  working-directory: b", job="defaults: {run: {working-directory: a}}")
    assert [command.place.cwd for command in jobs(files)[0].commands] == [f"{CHECKOUT}/a", f"{CHECKOUT}/b"]


def test_reusable_workflow_and_composite_action():
    files = {
        PATH: """
            on: push
            env: {LEAK: no}
            jobs:
              ship: {uses: ./.github/workflows/ship.yml, with: {namespace: shop}}
              after: {needs: ship, runs-on: ubuntu-latest, steps: [{run: app}]}
            """,
        ".github/workflows/ship.yml": """
            on: {workflow_call: {inputs: {namespace: {type: string}, wait: {type: string, default: 5m}}}}
            jobs:
              roll:
                runs-on: ubuntu-latest
                steps:
                  - uses: ./.github/actions/roll
                    with: {flags: "-n ${{ inputs.namespace }} --timeout=${{ inputs.wait }}"}
                    env: {OUTER: yes}
            """,
        ".github/actions/roll/action.yml": """
            name: roll
            description: rolls
            inputs: {flags: {description: flags}}
            runs:
              using: composite
              steps: [{run: "kubectl rollout status deploy/web ${{ inputs.flags }}", shell: bash}]
            """,
    }
    (pipeline,) = model_of(files).pipelines
    roll, after = pipeline.jobs
    assert (roll.id, pipeline.before(after)) == ("ship/roll", [roll])
    assert roll.commands[0].args[3:] == ("-n", "shop", "--timeout=5m")
    assert {"OUTER", "LEAK"} & roll.commands[0].env.values.keys() == {"OUTER"}


@pytest.mark.parametrize(
    ("old", "new", "line", "advice"),
    [
        ("runs-on", "runs_on", 4, "Did you mean `runs-on`?"),
        ("- run:", "- runs:", 6, "Did you mean `run`?"),
        ("    steps:", "    needs: deplo\n    steps:", 5, "Did you mean `deploy`?"),
        ("app", "app ${{ github.sha }", 7, "End it with `}}`."),
        ("on: push", "on: pushed", 1, "Did you mean `push`?"),
        (
            "    runs-on: ubuntu-latest\n    steps:\n      - run: |\n          app",
            "    uses: ./no.yml",
            4,
            "Correct the path.",
        ),
    ],
)
def test_what_github_refuses(old, new, line, advice):
    report = checked({PATH: workflow("app")[PATH].replace(old, new)})
    assert [(finding.rule, places(finding), finding.fix) for finding in report.findings] == [
        ("syntax/workflow", [f"{PATH}:{line}"], advice)
    ]


@pytest.mark.parametrize(
    ("old", "new", "severities"),
    [
        ("on: push", "on: {push: {branches: main}, workflow_dispatch: }", []),
        ("    steps:", "    strategy: {fail-fast: false}\n    env: {EMPTY: }\n    steps:", []),
        ("on: push", "on: {push: {branch: [main]}}", ["warning"]),
        ("- run: |", "- uses: a/b@v1\n        working-directory: |", ["error"]),
    ],
)
def test_github_takes_more_than_its_schema(old, new, severities):
    report = checked({PATH: workflow("app")[PATH].replace(old, new)})
    assert [finding.severity for finding in report.findings] == severities


def test_powershell_is_skipped_and_never_a_syntax_error():
    report = checked({PATH: workflow("if ($a) { b }")[PATH].replace("ubuntu", "windows")})
    assert (report.findings, [gap.what for gap in report.skipped]) == ([], [f"{PATH}:7"])


@pytest.mark.parametrize(
    "text", ["on: push\njobs: 1\n", "- a\n", "on: 1\njobs: {a: [], b: {steps: [1, {run: []}]}}\n", "a"]
)
def test_a_misshapen_workflow_blocks_without_a_crash(text):
    report = checked({PATH: text})
    assert (report.verdict, report.unverified) == ("blocked", [])


def test_an_action_needs_only_its_runs():
    action = "inputs: {a: {type: string}}\nruns: {using: composite, steps: [{run: app, shell: bash}]}\n"
    assert checked({".github/actions/a/action.yml": action}).findings == []
    assert checked({".github/actions/a/action.yml": action.replace(", shell: bash", "")}).verdict == "blocked"


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("secrets: {db: a}", None),
        ("secrets: inherit", None),
        ("secrets: {other: a}", "has no secret `other`"),
        ("with: {tag: a}", "requires the secret `db`"),
    ],
)
def test_a_call_must_fit_the_workflow_that_it_calls(given, said):
    declared = "on: {workflow_call: {inputs: {tag: {type: string}}, secrets: {DB: {required: true}}}}"
    files = {
        PATH: f"on: push\njobs:\n  a: {{uses: ./.github/workflows/b.yml, {given}}}\n",
        ".github/workflows/b.yml": workflow("app")[PATH].replace("on: push", declared),
    }
    assert [said in finding.message for finding in checked(files).findings] == [True] * bool(said)
