"""What a deploy changes on its way out, so that the file is not what the cluster gets."""

import re
from collections.abc import Iterator

from gate.readers.reading import Reading
from policies.model.repository import Model
from policies.model.source import UNKNOWN
from policies.rule import Finding, Gap

_ABOUT_VALUES = ("env/", "version/")
ABOUT_ABSENCE = ("env/missing-variable", "env/service-variable")
_SUBSTITUTION = r"(?:^|[;\s])s([^\w\s\\])\^?((?:\\.|(?!\1).){4,}?)\$?\1"


def without_unknowns(reading: Reading, model: Model, findings: list[Finding]) -> Iterator[Finding]:
    patterns = _replaced_texts(model) if findings else []
    for finding in findings:
        doubtful = next((at for at in finding.locations if at.doubtful), None)
        if doubtful and finding.rule in ABOUT_ABSENCE:
            why = "whether its containers lack variables depends on values that are not known; give them in gate.yaml"
            reading.skipped.append(Gap(doubtful.path, why, doubtful.path))
        elif not _is_replaced(reading, finding, patterns):
            yield finding


def _replaced_texts(model: Model) -> list[str]:
    """Patterns for what `sed` replaces in the runs that deploy."""
    runs = (run for run in model.runs() if any(command.program in ("kubectl", "helm") for command in run.commands))
    scripts = (arg for run in runs for command in run.commands if command.program == "sed" for arg in command.args)
    return sorted({pattern for script in scripts for pattern in _patterns(script)})


def _is_replaced(reading: Reading, finding: Finding, patterns: list[str]) -> bool:
    if not patterns or not finding.locations or not finding.rule.startswith(_ABOUT_VALUES):
        return False
    at = finding.locations[0]
    text = reading.texts.get(at.path) if ("pipelines", at.path) not in reading.checked else None
    line = text.line(at.line)[:1000] if text and at.path.endswith((".yaml", ".yml", ".json", ".env")) else ""
    spans = (found.span() for pattern in patterns for found in re.finditer(pattern, line))
    return any(start < at.column - 1 + at.length and at.column <= end for start, end in spans)


def may_be_overridden(finding: Finding) -> bool:
    return finding.rule.startswith(_ABOUT_VALUES) and any(at.doubtful for at in finding.locations)


def _patterns(script: str) -> Iterator[str]:
    """Plain text and one trailing `.*` are understood, and no other regular expression is run."""
    for found in re.finditer(_SUBSTITUTION, script):
        plain = re.sub(r"\\(.)", r"\1", found[2].removesuffix(".*"))
        if UNKNOWN not in plain and len(plain) > 3:
            yield re.escape(plain) + ".*" * found[2].endswith(".*")
