"""`gate init`: a first gate.yaml, and where the repository disagrees with it."""

import os
import posixpath

from gate.errors import UsageError
from gate.readers.reading import Reading
from gate.report.first_spec import first_spec
from gate.report.report import Report
from gate.workflows.check import check_files
from gate.workflows.model import read_model
from gate.workflows.projects import spec_path
from gate.workflows.request import Request, locate
from policies.model.spec import Spec


def init(write: bool) -> tuple[str, Report]:
    """The project is the folder where the user stands."""
    request = Request(select=("env", "version"))
    target = locate(request)
    path = spec_path(target.files, target.folder) or posixpath.join(target.folder, "gate.yaml")
    if write and os.path.lexists(os.path.join(target.root, path)):
        raise UsageError(f"{path} is there already; `gate init --print` shows a new one and leaves it alone")
    reading = Reading(target.files, Spec(), target.folder)
    text = first_spec(read_model(reading), reading.environments)
    if not write:
        return text, Report()
    report = check_files(request, target._replace(files=target.files.overlaid({path: text.encode()})))
    try:
        with open(os.path.join(target.root, path), "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}") from error
    return text, report
