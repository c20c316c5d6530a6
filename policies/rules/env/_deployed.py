"""The values that deployed processes and deploy steps receive, and the shapes that gate.yaml gives them."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from assertions.shapes import misfit
from policies.model.env_read import Start
from policies.model.pipeline import Job, Step
from policies.model.process import Process
from policies.model.rehearsal import is_rehearsal, is_throwaway
from policies.model.repository import Model
from policies.model.roles import role_of
from policies.model.source import Value
from policies.model.spec import Spec, Variable
from policies.patterns import lazy_pattern

# A value that a later `envsubst`, `sed` or template engine fills in.
_TO_BE_FILLED = lazy_pattern(r"\$\{|\$[A-Z_]{2}|\{\{|^__\w+__$|^<[^>]+>$|^[%@]\w+[%@]$|^(?:ENC\[|vault:|ref\+)")


class Setting(NamedTuple):
    name: str
    value: Value
    environment: str
    process: Process | None = None
    job: Job | None = None
    step: Step | None = None

    @property
    def subject(self) -> str:
        return self.process.subject if self.process else f"job {self.job.id if self.job else ''}"

    @property
    def is_final(self) -> bool:
        """False when something out of sight may set the variable again."""
        if not self.process or not self.process.env.open:
            return True
        deployed = self.process.deployed
        if not deployed:
            return False
        is_own = any(entry["name"].text == self.name for entry in deployed.container["env"])
        return is_own or not self.process.dockerfile or self.name not in self.process.dockerfile.final.env.values


def is_deploy_job(model: Model, job: Job) -> bool:
    changing = (command for command in job.commands if role_of(command, model.spec) in ("deploy", "migrate"))
    return not is_throwaway(job) and (
        bool(job.environment) or any(not is_rehearsal(job, command, model.spec) for command in changing)
    )


def environment_of(job: Job) -> str:
    return job.environment.text if job.environment else ""


def deployed_processes(model: Model) -> Iterator[tuple[Process, str]]:
    """Each with its environment's name."""
    for process in model.processes:
        if process.deployed:
            yield process, process.deployed.environment.name
        elif process.service:
            yield process, ""


def settings_of(model: Model, names: Collection[str], jobs: Collection[Job]) -> Iterator[Setting]:
    """The known values of these variables, in every container and in `jobs`."""
    found = [
        Setting(name, process.env.values[name], environment, process)
        for process, environment in deployed_processes(model)
        for name in names
        if name in process.env.values
    ]
    for job in jobs:
        for step in job.steps:
            for env in (step.env, *(command.env for command in step.script.commands)):
                found += [
                    Setting(n, env.values[n], environment_of(job), None, job, step) for n in names if n in env.values
                ]
    return (setting for setting in found if is_final_text(setting.value))


def is_final_text(value: Value) -> bool:
    return value.known and not _TO_BE_FILLED.search(value.text)


def breaks_shape(spec: Spec, name: str, value: Value, process: Process | None) -> bool:
    """Whether `env/value-shape` reports it."""
    shapes = shapes_for(spec, name, process.deployed.environment.name if process and process.deployed else "")
    return is_final_text(value) and bool(shapes) and all(misfit(variable.shape, value.text) for variable in shapes)


def starts_by_process(model: Model) -> dict[int, list[Start]]:
    """What each container starts of the repository's code, by the identity of its process."""
    starts: dict[int, list[Start]] = {}
    for start in model.starts:
        starts.setdefault(id(start.process), []).append(start)
    return starts


def shapes_for(spec: Spec, name: str, environment: str) -> list[Variable]:
    """A value must fit one of these. Where the environment is not known, it may be any of gate.yaml's."""
    named = [spec.environments[environment]] if environment in spec.environments else list(spec.environments.values())
    found = [one.env.get(name) or spec.env.get(name) for one in named] or [spec.env.get(name)]
    return [variable for variable in dict.fromkeys(found) if variable] if all(found) else []


def is_bound(model: Model, process: Process | None) -> bool:
    """Whether gate.yaml speaks of it, which it does not of an example."""
    if not process or not process.deployed:
        return True
    if process.deployed.environment.spec:
        return True
    return model.files.purpose(process.at.path) == "deployed"
