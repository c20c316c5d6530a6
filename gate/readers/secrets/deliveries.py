"""Values that an image or a pipeline hands to a process."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from gate.readers.reading import Reading
from gate.readers.secrets.candidates import Candidate, Names
from gate.readers.secrets.places import is_development, is_production
from gate.readers.secrets.values import looks_of
from policies.model.build_steps import serves_only_build
from policies.model.image import Dockerfile
from policies.model.pipeline import Job
from policies.model.rehearsal import is_rehearsal, is_throwaway
from policies.model.roles import role_of
from policies.model.secret import Form, Reach
from policies.model.shell import Command
from policies.model.source import Location, Value
from policies.model.spec import Spec


def in_image(reading: Reading, dockerfile: Dockerfile, names: Names) -> Iterator[Candidate]:
    """`ENV` stays in the image, as the value for any container that sets no other. The rest serves only the build."""
    ships = not is_development(dockerfile.path.removeprefix(reading.index.project)) and not is_development(
        dockerfile.final.name
    )
    for stage in dockerfile.stages:
        yield from _named(
            reading, stage.variables.items(), names, "constant", "unknown" if ships else "nowhere", only_real=True
        )
    yield from _named(
        reading, dockerfile.final.env.values.items(), names, "fallback", "deployed" if ships else "nowhere"
    )


def in_job(reading: Reading, job: Job, names: Names) -> Iterator[Candidate]:
    thrown_away = {value.text for service in job.services for value in service.env.values()}
    deploys = cache(lambda: is_delivery(job, reading.spec))
    for step in job.steps:
        given = (*step.env.values.items(), *step.inputs.items(), *step.script.assignments)
        arguments = (pair for command in step.script.commands for pair in _arguments(command))
        own = [(name, value) for name, value in (*given, *arguments) if value.text not in thrown_away]
        own = [pair for pair in own if names.kind(pair[0]) and not serves_only_build(step, pair[1], reading.spec)]
        fallbacks = _named(reading, _defaults(reading, given, names), names, "fallback", "deployed")
        for found in (*_named(reading, own, names, "setting", "deployed"), *fallbacks):
            # A job that only tests makes up its keys and passwords, but cannot make up another party's token.
            is_real = names.kind(found.name) == "token" and looks_of(found.value) == "random"
            yield found if deploys() else found._replace(reach="unknown" if is_real else "nowhere")


def _defaults(reading: Reading, values: Iterable[tuple[str, Value]], names: Names) -> Iterator[tuple[str, Value]]:
    """`${{ secrets.KEY || 'default' }}`, by the secret's name or else the variable's."""
    for name, value in values:
        text = reading.text(value.at.path) if not value.known else None
        if text and (found := re.search(r"secrets\.(\w+) *\|\| *'([^']+)' *\}\}", text.line(value.at.line))):
            yield found[1] if names.kind(found[1]) else name, Value(found[2], value.at)


def is_delivery(job: Job, spec: Spec) -> bool:
    """An `environment` alone may only guard a job's secrets."""
    environment = job.environment.text if job.environment else ""
    if is_throwaway(job) or is_development(environment):
        return False
    named = re.search(r"(?i)deploy|migrate\b", job.id) and not job.services and not is_development(job.id)
    return bool(named or is_production(environment)) or any(
        (role_of(command, spec) in ("deploy", "migrate") and not is_rehearsal(job, command, spec))
        or (command.program == "kubectl" and "create" in command.args)
        for command in job.commands
    )


def _arguments(command: Command) -> Iterator[tuple[str, Value]]:
    """`--password=x`, `--password x`, `--from-literal=token=x`, `--set auth.password=x` and `login -p x`."""
    if command.program in ("sed", "grep", "echo"):
        return
    for word, following in zip(command.words[1:], (*command.words[2:], None), strict=False):
        if found := re.fullmatch(
            r"(?:--(?:from-literal|set|set-string|env|build-arg)=)?-{0,2}([\w.-]+)=(.*)", word.text
        ):
            yield found[1], word._replace(text=found[2])
        elif following and (word.text == "--password" or (word.text == "-p" and "login" in command.args)):
            yield "password", following


def _named(
    reading: Reading,
    values: Iterable[tuple[str, Value]],
    names: Names,
    form: Form,
    reach: Reach,
    only_real: bool = False,
) -> Iterator[Candidate]:
    for name, value in values:
        if names.kind(name) and value.known and value.text:
            counts = not only_real or looks_of(value.text) == "random"
            yield Candidate(name, value.text, _exactly(reading, value), form, reach if counts else "nowhere")


def _exactly(reading: Reading, value: Value) -> Location:
    """Where the text itself stands: after its name and quote, or in the variable above that it came from."""
    at, text = value.at, reading.text(value.at.path)
    if not text:
        return at
    here = text.offset_of(at)
    line_end = text.value.find("\n", here)
    offset = text.value.find(value.text, here, line_end if line_end >= 0 else None)
    if offset < 0:
        offset = text.value.rfind(value.text, 0, here)
    return text.locate(offset, len(value.text)) if offset >= 0 else at
