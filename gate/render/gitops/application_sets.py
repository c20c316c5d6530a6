"""The Applications that an ApplicationSet generates, as far as the repository tells."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

from gate.render.gitops.deliveries import Surroundings, Unread, known_path
from gate.render.gitops.placeholders import Parameters, filled, normalized
from gate.render.places import documents_in, scalar_text
from policies.model.files import parents
from policies.model.kubernetes import KubeObject
from policies.model.node import Node
from policies.model.selectors import selects
from policies.model.source import UNKNOWN

_MAX_APPLICATIONS = 2000
_OF_THE_CLUSTER = ("clusters", "clusterDecisionResource", "pullRequest", "scmProvider", "plugin")


def applications_of(found: KubeObject, around: Surroundings) -> Iterator[KubeObject | Unread]:
    spec = found.node["spec"]
    generators = _Generators(around, is_go=spec["goTemplate"].value is True)
    for generator in spec["generators"]:
        try:
            if re.search(r"\b(?:sources?|destination):", spec["templatePatch"].text):
                raise Unread("its `templatePatch` changes what is deployed, and the gate does not run it")
            own = next((options["template"].value for _, options in generator.items() if options["template"]), None)
            template = _merged(spec["template"].value, own)
            for parameters in islice(generators.parameters(generator), _MAX_APPLICATIONS):
                node = Node(filled(template, parameters, generators.is_go), spec.document, spec["template"].path)
                name = node["metadata"]["name"].text
                yield found._replace(node=node, kind="Application", name=name or found.name)
        except Unread as unread:
            yield unread


class _Generators:
    def __init__(self, around: Surroundings, is_go: bool) -> None:
        self._around, self.is_go = around, is_go

    def parameters(self, generator: Node) -> Iterator[Parameters]:
        selector = generator["selector"]
        terms = (term for term in selector["matchExpressions"] if term["key"].text)
        wanted = {
            "matchLabels": {key: label.text for key, label in selector["matchLabels"].items()},
            "matchExpressions": [term.value | {"values": [one.text for one in term["values"]]} for term in terms],
        }
        for one in self._unselected(generator):
            if UNKNOWN in one or selects(wanted, {key: scalar_text(value) for key, value in one.items()}):
                yield one

    def _unselected(self, generator: Node) -> Iterator[Parameters]:
        if generator["list"]["elementsYaml"]:
            raise Unread("its `elementsYaml` is a template, which the gate does not run")
        yield from (element.value for element in generator["list"]["elements"] if isinstance(element.value, dict))
        if generator["git"]:
            yield from (self._with_values(one, generator["git"]) for one in self._git(generator["git"]))
        first, second = generator["matrix"]["generators"][0], generator["matrix"]["generators"][1]
        for outer in self.parameters(first) if first else ():
            inner = Node(filled(second.value, outer, self.is_go, keeps_others=True), second.document, second.path)
            yield from (_merged(one, outer) for one in self.parameters(inner))
        if generator["merge"]:
            yield from self._merge(generator["merge"])
        # These stand for any number of Applications, which differ only in what is not known.
        for options in (generator[name] for name in _OF_THE_CLUSTER if name in generator):
            yield self._with_values({UNKNOWN: True}, options)

    def _merge(self, options: Node) -> Iterator[Parameters]:
        base, *others = [list(self.parameters(one)) for one in options["generators"]] or [[]]
        opening = "{{." if self.is_go else "{{"
        keys = [opening + key.text + "}}" for key in options["mergeKeys"]]
        for one in base:
            for other in (other for some in others for other in some):
                own, theirs = filled(keys, one, self.is_go), filled(keys, other, self.is_go)
                if UNKNOWN in str(own + theirs):
                    raise Unread("which of its generators' parameters are merged, only the cluster knows")
                one = _merged(one, other) if own == theirs else one
            yield one

    def _with_values(self, parameters: Parameters, options: Node) -> Parameters:
        values = filled(options["values"].value, parameters, self.is_go)
        return parameters | {"values": values} if values else parameters

    def _git(self, options: Node) -> Iterator[Parameters]:
        index, url = self._around.files, options["repoURL"].text
        is_files = not options["directories"]
        entries = list(options["files" if is_files else "directories"])
        patterns = [(known_path(one["path"].text), one["exclude"].value is True) for one in entries]
        folders = () if is_files else {folder for path in index.paths for folder in parents(path) if folder}
        candidates = index.paths if is_files else sorted(f for f in folders if not re.search(r"(?:^|/)\.", f))
        matching = ([is_out for pattern, is_out in patterns if _matches(pattern, one, is_files)] for one in candidates)
        paths = [path for path, found in zip(candidates, matching, strict=True) if found and not any(found)]
        for path in paths:
            if any(not pattern.startswith("*") for pattern, _ in patterns):
                self._around.repositories.note(url, path, options.at.path)
        # With an empty path, this only refuses another repository.
        self._around.path_in(url, options["no path"], options["revision"].text)
        for path in paths:
            about = _path_parameters(*posixpath.split(path)) if is_files else _path_parameters(path)
            prefix = options["pathParamPrefix"].text
            about = {prefix: about} if prefix else about
            documents = documents_in(self._around.text(path))[:1] if is_files else []
            given = [item.value for document in documents for item in document.one_or_many()] or [{}]
            yield from (one | about for one in given if isinstance(one, dict))


def _path_parameters(folder: str, file: str = "") -> Parameters:
    name = posixpath.basename(folder)
    path = {"path": folder, "basename": name, "basenameNormalized": normalized(name), "segments": folder.split("/")}
    return {"path": path | ({"filename": file, "filenameNormalized": normalized(file)} if file else {})}


def _matches(pattern: str, path: str, is_file: bool) -> bool:
    """For files, `*` crosses folders, as it does by default in Argo CD."""
    is_deep_enough = is_file or "**" in pattern or path.count("/") == pattern.count("/")
    return is_deep_enough and (fnmatchcase(path, pattern) or fnmatchcase(path, pattern.replace("**/", "")))


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merged(under.get(key), value) for key, value in over.items()}
    return under if over in (None, "") else over
