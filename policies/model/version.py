"""The places that name a version of a language, a database or Kubernetes."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

from policies.model.source import Location, Value

if TYPE_CHECKING:
    from policies.model.repository import Model

# By their keys in gate.yaml.
TOOLS = {
    "python": "Python",
    "node": "Node",
    "go": "Go",
    "java": "Java",
    "postgres": "Postgres",
    "mysql": "MySQL",
    "mariadb": "MariaDB",
    "kubernetes": "Kubernetes",
}
DATABASES = ("postgres", "mysql", "mariadb")
_BY_MAJOR = ("node", "java", "postgres")

Use = Literal[
    "deployed",  # an image's final stage, or a server in a manifest
    "build",  # a stage that the final one draws on
    "local",  # on a developer's machine
    "ci",  # a job runs the project with it
    "kubectl",  # a client, which may be one minor version from the cluster
    "requirement",  # a range that the project declares
    "unsure",  # nothing shows whether the project runs on it
    "tooling",  # only linters, documentation and the like run on it
]
# Those that say what the project runs on, the best witness first.
WITNESSES: tuple[Use, ...] = ("deployed", "build", "local", "ci")


class VersionMention(NamedTuple):
    tool: str
    value: Value  # as `parse_versions` reads it; empty for one that follows the newest release, such as `latest`
    use: Use
    subject: str  # what names it, for a message: "the job `test`"
    folder: str | None = None  # of the project that it serves, when that is known
    choice: str = ""  # shared by alternatives, such as a matrix's values, of which one has to fit
    dockerfile: str = ""
    environment: str = ""
    via: tuple[Location, ...] = ()  # the lines that take the value from where it is written
    strict: bool = False  # of a requirement and of what it binds: where both are, nothing runs outside the range
    typed: str = ""  # what was written, where YAML made a shorter number of it: `3.10`
    packages_from: int | None = None  # the line of a `COPY` that takes this stage's packages into the final one

    @property
    def name(self) -> str:
        return "kubectl" if self.use == "kubectl" else TOOLS[self.tool]

    @property
    def plain_subject(self) -> str:
        """For a finding's subject."""
        return self.subject.replace("`", "")

    @property
    def line(self) -> str:
        """The release line, within which versions replace each other: Python `3.11`, Postgres `14`. A range stays."""
        if not re.fullmatch(r"[\d.]+", text := self.value.text):
            return text
        by_major = self.tool in _BY_MAJOR and not (self.tool == "postgres" and text.startswith("9."))
        return ".".join(text.split(".")[: 1 if by_major else 2])

    @property
    def is_exact(self) -> bool:
        """Whether it names one release line."""
        return bool(re.fullmatch(r"\d+(?:\.\d+)?" if self.tool in _BY_MAJOR else r"\d+\.\d+", self.line))

    @property
    def sides(self) -> tuple[Location, ...]:
        said = f"{self.name} {self.value.text or 'of any version'}"
        return (self.value.at.labelled(said), *(at.labelled("used here") for at in self.via))


def choices(mentions: Iterable[VersionMention]) -> list[list[VersionMention]]:
    """The mentions, with alternatives together."""
    groups: dict[object, list[VersionMention]] = {}
    for mention in mentions:
        key = (mention.tool, mention.use, mention.folder, mention.environment, mention.choice or mention)
        groups.setdefault(key, []).append(mention)
    return list(groups.values())


def suggested_pins(model: "Model") -> dict[str, Value]:
    """For each tool, the release line that its best witnesses support. None where projects differ in theirs."""
    pins = {}
    # Neither kubectl nor a cluster that a job makes for its tests shows the real cluster's version.
    for tool in (tool for tool in TOOLS if tool != "kubernetes"):
        mentions = [mention for mention in model.versions if mention.tool == tool and mention.is_exact]
        folders: dict[str | None, list[VersionMention]] = {}
        for mention in mentions:
            if mention.use in WITNESSES:
                folders.setdefault(mention.folder, []).append(mention)
        leads = [best_supported(found) for found in folders.values()]
        # CI also tries other versions, so it counts only where nothing else speaks, and with one voice.
        leads = [lead for lead in leads if lead[0].use != "ci"] or list(folders.values())
        if len({mention.line for lead in leads for mention in lead}) == 1:
            pins[tool] = Value(leads[0][0].line, leads[0][0].value.at)
    return pins


def best_supported(mentions: list[VersionMention]) -> list[VersionMention]:
    """Of one project's witnesses, the best kind; then production's, the most agreed with, and the plainest path."""
    support: dict[str, int] = {}
    for mention in mentions:
        support[mention.line] = support.get(mention.line, 0) + 1

    def rank(choice: list[VersionMention]) -> tuple[int, ...]:
        first = choice[0]
        is_production = "prod" in first.environment + first.value.at.path
        agreeing = max(support[mention.line] for mention in choice)
        return WITNESSES.index(first.use), not is_production, -agreeing, len(first.value.at.path)

    return min(choices(mentions), key=rank)
