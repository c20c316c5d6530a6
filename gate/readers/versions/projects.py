"""Which of a repository's projects a file or a command belongs to."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from gate.readers.packages.projects import declares_packages, project_folder
from policies.model.files import FileIndex, is_inside, parents
from policies.model.shell import Command

_MARKERS = {
    **dict.fromkeys(("pom.xml", "build.gradle", "build.gradle.kts"), "java"),
    "package.json": "node",
    "go.mod": "go",
}
LANGUAGES = frozenset(("python", *_MARKERS.values()))
_FOLDER_FLAGS = ("-r", "--requirement", "-e", "--project", "--directory", "--prefix", "--cwd", "--dir", "-C", "-f")
_INFRASTRUCTURE = (
    r"(?:^|/)(?:\.|docker|podman|compose|k8s|kube|kustomize|helm|charts?\b|manifests|deploy|infra|ops\b|db\b|database"
    r"|dev\b|local\b|overlays|base\b|env(?:ironment)?s\b).*"
)
_AUXILIARY = r"(?:^|/)(?:tools?|tooling|hack|scripts?|ci|\.ci|\.github|\.devcontainer|contrib|website|benchmarks?)/"


class Projects:
    """A project is a folder with a list of dependencies."""

    def __init__(self, files: FileIndex, paths: Iterable[str]) -> None:
        self.files = files
        self._folders: dict[str, set[str]] = {language: set() for language in LANGUAGES}
        for path in paths:
            folder, _, name = path.rpartition("/")
            if declares_packages(path):
                self._folders["python"].add(project_folder(path))
            elif name in _MARKERS:
                self._folders[_MARKERS[name]].add(folder)

    def of(self, tool: str, path: str) -> str:
        """The project that a file serves. For a database, the folder above those that only hold infrastructure."""
        above = parents(path)
        if tool not in LANGUAGES:
            return re.sub(_INFRASTRUCTURE, "", above[0])
        folders = self._folders[tool]
        nearest = self.around(tool, above[0])
        if nearest is None and len(folders) == 1 and is_inside(only := next(iter(folders)), above[0]):
            return only
        return above[0] if nearest is None else nearest

    def around(self, language: str, path: str) -> str | None:
        return next((folder for folder in (path, *parents(path)) if folder in self._folders[language]), None)

    def worked_on(self, language: str, commands: Sequence[Command]) -> str | None:
        """The one project that these commands work on, going by their folder and the paths that they name."""
        found = set()
        for command in commands:
            named = [value.text for value in command.options(*_FOLDER_FLAGS)]
            named += [arg.partition("[")[0] for arg in command.args if "/" in arg and not arg.startswith("-")]
            paths = [path for name in named if (path := command.place.find(name, self.files)) is not None]
            if not paths and (cwd := command.place.find(".", self.files)) is not None:
                paths = [cwd]
            found |= {self.around(language, path) for path in paths}
        found.discard(None)
        if not found and len(self._folders[language]) <= 1:
            return next(iter(self._folders[language]), self.files.project)
        return found.pop() if len(found) == 1 else None


def is_auxiliary(files: FileIndex, path: str) -> bool:
    """Whether a file is an example, or belongs to a helper that is not the product."""
    inner = posixpath.relpath(path, files.project or ".")
    return files.purpose(path) != "deployed" or bool(re.search(_AUXILIARY, inner))
