"""Reads what Helm and Kustomize print."""

from functools import cache
from typing import Any

from gate.errors import CannotCheck
from gate.readers.manifests import objects_in
from gate.readers.yaml.dialects import KUBERNETES
from gate.readers.yaml.load import YamlError, load_documents
from gate.render.places import At
from policies.model.kubernetes import KubeObject
from policies.model.node import Node
from policies.model.source import Location, Text


@cache
def values_printed(text: str, source: str) -> tuple[Any, ...]:
    """Environments have most of their objects in common, so they share these values, and nothing may change them."""
    try:
        return tuple(node.value for node in load_documents(Text(text, Location("")), KUBERNETES))
    except YamlError as error:
        raise CannotCheck(f"what {source} renders to is not YAML: {error.message}") from error


def documents_printed(output: bytes) -> list[str]:
    """By Kustomize."""
    return [f"{text}\n" for text in output.decode(errors="replace").removesuffix("\n").split("\n---\n")]


def objects_printed(documents: list[str]) -> list[KubeObject]:
    """The caller gives them their places."""
    values = (value for text in documents for value in values_printed(text, "it"))
    return [found for value in values for found in objects_in(Node(value, At(Location(""))))]
