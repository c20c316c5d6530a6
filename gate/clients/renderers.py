"""Helm and Kustomize, run on a folder that holds all they need."""

from collections.abc import Sequence

from gate.clients.programs import MissingProgram, run

# Helm's plugins and its kubeconfig belong to the developer, and must not take part in a verdict.
_HELM_ENV = {"KUBECONFIG": "/dev/null", "HELM_NO_PLUGINS": "1", "HELM_PLUGINS": "/dev/null/none"}


def helm_template(folder: str, chart: str, release: str, options: Sequence[str]) -> bytes:
    # A values schema may refer to a URL, which Helm would fetch.
    words = ("helm", "template", "--skip-schema-validation", "--skip-tests", *options, "--", release, f"./{chart}")
    return run(words, folder, _HELM_ENV)


def kustomize_build(folder: str, overlay: str) -> bytes:
    words = ("--load-restrictor=LoadRestrictionsNone", f"./{overlay}")
    try:
        return run(("kustomize", "build", *words), folder)
    except MissingProgram:
        try:
            return run(("kubectl", "kustomize", *words), folder)
        except MissingProgram:
            raise MissingProgram("neither `kustomize` nor `kubectl` is installed") from None
