"""A Flux Kustomization, and the sources that Flux's objects name."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from gate.readers.manifests import looks_like_manifest
from gate.render.gitops.deliveries import Delivery, Surroundings, Unread, known, known_path
from gate.render.names import kustomization_in, seen_from
from gate.render.places import Assembled
from policies.model.files import is_inside, parents
from policies.model.kubernetes import Amendment, KubeObject, Sources
from policies.model.node import Node
from policies.model.source import UNKNOWN

_BOOTSTRAPPED = "flux-system"  # the source that `flux bootstrap` makes for the repository that it is run on
_REVISION_KEYS = ("commit", "name", "semver", "tag", "branch")  # the first that is set counts
_KUSTOMIZE_FIELDS = ("namePrefix", "nameSuffix", "patches", "images", "components")


def from_kustomization(found: KubeObject, around: Surroundings) -> Delivery:
    spec = found.node["spec"]
    sources = Sources(found.name, known(spec["targetNamespace"].text), context=cluster_of(found), is_restricted=False)
    try:
        folder = path_in_source(found, spec["sourceRef"], spec["path"], around)
    except Unread as unread:
        return Delivery(found, sources, (unread,))
    fields: dict[str, Any] = {key: spec[key].value for key in _KUSTOMIZE_FIELDS if spec[key].value}
    fields |= {"namespace": spec["targetNamespace"].text} if spec["targetNamespace"].text else {}
    labels = spec["commonMetadata"]["labels"]
    fields |= {"labels": [{"pairs": labels.value}]} if labels.value else {}
    if spec["ignoreMissingComponents"].value and "components" in fields:
        paths = ((one, posixpath.normpath(f"{folder or '.'}/{one.text}")) for one in spec["components"])
        fields["components"] = [one.value for one, path in paths if around.files.is_folder(path)]
    if not kustomization_in(around.files, folder):
        fields["resources"] = [f"./{seen_from(folder, path)}" for path in dict.fromkeys(_resources(folder, around))]
        if not fields["resources"] and "components" not in fields:
            return Delivery(found, sources)
    parts = (((), spec), (("namespace",), spec["targetNamespace"]), (("labels", 0, "pairs"), labels))
    amendment = Amendment(folder, Node(fields, Assembled(parts)), *_variables(found, around))
    return Delivery(found, sources._replace(overlays=(folder,), amendments=(amendment,)))


def cluster_of(found: KubeObject) -> str:
    config = found.node["spec"]["kubeConfig"]
    return (config["secretRef"] or config["configMapRef"])["name"].text


def source_of(found: KubeObject, reference: Node, around: Surroundings) -> KubeObject | None:
    namespace = reference["namespace"].text or found.namespace or around.namespace
    return around.find(reference["kind"].text, namespace, reference["name"].text)


def path_in_source(found: KubeObject, reference: Node, path: Node, around: Surroundings) -> str:
    kind, name = reference["kind"].text, reference["name"].text
    if kind == "ExternalArtifact":
        return _path_in_artifact(found, name, path, around)
    inner = known_path(path.text)
    if name == _BOOTSTRAPPED and kind == "OCIRepository" and inner and around.files.is_folder(inner):
        return inner  # an artifact that is pushed from this repository
    if not name:
        raise Unread("it names no source")
    if kind != "GitRepository":
        raise Unread(f"it deploys from {kind or 'source'} `{name}`, which is not this repository")
    source = source_of(found, reference, around)
    spec = source.node["spec"] if source else reference["undefined"]
    revision = next((spec["ref"][key].text for key in _REVISION_KEYS if spec["ref"][key]), "")
    if any(is_inside(inner, known_path((one["toPath"] or one["repository"]["name"]).text)) for one in spec["include"]):
        raise Unread(f"GitRepository `{name}` takes `{inner}` from another repository")
    # Its URL is out of date in a fork, and one that is not defined here may be that of a repository yet to be made.
    home = inner if source or around.files.is_folder(inner) else posixpath.dirname(inner)
    # One that is defined elsewhere has no URL to go by, so its name stands for that.
    url = spec["url"].text or f"<GitRepository {name}>"
    if name == _BOOTSTRAPPED and (around.files.is_folder(home) if home else not (source or inner)):
        if not source:
            around.repositories.note(url, inner, path.at.path)
        return around.existing(inner, revision)
    return around.path_in(url, path, revision)


def _path_in_artifact(found: KubeObject, name: str, path: Node, around: Surroundings) -> str:
    """An ArtifactGenerator copies folders of its sources into the artifact."""
    inner, generator = known_path(path.text), around.find("ExternalArtifact", "", name)
    spec = generator.node["spec"] if generator else path["undefined"]
    copies = (copy for one in spec["artifacts"] if one["name"].text == name for copy in one["copy"])
    for copy in sorted(copies, key=lambda one: -len(one["to"].text)):
        taken = re.fullmatch(r"@([\w-]+)/([^*]*?)/?(?:\*\*)?", copy["from"].text)
        target = copy["to"].text[len("@artifact/") :].strip("/")
        reference = next((one for one in spec["sources"] if taken and one["alias"].text == taken[1]), None)
        if taken and reference and reference["kind"].text == "GitRepository" and is_inside(inner, target):
            named = Node(f"{taken[2]}/{inner[len(target) :]}", path.document, path.path)
            return path_in_source(generator or found, reference, named, around)
    raise Unread(f"it deploys from ExternalArtifact `{name}`, which is not known to be made of this repository")


def _resources(folder: str, around: Surroundings) -> Iterator[str]:
    """Flux takes every manifest under the folder, and of a subfolder with a kustomization only that."""
    from pathspec import GitIgnoreSpec

    lists = ((posixpath.dirname(path), around.text(path)) for path in around.files.named(".sourceignore"))
    ignored = [(home, GitIgnoreSpec.from_lines(text.value.splitlines())) for home, text in lists if text]
    for path in around.files.under(folder):
        is_ignored = any(is_inside(path, home) and names.match_file(seen_from(home, path)) for home, names in ignored)
        if is_ignored or path.startswith(".github/"):
            continue
        between = (above for above in reversed(parents(path)) if len(above) > len(folder))
        if overlay := next((above for above in between if kustomization_in(around.files, above)), None):
            yield overlay
        elif path.endswith((".yaml", ".yml")) and (text := around.text(path)) and looks_like_manifest(text):
            yield path


def _variables(found: KubeObject, around: Surroundings) -> tuple[tuple[tuple[str, str], ...] | None, bool]:
    """Those that are known, and whether there may be more. A Secret's values are never put in."""
    options = found.node["spec"]["postBuild"]
    variables: dict[str, str] = {}
    has_more = False
    for reference in options["substituteFrom"]:
        source = source_of(found, reference, around)
        if source is None:
            variables, has_more = dict.fromkeys(variables, UNKNOWN), True
            continue
        for key, value in (*source.node["data"].items(), *source.node["stringData"].items()):
            variables[key] = value.text.replace("\n", "") if source.kind == "ConfigMap" else UNKNOWN
    variables |= {key: value.text.replace("\n", "") for key, value in options["substitute"].items()}
    return tuple(variables.items()) if variables or has_more else None, has_more
