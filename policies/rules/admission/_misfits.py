"""What decoding refused, as findings."""

from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Finding, Gap
from policies.rules.admission._problems import findings


def misfit_findings(model: Model, kind: str) -> Iterator[Finding | Gap]:
    for destination in model.destinations:
        for submission in destination.submissions:
            # A custom workload's CRD often leaves its template open, and then only its Pod is refused.
            for one in (submission, submission.pod) if submission.pod else (submission,):
                if one.misfits:
                    yield from findings(destination, one, (misfit for misfit in one.misfits if misfit.kind == kind))
