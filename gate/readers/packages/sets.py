"""Chooses the files and commands to read packages from."""

import posixpath
from collections.abc import Iterator

from gate.readers.packages.commands import read_installs
from gate.readers.packages.projects import declares_packages, project_folder, read_projects
from gate.readers.reading import Reading
from policies.model.files import parents
from policies.model.packages import PackageSet
from policies.model.repository import Model


def read_sets(reading: Reading, model: Model, found: list[str]) -> Iterator[PackageSet]:
    paths = {path for path in found if declares_packages(path)}
    # Code that is checked by itself still depends on what the folders above it declare.
    if folders := {posixpath.dirname(path) for path in found if path.endswith(".py")}:
        above = {parent for folder in folders for parent in parents(folder + "/_")}
        paths |= {path for path in reading.index.paths if declares_packages(path) and project_folder(path) in above}
    if reading.spec.required_packages and paths:  # any list of the project may be the one that has them
        lists = filter(declares_packages, reading.index.under(reading.index.project))
        paths |= {path for path in lists if reading.index.purpose(path) == "deployed"}
    yield from read_projects(reading, paths)
    yield from read_installs(reading, model)
    if reading.spec.forbidden_packages or reading.spec.required_packages:
        for path in found:
            if posixpath.basename(path) in ("package.json", "go.mod"):
                from gate.readers.packages.other_languages import read_other_language

                with reading.guard(path):
                    yield from read_other_language(reading, path)
