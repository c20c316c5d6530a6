"""Chooses the files and commands to read packages from."""

import posixpath
from collections.abc import Iterator

from gate.readers.packages.commands import read_installs
from gate.readers.packages.projects import declares_packages, project_folder, read_projects
from gate.readers.reading import Reading
from policies.model.files import is_inside, parents
from policies.model.packages import UNREADABLE, PackageSet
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
    known = len(reading.faults)
    yield from read_projects(reading, paths)
    yield from (installs := list(read_installs(reading, model)))
    for number, fault in enumerate(reading.faults[known:], known):
        if fault.format == "requirements" and _is_passed_over(reading, fault.at.path, installs):
            reading.faults[number] = fault._replace(sure=False)
    if reading.spec.forbidden_packages or reading.spec.required_packages:
        for path in found:
            if posixpath.basename(path) in ("package.json", "go.mod"):
                from gate.readers.packages.other_languages import read_other_language

                with reading.guard(path):
                    yield from read_other_language(reading, path)


def _is_passed_over(reading: Reading, path: str, installs: list[PackageSet]) -> bool:
    """The images that hold this requirements file install other lists, and no command is seen to install this one."""
    images = [one for one in installs if any(is_inside(path, held) for held in one.holds)]
    if not (images and path.endswith(".txt")) or path in reading.index.deployed:
        return False
    is_read = any(one.unknown and one.unknown.label == UNREADABLE for one in installs)
    return not is_read and all((one.declared or one.locked) and one.takes == "nothing" for one in images)
