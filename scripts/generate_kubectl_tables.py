"""Writes policies/tables/kubectl.json from real kubectl binaries, one for each minor version.

    python scripts/generate_kubectl_tables.py .tools/bin/kubectl-1.*

Every call asks for help, so none reaches a cluster. Help hides a flag's type, whether its value is optional, and
deprecated flags altogether: those are read from how kubectl refuses a probe.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

TABLE = Path(__file__).parent.parent / "policies/tables/kubectl.json"

Entry = dict[str, Any]

# Flags that no tabled version's help shows, and how the commands to try them on start. To find more, search
# k8s.io/kubectl and k8s.io/cli-runtime for MarkDeprecated and MarkHidden.
HIDDEN_FLAGS = {"record": "", "prune-whitelist": "apply", "delete-local-data": "drain"}
HIDDEN_COMMANDS = ("alpha", "help", "options")
# Flags behind a feature switch count as present, since the gate cannot see the switch.
SWITCHES = ("KUBECTL_APPLYSET", "KUBECTL_DEBUG_CUSTOM_PROFILE", "KUBECTL_KUBERC", "KUBECTL_KYAML")
TYPE_BY_COMPLAINT = {
    "ParseBool": "bool",
    "ParseInt": "int",
    "ParseUint": "int",
    "invalid duration": "duration",
    "parse error on line": "list",
    "key=value": "pairs",
}

_FLAG = re.compile(r"^    (?:-(\w), )?--([\w-]+)=(.*):\n\t(.*)", re.M)
_SUBCOMMAND = re.compile(r"^  ([a-z][\w-]*)  +\S", re.M)
_REFUSED = re.compile(r'unknown flag: --zz-([\w-]+)|for "(?:-\w, )?--([\w-]+)" flag: (.*)')


def ask(binary: str, *words: str) -> str:
    env = {"KUBECONFIG": os.devnull, "KUBERC": "off", "PATH": "", **dict.fromkeys(SWITCHES, "true")}
    done = subprocess.run([binary, *words], env=env, capture_output=True, text=True, timeout=60)
    return done.stdout + done.stderr


def version_of(binary: str) -> int:
    client = json.loads(ask(binary, "version", "--client", "-o", "json"))["clientVersion"]
    return int(client["gitVersion"].split(".")[1])


def read_help(binary: str, command: str) -> tuple[Entry, list[str]]:
    """What a command's help shows, and its subcommands. The root's flags are the global ones."""
    text = ask(binary, *command.split(), "--help")
    options = "" if command == "options" else text if command else ask(binary, "options")
    aliases = re.search(r"^Aliases:\n(.*)", text, re.M)
    flags = {name: _shown_flag(short, default, usage) for short, name, default, usage in _FLAG.findall(options)}
    listings = "".join(re.findall(r"^\S.*Commands.*:\n((?:  .*\n)+)", text, re.M))
    children = sorted({*_SUBCOMMAND.findall(listings), *(() if command else HIDDEN_COMMANDS)})
    return {"aliases": aliases[1].strip().split(", ")[1:] if aliases else [], "flags": flags}, children


def read_tree(binary: str, command: str = "") -> Iterator[tuple[str, Entry]]:
    entry, children = read_help(binary, command)
    yield command, entry
    for name in children:
        yield from read_tree(binary, f"{command} {name}".strip())


def _shown_flag(short: str, default: str, usage: str) -> Entry:
    formats = re.match(r"Output format\. One of: \((.*?)\)", usage)
    return {
        "short": short,
        "type": "bool" if default in ("true", "false") else "",
        "formats": formats[1].split(", ") if formats else [],
    }


def refusals(binary: str, command: str, probes: dict[str, list[str]]) -> Iterator[tuple[str, str | None]]:
    """Each flag whose probe is refused, with the complaint about its value. kubectl stops at the first."""
    names = list(probes)
    while names:
        words = [word for name in names for word in probes[name]]
        if not (refused := _REFUSED.search(ask(binary, *command.split(), "--help", *words))):
            return
        name = refused[1] or refused[2]
        yield name, refused[3]
        names = names[names.index(name) + 1 :]


def probe_types(binary: str, command: str, names: list[str]) -> dict[str, Entry]:
    found: dict[str, Entry] = {name: {"type": "text"} for name in names}
    for name, complaint in refusals(binary, command, {name: [f'--{name}=z"z'] for name in names}):
        found[name]["type"] = next((kind for sign, kind in TYPE_BY_COMPLAINT.items() if sign in str(complaint)), "text")
    texts = [name for name in names if found[name]["type"] == "text"]
    for name, complaint in refusals(binary, command, {name: [f"--{name}", f"--zz-{name}"] for name in texts}):
        found[name]["optional"] = complaint is None
    return found


def read_command(binaries: dict[int, str], command: str, shown: dict[int, Entry]) -> Entry:
    """One command over all versions. `shown` is its help in those that have it."""
    shown_anywhere = {name: flag for entry in shown.values() for name, flag in entry["flags"].items()}
    hidden = {name for name, start in HIDDEN_FLAGS.items() if command.startswith(start)}
    flags: dict[str, Entry] = {}
    for version, entry in shown.items():
        present = dict(entry["flags"])
        for name in sorted((hidden | shown_anywhere.keys()) - present.keys()):
            answer = ask(binaries[version], *command.split(), "--help", f"--{name}=1")
            if f"unknown flag: --{name}" not in answer:
                deprecated = "has been deprecated" in answer or f'--{name}" flag' in answer
                present[name] = shown_anywhere.get(name, {}) | {"deprecated": deprecated}
        untyped = [name for name, flag in present.items() if name not in flags and not flag.get("type")]
        types = probe_types(binaries[version], command, untyped)
        for name, flag in present.items():
            merged = flags.setdefault(name, flag | types.get(name, {}) | {"in": [], "formats": {}, "deprecated": []})
            merged["in"].append(version)
            merged["deprecated"] += [version] if flag.get("deprecated") else []
            for format in flag.get("formats", ()):
                merged["formats"].setdefault(format, []).append(version)
    return {"in": list(shown), "aliases": shown[max(shown)]["aliases"], "flags": dict(sorted(flags.items()))}


def compact(entry: Entry, versions: list[int]) -> Entry:
    """Without what is empty or usual: `in` is left out when it is every version, and `type` when it is text."""
    kept = {key: value for key, value in entry.items() if value and (key, value) != ("type", "text")}
    if kept["in"] == versions:
        del kept["in"]
    if formats := kept.get("formats"):
        kept["formats"] = " ".join(name if seen == versions else f"{name}@{seen[0]}" for name, seen in formats.items())
    if flags := kept.get("flags"):
        kept["flags"] = {name: compact(flag, versions) for name, flag in flags.items()}
    return kept


def generate(paths: list[str]) -> str:
    binaries = dict(sorted((version_of(path), path) for path in paths))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        trees = dict(zip(binaries, pool.map(lambda path: dict(read_tree(path)), binaries.values()), strict=True))

        def line(command: str) -> str:
            shown = {version: tree[command] for version, tree in trees.items() if command in tree}
            entry = compact(read_command(binaries, command, shown), list(binaries))
            return f"{json.dumps(command)}:{json.dumps(entry, separators=(',', ':'))}"

        lines = ",\n".join(pool.map(line, sorted({command for tree in trees.values() for command in tree})))
    return f'{{"versions":{list(binaries)},"commands":{{\n{lines}\n}}}}\n'


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    TABLE.write_text(generate(sys.argv[1:]))
