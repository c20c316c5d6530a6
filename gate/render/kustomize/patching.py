"""Applies the patches and images that a Flux HelmRelease lists under `postRenderers`. They are data, and no program."""

from collections.abc import Sequence

from gate.clients.renderers import kustomize_build
from gate.render.printed import documents_printed, objects_printed
from gate.render.scratch import as_stream, as_yaml, temporary_copy
from policies.model.kubernetes import KubeObject
from policies.model.node import Node


def patched(objects: list[KubeObject], post_renderers: Sequence[Node]) -> list[KubeObject]:
    """Each object keeps the places that it had. Hooks and `crds/` are patched as well."""
    distinct = {_identity(one): one for one in objects}
    patches = [
        {"patch": entry["patch"].text, "target": entry["target"].value}
        for renderer in post_renderers
        for entry in renderer["patches"]
    ]
    images = [entry.value for renderer in post_renderers for entry in renderer["images"]]
    if not objects or not (patches or images):
        return objects
    kustomization = as_yaml({"resources": ["chart.yaml"], "patches": patches, "images": images})
    with temporary_copy({"kustomization.yaml": kustomization, "chart.yaml": as_stream(distinct.values())}) as root:
        printed = kustomize_build(root, "")
    pairs = ((one, distinct.get(_identity(one), objects[0])) for one in objects_printed(documents_printed(printed)))
    return [one._replace(node=Node(one.node.value, before.node.document)) for one, before in pairs]


def _identity(one: KubeObject) -> tuple[str, str, str]:
    return one.kind, one.namespace, one.name
