from collections.abc import Iterator

from policies.model.repository import Model
from policies.model.roles import named, role_of
from policies.rule import Example, Finding, Rule
from policies.rules.ci._jobs import JOB
from policies.rules.ci._production import follows_pushes, production_changes

# Each refuses to start while another run of it is at work.
_EXCLUSIVE = ("helm", "helmfile", "terraform", "tofu", "terragrunt", "pulumi")


def check(model: Model) -> Iterator[Finding]:
    for pipeline in model.pipelines:
        changes = list(production_changes(model, pipeline))
        if not any(change.is_named for change in changes):
            continue
        for job, command, is_named in changes:
            if job.is_manual or any(not lock.is_per_run for lock in job.locks) or not follows_pushes(pipeline, job):
                continue
            if any(other.is_manual for other in pipeline.before(job)):
                continue
            if role_of(command, model.spec) == "migrate":
                outcome = "at once on one database"
            elif command.program in _EXCLUSIVE:
                outcome = "at once, and one of them fails"
            elif job.locks or (is_named and job.environment):
                outcome = "out of order, and leave the older commit in production"
            else:
                continue
            setting = "concurrency" if job.platform == "github" else "resource_group"
            locks = [lock.at.labelled("differs for each commit") for lock in job.locks]
            yield Finding(
                f"two pushes close together run `{named(command)}` {outcome}",
                f"Give the {'workflow' if job.platform == 'github' else 'job'} `{setting}: production`.",
                f"job {job.id}",
                (*(locks or [job.at.labelled(f"has no `{setting}`")]), command.at.labelled("changes production")),
            )
            break


_JOB = JOB + "      - run: helm upgrade web oci://registry.example.com/web\n    environment: production\n"

RULE = Rule(
    "ci/overlapping-deploys",
    "warning",
    "Two runs can migrate or deploy production at the same time",
    "It is reported once for a pipeline that each push to a branch starts, that names production, and that has no "
    "`concurrency` or `resource_group` around a migration, Helm, Terraform or a deploy to that `environment`. A "
    "group whose name holds the commit counts as none. Deploys of tags, and manual ones, are not reported.",
    Example(".github/workflows/deploy.yml", _JOB, _JOB + "concurrency: production\n"),
    check,
)
