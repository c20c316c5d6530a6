"""GitHub Actions and GitLab CI."""

import posixpath
import re

from gate.readers.reading import Reading
from policies.model.files import owner
from policies.model.pipeline import Job, Pipeline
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
    return model._replace(pipelines=pipelines)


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
    def project_of(job: Job) -> str:
        folders = {folder for command in job.commands for folder in command.place.candidates(".")}
        owners = {owner(reading.projects, folder) for folder in folders} - {""}
        return owners.pop() if len(owners) == 1 else ""

    return pipeline._replace(jobs=tuple(job for job in pipeline.jobs if project_of(job) == reading.index.project))
