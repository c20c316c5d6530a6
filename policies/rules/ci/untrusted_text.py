import re
from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.rules.ci._jobs import JOB

_POSTS = "issue|pull_request|discussion|comment|review|review_comment"
_COMMIT = r"(?:head_commit|commits\.[^.]+)"
_FREE_TEXT = (
    rf"github\.event\.(?:(?:{_POSTS})\.(?:title|body|\*)|\*|pages\.[^.]+\.(?:page_name|title)"
    rf"|(?:workflow_run\.)?{_COMMIT}\.(?:message|\*|(?:author|committer)\.(?:name|email))|workflow_run\.display_title"
    r"|changes\.(?:title|body)\.from"
    r"|(?:pull_request\.head\.repo|workflow_run\.head_repository)\.description)|github\.\*"
)
_BRANCH = (
    r"github\.(?:head_ref|event\.(?:pull_request\.head\.(?:ref|label|repo\.default_branch)"
    r"|workflow_run\.(?:head_branch|pull_requests\.[^.]+\.head\.ref)))"
)
# These run with the repository's secrets, whoever set them off.
_PRIVILEGED = {"pull_request_target", "workflow_run", "issues", "issue_comment", "discussion", "discussion_comment"}


def check(model: Model) -> Iterator[Finding]:
    for pipeline in model.pipelines:
        is_privileged = not _PRIVILEGED.isdisjoint(pipeline.triggers)
        for job in pipeline.jobs:
            for step in job.steps:
                for pasted in step.interpolations:
                    read = next((r for r in pasted.reads if re.fullmatch(f"{_FREE_TEXT}|{_BRANCH}", r.text)), None)
                    if not read:
                        continue
                    name = read.shown.removesuffix(".*")
                    # A branch's name is seldom odd by accident, and a whole event is mostly printed to a log.
                    is_prose = not re.fullmatch(_BRANCH, read.text) and not read.text.endswith("*")
                    source = [read.at.labelled("it comes in here")] if read.at != pasted.at else []
                    yield Finding(
                        f"`{name}` is pasted into the script, so whoever writes it can break the step or run commands",
                        'Give it to the step as a variable under `env:`, and use that as "$NAME".',
                        f"job {job.id}",
                        (pasted.at, *source, *(at.labelled("called from here") for at in reversed(step.via))),
                        "error" if is_privileged or is_prose else "warning",
                    )


RULE = Rule(
    "ci/untrusted-text",
    "error",
    "Text that an outsider writes is pasted into a shell script",
    "GitHub fills in `${{ }}` before the shell reads the script, so a quote in a title or a commit message ends the "
    "string and the rest runs as code. The text is followed through `env`, matrices and the inputs of local actions "
    "and workflows. A branch's name is a warning, unless the trigger gives outsiders' runs the repository's secrets.",
    Example(
        ".github/workflows/deploy.yml",
        JOB + '      - run: echo "${{ github.event.head_commit.message }}"\n',
        JOB + '      - run: echo "$TEXT"\n        env:\n          TEXT: ${{ github.event.head_commit.message }}\n',
    ),
    check,
)
