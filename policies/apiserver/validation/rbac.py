"""Roles and their bindings."""

from collections.abc import Iterator

from policies.apiserver.validation.checks import (
    Check,
    anything,
    at_most_one,
    each,
    fields,
    forbidden,
    needed,
    one_of,
    when,
)
from policies.apiserver.validation.formats import PATH_SEGMENT, SUBDOMAIN
from policies.apiserver.validation.labels import SELECTOR
from policies.model.submission import Object, Problem

_GROUP = one_of("rbac.authorization.k8s.io")
_ON_RESOURCES = fields(apiGroups=needed(hint='the groups, with `[""]` for the core one'), resources=needed())
_ON_URLS = fields(*(at_most_one(f"nonResourceURLs {key}") for key in ("apiGroups", "resources", "resourceNames")))


def _object_of(rule: Object) -> Iterator[Problem]:
    if rule.get("nonResourceURLs"):
        yield from _ON_URLS(rule)
    else:
        yield from (problem._replace(others=(("nonResourceURLs",),)) for problem in _ON_RESOURCES(rule))


def _binding(roles: str, account: Check) -> Check:
    subject = fields(
        when("kind", ("User", "Group"), fields(apiGroup=_GROUP)),
        when("kind", ("ServiceAccount",), fields(account, name=SUBDOMAIN, apiGroup=forbidden("for a ServiceAccount"))),
        kind=needed(one_of("ServiceAccount User Group")),
        name=needed(),
    )
    role = fields(apiGroup=_GROUP, kind=needed(one_of(roles)), name=needed(PATH_SEGMENT))
    return fields(roleRef=needed(role), subjects=each(subject))


_RULE = fields(_object_of, verbs=needed())

KINDS = {
    "Role": fields(rules=each(fields(_RULE, nonResourceURLs=forbidden("in a Role", "Move it to a ClusterRole.")))),
    "ClusterRole": fields(rules=each(_RULE), aggregationRule=fields(clusterRoleSelectors=needed(each(SELECTOR)))),
    "RoleBinding": _binding("Role ClusterRole", anything),
    "ClusterRoleBinding": _binding("ClusterRole", fields(namespace=needed(hint="that of the ServiceAccount"))),
}
