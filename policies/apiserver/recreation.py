"""Objects that a deploy deletes and makes anew, so that no field of them is immutable."""

from policies.model.kubernetes import KubeObject


def is_recreated(one: KubeObject) -> bool:
    notes = one.node["metadata"]["annotations"]
    is_hook = "helm.sh/hook" in notes or "argocd.argoproj.io/hook" in notes
    is_forced = notes["kustomize.toolkit.fluxcd.io/force"].text.lower() == "enabled"
    return is_hook or is_forced or "Force=true" in notes["argocd.argoproj.io/sync-options"].text
