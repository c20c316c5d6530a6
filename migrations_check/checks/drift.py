"""The schema against the models."""

from collections.abc import Iterator

from migrations_check.inspection import Check, Inspection


def drift_checks(inspection: Inspection) -> Iterator[Check]:
    yield from ()
