"""The variables that a GitLab job reads, and that only another job sets."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from policies.model.blanks import Blank, Cause
from policies.model.node import Node
from policies.model.pipeline import Job
from policies.model.source import UNKNOWN, Value

# A project's variables cannot be seen. One of these, which another job works out, is hardly among them.
_OF_A_BUILD = r"(?i)TAG|VERSION|IMAGE|SHA|DIGEST|BUILD|RELEASE"

_Offers = dict[str, tuple[Cause, Value]]  # what a job sets, with the reason why another job would lack it


def lost_variables(jobs: Sequence[Job], nodes: Mapping[str, Node], shared: Node) -> Iterator[tuple[str, Blank]]:
    """Each with its reader's id. `shared` holds the variables of the whole pipeline."""
    offers = {job.id: _offers(job, nodes[job.id]) for job in jobs}
    setters: dict[str, list[str]] = {}
    for job_id, names in offers.items():
        for name in names:
            setters.setdefault(name, []).append(job_id)
    for job in jobs:
        reports = [offers.get(other, {}) for other in job.receives or () if other in nodes and _reports(nodes[other])]
        if job.receives is None or not job.steps or any(map(_may_hold_more, reports)):
            continue
        given = {name for report in reports for name, (cause, _) in report.items() if cause == "report-cut-off"}
        written = (node for owner in (shared, nodes[job.id]["variables"]) for _, node in owner.items())
        in_variables = (Value(name, node.at) for node in written for name in re.findall(r"\$\{?(\w+)", node.text))
        reads = {read.text: read for read in (*in_variables, *job.steps[0].script.free)}
        for name, read in reads.items():
            if name in job.steps[0].env.values or name in offers[job.id] or name in given or name.startswith("CI_"):
                continue
            if name in setters:
                owner = min(setters[name], key=lambda one: (offers[one][name][0] == "other-job", one not in job.needs))
                yield from _set_elsewhere(job, read, owner, *offers[owner][name])
            elif near := tuple(other for other in given - reads.keys() if _is_alike(name, other)):
                yield job.id, Blank("unset", f"${name}", read.at, others=near)


def _set_elsewhere(job: Job, read: Value, owner: str, cause: Cause, value: Value) -> Iterator[tuple[str, Blank]]:
    is_of_build = owner in job.needs and bool(re.search(_OF_A_BUILD, read.text))
    is_worked_out = is_of_build and (cause == "no-report" or not value.known)
    is_sure = cause == "report-cut-off" or is_worked_out or not job.steps[0].env.open
    if is_sure or is_of_build:
        yield job.id, Blank(cause, f"${read.text}", read.at, owner, value.at, is_sure=is_sure)


def _is_alike(name: str, other: str) -> bool:
    shorter, longer = sorted((one.replace("_", "").upper() for one in (name, other)), key=len)
    return longer.endswith(shorter) and bool(re.search(_OF_A_BUILD, shorter))


def _may_hold_more(report: _Offers) -> bool:
    return UNKNOWN in report or all(cause == "other-job" for cause, _ in report.values())


def _reports(node: Node) -> list[str]:
    return [posixpath.basename(file.text) for file in node["artifacts"]["reports"]["dotenv"].one_or_many()]


def _offers(job: Job, node: Node) -> _Offers:
    offers: _Offers = {name: ("other-job", value.as_value()) for name, value in node["variables"].items()}
    for step in job.steps:
        had = {read.text for read in step.script.free}  # so they come from the project, or from a report
        for name, value in step.script.assignments:
            if value.at.path == step.at.path and name not in had:
                offers[name] = ("other-job", value)
        for file, written in step.script.written:
            is_reported = any(posixpath.basename(file) == name or re.search("[$*]", name) for name in _reports(node))
            for line in written.text.splitlines() if is_reported or re.search(r"\w\.?env$", file) else ():
                name = line.removeprefix("export ").partition("=")[0]
                if is_reported or name not in had:
                    cause: Cause = "report-cut-off" if is_reported else "no-report"
                    offers[UNKNOWN if UNKNOWN in name else name] = (cause, written)
    return offers
