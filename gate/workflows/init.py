"""`gate init`: a first gate.yaml, and where the repository disagrees with it."""

import os
import posixpath

from gate.errors import UsageError
from gate.readers.reading import Reading
from gate.report.first_spec import first_spec, without_lines
from gate.report.report import Report
from gate.workflows.check import check_files
from gate.workflows.model import read_model
from gate.workflows.projects import spec_path
from gate.workflows.request import Request, configure, locate
from policies.model.spec import Spec

_ABOUT_PINS = ("env", "version")


def init(write: bool) -> tuple[str, Report]:
    """The project is the folder where the user stands."""
    request = Request(select=(*_ABOUT_PINS, "admission", "policy", "secret", "syntax", "wiring"))
    target = locate(request)
    path = spec_path(target.files, target.folder) or posixpath.join(target.folder, "gate.yaml")
    if write and os.path.lexists(os.path.join(target.root, path)):
        raise UsageError(f"{path} is there already; `gate init --print` shows a new one and leaves it alone")
    reading = Reading(target.files, Spec(), target.folder)
    configure(reading, request, target)
    model = read_model(reading)
    text = first_spec(model, reading.environments)

    def checked(spec: str) -> Report:
        return check_files(request, target._replace(files=target.files.overlaid({path: spec.encode()})))

    # A folder that nothing is seen to deploy may hold alternatives or left-overs, as errors in it would suggest.
    latest = checked(text)
    faulty = {at.path for found in latest.findings if found.severity == "error" for at in found.locations} - {path}
    if (fewer := first_spec(model, reading.environments, faulty) if faulty else text) != text:
        text, latest = fewer, checked(fewer)
    report = latest._replace(findings=[one for one in latest.findings if one.rule.startswith(_ABOUT_PINS)])
    # Each line is a guess. One that the repository contradicts must not block it until someone confirms the line.
    while disputed := _disputed(latest, path):
        text = without_lines(text, disputed)
        # Other lines may name the same variable, and take the blame next.
        is_about_names = any(found.rule == "env/assumed-name" for found in latest.findings)
        latest = checked(text) if is_about_names else Report()
    if not write:
        return text, report
    try:
        with open(os.path.join(target.root, path), "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}") from error
    return text, report


def _disputed(report: Report, path: str) -> set[int]:
    errors = (
        one for one in report.findings if one.severity == "error" and one.rule.startswith((*_ABOUT_PINS, "secret"))
    )
    return {at.line for found in errors for at in found.locations if at.path == path}
