"""Puts findings in the order of their places, with one for each cause."""

import re

from policies.rule import Finding
from policies.wording import some_of

MOST_NAMED = 3


def in_order(findings: list[Finding]) -> list[Finding]:
    # Two projects may find the same fault in a file that they share, and then the graver finding stands.
    by_gravity = sorted(findings, key=lambda finding: finding.severity == "error")
    distinct = {(f.rule, f.message, *_place(f)): f for f in by_gravity}
    alike: dict[object, list[Finding]] = {}
    for finding in sorted(distinct.values(), key=lambda f: (_place(f), f.rule, f.message)):
        # One line of a template or a base makes an object in each environment.
        gist = finding.message.removeprefix(_object_of(finding)) if finding.locations else finding.message
        # One value, as under `commonLabels`, may fill several fields of an object.
        is_value = finding.rule == "admission/invalid-value" and finding.locations[0].length
        cause = finding.fix if is_value else gist
        alike.setdefault((finding.rule, finding.severity, cause, *_place(finding)), []).append(finding)
    return [_merged(*group) for group in alike.values()]


def _place(finding: Finding) -> list[tuple[str, int, int]]:
    return [at[:3] for at in finding.locations[:1]]


def _object_of(finding: Finding) -> str:
    """The `Kind/name` that its message starts with, if any."""
    found = re.match(r"[A-Z]\w+/[\w.-]+", finding.message)
    return found[0] if found else ""


def _merged(first: Finding, *others: Finding) -> Finding:
    _, *subjects = dict.fromkeys(map(_object_of, (first, *others)))
    return first._replace(message=f"{first.message} (likewise {some_of(subjects, MOST_NAMED)})") if subjects else first
