"""kubectl's commands and flags, as `scripts/generate_kubectl_tables.py` read them from real binaries.

A version is its minor number: 34 is 1.34. What the oldest or newest tabled version has is taken to last beyond it.
"""

import json
import os
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, NamedTuple

EVER = range(100)
NEVER = range(0)

# What kubectl's source has gained since the newest tabled binary, in the table's own form.
_DETACH_KEYS = {"flags": {"detach-keys": {"in": [36]}}}
_NEWER: Mapping[str, Mapping[str, Any]] = {
    "": {"flags": {"as-user-extra": {"in": [35]}}},
    "attach": _DETACH_KEYS,
    "run": _DETACH_KEYS,
    "config set-context": {"flags": {"namespace": {"short": "n", "short_in": [35]}}},
    "diff": {"flags": {"show-secrets": {"type": "bool", "in": [36]}}},
    "explain": {
        "flags": {
            "max-depth": {"type": "int", "in": [37]},
            "recursive": {"type": "bool", "short": "R", "short_in": [37]},
        }
    },
}


class Flag(NamedTuple):
    name: str
    short: str = ""
    type: Literal["text", "bool", "int", "duration", "list", "pairs"] = "text"
    optional: bool = False  # it stands alone, so a value needs `=`
    versions: range = EVER
    short_versions: range = EVER
    deprecated: range = NEVER
    formats: Mapping[str, range] = {}  # for `--output`


class Subcommand(NamedTuple):
    name: str  # as `rollout restart`; empty for kubectl itself
    flags: Mapping[str, Flag]  # by spelling, as `--namespace` and `-n`, with the global ones
    children: Mapping[str, str]  # a word or its alias, to the command's whole name


def tabled() -> range:
    versions = _table()["versions"]
    return range(versions[0], versions[-1] + 1)


def command_names() -> list[str]:
    return [name for name in _table()["commands"] if name]


@cache
def subcommand(name: str) -> Subcommand:
    commands = _table()["commands"]
    entries: dict[str, Any] = {"help": {"short": "h", "type": "bool"}}
    for owner in ("", name):  # a command's own flag hides the global one, short form and all
        entries |= commands[owner].get("flags", {}) | _NEWER.get(owner, {}).get("flags", {})
    flags = [_flag(long, entry) for long, entry in entries.items()]
    spellings = {f"--{flag.name}": flag for flag in flags} | {f"-{flag.short}": flag for flag in flags if flag.short}
    children = {
        word: child
        for child, entry in commands.items()
        if child and child.rpartition(" ")[0] == name
        for word in (child.rpartition(" ")[2], *entry.get("aliases", ()))
    }
    return Subcommand(name, spellings, children)


def _flag(name: str, entry: Mapping[str, Any]) -> Flag:
    formats = (format.partition("@") for format in entry.get("formats", "").split())
    return Flag(
        name,
        entry.get("short", ""),
        entry.get("type", "text"),
        entry.get("optional", entry.get("type") == "bool"),
        _span(entry.get("in")),
        _span(entry.get("short_in")),
        _span(entry["deprecated"]) if "deprecated" in entry else NEVER,
        {format: range(int(since or 0), EVER.stop) for format, _, since in formats},
    )


def _span(seen: list[int] | None) -> range:
    if not seen:
        return EVER
    return range(0 if seen[0] == tabled()[0] else seen[0], EVER.stop if seen[-1] >= tabled()[-1] else seen[-1] + 1)


@cache
def _table() -> Any:
    with open(os.path.join(os.path.dirname(__file__), "../../tables/kubectl.json"), "rb") as file:
        return json.load(file)
