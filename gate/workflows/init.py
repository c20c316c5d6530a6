"""`gate init`: a first gate.yaml, and where the repository disagrees with it."""

import os
import posixpath

from gate.errors import UsageError
from gate.readers.reading import Reading
from gate.report.first_spec import first_spec, without_pins
from gate.report.report import Report
from gate.workflows.check import check_files
from gate.workflows.model import read_model
from gate.workflows.projects import spec_path
from gate.workflows.request import Request, configure, locate
from policies.model.spec import Spec


def init(write: bool) -> tuple[str, Report]:
    """The project is the folder where the user stands."""
    request = Request(select=("env", "version"))
    target = locate(request)
    path = spec_path(target.files, target.folder) or posixpath.join(target.folder, "gate.yaml")
    if write and os.path.lexists(os.path.join(target.root, path)):
        raise UsageError(f"{path} is there already; `gate init --print` shows a new one and leaves it alone")
    reading = Reading(target.files, Spec(), target.folder)
    configure(reading, request, target)
    model = read_model(reading)
    text = first_spec(model, reading.environments)
    # Where several things are built, a version that they disagree on may be right for each.
    is_one_service = len({posixpath.dirname(dockerfile.path) for dockerfile in model.dockerfiles}) < 2
    if not write and is_one_service:
        return text, Report()
    report = check_files(request, target._replace(files=target.files.overlaid({path: text.encode()})))
    if not is_one_service:
        drifts = (found for found in report.findings if found.rule == "version/pin-drift" and found.severity == "error")
        text = without_pins(text, {at.line for found in drifts for at in found.locations if at.path == path})
    if not write:
        return text, report
    try:
        with open(os.path.join(target.root, path), "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}") from error
    return text, report
