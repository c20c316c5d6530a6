"""Resource rules that the server takes, and that match nothing: `Deployment`, or `deployments` in the core group."""

from collections.abc import Iterator
from functools import cache

from policies.apiserver.schemas.table import groups, kind_names, versions_of
from policies.model.kubernetes import KubeObject


def misnamed_resources(policy: KubeObject) -> Iterator[str]:
    """Why, for each built-in kind that the policy means and that none of its rules takes."""
    named = [
        (group.text, resource.text.partition("/")[0])
        for rule in policy.node["spec"]["matchConstraints"]["resourceRules"]
        for resource in rule["resources"]
        for group in rule["apiGroups"]
    ]
    # A custom resource may have a built-in one's name, in a group of its own.
    foreign = {name for group, name in named if "." in group and group.partition("/")[0] not in groups()}
    for name in dict.fromkeys(name for _, name in named if name not in foreign):
        meant = _resources().get(name.lower(), [])
        is_taken = any(own in (group, "*") and one in (plural, "*") for group, plural in meant for own, one in named)
        if meant and not is_taken:
            group, plural = meant[0]
            yield f'its rule for `{name}` matches nothing; write `apiGroups: ["{group}"]` and `resources: [{plural}]`'


@cache
def _resources() -> dict[str, list[tuple[str, str]]]:
    """By its kind in lower case and by its plural: each group that has it, with the plural."""
    found: dict[str, list[tuple[str, str]]] = {}
    for kind in kind_names():
        for api_version, entry in versions_of(kind).items():
            for name in (kind.lower(), entry.plural):
                found.setdefault(name, []).append((api_version.rpartition("/")[0], entry.plural))
    return found
