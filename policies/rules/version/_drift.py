"""What the version rules share: the pins that bind a mention, and what a mention allows."""

from collections.abc import Iterable, Iterator

from assertions.versions import Versions, parse_versions
from policies.model.repository import Model
from policies.model.source import Location, Value
from policies.model.version import DATABASES, VersionMention, choices

_ANY = ">=0"
# `latest`, `lts` and `oldstable` have all passed these, and never go back.
_NEWEST_AT_LEAST = {"python": "3.13", "node": "22", "go": "1.23", "postgres": "17", "mysql": "8.4", "mariadb": "11"}


def allowed(text: str) -> Versions:
    versions = parse_versions(text) or parse_versions(_ANY)
    assert versions
    return versions


def served(mention: VersionMention, text: str) -> Versions:
    """The versions that a mention of `text` works with. kubectl supports one minor version to either side."""
    if mention.use == "kubectl" and mention.is_exact:
        minor = int(mention.line.partition(".")[2] or 0)
        return allowed(f">=1.{max(minor - 1, 0)},<1.{minor + 2}")
    return allowed(text or ">=" + _NEWEST_AT_LEAST.get(mention.tool, "0"))


def judged(mentions: Iterable[VersionMention]) -> Iterator[list[VersionMention]]:
    """The choices that can be judged. An unknown value may be the right one, and a mangled one has its own rule."""
    return (choice for choice in choices(mentions) if all(one.value.known and not one.typed for one in choice))


def by_cause(
    faults: Iterable[tuple[list[VersionMention], Value]], across_files: bool = False
) -> Iterator[tuple[list[VersionMention], Value]]:
    """Joins the mentions in one file that tell the same versions against the same value, the weightiest first."""
    causes: dict[object, tuple[list[VersionMention], Value]] = {}
    for choice, against in faults:
        path = "" if across_files else choice[0].value.at.path
        key = (choice[0].tool, path, frozenset(one.value.text for one in choice), against)
        causes.setdefault(key, ([], against))[0].extend(choice)
    for mentions, against in causes.values():
        yield sorted(mentions, key=lambda one: (one.use == "unsure", not one.strict)), against


def told(mentions: list[VersionMention]) -> str:
    """Such as "the job `test` uses Python 3.9 or 3.10"."""
    first = mentions[0]
    versions = " or ".join(dict.fromkeys(one.value.text or "of the newest release" for one in mentions))
    return f"{first.subject} {'requires' if first.use == 'requirement' else 'uses'} {first.name} {versions}"


def sides(mentions: list[VersionMention]) -> list[Location]:
    places = {side[:3]: side for mention in mentions for side in mention.sides}
    return sorted(places.values(), key=lambda side: (side.label == "used here", side.line))


class Pins:
    def __init__(self, model: Model) -> None:
        self._spec = model.spec
        self._services: dict[str, set[str]] = {}  # by Dockerfile
        for service in model.spec.services.values():
            if service.dockerfile:
                self._services.setdefault(service.dockerfile.text, set()).add(service.name)
        for process in model.processes:
            if process.dockerfile and process.service:
                self._services.setdefault(process.dockerfile.path, set()).add(process.service.name)
        self._in_folder: dict[tuple[str, str | None], set[str]] = {}
        for mention in model.versions:
            names = self._services.get(mention.dockerfile, ())
            self._in_folder.setdefault((mention.tool, mention.folder), set()).update(names)

    def of(self, mention: VersionMention) -> list[Value]:
        """The pins of which a mention has to fit one: its environment's, its service's, or the project's."""
        spec, tool = self._spec, mention.tool
        environment = spec.environments.get(mention.environment)
        if environment and tool in environment.versions:
            return [environment.versions[tool]]
        project = spec.versions.get(tool)
        names = self._services.get(mention.dockerfile) or self._in_folder.get((tool, mention.folder))
        if names and mention.folder is not None and tool not in DATABASES:
            pins = [spec.services[name].versions.get(tool, project) for name in sorted(names)]
        elif mention.folder is None or tool in DATABASES or len(spec.services) == 1:
            pins = [project, *(service.versions.get(tool) for service in spec.services.values())]
        else:
            pins = [project]
        if not any(pins) and not environment:
            pins = [other.versions.get(tool) for other in spec.environments.values()]
        return [pin for pin in pins if pin]

    def admit(self, mention: VersionMention, *versions: str) -> bool:
        """Whether one of these versions fits a pin of the mention, or it has no pin."""
        binding = self.of(mention)
        return not binding or any(allowed(text).overlaps(allowed(pin.text)) for text in versions for pin in binding)
