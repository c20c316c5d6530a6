"""Whether containers are configured for the repository's own program, or for another party's."""

import re
from collections.abc import Iterator, Sequence

from gate.readers.reading import Reading
from policies.model.files import is_inside
from policies.model.image import Dockerfile
from policies.model.node import Node
from policies.model.process import PROBES

_SOURCES = (".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".sh", ".conf", ".ini", "package.json")
_MOST_FILES = 300
_Words = Iterator[tuple[str, str]]  # each with a regular expression for where it counts


def agreement(reading: Reading, dockerfile: Dockerfile, containers: Sequence[Node]) -> list[bool]:
    """For each kind of thing that the containers name, whether the Dockerfile or the code names half of them too."""
    sources = (path for path in reading.find("deployed") if path.endswith(_SOURCES))
    paths = [dockerfile.path, *(path for path in sources if is_inside(path, dockerfile.context))][:_MOST_FILES]
    kinds = [{one for each in containers for one in kind(each)} for kind in (_ports, _paths, _variables, _programs)]
    texts = (f"{path}\n{text.value}\n" for path in paths if (text := reading.peek(path)))
    code = "".join(texts).lower() if any(kinds) else ""

    def is_named(word: str, around: str) -> bool:
        return word.lower() in code and bool(re.search(around % re.escape(word.lower()), code))

    return [2 * sum(is_named(*one) for one in kind) >= len(kind) for kind in kinds if kind]


def _probes(container: Node) -> Iterator[Node]:
    return (container[kind]["httpGet"] for kind in PROBES)


def _ports(container: Node) -> _Words:
    """After a host's name, a port is one that the code calls."""
    ports = (*(one["containerPort"] for one in container["ports"]), *(one["port"] for one in _probes(container)))
    return ((port.text, r"(?<![a-z]:)\b%s\b") for port in ports if port.text.isdecimal())


def _paths(container: Node) -> _Words:
    """Only a path's end is sure to be written in one piece."""
    ends = (re.findall(r"/([\w-]+)", probe["path"].text)[-1:] for probe in _probes(container))
    return ((end[0], r"""["'`/]%s/?["'`]""") for end in ends if end)


def _variables(container: Node) -> _Words:
    names = (entry["name"].text for entry in container["env"])
    return ((name, "%s") for name in names if "_" in name)


def _programs(container: Node) -> _Words:
    words = (word for key in ("command", "args") for one in container[key] for word in one.text.split()[:2])
    names = [word.rpartition("/")[2] for word in words if not re.fullmatch(r"-.*|(?:.*/)?(?:ba)?sh", word)]
    return ((name, r"\b%s\b") for name in names[:2] if name)
