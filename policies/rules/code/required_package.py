from collections.abc import Iterator, Sequence

from assertions.versions import parse_versions
from policies.model.packages import PackageSet, normalise
from policies.model.repository import Model
from policies.model.source import Location, Value
from policies.model.supply import Supply
from policies.rule import Example, Finding, Rule


def check(model: Model) -> Iterator[Finding]:
    sets = [found for found in model.packages if found.kind != "commands"]
    if not sets or not model.spec.required_packages:
        return
    supply = Supply(sets, with_dev=True)
    for name, pin in model.spec.required_packages.items():
        yield from _wrong_versions(sets, name, pin)
        if normalise(name) not in supply.names:
            lists = (found.at.labelled("not in this list") for found in sets[:3])
            yield Finding(
                f"gate.yaml requires `{name}`, and nothing {'is seen to install' if supply.unread else 'installs'} it",
                f"Add `{name}` to the project's dependencies.",
                f"package {name}",
                (*lists, pin.at.labelled("required here")),
                "warning" if supply.unread else "error",
            )


def _wrong_versions(sets: Sequence[PackageSet], name: str, pin: Value) -> Iterator[Finding]:
    wanted = parse_versions(pin.text)
    assert wanted
    reported: set[Location] = set()  # an image reads its project's files again
    for found in sets:
        declared, locked = (
            [(each, each.allowed) for each in listed if each.name == normalise(name) and each.at not in reported]
            for listed in (found.declared, found.locked)
        )
        reported.update(each.at for each, _ in (*declared, *locked))
        wrong = [each for each, allowed in (*declared, *locked) if allowed and not allowed.overlaps(wanted)]
        # With nothing to hold it back, an installer takes the newest release.
        too_new = [each for each, allowed in declared if allowed and allowed.spans[-1][1] > wanted.spans[-1][1]]
        loose = too_new if len(too_new) == len(declared) and not locked and found.kind != "other-language" else []
        if culprits := wrong or loose:
            versions = f"`{culprits[0].versions}`" if culprits[0].versions else "any version"
            outcome = f"asks for {versions}" if wrong else f"allows {versions}, so a newer release may be installed"
            yield Finding(
                f"gate.yaml requires `{name}` at `{pin.text}`, but {culprits[0].at.path} {outcome}",
                f"Ask for a version within `{pin.text}`{', and lock again' if locked else ''}.",
                f"package {name}",
                (*dict.fromkeys(each.at for each in culprits), pin.at.labelled("required here")),
                "error" if wrong else "warning",
            )


RULE = Rule(
    id="code/required-package",
    severity="error",
    summary="A package that gate.yaml requires is missing, or at another version",
    explanation="`packages.require` names what the project is built on. Some list must install each package, and every "
    "list and lock file that names it must allow the pinned versions.",
    example=Example(
        "requirements.txt",
        "fastapi==0.95.2\n",
        "fastapi==0.115.6\n",
        {"gate.yaml": 'packages: {require: {fastapi: ">=0.110"}}\n'},
    ),
    check=check,
)
