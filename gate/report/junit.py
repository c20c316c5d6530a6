"""JUnit XML: an error is a failure, what was not verified is an error, and a warning is a skipped case."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gate.report.report import Report
from gate.report.text import details, place, printable, summary


def as_junit(report: Report) -> str:
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name="infragate")
    names: Counter[str] = Counter()

    def add(group: str, name: str, path: str, outcome: str, *lines: str) -> None:
        names[name] += 1  # GitLab drops a case whose name it has seen
        unique = name if names[name] == 1 else f"{name} ({names[name]})"
        case = SubElement(suite, "testcase", classname=group, name=printable(unique), file=printable(path))
        if outcome:
            SubElement(case, outcome, message=printable(lines[0])).text = "\n".join(map(printable, lines))

    for finding in report.findings:
        first = finding.locations[0] if finding.locations else None
        name = f"{finding.rule} at {place(first) if first else finding.subject}"
        outcome = "failure" if finding.severity == "error" else "skipped"
        message = f"{finding.severity}: {finding.message}"
        add(finding.rule, name, first.path if first else "", outcome, message, *details(finding))
    for group, outcome, gaps in (("unverified", "error", report.unverified), ("skipped", "skipped", report.skipped)):
        for gap in gaps:
            add(group, gap.what, gap.path, outcome, gap.why)
    if report.verdict == "pass":
        add("gate", "verdict", "", "")
    suite.set("tests", str(len(suite)))
    for count, outcome in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        suite.set(count, str(len(suite.findall(f"*/{outcome}"))))
    SubElement(suite, "system-out").text = summary(report)
    indent(suites)
    document: bytes = tostring(suites, "us-ascii", xml_declaration=True)
    return document.decode() + "\n"
