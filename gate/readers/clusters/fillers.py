"""Patterns for the values of manifests that a tool fills in on their way to the cluster."""

import re
from collections.abc import Iterator

from gate.readers.reading import Reading
from policies.model.repository import Model
from policies.model.shell import Command
from policies.model.substitutions import image_named

_ANY_IMAGE = r"(?<=\bimage: ).+"
_ANY_VARIABLE = r"\$[A-Za-z_]\w*"


def filled_by_tools(reading: Reading, model: Model) -> tuple[str, ...]:
    patterns = {*_built_by_skaffold(reading)}
    for run in model.runs():
        if any(command.program == "kubectl" for command in run.commands):
            patterns.update(filter(None, map(_filled_by, run.commands)))
    for step in (step for job in model.jobs() for step in job.steps if step.action == "azure/k8s-deploy"):
        patterns.update(map(image_named, step.inputs["images"].text.split() if "images" in step.inputs else ()))
    return tuple(sorted(filter(None, patterns)))


def _filled_by(command: Command) -> str:
    if command.program == "envsubst":
        return _ANY_VARIABLE
    if command.program in ("yq", "jq"):
        sets_image = any(re.search(r"\.image\b[\s)]*\|?=(?!=)", arg) for arg in command.args)
    else:
        sets_image = command.program == "kubectl" and {"set", "image", "--local"} <= {*command.args}
    return _ANY_IMAGE if sets_image else ""


def _built_by_skaffold(reading: Reading) -> Iterator[str]:
    """It gives each artifact a tag, and perhaps a registry."""
    for text in filter(None, map(reading.peek, reading.index.named("skaffold.yaml"))):
        yield from map(image_named, re.findall(r"""\bimage: *["']?([\w./:-]+)""", text.value))
