"""One requirement, as PEP 508 and pip's command line write it."""

import re

from policies.model.packages import Requirement, normalise
from policies.model.source import Location
from policies.patterns import lazy_pattern

_NAME = r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?"
_CLAUSE = r"(?:[=!<>]=|[<>])\s*\d+(?:\.\d+)*"
_ORDINARY = lazy_pattern(
    rf"({_NAME})\s*(?:\[({_NAME}(?:\s*,\s*{_NAME})*)\])?\s*({_CLAUSE}(?:\s*,\s*{_CLAUSE})*)?", re.A
)
_ARCHIVES = (".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2")
_DEVELOPMENT = lazy_pattern(
    r"(?:^|[^a-z])(?:dev|devel|develop|development|local|tests?|testing|lint|linters?|linting|docs?|documentation|ci"
    r"|typing|types|mypy|format|formatting|style|qa|debug|coverage|e2e|benchmarks?|devcontainer)(?![a-z])"
)


def parse_requirement(text: str, at: Location, dev: bool = False) -> Requirement | None:
    """`name[extra]>=1; marker` or `name @ URL`, or None if it is neither."""
    if ordinary := _ORDINARY.fullmatch(text.strip()):
        name, extras, versions = ordinary.groups("")
        return Requirement(normalise(name), at, split_extras(extras), versions, dev)
    from packaging import requirements

    try:
        parsed = requirements.Requirement(text.strip())
    except requirements.InvalidRequirement:
        return None
    extras_of_it = split_extras(",".join(sorted(parsed.extras)))
    return Requirement(normalise(parsed.name), at, extras_of_it, str(parsed.specifier), dev, bool(parsed.url))


def parse_link(text: str, at: Location, dev: bool = False) -> Requirement:
    """A URL or an archive. Without `#egg=`, the last part of its path is the best that is known of its name."""
    if egg := re.search(rf"[#&]egg=({_NAME})(?:\[([^\]]*)\])?", text):
        return Requirement(normalise(egg[1]), at, split_extras(egg[2] or ""), "", dev, elsewhere=True)
    path = re.split(r"[#?;\s]|\.git\b|/archive/", text.strip())[0].rstrip("/")
    name = re.split(r"@|-v?\d|\.(?:zip|tar|tgz|whl)", path.rpartition("/")[2])[0]
    return Requirement(normalise(name), at, (), "", dev, elsewhere=True)


def is_link(text: str) -> bool:
    return bool(re.match(r"(?!file:)[\w+]+(?:://|\+git@)", text)) or text.split(" ")[0].endswith(_ARCHIVES)


def local_folder(text: str) -> str | None:
    """The path in `.`, `../common[extra]` or `file:lib`."""
    path = re.split(r"[\[#;]", text)[0].strip()
    if path.startswith((".", "/", "file:")) or re.fullmatch(r"[\w.-]+/[\w./-]*", path):
        return re.sub(r"^file:(?://)?", "", path)
    return None


def split_extras(text: str) -> tuple[str, ...]:
    return tuple(normalise(extra.strip()) for extra in text.split(",") if extra.strip())


def is_for_development(name: str) -> bool:
    """Whether a group or a file, by its name, holds what production does not install."""
    return bool(_DEVELOPMENT.search(name.lower()))
