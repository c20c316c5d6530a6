"""What the rules on a container in its pod share."""

from collections.abc import Iterable, Iterator

from policies.model.topology import grouped
from policies.rule import Finding


def joined(findings: Iterable[Finding]) -> Iterator[Finding]:
    """One for each line to change, with the other sides of every container that it breaks."""
    by_line = grouped((finding.locations[0][:3], finding) for finding in findings)
    for alike in by_line.values():
        places = {at[:3]: at for finding in alike for at in finding.locations}
        yield min(alike, key=lambda one: one.severity != "error")._replace(locations=tuple(places.values())[:8])
