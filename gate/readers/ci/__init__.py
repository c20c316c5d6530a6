"""GitHub Actions and GitLab CI."""

import posixpath
import re
from collections import Counter
from copy import copy
from itertools import compress

from gate.readers.reading import Reading
from policies.model.files import owner
from policies.model.pipeline import Pipeline, Step
from policies.model.repository import Model

_WORKFLOW = r"\.github/workflows/[^/]+\.ya?ml"
_ACTION = r"(?:\.github/.+/)?action\.ya?ml"
_GITLAB = r"\.gitlab-ci\.yml"


def read_pipelines(reading: Reading, model: Model) -> Model:
    """The repository's pipelines serve each project in it, with the jobs that work in that project's folder."""
    project = reading.index.project
    own = [path for path in reading.find("deployed", "test", "example") if path.endswith((".yml", ".yaml"))]
    pipelines = _read(reading, project, own)
    if project and project in reading.projects:
        above = [path for path in reading.index.paths if path.startswith((".github/", ".gitlab-ci"))]
        faults, skipped = len(reading.faults), len(reading.skipped)
        pipelines += (_own_jobs(reading, found) for found in _read(reading, "", above))
        del reading.faults[faults:], reading.skipped[skipped:]  # the root's to report
    elif not project and len(reading.projects) > 1:
        pipelines = [_own_jobs(reading, found) for found in pipelines]
    if reading.pasted:
        pipelines = [_as_excerpt(found) if _is_excerpt(reading, found.path) else found for found in pipelines]
    return model._replace(pipelines=pipelines)


def _is_excerpt(reading: Reading, path: str) -> bool:
    """Whether it is pasted text with parts left out, or jobs and steps without the rest of their file."""
    text = reading.texts.get(path) if path in reading.pasted else None
    is_whole = text and re.search(r"(?m)^(name|stages):|^[\"']?on[\"']?:(?! push\njobs:)", text.value)
    return bool(text) and (path in reading.fragments or not is_whole)


def _as_excerpt(pipeline: Pipeline) -> Pipeline:
    """What it seems to lack may be in the rest."""
    jobs = tuple(job._replace(is_partial=True) for job in pipeline.jobs)
    return pipeline._replace(jobs=jobs, occasions=(), blanks=(), absences=())


def read_symbolically(reading: Reading, paths: list[str]) -> list[Pipeline]:
    """These pipelines once more, with all their jobs, and with symbols for their unknown values."""
    again = copy(reading)
    again.is_symbolic, again.faults, again.skipped, again.effort = True, [], [], Counter()
    return [found for root in dict.fromkeys((reading.index.project, "")) for found in _read(again, root, paths)]


def _read(reading: Reading, root: str, paths: list[str]) -> list[Pipeline]:
    prefix = re.escape(posixpath.join(root, ""))

    def found(pattern: str, when_named: str) -> list[str]:
        return [
            path
            for path in paths
            if re.fullmatch(prefix + pattern, path) or (path in reading.named and re.search(when_named, path))
        ]

    pipelines: list[Pipeline] = []
    workflows, actions = found(_WORKFLOW, rf"(^|/){_WORKFLOW}$"), found(_ACTION, r"(^|/)action\.ya?ml$")
    if workflows or actions:
        from gate.readers.ci.github import read_github

        pipelines += read_github(reading, root, workflows, actions)
    if configurations := found(_GITLAB, r"gitlab-ci\.ya?ml$"):
        from gate.readers.ci.gitlab import read_gitlab

        pipelines += read_gitlab(reading, root, configurations)
    return pipelines


def _own_jobs(reading: Reading, pipeline: Pipeline) -> Pipeline:
    """A job that serves several projects is the root's, and each of them sees the steps that concern it."""
    project, jobs = reading.index.project, []
    for job in pipeline.jobs:
        served = [_projects_of(reading, step) for step in job.steps]
        owners = set().union(*served)
        if owners == {project} or (not project and len(owners) != 1):
            jobs.append(job)
        elif project in owners:
            is_kept = (
                project in own or bool(s.uses and "setup" not in s.uses.text)
                for s, own in zip(job.steps, served, strict=True)
            )
            jobs.append(job._replace(steps=tuple(compress(job.steps, is_kept)), is_partial=True))
    whole = {job.id for job in jobs if any(job is original for original in pipeline.jobs)}
    return pipeline._replace(
        jobs=tuple(jobs),
        blanks=tuple(blank for blank in pipeline.blanks if blank.arrivals[-1].job.id in whole),
        absences=tuple(absence for absence in pipeline.absences if absence.job in whole),
        elsewhere=tuple(job for job in pipeline.jobs if job.id not in whole),
    )


def _projects_of(reading: Reading, step: Step) -> set[str]:
    """The nested projects that it works in, or whose files it builds or deploys."""
    paths: list[str] = []
    for command in step.script.commands:
        paths += command.place.candidates(".")
        for arg in command.args if command.program in ("kubectl", "helm", "kustomize", "docker") else ():
            paths += (
                command.place.candidates(arg.rpartition("=")[2]) if "/" in arg or command.program == "docker" else ()
            )
    return {owner(reading.projects, path) for path in paths} - {""}
