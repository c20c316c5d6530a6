"""A rule, and what it reports."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple

from policies.model.repository import Model
from policies.model.source import Location

Severity = Literal["error", "warning"]


class Finding(NamedTuple):
    """`message` says what will happen and `fix` what to do. Neither holds a line number or a secret's value."""

    message: str
    fix: str
    subject: str
    locations: tuple[Location, ...]  # the line to change first, then every other side of the conflict
    severity: Severity = "error"  # never above its rule's
    rule: str = ""  # the registry fills it in


class Gap(NamedTuple):
    """Something that was not checked."""

    what: str
    why: str
    path: str = ""
    unread: tuple[str, ...] = ()  # the files that were skipped whole
    is_needed: bool = False  # from a rule: it had to be checked, so this is `unverified`


class Example(NamedTuple):
    """Two repositories that differ in one file. The tests run both."""

    path: str
    bad: str
    good: str
    beside: Mapping[str, str] = {}
    is_change: bool = False  # `bad` is judged with `good` as its base
    in_cluster: str | None = None  # it takes `--live`, as the user `deployer`, with these manifests in the cluster


class Rule(NamedTuple):
    id: str
    severity: Severity
    summary: str
    explanation: str
    example: Example
    check: Callable[[Model], Iterable[Finding | Gap]]
