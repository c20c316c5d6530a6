"""The application's Python modules."""

from collections.abc import Mapping
from typing import NamedTuple


class Module(NamedTuple):
    path: str


class Code(NamedTuple):
    modules: Mapping[str, Module] = {}  # by path
