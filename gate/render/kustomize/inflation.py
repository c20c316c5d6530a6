"""A kustomization's `helmCharts`. The gate renders them as it does any chart, so Kustomize never starts Helm."""

from gate.errors import CannotCheck
from gate.render.kustomize.overlays import Kustomization
from gate.render.places import switched_on
from policies.model.files import FileIndex, join
from policies.model.node import Node
from policies.model.source import Value
from policies.model.spec import HelmSpec, HelmSwitch


def chart_of(index: FileIndex, layer: Kustomization, entry: Node) -> HelmSpec:
    named = [node for node in (entry["valuesFile"], *entry["additionalValuesFiles"]) if node.text]
    files = [Value(join(layer.folder, node.text) or "", node.at) for node in named]
    if missing := [node for node, file in zip(named, files, strict=True) if not index.is_file(file.text)]:
        raise CannotCheck(f"`{layer.path}` names `{missing[0].text}`, which is not in the repository")
    flags: dict[HelmSwitch, object] = {
        "template-only": True,
        "skip-crds": not entry["includeCRDs"].value,
        "no-hooks": entry["skipHooks"].value,
    }
    folder = next(filter(index.is_folder, layer.local_chart(entry)), None)
    if folder is None and not entry["repo"].text:
        raise CannotCheck(f"`{layer.path}` names the chart `{entry['name'].text}`, which is not in the repository")
    # Inline values stand over `valuesFile` and under the additional files, unless `valuesMerge` says otherwise.
    has_plain_order = entry["valuesMerge"].text in ("", "override") and not entry["additionalValuesFiles"]
    return HelmSpec(
        Value(entry["name"].text if folder is None else folder, entry["name"].at),
        entry["releaseName"].text or "release-name",
        tuple(files),
        complete=has_plain_order or not entry["valuesInline"],
        inline=(entry["valuesInline"],) if entry["valuesInline"] else (),
        repository=entry["repo"].text if folder is None else "",
        version=entry["version"].text,
        namespace=entry["namespace"].text or layer.root["namespace"].text,
        switches=switched_on(flags),
    )
