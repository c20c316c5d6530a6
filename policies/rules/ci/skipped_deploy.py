import re
from collections.abc import Iterator

from policies.model.pipeline import Job, Pipeline
from policies.model.repository import Model
from policies.model.roles import role_of
from policies.model.shipping import job_deploys
from policies.rule import Example, Finding, Rule

_TOLERATE = "Start its `if` with `!cancelled() && !failure()`, which lets it run after a job that was skipped."
_OF_SCHEMA = r"(?i)migrat|schema|alembic|prisma|[._]db\b"
_MISTAKEN_REF = r"github\.ref *== *'(?!refs/)([^']+)'|github\.ref_name *== *'refs/"
_OUTPUT = r"needs\.[\w-]+\.outputs\.[\w-]+"


def check(model: Model) -> Iterator[Finding]:
    for pipeline in model.pipelines:
        told = set()
        for job in pipeline.jobs:
            if job.platform == "github" and (job.needs or job.runs) and job_deploys(job, model.spec):
                finding = _never_starts(pipeline, job) or _after_skipped(model, pipeline, job)
                if finding and finding.locations[-1] not in told:
                    told.add(finding.locations[-1])
                    yield finding


def _never_starts(pipeline: Pipeline, job: Job) -> Finding | None:
    if not job.condition or not pipeline.occasions or pipeline.may_run(job):
        return None
    if not (wrong := re.search(_MISTAKEN_REF, job.condition.text)):
        return None  # a job may be switched off on purpose, by taking its trigger away
    return Finding(
        f"`{job.id}` never runs: `github.ref` starts with `refs/`, and `github.ref_name` does not",
        f"Compare with `refs/heads/{wrong[1]}`." if wrong[1] else "Compare `github.ref` instead.",
        f"job {job.id}",
        (job.condition.at,),
    )


def _after_skipped(model: Model, pipeline: Pipeline, job: Job) -> Finding | None:
    """Without a status function, a job is skipped after any skipped job above it, however far."""
    before = pipeline.before(job)
    optional = [other for other in before if other.condition]
    if job.outlives_needs or not optional or any(pipeline.path != one.at.path and one.outlives_needs for one in before):
        return None
    own = job.condition.text if job.condition else ""
    occasions = pipeline.may_run(job)

    def finding(other: Job, message: str, is_sure: bool = False) -> Finding:
        assert other.condition
        places = ((job.condition or job).at, other.condition.at.labelled(f"skips `{other.id}`"))
        return Finding(message, _TOLERATE, f"job {job.id}", places, "error" if is_sure else "warning")

    if occasions and not pipeline.may_run(job, *optional):
        other = next(other for other in optional if other.runs.get(occasions[0]) is False)
        if pipeline.may_run(other):
            return finding(other, f"`{job.id}` never runs: whenever it could, `{other.id}` is skipped before it", True)
    for other in optional:
        if other.outlives_needs or not other.condition or other.condition.text == own:
            continue
        skipped = f"`{job.id}` is skipped whenever `{other.id}` is, and the run still passes"
        if re.search(rf"needs\.{re.escape(other.id)}\.result *(== *'skipped'|!= *'failure')", own):
            return finding(other, f"{skipped}: its `if` allows for that, but is not asked")
        if _is_left_out_alone(model, job, other):
            return finding(other, skipped)
        is_passed = any(one.outlives_needs and other.id in one.needs and one.id in job.needs for one in before)
        if is_passed and other.id not in job.needs and any(other.runs.get(one) is not True for one in occasions):
            return finding(other, f"{skipped}, though the job between them runs")
    return None


def _is_left_out_alone(model: Model, job: Job, other: Job) -> bool:
    """Whether `other` runs for changes of its own, and the deploy also has others to ship."""
    own, theirs = (one.condition.text if one.condition else "" for one in (job, other))
    migrates = any(role_of(command, model.spec) == "migrate" for command in other.commands)
    if migrates and not job_deploys(other, model.spec) and re.search(_OF_SCHEMA, theirs):
        return not re.search(_OF_SCHEMA, own)
    return set() < set(re.findall(_OUTPUT, theirs)) < set(re.findall(_OUTPUT, own)) and "&&" not in own


_JOBS = """\
on: [push, pull_request]
jobs:
  test:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - run: echo testing
  deploy:
    needs: test
    runs-on: ubuntu-latest
    steps:
      - run: helm upgrade web oci://registry.example.com/web
"""

RULE = Rule(
    "ci/skipped-deploy",
    "error",
    "A GitHub deploy is skipped because a job above it was, and the run passes",
    "A job with no status function in its `if` is skipped after any skipped job that it needs, however indirectly. It "
    "is an error when no event or ref lets the deploy run. It is a warning when the skipped job is plainly optional: a "
    "migration that runs only for new revisions, or one that another condition allows to be skipped. A condition on an "
    "earlier job that is meant to gate the deploy is not reported.",
    Example(
        ".github/workflows/deploy.yml",
        _JOBS + "    if: github.event_name == 'push'\n",
        _JOBS + "    if: ${{ !cancelled() && !failure() && github.event_name == 'push' }}\n",
    ),
    check,
)
