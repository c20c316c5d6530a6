"""SARIF 2.1.0, within what GitHub code scanning takes."""

import json
from urllib.parse import quote

from gate import __version__
from gate.report.report import Report, fingerprints
from gate.report.text import described
from policies.model.source import Location
from policies.registry import load_rule
from policies.rule import Finding

_MAX_RESULTS = 25_000
_MAX_RELATED = 100


def as_sarif(report: Report) -> str:
    findings = sorted(report.findings, key=lambda finding: finding.severity != "error")[:_MAX_RESULTS]
    gaps = {"error": report.unverified, "note": report.skipped}
    notes = [{"level": level, "message": {"text": described(gap)}} for level in gaps for gap in gaps[level]]
    run = {
        "tool": {
            "driver": {
                "name": "Infragate",
                "semanticVersion": __version__,
                "rules": [_rule(rule_id) for rule_id in sorted({finding.rule for finding in findings})],
            }
        },
        "columnKind": "unicodeCodePoints",
        "invocations": [{"executionSuccessful": not report.unverified, "toolExecutionNotifications": notes}],
        "results": list(map(_result, findings, fingerprints(findings))),
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(rule_id: str) -> dict[str, object]:
    rule = load_rule(rule_id)
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.explanation[:1024]},
        "help": {"text": rule.explanation},
        "defaultConfiguration": {"level": rule.severity},
    }


def _result(finding: Finding, fingerprint: str) -> dict[str, object]:
    first, *others = finding.locations or [Location(".")]
    related = list(enumerate(others[:_MAX_RELATED], 1))
    # GitHub shows another side only where the message links to it, so a user's own brackets must not be links.
    links = "".join(f" [{_escaped(at.label or at.path)}]({number})" for number, at in related)
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": _escaped(f"{finding.message}. {finding.fix}") + links},
        "locations": [_location(first)],
        "relatedLocations": [{"id": number, **_location(at)} for number, at in related],
        "partialFingerprints": {"infragate/v1": fingerprint},
    }


def _location(at: Location) -> dict[str, object]:
    region = {"startLine": at.line, "startColumn": at.column, "endLine": at.line}
    artifact = {"uri": quote(at.path, errors="surrogateescape")}
    physical = {"artifactLocation": artifact, "region": region | {"endColumn": at.column + max(at.length, 1)}}
    return {"physicalLocation": physical, **({"message": {"text": at.label}} if at.label else {})}


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
