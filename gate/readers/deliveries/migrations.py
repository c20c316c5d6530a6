"""The commands and the Jobs with which a pipeline migrates a real database."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from gate.readers.deliveries.catalog import Catalog
from gate.readers.reading import Reading
from policies.model.carriers import CARRIERS
from policies.model.delivery import Migration, Moment, Rollout, Workload
from policies.model.kubectl.invocation import parse
from policies.model.pipeline import Job
from policies.model.rehearsal import is_rehearsal
from policies.model.roles import role_of
from policies.model.shell import Command
from policies.model.source import UNKNOWN

_LATE = r"(?i)(?<![a-z])(?:post(?!gres)|after|contract|clean-?up|backfill|destructive|drop|deliberate|on purpose)"
_NAMES_A_MIGRATION = r"migrat|alembic|flyway|liquibase"


def migrations_of(
    reading: Reading, catalog: Catalog, when: Moment, job: Job, rollouts: Sequence[Rollout]
) -> Iterator[Migration]:
    command = when.command
    assert command
    for rollout in (one for one in rollouts if one.verb == "apply"):
        for workload in (one for one in rollout.workloads if _is_migration_job(catalog, one)):
            dockerfile = next((one.dockerfile for one in rollout.images if one.workload is workload), None)
            yield Migration(when, None, workload, dockerfile, _is_late(reading, when, workload.name))
    line = parse(command.words[1:]) if command.program == "kubectl" else None
    is_migration = role_of(command, reading.spec) == "migrate" and not is_rehearsal(job, command, reading.spec)
    if line and line.name == "create job" and line.args and line.dry_run == "none":
        if is_migration or re.search(_NAMES_A_MIGRATION, " ".join(command.args)):
            name = line.args[0].text
            yield Migration(when, None, Workload("Job", name, UNKNOWN), None, _is_late(reading, when, name))
    elif is_migration and line and line.name == "run" and not any(map(line.is_on, ("attach", "stdin", "rm"))):
        yield Migration(when, None, Workload("Pod", UNKNOWN, UNKNOWN), None, _is_late(reading, when, ""))
    elif is_migration:
        is_carried = command.program in CARRIERS or not command.place.mounts
        # What runs in the deployed containers has to follow the deploy.
        is_late = (
            is_carried and not (command.program in ("docker", "kubectl") and "run" in command.args[:3])
        ) or _is_late(reading, when, " ".join(command.args))
        dockerfile = next(filter(None, map(catalog.dockerfile_of, command.args)), None) if is_carried else None
        yield Migration(when, None if is_carried else _folder(reading, command), None, dockerfile, is_late)


def _is_migration_job(catalog: Catalog, workload: Workload) -> bool:
    if workload.kind != "Job" or not workload.source:
        return False
    commands = (command for process in catalog.processes_of(workload.source) for command in process.script.commands)
    is_named = bool(re.search(_NAMES_A_MIGRATION, workload.name))
    return is_named or any(role_of(command, catalog.model.spec) == "migrate" for command in commands)


def _folder(reading: Reading, command: Command) -> str | None:
    """That of the first file or folder that it names, or else where it runs."""
    for word in (*(word.rpartition("=")[2].removeprefix("file://") for word in command.args if "/" in word), "."):
        if (path := command.place.find(word, reading.index)) is not None:
            return posixpath.dirname(path) if reading.index.is_file(path) else path
    return None


def _is_late(reading: Reading, when: Moment, words: str) -> bool:
    """By the names of its job and step, its own words, and the comments above each."""
    texts = [when.job.id, when.step.name, words]
    for at in (when.job.at, when.step.at, *when.places):
        if text := reading.peek(at.path):
            above = (text.line(number) for number in range(max(at.line - 3, 1), at.line + 2))
            texts += (line.partition("#")[2] for line in above)
    return bool(re.search(_LATE, " ".join(texts)))
