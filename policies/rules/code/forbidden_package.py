from collections.abc import Iterator

from assertions.versions import parse_versions
from policies.model.files import is_inside
from policies.model.packages import Requirement
from policies.model.repository import Model
from policies.model.source import Location
from policies.rule import Example, Finding, Rule
from policies.rules.code._forbidden import Ban, bans


def check(model: Model) -> Iterator[Finding]:
    for ban in bans(model):
        imports = [
            found.at.labelled("imported here")
            for module in model.code.modules.values()
            for found in module.imports
            if module.checked and found.when != "typing" and ban.names_import(found)
        ]
        others = model.other_imports if not ban.versions else ()
        imports += (each.at.labelled("imported here") for each in others if is_inside(each.text, ban.written))
        name = ban.written + ban.versions
        lists = list(dict.fromkeys(_listed(model, ban)))
        if imports or lists:
            use = "the code imports it" if imports else "it is installed"
            yield Finding(
                f"gate.yaml forbids `{name}`, and {use}",
                "Use another version." if ban.versions else "Remove it, and use the packages that the project has.",
                f"package {name}",
                (*imports, *lists, ban.at.labelled("forbidden here")),
            )


def _listed(model: Model, ban: Ban) -> Iterator[Location]:
    """What only tests, a CI job's tools or another package ask for is not the service's own choice."""
    for found in model.packages:
        for each in (*found.declared, *(found.locked if ban.versions else ())) if found.kind != "commands" else ():
            if not each.dev and ban.names_package(each.name) and _is_in_range(each, ban):
                yield each.at.labelled("installed here")


def _is_in_range(requirement: Requirement, ban: Ban) -> bool:
    if not ban.versions:
        return True
    allowed, banned = requirement.allowed, parse_versions(ban.versions)
    return bool(allowed and banned and allowed.within(banned))


RULE = Rule(
    id="code/forbidden-package",
    severity="error",
    summary="A package that gate.yaml forbids",
    explanation="`packages.forbid` lists what the project has decided against. The rule finds imports of such a "
    "package in Python, JavaScript and Go, and its name in requirements files, pyproject.toml, package.json, go.mod "
    "and an image's install commands.",
    example=Example(
        "app/client.py", "import aiohttp\n", "import httpx\n", {"gate.yaml": "packages: {forbid: [aiohttp]}\n"}
    ),
    check=check,
)
