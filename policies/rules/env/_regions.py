"""Each place that chooses a cloud region for something deployed."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from policies.model.pipeline import Job, Step
from policies.model.regions import REGION_VARIABLES, Region, is_global_service, region_named, region_within
from policies.model.rehearsal import is_throwaway
from policies.model.repository import Model, Run
from policies.model.shell import Command
from policies.model.source import Value
from policies.model.spec import Spec, Variable
from policies.rules.env._deployed import (
    deployed_processes,
    environment_of,
    is_bound,
    is_deploy_job,
    settings_of,
)

_CLOUD_PROGRAMS = {"aws", "eksctl", "sam", "cdk", "serverless", "sls", "copilot", "eb", "gcloud", "az", "terraform"}
_CLOUD_ACTIONS = ("aws-actions/", "google-github-actions/", "azure/")
_FLAGS = ("--region", "--zone", "--location", "--aws-region")
_INPUTS = ("aws-region", "aws_region", "region", "location", "zone", "cluster_location")
_GLOBAL_HOMES = ("us-east-1", "us-west-2")
# A word that says that the thing is elsewhere on purpose, or is another party's.
_ELSEWHERE = r"replica|backup|failover|secondary|standby|(?<![a-z])dr(?![a-z])|source-region|no-sign-request"


class Mention(NamedTuple):
    region: Region
    value: Value
    what: str  # the same for the same step in another job, or the same variable in another environment
    subject: str
    environment: str = ""
    sure: bool = True


def region_variables(spec: Spec) -> list[str]:
    shaped = (*spec.env, *(name for environment in spec.environments.values() for name in environment.env))
    return [name for name in REGION_VARIABLES if name in shaped]


def pins_region(variable: Variable, value: str) -> bool:
    """Whether `env/region` judges this value."""
    choices = (variable.shape.equals or "", *variable.shape.one_of)
    return variable.name in REGION_VARIABLES and any(map(region_named, choices)) and bool(region_named(value))


def mentions(model: Model) -> Iterator[Mention]:
    jobs = [job for job in model.jobs() if _uses_cloud(model, job)]
    for setting in settings_of(model, REGION_VARIABLES, jobs):
        steps = setting.job.steps if setting.job else ()
        sharing = [step for step in steps if step is setting.step or step.env.values.get(setting.name) == setting.value]
        region = region_named(setting.value.text)
        if region and is_bound(model, setting.process) and not _serves_global(region, sharing, setting.value):
            what = f"`{setting.name}` of {'a job' if setting.job else setting.subject}"
            yield Mention(region, setting.value, what, setting.subject, setting.environment, setting.is_final)
    for job in jobs:
        yield from _of_inputs(job)
    in_cloud = set(map(id, jobs))
    for run in model.runs():
        if not run.job or id(run.job) in in_cloud:
            yield from _of_run(model, run)
    for process, environment in deployed_processes(model):
        image = process.deployed.container["image"] if process.deployed else None
        held = {"the image": image.as_value()} if image and region_within(image.text) else {}
        for name, value in (held | dict(process.env.values)).items():
            if (region := _embedded(name, value)) and is_bound(model, process):
                yield Mention(region, value, f"{name} of {process.subject}", process.subject, environment)
    yield from _of_code(model)


def _of_run(model: Model, run: Run) -> Iterator[Mention]:
    for command in run.commands:
        inherited = _of_variables(command) if run.kind == "script" else ()
        for region, value, what in (*_of_command(command), *inherited):
            if model.files.purpose(value.at.path) == "deployed":
                subject, environment = (
                    (f"job {run.job.id}", environment_of(run.job)) if run.job else (value.at.path, "")
                )
                yield Mention(region, value, what, subject, environment)


def _of_variables(command: Command) -> Iterator[tuple[Region, Value, str]]:
    """What a script exports to a cloud's program."""
    if command.program not in _CLOUD_PROGRAMS or command.options(*_FLAGS) or _is_emulated(command):
        return
    for name in REGION_VARIABLES:
        value = command.env.values.get(name)
        if value and (region := region_named(value.text)) and not _is_meant(region, " ".join(command.args)):
            yield region, value, f"`{name}` of a script"


def _is_meant(region: Region, text: str) -> bool:
    """Whether the text says why something is in another region."""
    is_global = region.name in _GLOBAL_HOMES and is_global_service(text.replace("arn:aws:iam", ""))
    return is_global or bool(re.search(_ELSEWHERE, text, re.I))


def _uses_cloud(model: Model, job: Job) -> bool:
    by_action = any(step.uses and step.uses.text.lower().startswith(_CLOUD_ACTIONS) for step in job.steps)
    by_command = any(c.program in _CLOUD_PROGRAMS and not _is_emulated(c) for c in job.commands)
    return not is_throwaway(job) and (
        by_action or by_command or is_deploy_job(model, job) or any(map(_pushes, job.commands))
    )


def _pushes(command: Command) -> bool:
    return "push" in command.args[:1] or "--push" in command.args


def _is_emulated(command: Command) -> bool:
    return bool(command.options("--endpoint-url")) or any(
        name.startswith("AWS_ENDPOINT_URL") for name in command.env.values
    )


def _of_inputs(job: Job) -> Iterator[Mention]:
    for index, step in enumerate(job.steps):
        action = step.uses.text.partition("@")[0] if step.uses else ""
        later = job.steps[index + 1 :]
        again = next((n for n, other in enumerate(later) if other.uses and other.uses.text.startswith(action)), None)
        for name, value in step.inputs.items():
            region = region_named(value.text) if name in _INPUTS else _embedded(name, value)
            if region and not _serves_global(region, [step, *later[:again]], None):
                yield Mention(region, value, f"{action} {name}", f"job {job.id}", environment_of(job))


def _of_command(command: Command) -> Iterator[tuple[Region, Value, str]]:
    if command.program in ("echo", "printf", "grep", "sed") or _is_emulated(command):
        return
    chosen = command.options(
        *_FLAGS, *{"az": ("-l",), "eksctl": ("-r",), "serverless": ("-r",)}.get(command.program, ())
    )
    chosen += (
        command.options("region", "default.region", "compute/region", "compute/zone", "run/region")
        if "set" in command.args
        else []
    )
    found = [(region_named(value.text), value) for value in chosen] + [
        (region_within(w.text), w) for w in command.words
    ]
    if not any(region for region, _ in found):
        return
    what = " ".join([command.program, *(arg for arg in command.args[:2] if re.fullmatch(r"[a-z][a-z\d-]*", arg))])
    for region, value in found:
        if region and not _is_meant(region, " ".join(command.args)):
            yield region, _first_written(command, value), what


def _first_written(command: Command, value: Value) -> Value:
    """`--region $AWS_REGION` is the variable's mention, and no second one."""
    named = (command.env.values.get(name) for name in REGION_VARIABLES)
    return next((found for found in named if found and found.text and found.text in value.text), value)


def _embedded(name: str, value: Value) -> Region | None:
    region = region_within(value.text)
    return region if region and not _is_meant(region, f"{name} {value.text}") else None


def _serves_global(region: Region, steps: Sequence[Step], variable: Value | None) -> bool:
    """Whether the steps that a setting reaches use it for a global service, and for no other."""
    if region.name not in _GLOBAL_HOMES:
        return False
    commands = [command for step in steps for command in step.script.commands if not command.options("--region")]
    if variable:
        commands = [command for command in commands if variable in command.env.values.values()]
    calls = [" ".join(command.args[:2]) for command in commands if command.program in ("aws", "eksctl")]
    if any(not is_global_service(call) and not call.startswith(("s3", "sts")) for call in calls):
        return False
    said = [f"{step.name} {step.uses.text if step.uses else ''}" for step in steps]
    said += [" ".join(command.args) for step in steps for command in step.script.commands]
    is_public_registry = any(
        step.inputs["registry-type"].text == "public" for step in steps if "registry-type" in step.inputs
    )
    return is_public_registry or any(is_global_service(text.replace("arn:aws:iam", "")) for text in said)


def _of_code(model: Model) -> Iterator[Mention]:
    for value in model.code_regions:
        if region := region_named(value.text):
            yield Mention(region, value, "a client in code", value.at.path)
    for read in (read for reads in model.env_reads.values() for read in reads if read.name in REGION_VARIABLES):
        if read.default and (region := region_named(read.default.text)):
            starts = [start for start in model.starts if start.process and read in start.reads]
            without = [start for start in starts if not read.found_in(start.env.values)]
            if without or not starts:
                sure = any(not start.env.open for start in without)
                yield Mention(region, read.default, "a default in code", read.at.path, sure=sure)
