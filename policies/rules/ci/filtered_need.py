from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Example, Finding, Rule


def check(model: Model) -> Iterator[Finding]:
    for pipeline in model.pipelines:
        told = set()
        for absence in sorted(pipeline.absences, key=lambda absence: not absence.is_meant_to_run):
            if (needed := absence.need.text) in told:
                continue
            told.add(needed)
            when = absence.occasion.shown
            if absence.depends_on == "changes":
                when += " that changes none of its files"
            elif absence.depends_on:
                when += f" with some values of `{absence.depends_on}`"
            yield Finding(
                f"`{absence.job}` needs `{needed}`, which is left out on {when}, so GitLab makes no pipeline at all",
                f"Write the need as `{{job: {needed}, optional: true}}`, or give both jobs the same rules.",
                f"job {absence.job}",
                (absence.need.at, absence.filter.labelled(f"leaves `{needed}` out")),
                "error" if absence.is_meant_to_run else "warning",
            )


_JOBS = """\
migrate:
  rules:
    - changes: [migrations/**/*]
  script: alembic upgrade head
deploy:
  script: helm upgrade web oci://registry.example.com/web
  needs:
    - job: migrate
"""

RULE = Rule(
    "ci/filtered-need",
    "error",
    "A GitLab job needs one that its rules can leave out of the pipeline",
    "The `rules`, `only` and `except` of both jobs and of the workflow are tried on each branch, tag, source, changed "
    "file and variable's value that they name. It is an error when the pipelines that the job is there for can never "
    "be made, and a warning when only some cannot.",
    Example(".gitlab-ci.yml", _JOBS, _JOBS + "      optional: true\n"),
    check,
)
