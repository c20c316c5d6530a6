"""What decoding refused, as findings."""

from collections.abc import Iterator

from policies.model.repository import Model
from policies.model.submission import Destination, Problem, Submission
from policies.patterns import lazy_pattern
from policies.rule import Finding, Gap
from policies.rules.admission._problems import findings

_CAPITALS = lazy_pattern(r"(?!(TRUE|FALSE|YES|OFF)$)[A-Z][A-Z0-9_]{2,}")


def misfit_findings(model: Model, kind: str) -> Iterator[Finding | Gap]:
    for destination in model.destinations:
        for submission in destination.submissions:
            # A custom workload's CRD often leaves its template open, and then only its Pod is refused.
            for one in (submission, submission.pod) if submission.pod else (submission,):
                if one.misfits:
                    own = [_weighed(destination, one, misfit) for misfit in one.misfits if misfit.kind == kind]
                    yield from findings(destination, one._replace(misfits=own), own)


def _weighed(destination: Destination, submission: Submission, misfit: Problem) -> Problem:
    """Where nothing shows how a file is deployed, a word in capitals is probably there to be replaced."""
    environment = destination.environment
    is_deployed = environment.spec or (environment.sources and environment.sources.is_real)
    if misfit.kind == "wrong-type" and not is_deployed and _CAPITALS.fullmatch(submission.written(misfit.path).text):
        return misfit._replace(
            fix=f"If it is a placeholder, replace it before the deploy. {misfit.fix}", is_warning=True
        )
    return misfit
