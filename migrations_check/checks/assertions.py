"""The user's own SQL assertions."""

from collections.abc import Iterator

from migrations_check.inspection import Check, Inspection


def assertion_checks(inspection: Inspection) -> Iterator[Check]:
    yield from ()
