"""The built-in kinds and types, as `scripts/generate_kubernetes_tables.py` wrote them. A row is parsed when needed."""

import json
import os
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from policies.model.cluster import SUPPORTED


class BuiltinKind(NamedTuple):
    type: str
    plural: str
    namespaced: bool
    minors: Sequence[int]  # the first and the last version that have it
    off: bool = False  # served only by a cluster that turns it on
    deprecated: int = 0


class Struct(NamedTuple):
    """A field's type is a scalar's name, a struct's (which has a dot), or either after `[]` or `{}`."""

    fields: Mapping[str, str]
    keeps: Sequence[str] = ()  # the fields in which an empty value is not the same as none
    defaults: Mapping[str, Any] = {}  # `{}` stands for a struct with its own defaults
    minors: Mapping[str, Sequence[int]] = {}  # the fields that only some versions have


@cache
def _rows() -> dict[str, str]:
    with open(os.path.join(os.path.dirname(__file__), "../../tables/kubernetes.tsv"), encoding="utf-8") as file:
        return {key: row for key, _, row in (line.partition("\t") for line in file)}


@cache
def struct(name: str) -> Struct:
    return Struct(**json.loads(_rows()[name]))


@cache
def versions_of(kind: str) -> Mapping[str, BuiltinKind]:
    """By apiVersion. Empty for a kind that is not built in."""
    row = _rows().get(kind, "{}") if _is_kind(kind) else "{}"
    return {api_version: BuiltinKind(**entry) for api_version, entry in json.loads(row).items()}


def kind_names() -> list[str]:
    return list(filter(_is_kind, _rows()))


@cache
def served_by_default(minor: int) -> frozenset[tuple[str, str]]:
    """Each apiVersion and kind."""
    entries = ((api_version, kind, entry) for kind in kind_names() for api_version, entry in versions_of(kind).items())
    return frozenset(
        (api_version, kind) for api_version, kind, entry in entries if not (entry.off or lacking(entry.minors, [minor]))
    )


@cache
def groups() -> frozenset[str]:
    return frozenset(json.loads(_rows()["groups"]))


def lacking(span: Sequence[int], minors: Sequence[int]) -> list[int]:
    """Those of `minors` that are outside a span. One that reaches an end of the table is taken to go on beyond it."""
    first, last = span
    has_start, has_end = first > SUPPORTED[0], last < SUPPORTED[-1]
    return [minor for minor in minors if (has_start and minor < first) or (has_end and minor > last)]


def is_beyond_table(minors: Sequence[int]) -> bool:
    return not any(minor in SUPPORTED for minor in minors)


def _is_kind(key: str) -> bool:
    return key[:1].isupper()
