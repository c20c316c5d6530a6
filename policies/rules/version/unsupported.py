from collections.abc import Iterator

from policies.model.repository import Model
from policies.model.version import WITNESSES, VersionMention
from policies.rule import Example, Finding, Rule
from policies.rules.version._drift import Pins, allowed, by_cause, judged, sides, told


def check(model: Model) -> Iterator[Finding]:
    found = list(violations(model, Pins(model)))
    requirements = {requirement.value: requirement for _, requirement in found}
    for mentions, value in by_cause((choice, requirement.value) for choice, requirement in found):
        first, requirement = mentions[0], requirements[value]
        breaks = first.strict and requirement.strict and first.use != "local"
        yield Finding(
            f"{told(mentions)}, but {told([requirement])}, so the project {'will' if breaks else 'may'} not install "
            "or run there",
            f"Use a version of {first.name} in that range, or widen the range if the project does run on this one.",
            first.plain_subject,
            (*sides(mentions), value.at.labelled("required here")),
            "error" if breaks else "warning",
        )


def violations(model: Model, pins: Pins) -> Iterator[tuple[list[VersionMention], VersionMention]]:
    """Mentions outside their project's range, with that range. What also contradicts a pin is reported as that."""

    def fits_pin(choice: list[VersionMention]) -> bool:
        return pins.admit(choice[0], *(one.value.text for one in choice))

    required = {(one.tool, one.folder): one for one in model.versions if one.use == "requirement" and fits_pin([one])}
    for choice in judged(one for one in model.versions if one.use in WITNESSES):
        if not (requirement := required.get((choice[0].tool, choice[0].folder))) or not fits_pin(choice):
            continue
        outside = [one for one in choice if not allowed(one.value.text).overlaps(allowed(requirement.value.text))]
        # Go fetches the toolchain that go.mod asks for, wherever it is let.
        if outside and (any(one.strict for one in outside) or (outside == choice and requirement.tool != "go")):
            yield outside, requirement


RULE = Rule(
    "version/unsupported",
    "error",
    "A project is run on a version outside the range that it declares",
    "`requires-python`, `engines` and the `go` line of go.mod say what a project runs on. An image or a job outside "
    "that range is an error where its tools enforce the range, and otherwise a warning: npm only warns about "
    "`engines`, and uv fetches another Python.",
    Example(
        "Dockerfile",
        "FROM python:3.10-slim\nCOPY . .\nRUN pip install .\n",
        "FROM python:3.11-slim\nCOPY . .\nRUN pip install .\n",
        {"pyproject.toml": '[project]\nname = "orders"\nrequires-python = ">=3.11"\n'},
    ),
    check,
)
