"""Finds and reads the `.dockerignore` of a build."""

import posixpath

from gate.readers.reading import Reading
from policies.model.build_context import Ignore
from policies.model.source import Value


def read_ignore(reading: Reading, dockerfile: str, context: str) -> Ignore:
    names = (".containerignore", ".dockerignore") if "containerfile" in dockerfile.lower() else (".dockerignore",)
    candidates = (dockerfile + ".dockerignore", *(posixpath.join(context, name) for name in names))
    if not (text := next((reading.text(path) for path in candidates if reading.index.is_file(path)), None)):
        return Ignore(context)
    lines = (
        Value(line.strip(), text.at._replace(line=number, length=len(line.rstrip())))
        for number, line in enumerate(text.value.split("\n"), 1)
        if line.strip() and line[0] != "#"
    )
    return Ignore(context, tuple(lines))
