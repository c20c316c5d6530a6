"""Settings laid over a chart or a Kustomize base, which their tools ignore without a word when they fit nothing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from policies.model.kubernetes import KubeObject
from policies.model.node import Node
from policies.model.source import Value


class UnreadValue(NamedTuple):
    chart: str
    key: Value  # with dots
    meant: Value | None = None  # the like key that a template does read, and where


class BuiltOverlay(NamedTuple):
    folder: str
    layers: Sequence[Node]  # its kustomizations, its own last
    objects: Sequence[KubeObject]
    is_whole: bool  # all that it draws on is written in the repository
    texts: Callable[[], Sequence[str]]  # of its files
    written_names: Callable[[str], Sequence[str]]  # of a kind, before any prefix or suffix
