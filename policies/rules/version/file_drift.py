from collections.abc import Iterator

from policies.model.files import parents
from policies.model.repository import Model
from policies.model.source import Value
from policies.model.version import DATABASES, WITNESSES, VersionMention, best_supported
from policies.rule import Example, Finding, Rule
from policies.rules.version._drift import Pins, allowed, by_cause, judged, served, sides, told
from policies.rules.version.unsupported import violations


def check(model: Model) -> Iterator[Finding]:
    pins = Pins(model)
    reported = {mention for choice, _ in violations(model, pins) for mention in choice}
    # `image/foreign-packages` judges a stage whose packages are copied to the final one.
    free = [one for one in model.versions if one not in reported and not pins.of(one) and not one.packages_from]
    leads = _leads(free)
    faults: list[tuple[list[VersionMention], Value]] = []
    for choice in judged(one for one in free if one.use in WITNESSES and one.folder is not None):
        first = choice[0]
        above = parents(first.folder) if first.folder and first.tool in DATABASES else ()
        lead = next(filter(None, (leads.get((first.tool, folder)) for folder in (first.folder, *above))), None)
        if lead and not any(allowed(one.line).overlaps(allowed(other.line)) for one in choice for other in lead):
            faults.append((choice, lead[0].value))
    witnesses = {lead[0].value: lead for lead in leads.values()}
    for mentions, value in by_cause(faults, across_files=True):
        lead = witnesses[value]
        yield Finding(
            f"{told(mentions)}, but {told(lead)}: what works on one may fail on the other",
            f"Use one version in both, and pin it in gate.yaml as `versions.{lead[0].tool}`.",
            mentions[0].plain_subject,
            (*sides(mentions), *sides(lead)),
            "warning",
        )
    yield from _clients_apart([one for one in free if one.use == "kubectl"])


def _leads(mentions: list[VersionMention]) -> dict[tuple[str, str | None], list[VersionMention]]:
    """What each project runs on. CI jobs alone do not say."""
    projects: dict[tuple[str, str | None], list[VersionMention]] = {}
    for mention in mentions:
        if mention.use in WITNESSES and mention.is_exact and not mention.typed:
            projects.setdefault((mention.tool, mention.folder), []).append(mention)
    return {key: lead for key, found in projects.items() if (lead := best_supported(found))[0].use != "ci"}


def _clients_apart(mentions: list[VersionMention]) -> Iterator[Finding]:
    """Two jobs that deploy to one environment, with versions of kubectl that no cluster suits."""
    newest: dict[str, VersionMention] = {}
    clients = [choice[0] for choice in judged(mentions) if len(choice) == 1 and choice[0].choice and choice[0].is_exact]
    for one in sorted(clients, key=lambda one: allowed(one.line).spans, reverse=True):
        lead = newest.setdefault(one.environment, one)
        if not served(one, one.line).overlaps(served(lead, lead.line)):
            yield Finding(
                f"{told([one])}, but {told([lead])}: no cluster is within one minor version of both",
                "Use the cluster's version in both, and pin it in gate.yaml as `versions.kubernetes`.",
                one.plain_subject,
                (*one.sides, *lead.sides),
                "warning",
            )


RULE = Rule(
    "version/file-drift",
    "warning",
    "Two files of one project name different versions",
    "Where gate.yaml pins no version, a project's CI jobs, Compose files and version files are held against what it "
    "deploys. Projects in different folders are not compared.",
    Example(".python-version", "3.12\n", "3.11\n", {"Dockerfile": "FROM python:3.11-slim\n"}),
    check,
)
