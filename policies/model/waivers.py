"""When a waiver holds."""

from collections.abc import Iterable

from policies.model.files import matches_path
from policies.model.source import Location
from policies.model.spec import Waiver


def is_valid(waiver: Waiver) -> bool:
    return bool(waiver.rule and waiver.until and waiver.reason)


def reaches(waiver: Waiver, subject: str, locations: Iterable[Location]) -> bool:
    """Any side of a finding will do."""
    if waiver.subject is not None and waiver.subject != subject:
        return False
    if waiver.lines is not None:
        return any(at.path == waiver.path and at.line in waiver.lines for at in locations)
    return waiver.path is None or any(matches_path(waiver.path, at.path) for at in locations)
