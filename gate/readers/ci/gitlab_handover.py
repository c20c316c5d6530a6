"""The variables that a GitLab job reads, and that only another job sets."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from policies.model.blanks import Blank, Cause
from policies.model.node import Node
from policies.model.pipeline import Job
from policies.model.source import UNKNOWN, Value


def lost_variables(jobs: Sequence[Job], nodes: Mapping[str, Node], shared: Node) -> Iterator[tuple[str, Blank]]:
    """Each with its reader's id. `shared` holds the variables of the whole pipeline."""
    offers = {job.id: _offers(job, nodes[job.id]) for job in jobs}
    setters: dict[str, list[str]] = {}
    for job_id, names in offers.items():
        for name in names:
            setters.setdefault(name, []).append(job_id)
    for job in jobs:
        if job.receives is None or not job.steps:
            continue
        reports = [offers.get(other, {}) for other in job.receives if other in nodes and _reports(nodes[other])]
        if any(
            UNKNOWN in report or all(cause != "report-cut-off" for cause, _ in report.values()) for report in reports
        ):
            continue  # a report whose lines are not all in sight may hold anything
        step = job.steps[0]
        written = (node for owner in (shared, nodes[job.id]["variables"]) for _, node in owner.items())
        in_variables = (Value(name, node.at) for node in written for name in re.findall(r"\$\{?(\w+)", node.text))
        for read in (*step.script.free, *in_variables):
            others = [other for other in setters.get(read.text, ()) if other != job.id]
            if read.text in step.env.values or read.text in offers[job.id] or not others:
                continue
            if any(report[read.text][0] == "report-cut-off" for report in reports if read.text in report):
                continue
            owner = min(others, key=lambda other: (offers[other][read.text][0] == "other-job", other not in job.needs))
            cause, value = offers[owner][read.text]
            # A project's variable of that name cannot be seen, but it would not also be worked out by an earlier job.
            is_sure = not step.env.open or cause != "other-job" or (owner in job.needs and not value.known)
            if is_sure or owner in job.needs:
                yield job.id, Blank(cause, f"${read.text}", read.at, owner, value.at, is_sure=is_sure)


def _reports(node: Node) -> list[str]:
    return [posixpath.basename(file.text) for file in node["artifacts"]["reports"]["dotenv"].one_or_many()]


def _offers(job: Job, node: Node) -> dict[str, tuple[Cause, Value]]:
    """What the job sets, with the reason why a job that lacks it would."""
    offers: dict[str, tuple[Cause, Value]] = {}
    for name, value in node["variables"].items():
        offers[name] = ("other-job", value.as_value())
    for step in job.steps:
        own = (pair for pair in step.script.assignments if pair[1].at.path == step.at.path)
        offers |= {name: ("other-job", value) for name, value in own}
        for file, written in step.script.written:
            is_reported = any(posixpath.basename(file) == name or re.search("[$*]", name) for name in _reports(node))
            for line in written.text.splitlines() if is_reported or file.endswith("env") else ():
                name = line.removeprefix("export ").partition("=")[0]
                if is_reported or name not in {read.text for read in step.script.free}:
                    offers[UNKNOWN if UNKNOWN in name else name] = (
                        "report-cut-off" if is_reported else "no-report",
                        written,
                    )
    return offers
