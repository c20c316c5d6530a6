from collections.abc import Iterator

from policies.model.repository import Model
from policies.model.source import Value
from policies.model.version import DATABASES, TOOLS, VersionMention
from policies.rule import Example, Finding, Rule
from policies.rules.version._drift import Pins, allowed, by_cause, judged, served, sides, told


def check(model: Model) -> Iterator[Finding]:
    pins = Pins(model)
    faults: list[tuple[list[VersionMention], Value]] = []
    floating: list[tuple[list[VersionMention], Value]] = []
    for choice in judged(mention for mention in model.versions if mention.use != "tooling"):
        if not (binding := pins.of(choice[0])):
            continue
        fitting = [
            (one, pin) for one in choice for pin in binding if served(one, one.value.text).overlaps(allowed(pin.text))
        ]
        if not fitting:
            faults.append((choice, binding[0]))
        elif all(_floats(one, pin) for one, pin in fitting):
            floating.append((choice, binding[0]))
    for mentions, pin in by_cause(faults):
        first = mentions[0]
        yield Finding(
            f"{told(mentions)}, but gate.yaml pins {TOOLS[first.tool]} {pin.text}: {_harm(first)}",
            f"Use {first.name} {pin.text} here. If this is meant to differ, pin it under its service or environment.",
            first.plain_subject,
            (*sides(mentions), pin.at.labelled("pinned here")),
            "warning" if first.use == "unsure" else "error",
        )
    for mentions, pin in by_cause(floating):
        first = mentions[0]
        yield Finding(
            f"{told(mentions)}, which moves with new releases, but gate.yaml pins {TOOLS[first.tool]} {pin.text}",
            f"Name {first.name} {pin.text} here.",
            first.plain_subject,
            (*sides(mentions), pin.at.labelled("pinned here")),
            "warning",
        )


def _floats(mention: VersionMention, pin: Value) -> bool:
    picks_newest = mention.use not in ("requirement", "unsure", "kubectl") and not mention.is_exact
    return picks_newest and not allowed(mention.value.text).within(allowed(pin.text))


def _harm(mention: VersionMention) -> str:
    if mention.use == "kubectl":
        return "kubectl supports only clusters within one minor version of its own"
    if mention.use == "requirement":
        return "the project declares that it does not run on the pinned version"
    if mention.use in ("ci", "local"):
        return "what works here may fail in production"
    return f"{'queries' if mention.tool in DATABASES else 'code'} written for the pinned version may fail here"


RULE = Rule(
    "version/pin-drift",
    "error",
    "A file names another version than gate.yaml pins",
    "Code that passes on one version of a language or a database can fail on another. An environment's pin comes "
    "before a service's, and that before the project's. A matrix has to include the pin, and kubectl may be one minor "
    "version from the cluster. A version that only runs tools, and a database image that only runs a client, are free.",
    Example(
        "Dockerfile",
        "FROM python:3.10-slim\n",
        "FROM python:3.11-slim\n",
        {"gate.yaml": 'versions: {python: "3.11"}\n'},
    ),
    check,
)
