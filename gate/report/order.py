"""Puts findings in the order of their places, with one for each cause."""

from policies.rule import Finding

_MOST_NAMED = 3


def in_order(findings: list[Finding]) -> list[Finding]:
    # Two projects may find the same fault in a file that they share, and then the graver finding stands.
    by_gravity = sorted(findings, key=lambda finding: finding.severity == "error")
    distinct = {(f.rule, f.message, *_place(f)): f for f in by_gravity}
    alike: dict[object, list[Finding]] = {}
    for finding in sorted(distinct.values(), key=lambda f: (_place(f), f.rule, f.message)):
        # One line of a template or a base makes an object in each environment.
        gist = finding.message.removeprefix(finding.subject) if finding.locations else finding.message
        alike.setdefault((finding.rule, finding.severity, gist, *_place(finding)), []).append(finding)
    return [_merged(*group) for group in alike.values()]


def _place(finding: Finding) -> list[tuple[str, int, int]]:
    return [at[:3] for at in finding.locations[:1]]


def _merged(first: Finding, *others: Finding) -> Finding:
    names = ", ".join(one.subject for one in others[:_MOST_NAMED])
    more = f" and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
    return first._replace(message=f"{first.message} (likewise {names}{more})") if others else first
