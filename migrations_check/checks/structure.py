"""Triggers, indexes, constraints and sequences."""

from collections.abc import Iterator

from migrations_check.inspection import Check, Inspection


def structure_checks(inspection: Inspection) -> Iterator[Check]:
    yield from ()
