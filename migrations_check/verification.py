"""Plans the checks of a database, and runs them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from migrations_check.checks.assertions import assertion_checks
from migrations_check.checks.drift import drift_checks
from migrations_check.checks.revision import revision_checks
from migrations_check.checks.structure import structure_checks
from migrations_check.errors import CannotAsk
from migrations_check.inspection import Check, Inspection
from migrations_check.orphans import orphan_checks
from policies.rule import Gap

# The cheap ones first, so that a deadline takes the least.
_PLANNERS = (revision_checks, drift_checks, structure_checks, assertion_checks, orphan_checks)


class Outcome(NamedTuple):
    observed: list[object]
    gaps: list[Gap]  # `is_needed` tells unverified from skipped
    checked: Counter[str]


def plan(inspection: Inspection) -> Iterator[Check]:
    return (check for planner in _PLANNERS for check in planner(inspection))


def run_checks(checks: Iterable[Check], starting: Callable[[Check], None] = lambda check: None) -> Outcome:
    """A check that fails is unverified, and the others still run."""
    outcome = Outcome([], [], Counter())
    for check in checks:
        starting(check)
        try:
            for result in check.run():
                (outcome.gaps if isinstance(result, Gap) else outcome.observed).append(result)  # type: ignore[arg-type]
            outcome.checked.update(check.counts)
        except CannotAsk as error:
            outcome.gaps.append(Gap(check.name, str(error), is_needed=True))
    return outcome
