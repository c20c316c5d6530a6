from collections.abc import Iterator

from policies.model.regions import region_named
from policies.model.repository import Model
from policies.model.spec import Spec, Variable
from policies.rule import Example, Finding, Rule
from policies.rules.env._deployed import shapes_for
from policies.rules.env._regions import Mention, mentions, region_variables


def check(model: Model) -> Iterator[Finding]:
    unpinned: dict[str, list[Mention]] = {}
    names = region_variables(model.spec)
    for mention in mentions(model):
        pins = _pins(model.spec, names, mention)
        if not pins:
            unpinned.setdefault(mention.region.cloud, []).append(mention)
        elif mention.region.name not in pins:
            allowed = " or ".join(f"`{name}`" for name in pins)
            yield Finding(
                f"this uses the {mention.region.cloud} region `{mention.region.name}`, but gate.yaml pins {allowed}, "
                "so it works on resources that are not there or are not the project's",
                f"Use {allowed}.",
                mention.subject,
                (mention.value.at.labelled(mention.region.name), next(iter(pins.values())).at.labelled("the pin")),
                "error" if mention.sure else "warning",
            )
    for found in unpinned.values():
        yield from _between_files(found)


def _pins(spec: Spec, names: list[str], mention: Mention) -> dict[str, Variable]:
    """The regions of the mention's cloud that gate.yaml allows."""
    return {
        region.name: variable
        for name in names
        for variable in shapes_for(spec, name, mention.environment)
        for choice in (variable.shape.equals or "", *variable.shape.one_of)
        if (region := region_named(choice)) and region.cloud == mention.region.cloud
    }


def _between_files(found: list[Mention]) -> Iterator[Finding]:
    """Doing the same thing in two regions, or in a region for each environment, is a design. So are three regions."""
    by_region: dict[str, list[Mention]] = {}
    for mention in found:
        by_region.setdefault(mention.region.name, []).append(mention)
    if len(by_region) != 2:
        return
    # With no majority, the region that tools and examples default to is the likelier slip.
    odd, usual = sorted(
        by_region.values(), key=lambda same: (len({m.value.at for m in same}), same[0].region.name != "us-east-1")
    )
    places = [{mention.environment for mention in same} - {""} for same in (odd, usual)]
    in_jobs = {mention.subject.startswith("job ") for mention in found if mention.environment}
    if {m.what for m in odd} & {m.what for m in usual} or (
        all(places) and len(in_jobs) == 1 and not places[0] & places[1]
    ):
        return
    region, other = odd[0].region, usual[0].region.name
    yield Finding(
        f"this uses the {region.cloud} region `{region.name}`, and the rest of the repository uses `{other}`",
        f"Use `{other}`. If both are meant, list them under `one_of` for the region's variable in gate.yaml.",
        odd[0].subject,
        (odd[0].value.at.labelled(region.name), usual[0].value.at.labelled(other)),
        "warning",
    )


RULE = Rule(
    "env/region",
    "error",
    "A cloud region differs from the one that gate.yaml pins, or from the rest of the repository's.",
    "The pin is `equals` or `one_of` on `AWS_REGION`, or on another of the usual variables for AWS, Google Cloud or "
    "Azure. It binds command flags, action inputs, variables, registry hosts, ARNs and SDK clients. Services that "
    "live in one region only, such as CloudFront and its certificates, are not bound, nor are tests and emulators. "
    "With no pin, one stray region is a warning.",
    Example(
        "deploy.sh",
        "#!/bin/sh\naws eks update-kubeconfig --name shop --region us-east-1\n",
        "#!/bin/sh\naws eks update-kubeconfig --name shop --region eu-west-1\n",
        {"gate.yaml": "env:\n  AWS_REGION: {equals: eu-west-1}\n"},
    ),
    check,
)
