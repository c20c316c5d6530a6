"""A file's bytes as a fresh checkout on Linux has them, which is what CI builds an image from."""

import posixpath
from collections.abc import Iterator

from gate.errors import CannotCheck
from gate.readers.files import Files
from policies.model.files import CheckedOut, parents
from policies.model.source import Location


def checked_out(files: Files, path: str) -> CheckedOut | None:
    if path not in files.paths:
        return None
    try:
        data, attributes = files.read(path), dict(_attributes(files, path))
    except CannotCheck:
        return None
    (text, _), (eol, eol_at) = (attributes.get(name, ("", None)) for name in ("text", "eol"))
    if "filter" in attributes or "working-tree-encoding" in attributes:
        return None
    if text == "unset" or b"\0" in data:
        return CheckedOut(data)
    if eol == "crlf":
        return CheckedOut(data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"), eol_at)
    is_mended = b"\r\n" in data and files.commits_as_lf(path, bool(text or eol))
    return CheckedOut(data.replace(b"\r\n", b"\n") if is_mended else data)


def _attributes(files: Files, path: str) -> Iterator[tuple[str, tuple[str, Location]]]:
    """Each attribute that a line gives the file, with its value. Later ones win."""
    for folder in reversed(parents(path)):
        if (listing := posixpath.join(folder, ".gitattributes")) not in files.paths:
            continue
        for number, line in enumerate(files.read(listing).decode("utf-8-sig", "replace").splitlines(), 1):
            pattern, *settings = line.split() or ["#"]
            if not pattern.startswith(("#", "!", "[attr]")) and _matches(pattern, path[len(folder) :].lstrip("/")):
                for setting in settings:
                    name, _, value = ("-text" if setting == "binary" else setting).partition("=")
                    value = {"-": "unset", "!": ""}.get(name[:1], value or "set")
                    yield name.lstrip("-!"), (value, Location(listing, number))


def _matches(pattern: str, path: str) -> bool:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines([pattern]).match_file(path if "/" in pattern else posixpath.basename(path))
    except ValueError:
        return False
