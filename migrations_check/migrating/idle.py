"""Checks a database on which nothing is pending. Most deploys are such, so it scans no large table."""

from migrations_check.checks.structure import structure_checks
from migrations_check.inspection import Inspection
from migrations_check.migrating.aftermath import Aftermath
from migrations_check.migrating.baseline import Runner, cheap_keys, left_unasked
from migrations_check.orphans import keys_of, orphan_checks
from migrations_check.verification import emptiness, requirement_checks


def examine_idle(inspection: Inspection, stamps: tuple[str, ...] | None, run: Runner) -> Aftermath:
    """Nothing ran, so all damage is old. What the code needs of the database must still hold."""
    needs = run(requirement_checks(inspection))
    keys = keys_of(inspection)
    cheap = cheap_keys(inspection, keys)
    damage = run([*structure_checks(inspection), *orphan_checks(inspection, cheap)])
    needs.gaps.extend((*emptiness(inspection), *(gap._replace(is_needed=False) for gap in damage.gaps)))
    needs.gaps.extend(left_unasked(len(keys) - len(cheap)))
    needs.checked.update(damage.checked)
    return Aftermath(needs, damage.observed, (), stamps)
