"""Dockerfiles and Containerfiles."""

import posixpath
import re

from gate.readers.reading import Reading
from policies.model.image import SPEC
from policies.model.repository import Model

_TEMPLATES = (".j2", ".jinja", ".jinja2", ".in", ".tmpl", ".tpl", ".template", ".erb", ".ejs", ".m4", ".mustache")
_NEVER = (".dockerignore", ".md", ".rst", ".orig", ".bak", ".patch", ".diff", ".png", ".svg", ".snap")


def read_dockerfiles(reading: Reading, model: Model) -> Model:
    in_scope = set(reading.find("deployed", "test", "example"))
    if not in_scope:
        return model
    from gate.readers.dockerfile.assembly import read_dockerfile
    from gate.readers.dockerfile.builds import read_builds

    builds = read_builds(reading, model)
    lost = builds.pop("", [])
    paths = filter(has_dockerfile_name, reading.find("deployed"))
    built = (path for path in builds if path in in_scope or builds[path][0].rank == SPEC)
    dockerfiles = []
    for path in sorted({*paths, *built}):
        with reading.guard(path):
            if path.endswith(_TEMPLATES) and path not in builds:
                reading.skip_file(path, "it is a template, and not a Dockerfile until it is filled in")
            elif (path in builds or _holds_dockerfile(reading, path)) and (text := reading.source(path)):
                dockerfiles.append(read_dockerfile(reading, text, builds.get(path, ())))
    return model._replace(dockerfiles=[*model.dockerfiles, *filter(None, dockerfiles)], lost_builds=lost)


def has_dockerfile_name(path: str) -> bool:
    name = posixpath.basename(path).lower()
    if "erfile" not in name or name.endswith(_NEVER):
        return False
    return bool(re.search(r"(^|[._-])(docker|container)file($|[._-])", name))


def _holds_dockerfile(reading: Reading, path: str) -> bool:
    """`Dockerfile.go` may build a Go program or be one, so for names with an ending the text decides."""
    if path.lower().endswith(("dockerfile", "containerfile")):
        return True
    if not (text := reading.text(path)):
        return False
    is_source = path.endswith(
        (".go", ".py", ".js", ".ts", ".rb", ".rs", ".java", ".sh", ".json", ".yml", ".yaml", ".txt")
    )
    if re.match(r"(\s*#.*\n)*+\s*(FROM|ARG)\s", text.value):
        return True
    if is_source or not posixpath.basename(path).lower().startswith(("dockerfile", "containerfile")):
        return False
    if not re.search(r"(?im)^\s*FRO?M\s", text.value):
        reading.skip_file(path, "it has no `FROM` and no build names it, so it is taken for part of another file")
        return False
    return True
