"""Helm and Kustomize, run on a temporary folder that holds all they need."""

import os
from collections.abc import Sequence

from gate.clients.programs import MissingProgram, run

# Both run for a moment only, and would spend a fifth of it collecting garbage.
_GO_ENV = {"GOGC": "400"}
# Helm's plugins, kubeconfig and namespace belong to the developer, and must not take part in a verdict.
_HELM_ENV = {
    **_GO_ENV,
    "KUBECONFIG": "/dev/null",
    "HELM_NO_PLUGINS": "1",
    "HELM_PLUGINS": "/dev/null/none",
    "HELM_NAMESPACE": "default",
    "HELM_DEBUG": "false",
}


def helm_template(folder: str, chart: str, release: str, options: Sequence[str]) -> bytes:
    """Helm would fetch a URL that the chart's values schema refers to, so the caller leaves none there."""
    return run(("helm", "template", "--skip-tests", *options, "--", release, f"./{chart}"), folder, _helm_env(folder))


def helm_pull(folder: str, repository: str, name: str, version: str) -> None:
    """Puts the chart's archive in `folder`."""
    options = [f"--version={version}"] if version else []
    if repository.startswith("oci://"):
        name = f"{repository.rstrip('/')}/{name}"
    else:
        options.append(f"--repo={repository}")
    run(("helm", "pull", *options, "--", name), folder, _helm_env(folder))


def helm_repositories(folder: str) -> bytes:
    """The developer's own list, as JSON."""
    return run(("helm", "repo", "list", "--output=json"), folder, _HELM_ENV)


def _helm_env(folder: str) -> dict[str, str]:
    own = ("HELM_CACHE_HOME", "HELM_CONTENT_CACHE", "HELM_REPOSITORY_CACHE", "HELM_REPOSITORY_CONFIG")
    return _HELM_ENV | {name: os.path.join(folder, ".helm", name.lower()) for name in own}


def kustomize_build(folder: str, overlay: str, *, is_restricted: bool = True, fetch: bool = False) -> bytes:
    """Plugins, functions and Helm stay switched off, as they are by default."""
    words = (*(() if is_restricted else ("--load-restrictor=LoadRestrictionsNone",)), f"./{overlay}")
    # A remote base may name another one, which must not be a repository on this machine.
    env = _GO_ENV | {"GIT_ALLOW_PROTOCOL": "http:https:ssh:git" if fetch else "none", "GIT_TERMINAL_PROMPT": "0"}
    try:
        return run(("kustomize", "build", *words), folder, env)
    except MissingProgram:
        try:
            return run(("kubectl", "kustomize", *words), folder, env)
        except MissingProgram:
            raise MissingProgram("neither `kustomize` nor `kubectl` is installed") from None
