from collections.abc import Iterator

from policies.model.repository import Model
from policies.model.roles import named, role_of
from policies.rule import Example, Finding, Rule
from policies.rules.ci._jobs import JOB
from policies.rules.ci._production import follows_pushes, production_changes

_LEFT = {
    "helm": "leaves the release pending, so that the next upgrade is refused",
    **dict.fromkeys(("terraform", "tofu", "terragrunt", "pulumi"), "leaves its state locked or half written"),
}


def check(model: Model) -> Iterator[Finding]:
    for pipeline in model.pipelines:
        if not any(job.cancelled_by for job in pipeline.jobs):
            continue
        for job, command, is_named in production_changes(model, pipeline):
            left = _LEFT.get(command.program)
            if role_of(command, model.spec) == "migrate":
                left = "can leave the schema half changed, with the old code still running"
            if job.cancelled_by and (left or is_named) and follows_pushes(pipeline, job):
                setting = "cancel-in-progress" if job.platform == "github" else "interruptible"
                yield Finding(
                    f"a newer push stops `{named(command)}` midway, which {left or 'leaves production half updated'}",
                    f"Set `{setting}: false` for this job, so that the newer run waits.",
                    f"job {job.id}",
                    (job.cancelled_by, command.at.labelled("can be stopped")),
                )
                break


_JOB = JOB + "      - run: helm upgrade web oci://registry.example.com/web\nconcurrency:\n  group: production\n"

RULE = Rule(
    "ci/cancelled-deploy",
    "warning",
    "A newer push cancels a migration or a deploy of production midway",
    "GitHub's `cancel-in-progress: true` and GitLab's `interruptible: true` stop a job wherever it is. Previews, "
    "staging and groups that only a pull request's runs share are not reported.",
    Example(".github/workflows/deploy.yml", _JOB + "  cancel-in-progress: true\n", _JOB),
    check,
)
