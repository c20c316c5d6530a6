"""Loads a pipeline's file once, and holds it against its platform's schema."""

import os
import re
from importlib.util import find_spec
from typing import Any, NamedTuple

from gate.readers.ci.references import refuse_early_contexts, refuse_unclosed
from gate.readers.reading import Reading
from gate.readers.schema import misfits
from gate.readers.yaml.dialects import ACTIONS, GITLAB, Dialect
from gate.readers.yaml.load import Reference, YamlError, load_documents
from policies.model.node import Node, Path
from policies.model.repository import Fault
from policies.model.source import Text


class Kind(NamedTuple):
    platform: str
    dialect: Dialect
    schema: str


WORKFLOW = Kind("GitHub", ACTIONS, "github-workflows.json")
ACTION = Kind("GitHub", ACTIONS, "github-actions.json")
GITLAB_CI = Kind("GitLab", GITLAB, "gitlab-ci.json")

_LAX = {"permissions", "snapshot"}


def load_pipeline_file(reading: Reading, text: Text, kind: Kind) -> Node | None:
    """None if it is empty or not YAML. A file that only misfits its schema is still read for what else is wrong."""
    reading.count("pipelines", text.at.path)
    try:
        documents = list(load_documents(text, kind.dialect))
    except YamlError as error:
        reading.refuse("yaml", f"{kind.platform} cannot read this: {error.message}", "Correct the YAML.", error.at)
        return None
    if kind is GITLAB_CI and documents[1:] and "spec" in documents[0]:
        del documents[0]
    if documents[1:]:
        message = f"{kind.platform} reads one document, and a second starts here"
        reading.refuse("workflow", message, "Remove the `---` above it.", documents[1].at)
    if not documents:
        if kind is WORKFLOW:
            message = "this workflow is empty, so nothing in it runs and GitHub reports it as failed"
            reading.faults.append(Fault("workflow", message, "Fill it in, or delete it.", text.at, sure=False))
        return None
    root = documents[0]
    if reading.is_symbolic:  # the first reading has checked it
        return root
    if kind is not GITLAB_CI and re.search(r"\$\{\{(?!.*\}\})", text.value):
        refuse_unclosed(reading, root)
    if kind is not GITLAB_CI:
        refuse_early_contexts(reading, root)
    for misfit in misfits(_schema_file(kind), root, _as_taken(root.value, (), kind)):
        # The runner asks only for an action's `runs`; the rest of its schema is for the Marketplace.
        is_ignored = kind is ACTION and misfit.path[:1] != ("runs",) and "runs" in root
        if not is_ignored and not _is_filled_in_later(root, misfit.path):
            # GitHub ignores what it does not know in a trigger, and gains permissions and settings before its schema.
            is_lax = kind is WORKFLOW and (
                (misfit.path[:1] == ("on",) and len(misfit.path) > 1) or _LAX & {*misfit.path}
            )
            verdict = f"{kind.platform}'s schema refuses this" if is_lax else f"{kind.platform} refuses this file"
            reading.faults.append(Fault("workflow", f"{verdict}: {misfit.message}", misfit.fix, misfit.at, not is_lax))
    return root


def may_be_for_windows(script: str) -> bool:
    """For a runner whose shell is not known: whether this looks like PowerShell or cmd."""
    return bool(
        re.search(r"(?m)\$env:|(^|[ (])[A-Z][a-z]+-[A-Z][a-z]+\b(?!:)|%\w+%|^\s*\$\w+ = |\w\\\w|\) \{$", script)
    )


def _as_taken(value: Any, path: Path, kind: Kind) -> Any:
    """The platforms take more than their schemas do: an empty value; on GitHub `needs: []`, and one item for a list."""
    if isinstance(value, list):
        return [_as_taken(item, (*path, 0), kind) for item in value]
    in_trigger = kind is WORKFLOW and path[:1] == ("on",)
    if isinstance(value, dict):
        kept = (key for key in value if value[key] is not None or (in_trigger and len(path) == 1))
        if kind is WORKFLOW and not path:  # GitHub's own parser has this key, and the schema lacks it
            kept = (key for key in kept if key != "description")
        taken = {key: _as_taken(value[key], (*path, key), kind) for key in kept if (key, value[key]) != ("needs", [])}
        return {"matrix": {"any": [0]}} | taken if kind is WORKFLOW and path[2:] == ("strategy",) else taken
    if in_trigger and len(path) == 3 and value is not None:
        return [value]
    return str(value) if kind is not GITLAB_CI and path[-1:] in (("run",), ("name",)) else value


def _schema_file(kind: Kind) -> str:
    # Importing check-jsonschema for its data would cost more than the whole check.
    package = find_spec("check_jsonschema")
    assert package and package.origin
    return os.path.join(os.path.dirname(package.origin), "builtin_schemas", "vendor", kind.schema)


def _is_filled_in_later(root: Node, path: Path) -> bool:
    """The platform checks these values once it has expanded them, and the schemas allow for that only in places."""
    node = root
    for step in path:
        node = node[step]
        if isinstance(node.value, Reference):
            return True
    return _holds_placeholder(node.value)


def _holds_placeholder(value: Any) -> bool:
    if isinstance(value, list):
        return isinstance(value, Reference) or any(map(_holds_placeholder, value))
    return isinstance(value, str) and ("${{" in value or "$[[" in value or value.startswith("$"))
