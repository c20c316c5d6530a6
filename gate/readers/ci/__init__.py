"""GitHub Actions and GitLab CI."""

import posixpath
import re

from gate.readers.reading import Reading
from policies.model.pipeline import Pipeline
from policies.model.repository import Model

_WORKFLOW = r"\.github/workflows/[^/]+\.ya?ml"
_ACTION = r"(?:\.github/.+/)?action\.ya?ml"
_GITLAB = r"\.gitlab-ci\.yml"


def read_pipelines(reading: Reading, model: Model) -> Model:
    paths = [path for path in reading.find("deployed", "test", "example") if path.endswith((".yml", ".yaml"))]
    prefix = re.escape(posixpath.join(reading.index.project, ""))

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

        pipelines += read_github(reading, workflows, actions)
    if configurations := found(_GITLAB, r"gitlab-ci\.ya?ml$"):
        from gate.readers.ci.gitlab import read_gitlab

        pipelines += read_gitlab(reading, configurations)
    return model._replace(pipelines=pipelines)
