"""Plain text, with `path:line:column` first, as editors and logs expect."""

import re
from collections.abc import Iterator, Sequence

from gate.report.order import MOST_NAMED
from gate.report.report import Report
from policies.model.source import UNKNOWN, Location
from policies.rule import Finding, Gap
from policies.wording import some_of

_SKIPS_SHOWN = 10
# Control characters, and those that turn the direction of text around.
_UNPRINTABLE = "[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def plain(report: Report) -> str:
    return "".join(f"{printable(line)}\n" for line in plain_lines(report))


def plain_lines(report: Report) -> Iterator[str]:
    for finding in report.findings:
        where = f"{place(finding.locations[0])}: " if finding.locations else ""
        yield f"{where}{finding.severity}: {finding.message} [{finding.rule}]"
        yield from (f"  {line}" for line in details(finding))
    yield from gap_lines(report)
    yield summary(report)


def details(finding: Finding) -> list[str]:
    others = (f"{place(at)}: {at.label or 'takes part'}" for at in finding.locations[1:])
    return [*others, f"fix: {finding.fix}"]


def place(at: Location) -> str:
    return f"{at.path}:{at.line}:{at.column}"


def described(gap: Gap) -> str:
    return f"{gap.what}: {gap.why}"


def gap_lines(report: Report) -> Iterator[str]:
    yield from (f"old damage: {line}" for line in old_damage(report))
    yield from (f"note: {note}" for note in report.notes)
    skipped = _by_reason(report.skipped)
    yield from (f"skipped: {some_of(whats, MOST_NAMED)}: {why}" for why, whats in skipped[:_SKIPS_SHOWN])
    if more := sum(len(whats) for _, whats in skipped[_SKIPS_SHOWN:]):
        yield f"skipped: {more} more, which `--format json` lists"
    yield from (f"unverified: {some_of(whats, MOST_NAMED)}: {why}" for why, whats in _by_reason(report.unverified))


def old_damage(report: Report) -> list[str]:
    old = report.preexisting if report.is_of_migration else ()
    lines = [f"{finding.message} [{finding.rule}]" for finding in old[:_SKIPS_SHOWN]]
    return lines + [f"{len(old) - len(lines)} more, which `--format json` lists"] * (len(old) > len(lines))


def _by_reason(gaps: Sequence[Gap]) -> list[tuple[str, list[str]]]:
    whats: dict[str, list[str]] = {}
    for gap in gaps:
        whats.setdefault(gap.why, []).append(gap.what)
    return list(whats.items())


def summary(report: Report) -> str:
    errors = sum(finding.severity == "error" for finding in report.findings)
    counts = [_counted(errors, "errors"), _counted(len(report.findings) - errors, "warnings")]
    old = "from before the migration" if report.is_of_migration else "already in the base"
    others = {"unverified": report.unverified, "waived": report.waived, old: report.preexisting}
    counts += [f"{len(listed)} {name}" for name, listed in others.items() if listed]
    checked = ", ".join(_counted(number, kind) for kind, number in report.checked.items())
    return f"{report.verdict}: {', '.join(counts)}; checked {checked or 'nothing'}"


def printable(text: str) -> str:
    """A file's name or text must not be able to move the cursor, or start a line of its own."""
    safe = text if text.isprintable() else re.sub(_UNPRINTABLE, lambda found: ascii(found[0])[1:-1], text)
    return safe.replace(UNKNOWN, "…")


def _counted(number: int, plural: str) -> str:
    plural = "requirement lists" if plural == "requirements" else plural
    return f"{number} {re.sub('(?<=x)es$|s$', '', plural) if number == 1 else plural}"
