"""What Helm refuses for a reason that can be pointed at."""

import re
from collections.abc import Iterable

from gate.readers.reading import Reading
from gate.readers.yaml.dialects import KUBERNETES
from gate.readers.yaml.load import YamlError, load_documents
from gate.render.helm.charts import Chart
from gate.render.helm.origins import Release
from gate.render.helm.output import Piece
from gate.render.helm.schemas import SCHEMA, Complaint
from policies.model.cluster import Cluster
from policies.model.source import UNKNOWN, Location, Text
from policies.model.submission import field_name


def refuse_values(reading: Reading, chart: Chart, release: Release, found: Iterable[Complaint]) -> None:
    """One finding for each value, though it fits none of several forms."""
    by_keys: dict[object, list[Complaint]] = {}
    for complaint in found:
        by_keys.setdefault(complaint.keys, []).append(complaint)
    schema = chart.files[SCHEMA].path if SCHEMA in chart.files else ""
    for first, *others in by_keys.values():
        given = (release.values.at(first.keys[:depth]) for depth in range(len(first.keys), 0, -1))
        node = next((node for node in given if node is not None), None)
        at = node.key_at if node is not None else Location(schema) if schema else release.at
        said = ", or ".join(dict.fromkeys(one.message for one in (first, *others)))
        name = f"`{field_name(first.keys)}`" if first.keys else "the top level"
        fix = "Correct its spelling, or remove it." if first.is_about_key else f"Give it a value that {SCHEMA} allows."
        reading.refuse("chart", f"Helm refuses these values: by the chart's schema, {name} {said}", fix, at)


def refuse_version(reading: Reading, release: Release, cluster: Cluster) -> None:
    text = release.templates.text("Chart.yaml")
    at = text.locate(max(text.value.find("kubeVersion"), 0)) if text else release.at
    first, last = cluster.minors[0], cluster.minors[-1]
    versions = f"1.{first}" + (f" to 1.{last}" if last != first else "")
    message = f"Helm refuses this chart: its `kubeVersion` does not allow Kubernetes {versions}"
    reading.refuse("chart", message, "Widen `kubeVersion`, or use a release of the chart that fits the cluster.", at)


def refuse_output(reading: Reading, release: Release, piece: Piece) -> None:
    line, why = _broken_line(piece.text)
    text = release.templates.text(piece.template)
    at = _line_like(text, piece.text.split("\n")[:line]) if text else release.at
    fix = "Correct the indentation, or quote the value; `helm template --debug` prints what it renders to."
    message = f"Helm refuses this chart: what `{text.at.path if text else piece.template}` renders to {why}"
    reading.refuse("chart", message, fix, at)


def unreadable_at(chart: Chart, said: str) -> Location | None:
    """The place in the repository of what Helm refuses with any values."""
    if found := re.search(r"parse error (?:at|in) \(([^:()]+):(\d+)", said):
        is_own = any(file.path == found[1] for file in chart.files.values())
        return Location(found[1], int(found[2])) if is_own else None
    found = re.search(r"cannot load (\w+\.yaml)(?:.*?line (\d+))?|validation: chart\.metadata", said)
    file = chart.files.get(found[1] or "Chart.yaml") if found and "subchart" not in said else None
    return Location(file.path, int(found[2] or 1)) if found and file and file.path else None


def _broken_line(rendered: str) -> tuple[int, str]:
    try:
        documents = list(load_documents(Text(rendered, Location("")), KUBERNETES))
    except YamlError as error:
        return error.at.line, f"is not YAML: {error.message}"
    for document in documents:
        for key, node in document["metadata"]["annotations"].items():
            if isinstance(node.value, dict | list):
                return node.at.line, f"has an annotation `{key}` that is not text"
    return 1, "is not a Kubernetes object"


def _line_like(template: Text, lines: list[str]) -> Location:
    """The template's line for the last of these rendered ones, or what follows the last one that it spells out."""
    for distance, line in enumerate(reversed(lines)):
        start = re.match(rf" *(?:- +)?[^\s:{UNKNOWN}]+:", line)
        found = list(re.finditer(rf"(?m)^{re.escape(start[0])}.*\n?", template.value)) if start else []
        if found:
            earlier = sum(other.startswith(start[0]) for other in lines[: len(lines) - distance - 1] if start)
            one = found[min(earlier, len(found) - 1)]
            return template.locate(min(one.end(), len(template.value) - 1) if distance else one.start())
    return template.at
