"""What a deploy changes on its way out, so that the file is not what the cluster gets."""

import posixpath
import re
from collections.abc import Iterator

from gate.readers.reading import Reading
from policies.model.repository import Model
from policies.model.substitutions import replaced_texts
from policies.rule import Finding, Gap

_ABOUT_VALUES = ("env/", "version/")
_ABOUT_POLICY = ("policy/", "wiring/")
_BETWEEN_OBJECTS = (
    *("wiring/service-selector", "wiring/backend-port", "wiring/missing-reference", "wiring/hook-order"),
    "wiring/target-port",
)
_IMAGE_TO_POD = (
    *("wiring/loopback-bind", "wiring/probe-port", "wiring/run-as-non-root", "wiring/container-command"),
    "wiring/mount-hides-files",
)
ABOUT_ABSENCE = ("env/missing-variable", "env/service-variable")


def without_unknowns(reading: Reading, model: Model, findings: list[Finding]) -> Iterator[Finding]:
    patterns = replaced_texts(model) if findings else ()
    for finding in findings:
        doubtful = next((at for at in finding.locations if at.doubtful), None)
        if doubtful and finding.rule in ABOUT_ABSENCE:
            why = "whether its containers lack variables depends on values that are not known; give them in gate.yaml"
            reading.skipped.append(Gap(doubtful.path, why, doubtful.path))
        elif not _is_replaced(reading, finding, patterns):
            yield finding


def _is_replaced(reading: Reading, finding: Finding, patterns: tuple[str, ...]) -> bool:
    if not patterns or not finding.locations or not finding.rule.startswith(_ABOUT_VALUES):
        return False
    at = finding.locations[0]
    text = reading.texts.get(at.path) if ("pipelines", at.path) not in reading.checked else None
    line = text.line(at.line)[:1000] if text and at.path.endswith((".yaml", ".yml", ".json", ".env")) else ""
    spans = (found.span() for pattern in patterns for found in re.finditer(pattern, line))
    return any(start < at.column - 1 + at.length and at.column <= end for start, end in spans)


def may_be_overridden(reading: Reading, finding: Finding) -> bool:
    is_doubtful = any(at.doubtful for at in finding.locations) and not _is_built_in(reading, finding)
    return finding.rule.startswith((*_ABOUT_VALUES, *_ABOUT_POLICY)) and is_doubtful


def _is_built_in(reading: Reading, finding: Finding) -> bool:
    """Two objects of a chart that nothing deploys disagree, and not through a default that an install may replace."""
    lone = (chart for one in reading.environments if not one.is_real for chart in one.charts if not chart.release)
    owns = tuple(posixpath.join(one.chart.text, "templates/") for one in lone if not one.repository)
    if finding.rule in _IMAGE_TO_POD:  # or the chart and its image do. A loopback bind fails on any port
        sides = finding.locations[:1] if finding.rule == "wiring/loopback-bind" else finding.locations
        texts = ((at, at.path.startswith(owns) and reading.peek(at.path)) for at in sides if at.doubtful)
        return bool(owns) and all(text and "{{" not in text.line(at.line) for at, text in texts)
    return finding.rule in _BETWEEN_OBJECTS and finding.locations[0].path.startswith(owns)
