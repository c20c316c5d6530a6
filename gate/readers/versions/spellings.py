"""How images, setup actions and version managers spell a version."""

import re
from collections.abc import Iterator

from assertions.versions import parse_versions
from policies.model.image_name import ImageName
from policies.model.source import UNKNOWN

_NODE_NAMES = {"erbium": "12", "fermium": "14", "gallium": "16", "hydrogen": "18", "iron": "20", "jod": "22"}
_NODE_NAMES |= {"krypton": "24"}
_NEWEST = r"latest|stable|oldstable|current|node|lts(?:/[*]|/-\d)?"
# Images whose tag starts with the tool's version.
_NAMED_FOR = {
    "python": "python",
    "node": "node",
    "nodejs": "node",
    "golang": "go",
    "go": "go",
    "mysql": "mysql",
    "mysql-server": "mysql",
    "mariadb": "mariadb",
    "kubectl": "kubectl",
    "k8s-kubectl": "kubectl",
    **dict.fromkeys(("postgres", "postgresql", "postgis"), "postgres"),
    **dict.fromkeys(("openjdk", "eclipse-temurin", "amazoncorretto", "sapmachine", "zulu-openjdk", "jdk"), "java"),
    **dict.fromkeys(("zulu-openjdk-alpine", "liberica-openjdk-alpine", "liberica-openjdk-debian", "java"), "java"),
}
# Another project's image may have the same name, as `calico/node:v3.28` has, but not also such a number.
_NUMBERED = {
    "python": r"2\.7|3",
    "node": r"[4689]|[1-4]\d",
    "go": r"1",
    "java": r"[89]|[1-4]\d",
    "postgres": r"9|[12]\d",
    "mysql": r"[589]",
    "mariadb": r"1\d",
    "kubectl": r"1",
}
# Images that name a tool within their tag, and then within their name.
_IN_TAG = (
    ("python", r"(?:^|-)python-?(3\.\d+(?:\.\d+)?)"),
    ("node", r"(?:^|-)node(?:js)?-?(\d\d)(?!\d)"),
    ("java", r"(?:^|-)(?:jdk|jre|openjdk|temurin|amazoncorretto|corretto)-?(8|[1-4]\d)(?![\d])"),
    ("postgres", r"(?:^|-)pg(\d\d)(?!\d)"),
)
_IN_NAME = (
    ("python", r"python-(3)(\d\d?)(?:-minimal)?"),
    ("node", r"nodejs-?(\d\d)(?:-.*)?"),
    ("java", r"(?:java|openjdk-)(8|[1-4]\d)(?:-.*)?"),
    ("postgres", r"postgresql-(\d\d)(?:-.*)?"),
)


def version_of(tool: str, text: str) -> str | None:
    """As `VersionMention.value` holds it. None for what names no version of this tool, such as `pypy3.10`."""
    text = text.strip()
    if UNKNOWN in text:
        return UNKNOWN
    if re.fullmatch(_NEWEST, text):
        return ""
    if tool == "node":
        text = _NODE_NAMES.get(text.lower().removeprefix("lts/"), text)
    elif tool == "java":
        text = re.sub(r"^(?:[a-z]+-)*(?:1\.(?=8))?|[u_+-].*", "", text)
    plain = re.fullmatch(r"(?:v|go|cpython[-@]|python-?)?(\d+(?:\.\d+){0,2})(?:\.\d+|\.[xX*])*(?:t|-\w[\w.]*)?", text)
    return plain[1] if plain else text if parse_versions(text) else None


def in_image(reference: str) -> Iterator[tuple[str, str]]:
    """Each tool of an image, with its version. `kubectl` is a tool here."""
    name = ImageName.parse(reference)
    tag = name.tag
    if name.repository == "kindest/node":
        if found := re.match(r"v(1\.\d+(?:\.\d+)?)", tag):
            yield "kubernetes", found[1]
    elif tool := "kubectl" if name.repository == "alpine/k8s" else _NAMED_FOR.get(name.basename):
        first = tag.removeprefix("v" * (tool == "kubectl")).partition("-")[0]
        first = re.sub(r"[u_]\d.*", "", _NODE_NAMES.get(first, first))
        is_public = name.repository.removeprefix("bitnami/") == name.basename
        if UNKNOWN in first:
            yield tool, UNKNOWN
        elif re.fullmatch(rf"(?:{_NUMBERED[tool]})(?:\.\d+)*", first) and "devcontainers/" not in name.repository:
            yield tool, ".".join(first.split(".")[:3])
        elif is_public and not name.digest and not re.match(r"\d", first):
            yield tool, ""
    else:
        yield from ((tool, found[1]) for tool, pattern in _IN_TAG if (found := re.search(pattern, tag)))
        for tool, pattern in _IN_NAME:
            if found := re.fullmatch(pattern, name.basename):
                yield tool, ".".join(found.groups())


def starts_server(words: list[str]) -> bool:
    """Whether a database's image that is given this command runs the server, and not a client such as `psql`."""
    server = r"(?:^|\bexec |-c |[;&\n] *|entrypoint\.sh )(?:[\w/.-]*/)?(?:postgres|mysqld|mariadbd)(?:\s|$)"
    return not words or words[0].startswith("-") or bool(re.search(server, " ".join(words)))
