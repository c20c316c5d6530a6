"""GitHub Actions workflow commands, which show as annotations on a run and on its diff."""

from gate.report.report import Report
from gate.report.text import described, details, old_damage, printable, summary


def as_annotations(report: Report) -> str:
    lines = []
    for finding in report.findings:
        where = {}
        for at in finding.locations[:1]:
            where = {"file": at.path, "line": str(at.line), "col": str(at.column)}
        lines.append(_command(finding.severity, {**where, "title": finding.rule}, finding.message, *details(finding)))
    lines += (_command("error", {"title": "unverified"}, described(gap)) for gap in report.unverified)
    if report.skipped:
        lines.append(_command("notice", {"title": "skipped"}, *map(described, report.skipped)))
    notices = {"old damage": old_damage(report), "note": report.notes}
    lines += (_command("notice", {"title": title}, *texts) for title, texts in notices.items() if texts)
    return "\n".join((*lines, summary(report))) + "\n"


def _command(level: str, properties: dict[str, str], *message: str) -> str:
    settings = (f"{key}={_data(value).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items())
    return f"::{level} {','.join(settings)}::{'%0A'.join(map(_data, message))}"


def _data(text: str) -> str:
    return printable(text).replace("%", "%25")
