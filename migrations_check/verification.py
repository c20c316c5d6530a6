"""Plans the checks of a database, and runs them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from migrations_check.checks.assertions import assertion_checks
from migrations_check.checks.drift import drift_checks
from migrations_check.checks.ledgers import is_ledger
from migrations_check.checks.retests import retest_checks
from migrations_check.checks.revision import revision_checks
from migrations_check.checks.structure import structure_checks
from migrations_check.errors import CannotAsk
from migrations_check.inspection import Check, Inspection
from migrations_check.orphans import orphan_checks
from policies.model.database.migration import History
from policies.rule import Gap
from policies.wording import describe_crash

# The cheap ones first, so that a deadline takes the least.
_PLANNERS = (revision_checks, drift_checks, structure_checks, assertion_checks, orphan_checks, retest_checks)


class Outcome(NamedTuple):
    observed: list[object]
    gaps: list[Gap]  # `is_needed` tells unverified from skipped
    checked: Counter[str]


def outcome_of(observed: Iterable[object] = (), gaps: Iterable[Gap] = ()) -> Outcome:
    return Outcome(list(observed), list(gaps), Counter())


def plan(inspection: Inspection) -> Iterator[Check]:
    return (check for planner in _PLANNERS for check in planner(inspection))


def requirement_checks(inspection: Inspection) -> Iterator[Check]:
    """What the code needs of the database, whatever state it was in before."""
    return (check for planner in (revision_checks, drift_checks, assertion_checks) for check in planner(inspection))


def emptiness(inspection: Inspection) -> list[Gap]:
    """A database with no tables is most likely the wrong one, and is no pass."""
    history = inspection.expected.history
    stamps = (history or History("")).version_table.name
    if any(
        table.kind != "view" and table.name.name != stamps and not is_ledger(table) for table in inspection.tables()
    ):
        return []
    what = f"the schema {inspection.tenant}" if inspection.tenant else f"the database {inspection.database.address!r}"
    return [Gap(what, "it has no tables of the application that this user can see", is_needed=True)]


def run_checks(checks: Iterable[Check], starting: Callable[[Check], None] = lambda check: None) -> Outcome:
    """A check that fails is unverified, and the others still run."""
    outcome = outcome_of()
    failures: list[CannotAsk] = []  # in a row
    for check in checks:
        starting(check)
        try:
            # A server that is gone would cost each further check its own connect timeout.
            if [one.cause for one in failures[-2:]] == ["connection"] * 2:
                raise failures[-1]
            for result in check.run():
                (outcome.gaps if isinstance(result, Gap) else outcome.observed).append(result)  # type: ignore[arg-type]
            outcome.checked.update(check.counts)
            failures.clear()
        except CannotAsk as error:
            failures.append(error)
            outcome.gaps.append(Gap(check.name, str(error), is_needed=True))
        except Exception as error:
            outcome.gaps.append(Gap(check.name, describe_crash(error), is_needed=True))
    return outcome
