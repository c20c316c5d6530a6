"""Sorts a revision's operations by what became of them."""

from collections.abc import Sequence

from migrations_check.comparing.claims import Step
from policies.model.database.migration import Operation, Revision
from policies.model.database.standing import HalfApplied, Standing

_UNLISTED = ("set", "commit", "rebuild_table")


def half_applied_by_fates(
    revision: Revision, steps: Sequence[Step], fates: dict[int, bool], standing: Standing, is_stamped: bool
) -> HalfApplied:
    def those(fate: bool | None) -> tuple[Operation, ...]:
        chosen = (step.operation for step in steps if fates.get(step.number) is fate)
        is_gap = fate is False and is_stamped
        return tuple(one for one in chosen if one.kind not in _UNLISTED and (is_gap or not one.is_inline))

    listed = those(True), those(False), those(None)
    return HalfApplied(revision.id, revision.at, is_stamped, *listed, stamps=standing.stamps or ())
