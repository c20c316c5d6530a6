"""Why Kustomize will not build an overlay, and where that was written."""

import posixpath
import re

from gate.clients.programs import ProgramFailed
from gate.errors import CannotCheck
from gate.render.kustomize.overlays import Overlay, Reference
from gate.render.names import seen_from
from gate.render.scratch import Broken
from policies.apiserver.unknowns import is_unknown
from policies.model.files import MANIFEST_SUFFIXES, FileIndex
from policies.model.source import Location

# A generator with `behavior: merge` or `replace` that finds nothing. Kustomize prints its Go structures.
_NOTHING_TO_MERGE = r"merging from generator .*?Kind:\W*(\w+).*?Name:\W*([\w.-]+).*does not exist"
# The real build may have what this one lacks, and a file that is not YAML is reported by itself.
_NOT_ITS_FAULT = r"(?i)plugin|function|MalformedYAML|yaml: line"


def missing_file(index: FileIndex, reference: Reference, error: CannotCheck) -> CannotCheck:
    """A folder with no near match may be there once a scaffold has been copied to its place."""
    from difflib import get_close_matches

    if reference.path is None or is_unknown(reference.name):
        return error
    folder, name = posixpath.split(reference.path)
    beside = {seen_from(folder, path).partition("/")[0] for path in index.under(folder)}
    if name.endswith(MANIFEST_SUFFIXES):
        return Broken(error, "kustomization", reference.node.at, "Correct the name, add the file, or remove the entry.")
    near = get_close_matches(name, beside - {name}, 1, 0.75)
    return Broken(error, "kustomization", reference.node.at, f"Did you mean `{near[0]}`?") if near else error


def explained(overlay: Overlay, error: CannotCheck) -> CannotCheck:
    if not isinstance(error, ProgramFailed) or error.program == "helm" or not overlay.top:
        return error
    if overlay.absent or re.search(_NOT_ITS_FAULT, error.said):
        return error
    written = [node for layer in reversed(overlay.layers) for node in layer.root.descendants()]
    if found := re.search(r"unknown field \W*(\w+)", error.said):
        places = [node.key_at for node in written if node.path[-1] == found[1]]
    elif found := re.search(_NOTHING_TO_MERGE, error.said):
        places = [node.at for node in written if node.text == found[2] and str(node.path[0]).endswith("Generator")]
        error = CannotCheck(f"a generator is to change {found[1]}/{found[2]}, and no base has that")
    else:
        places = []
    return Broken(error, "kustomization", next(iter(places), Location(overlay.top.path)))
