"""What each job builds, pushes, migrates, deploys and waits for."""

from gate.readers.reading import Reading
from policies.model.pipeline import Job
from policies.model.repository import Model
from policies.model.roles import role_of
from policies.patterns import lazy_pattern

_DELIVERING = lazy_pattern(r"deploy|push|publish|buildah|kaniko|executor|bake|crane|skopeo|jib")


def read_deliveries(reading: Reading, model: Model) -> Model:
    paths = [one.path for one in model.pipelines if any(_may_deliver(model, job) for job in one.jobs)]
    if not paths:
        return model
    from gate.readers.deliveries.jobs import follow_pipelines

    return model._replace(deliveries=follow_pipelines(reading, model, paths))


def _may_deliver(model: Model, job: Job) -> bool:
    return any(_DELIVERING.search(step.action) for step in job.steps) or any(
        role_of(command, model.spec) or _DELIVERING.search(" ".join((command.program, *command.args)))
        for command in job.commands
    )
