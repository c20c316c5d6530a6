"""Groups the repository's objects into environments."""

from gate.readers.reading import Reading
from gate.render.contents import Contents, ContentsReader
from gate.render.inventory import Inventory
from gate.render.names import is_custom, may_use_gitops
from gate.render.sources import from_commands, from_spec, with_settings
from policies.model.kubernetes import Environment, Sources
from policies.model.repository import Model
from policies.model.source import Location
from policies.rule import Gap


def read_environments(reading: Reading, model: Model) -> Model:
    """gate.yaml's come first, then what commands and GitOps deploy, then each chart, overlay and folder left."""
    inventory = Inventory(reading)
    written = [from_spec(reading, spec) for spec in reading.spec.environments.values()]
    commanded = from_commands(reading, model)
    named = [with_settings(reading, one, written, commanded) for one in written]
    for one in (*named, *commanded):
        files = inventory.files_of(one) if one.is_real else ()
        reading.index.deployed.update(files)
        reading.applied.update(files if one.is_typed else ())
    reading.installs = [chart for one in commanded if one.is_real and named for chart in one.charts]
    deployed = [one for found in commanded if not (one := inventory.without(found, named)).is_empty]
    others = list(inventory.others([*named, *deployed]))
    reading.environments = [*named, *deployed, *others]
    reader = ContentsReader(reading, inventory, deployed)
    if reading.search and any(inventory.mentions(one, may_use_gitops) for one in reading.environments):
        from gate.render.gitops.forest import Forest

        chosen = Forest(reading, inventory, reader).read([*named, *deployed])
    else:
        chosen = reader.read(_wanted(reading, reading.environments))
    if untried := inventory.untried_values([found.sources for found in chosen]) if not reading.environment else ():
        what = untried[0] + (f" and {len(untried) - 1} more" if untried[1:] else "")
        why = "nothing is seen to deploy a chart with these values; name them in gate.yaml's `environments`"
        reading.skipped.append(Gap(what, why, untried[0]))
    patched = _patched_kinds(inventory, chosen)
    environments = [_environment(reading, inventory, found, patched) for found in chosen]
    overlays = list(reading.overlays.values())
    return model._replace(environments=environments, overlays=overlays, unread_values=reading.unread_values)


def _patched_kinds(inventory: Inventory, chosen: list[Contents]) -> frozenset[str]:
    """Those of which Flux or an overlay patches every object, as is done to give them defaults."""
    lists = [one.node["spec"]["patches"] for found in chosen for one in found.objects if one.kind == "Kustomization"]
    layers = (layer for found in chosen for one in inventory.overlays_of(found.sources) for layer in one.layers)
    targets = (patch["target"] for patches in (*lists, *(one.root["patches"] for one in layers)) for patch in patches)
    return frozenset(one["kind"].text for one in targets if one["name"].text in ("", ".*"))


def _wanted(reading: Reading, listed: list[Sources]) -> list[Sources]:
    if reading.environment is not None:
        listed = [one for one in listed if one.name == reading.environment or reading.pasted.intersection(one.files)]
    # A command is judged against plain manifests: rendering would cost more than all the rest.
    return listed if reading.search else [one._replace(overlays=(), charts=()) for one in listed]


def _environment(reading: Reading, inventory: Inventory, contents: Contents, patched: frozenset[str]) -> Environment:
    sources, is_asked = contents.sources, contents.is_asked
    if is_asked and sources.is_empty and sources.spec and reading.search and not sources.declared_at:
        reading.cannot_check(Location(""), f"environment {sources.name}", "gate.yaml names no manifests for it")
    for record in contents.records:
        record(sources.name, is_asked)
    reading.fragments.update(inventory.fragments(sources))
    values = [file.text for chart in sources.charts for file in chart.values]
    overlays = (overlay for overlay in inventory.overlays_of(sources) if overlay.bases and overlay.files)
    paths = (*values, *(next(iter(overlay.files)) for overlay in overlays))
    overrides = tuple(Location(path, label=f"makes the environment `{sources.name}`") for path in paths)
    objects = tuple(contents.objects)
    files = frozenset(inventory.files_of(sources)).union(text.at.path for text in sources.heredocs)
    undeployed = () if sources.is_real or sources.declared_at or not patched else objects
    unfinished = patched.intersection(one.kind for one in undeployed if is_custom(one.api_version))
    return Environment(
        sources.name, objects, sources.namespace, sources.spec, overrides, sources, contents.beside, files, unfinished
    )
