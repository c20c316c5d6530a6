"""`.dockerignore`, which is not `.gitignore`: every pattern starts at the context's root, and the last match wins."""

import posixpath
import re
from collections.abc import Callable
from functools import cache

from gate.readers.reading import Reading

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def read_ignore(reading: Reading, dockerfile: str, context: str) -> Callable[[str], bool]:
    """Tells whether a path of the repository is kept out of the build."""
    names = (".containerignore", ".dockerignore") if "containerfile" in dockerfile.lower() else (".dockerignore",)
    candidates = (dockerfile + ".dockerignore", *(posixpath.join(context, name) for name in names))
    text = next((reading.text(path) for path in candidates if reading.index.is_file(path)), None)
    lines = [line.strip() for line in text.value.split("\n") if line.strip() and line[0] != "#"] if text else []
    rules = [
        (line[0] != "!", posixpath.normpath(line.removeprefix("!").strip()).lstrip("/")) for line in reversed(lines)
    ]

    def ignores(path: str) -> bool:
        inner = path[len(context) :].lstrip("/")
        return bool(inner) and next((excludes for excludes, pattern in rules if _matcher(pattern)(inner)), False)

    return ignores


@cache
def _matcher(pattern: str) -> Callable[[str], object]:
    """A pattern that matches a folder matches all that is in it."""
    tokens = re.findall(r"\*\*/?|\\.|\[[^\]]+\]|.", re.sub(r"(\*\*/)+", "**/", pattern))
    pieces = (_WILDCARDS.get(token) or (token if len(token) > 2 else re.escape(token[-1])) for token in tokens)
    try:
        return re.compile("".join(pieces) + "(?:/|$)").match
    except re.error:
        return lambda path: False
