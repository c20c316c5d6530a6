"""Adds to policies/tables/packages.tsv from the metadata of real releases, as files on disk hold it.

    python scripts/generate_package_table.py FOLDER...

It reads every wheel, poetry.lock and uv.lock under the folders, and asks no registry. A wheel gives a release's
import names, dependencies and extras; a lock file gives the last two. More files give more packages and more exact
version spans, so give it locks from several years of several projects. A package that has a row keeps it: delete the
row, or the table, to make it anew.
"""

import os
import re
import sys
import tomllib
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from email.parser import BytesHeaderParser
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from policies.model.packages import normalise

TABLE = Path(__file__).parent.parent / "policies/tables/packages.tsv"
# Folders that some wheels ship by mistake.
STRAY = r"tests?|testing|docs?|examples?|scripts?|benchmarks?|tools|utils|src|build|bin|data|app|config|_.*"

Version = tuple[int, ...]


class Need(NamedTuple):
    requirement: str  # `name` or `name[extra+extra]`
    extra: str = ""  # the extra that asks for it
    has_marker: bool = False


class Release(NamedTuple):
    name: str
    version: str
    needs: list[Need]
    imports: frozenset[str] = frozenset()


def need(name: str, extras: Iterable[str], extra: str = "", has_marker: bool = False) -> Need:
    listed = "+".join(sorted(map(normalise, extras)))
    return Need(normalise(name) + (f"[{listed}]" if listed else ""), normalise(extra), has_marker)


def read_wheel(path: Path) -> Iterator[Release]:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as wheel:
        files = wheel.namelist()
        name = next((file for file in files if re.fullmatch(r"[^/]+\.dist-info/METADATA", file)), None)
        if not name:
            return
        metadata = BytesHeaderParser().parsebytes(wheel.read(name))
    needs = []
    for line in metadata.get_all("Requires-Dist", []):
        try:
            found = Requirement(line)
        except InvalidRequirement:
            return
        extras = re.findall(r'extra == "([^"]+)"', str(found.marker)) or [""]
        needs += [need(found.name, found.extras, extra, bool(found.marker)) for extra in extras]
    yield Release(normalise(metadata["Name"]), metadata["Version"], needs, import_names(files))


def import_names(files: list[str]) -> frozenset[str]:
    """The outermost modules and packages, through any namespace such as `google.cloud`."""
    stems = (re.fullmatch(r"(?:[^/]+\.data/\w+lib/)?([\w/]+)(?:\.[\w-]+)?\.(?:py|so|pyd)", file) for file in files)
    modules = {stem[1].replace("/", ".") for stem in stems if stem}
    names = set()
    for module in modules:
        parts = module.split(".")
        prefixes = (".".join(parts[:count]) for count in range(1, len(parts)))
        names.add(next((prefix for prefix in prefixes if prefix + ".__init__" in modules), module))
    kept = {name for name in names if not re.fullmatch(STRAY, name.partition(".")[0])}
    # A package with no `__init__.py` of its own would otherwise be listed file by file.
    shared = ("google", "azure", "opentelemetry", "zope", "jaraco", "backports", "sphinxcontrib", "langgraph")
    return frozenset(
        ".".join(name.split(".")[:3]) if name.partition(".")[0] in shared else name.partition(".")[0] for name in kept
    )


def read_lock(path: Path) -> Iterator[Release]:
    try:
        packages = tomllib.loads(re.sub(r"\n +\{ ?(?:url|file) = .*\},(?=\n)", "", path.read_text())).get("package", [])
    except tomllib.TOMLDecodeError:
        return  # a commit in the middle of a merge
    for package in packages:
        source = package.get("source", {"registry": ""})
        if "registry" in source or source.get("type") == "legacy":
            needs = uv_needs(package) if path.name == "uv.lock" else poetry_needs(package)
            yield Release(normalise(package["name"]), package["version"], list(needs))


def uv_needs(package: dict[str, Any]) -> Iterator[Need]:
    for extra, needs in {"": package.get("dependencies", []), **package.get("optional-dependencies", {})}.items():
        for found in needs:
            yield need(found["name"], found.get("extra", ()), extra, "marker" in found)


def poetry_needs(package: dict[str, Any]) -> Iterator[Need]:
    for name, value in package.get("dependencies", {}).items():
        for choice in value if isinstance(value, list) else [value]:
            details = choice if isinstance(choice, dict) else {}
            if not details.get("optional") and "extra ==" not in details.get("markers", ""):
                yield need(name, details.get("extras", ()), "", "markers" in details or "python" in details)
    for extra, lines in package.get("extras", {}).items():
        for line in lines:
            if found := re.match(r"([\w.-]+)(?:\[([^\]]+)\])?", line):
                yield need(found[1], re.findall(r"[\w.-]+", found[2] or ""), extra)


def row(name: str, releases: dict[Version, list[Release]]) -> str:
    versions = sorted(releases)
    seen_in: dict[Need, set[Version]] = defaultdict(set)
    for version, copies in releases.items():
        for found in {found for release in copies for found in release.needs}:
            seen_in[found].add(version)
    marked = {found.requirement for found in seen_in if found.has_marker and not found.extra}
    needs, extras = set(marked), defaultdict(set)
    for found, having in seen_in.items():
        if found.extra:
            extras[found.extra].add(found.requirement)
        elif found.requirement not in marked:  # a lock leaves out what its own Python does not need
            after = dotted(max((version for version in versions if version < min(having)), default=()))
            before = dotted(min((version for version in versions if version > max(having)), default=()))
            needs.add(found.requirement + (f"@{after}:{before}" if after or before else ""))
    imports = {name for copies in releases.values() for release in copies for name in release.imports}
    listed = (
        f"{extra}={','.join(sorted(extras[extra]))}"
        for extra in sorted(extras)
        if not re.search(r"(?<![a-z])(dev|test|tests|testing|docs?|lint|typing|types?|check|cover|enabler)\b", extra)
    )
    return "\t".join((name, dotted(versions[0]), " ".join(sorted(imports)), " ".join(sorted(needs)), " ".join(listed)))


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def main(folders: list[str]) -> None:
    releases: dict[str, dict[Version, list[Release]]] = defaultdict(lambda: defaultdict(list))
    for folder, _, names in (found for top in folders for found in os.walk(top)):
        for name in names:
            if name.endswith(".whl") or name in ("poetry.lock", "uv.lock"):
                for release in (read_wheel if name.endswith(".whl") else read_lock)(Path(folder, name)):
                    if numbers := re.match(r"\d{1,12}(?:\.\d{1,12}){0,3}", release.version):
                        releases[release.name][tuple(map(int, numbers[0].split(".")))].append(release)
    rows = {line.partition("\t")[0]: line for line in TABLE.read_text().splitlines()} if TABLE.exists() else {}
    rows |= {name: row(name, releases[name]) for name in releases.keys() - rows.keys()}
    TABLE.write_text("".join(rows[name] + "\n" for name in sorted(rows)))


if __name__ == "__main__":
    main(sys.argv[1:])
