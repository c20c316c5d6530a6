"""The formats that a report is printed in. Each is imported only when it is asked for."""

from importlib import import_module

from gate.report.report import Report

FORMATS = {
    "text": "text:plain",
    "excerpts": "excerpts:with_excerpts",
    "json": "data:as_json",
    "sarif": "sarif:as_sarif",
    "github": "annotations:as_annotations",
    "gitlab": "data:as_code_quality",
    "junit": "junit:as_junit",
}


def formatted(report: Report, format: str) -> str:
    module, _, function = FORMATS[format].partition(":")
    text: str = getattr(import_module(f"gate.report.{module}"), function)(report)
    return text
