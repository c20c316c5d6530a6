import pytest

from tests.support import findings, places, workflow

DEPLOY = "kubectl apply -f k8s"
ASK = "curl -fs https://shop.example.com/health"
STATUS = "s=$(kubectl get job/m -o jsonpath='{.status.succeeded}')"
M = "alembic upgrade head"


@pytest.mark.parametrize(
    ("steps", "fires"),
    [
        ([f"for i in {{1..30}}; do {ASK} && break; sleep 5; done"], True),
        ([f"for i in {{1..30}}; do {ASK} && exit 0; sleep 5; done; exit 1"], False),
        ([f'for i in $(seq 29); do {STATUS}; [ "$s" = 1 ] && break; [ $i = 30 ] && exit 1; sleep 5; done'], True),
        ([f'for i in $(seq 30); do {STATUS}; [ "$s" = 1 ] && break; [ $i = 30 ] && exit 1; sleep 5; done'], False),
        ([f"n=0; while [ $n -lt 9 ]; do if {ASK}; then break; fi; n=$((n+1)); sleep 1; done"], True),
        ([f"n=0; while [ $n -lt 9 ]; do {ASK} && break; n=$((n+1)); sleep 1; done; [ $n -lt 9 ]"], False),
        ([f'ok=; for i in 1 2 3; do {ASK} && ok=1 && break; sleep 1; done; [ -n "$ok" ] || exit 1'], False),
        ([f"while [ $SECONDS -lt 60 ]; do {ASK} && break; sleep 5; done"], True),
        (["for i in 1 2 3; do if kubectl get pods | grep -q Running; then break; fi; sleep 1; done"], True),
        ([f"ready() {{ {ASK}; }}; for i in 1 2 3; do ready && {{ echo up; break; }}; sleep 1; done"], True),
        ([f'while [ "$s" != 1 ]; do sleep 1; {STATUS}; if [ "$s" = 2 ]; then exit 0; fi; done'], False),
        ([f'n=0; while [ $n -lt "$(cat tries)" ]; do {ASK} && break; n=$((n+1)); sleep 1; done'], True),
        ([f"ok=false; for i in 1 2 3; do {ASK} && ok=true && break; sleep 1; done; $ok"], False),
        ([f"until {ASK}; do sleep 5; done"], False),
        ([f"for i in 1 2 3; do {ASK} && break; sleep 5; done; {ASK}"], False),
        ([f"for i in 1 2 3; do {ASK} && break; sleep 5; done", ASK], False),
        ([f"for i in 1 2 3; do {ASK} && break; sleep 5; done", "kubectl rollout status deploy/web"], False),
        (["for i in 1 2 3; do curl -f localhost:8000 && break; sleep 5; done"], False),
    ],
)
def test_poll_runs_out(steps, fires):
    assert bool(findings("ci/poll-runs-out", workflow(DEPLOY, *steps))) == fires


@pytest.mark.parametrize(
    ("files", "fires"),
    [
        (workflow(M), True),
        (workflow("npx prisma migrate deploy"), True),
        (workflow(f"{M}\ngate db verify"), False),
        (workflow("gate db verify", M), True),
        (workflow(M, "- run: gate db verify\n  continue-on-error: true"), True),
        (workflow("gate db migrate"), False),
        (workflow(M, "pytest"), False),
        (workflow(M, job="env: {DATABASE_URL: 'sqlite:///a.db'}"), False),
        (workflow(M, "pytest", job="env: {DATABASE_URL: '${{ secrets.URL }}'}"), True),
        (
            {".gitlab-ci.yml": f"a: {{stage: build, script: {M}}}\nb: {{stage: deploy, script: gate db verify}}\n"},
            False,
        ),
    ],
)
def test_unverified_migration(files, fires):
    assert ["gate db verify" in finding.fix for finding in findings("ci/unverified-migration", files)] == [True] * fires


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("github.event.pull_request.title", "error"),
        ("github.event['issue'].BODY", "error"),
        ("github.event.commits[0].author.name", "error"),
        ("format('a {0}', github.event.comment.body)", "error"),
        ("github.head_ref || github.ref_name", "warning"),
        ("toJSON(github.event)", "warning"),
        ("contains(github.event.pull_request.title, 'x')", ""),
        ("github.event.issue.title && 'yes' || 'no'", ""),
        ("github.event.pull_request.number", ""),
        ("toJSON(github.event.pull_request.number)", ""),
    ],
)
def test_untrusted_text(expression, expected):
    found = findings("ci/untrusted-text", workflow(f"echo '${{{{ {expression} }}}}'"))
    assert " ".join(finding.severity for finding in found) == expected


def test_untrusted_text_is_followed_through_env():
    job = "env: {TITLE: '${{ github.event.issue.title }}'}"
    (finding,) = findings("ci/untrusted-text", workflow('echo "$TITLE"\necho "${{ env.TITLE }}"', job=job))
    assert places(finding) == [".github/workflows/deploy.yml:8", ".github/workflows/deploy.yml:9"]


def test_untrusted_text_in_an_actions_script():
    step = "- uses: actions/github-script@v7\n  with:\n    script: console.log('${{ github.event.issue.title }}')"
    assert [places(found) for found in findings("ci/untrusted-text", workflow(step))] == [
        [".github/workflows/deploy.yml:8"]
    ]


@pytest.mark.parametrize(
    ("condition", "fires"),
    [
        ("always()", True),
        ("${{ !cancelled() && github.ref == 'refs/heads/main' }}", True),
        ("always() && needs.migrate.result != 'failure'", False),
        ("${{ !cancelled() && !failure() }}", False),
        ("github.ref == 'refs/heads/main'", False),
    ],
)
def test_deploys_regardless(condition, fires):
    migrate = f"  migrate: {{runs-on: ubuntu-latest, steps: [{{run: {M}}}]}}\n"
    files = {path: text + migrate for path, text in workflow(DEPLOY, job=f"needs: migrate\nif: {condition}").items()}
    assert bool(findings("ci/deploys-regardless", files)) == fires


def test_deploys_regardless_on_gitlab():
    text = f"a: {{stage: build, script: {M}}}\nb: {{stage: deploy, when: always, script: {DEPLOY}}}\n"
    assert [places(found)[0] for found in findings("ci/deploys-regardless", {".gitlab-ci.yml": text})] == [
        ".gitlab-ci.yml:2"
    ]
