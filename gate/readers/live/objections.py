"""Reads a server's refusal or warning: who makes it, and which field it names."""

import re
from collections.abc import Iterator
from typing import Any

from gate.clients.cluster.connection import Reply
from gate.readers.live.fields import path_in, path_named
from policies.apiserver.nested import as_mapping
from policies.apiserver.quantity import nanos
from policies.model.live import Objection, Refuser
from policies.model.node import Path

_OPENING = r'^(?:[\w.-]+(?: "[^"]*")? is (?:forbidden|invalid): |\w+ in version "\w+" cannot be handled as a \w+: )'
# The first group names the policy, the webhook or the quota.
_REFUSERS: tuple[tuple[Refuser, str], ...] = (
    ("webhook", r'^admission webhook "([^"]+)" denied the request'),
    ("admission-policy", r"^(?:Validation failed for )?ValidatingAdmissionPolicy '([^']+)'"),
    ("pod-security", r"^(?:would violate|violates) PodSecurity()"),
    ("quota", r"^(?:exceeded quota|failed quota|status unknown for quota): ([^,: ]+)"),
    ("quota", r"^insufficient quota to ()"),
    ("limit-range", r"^\[?(?:m(?:in|ax)imum \S+ usage|\S+ max limit to request ratio) per ()"),
    ("api", r"^\S+ \w+ is deprecated in ()"),
)
_MISSING = {
    "Namespace": r'^namespaces "([^"]+)" not found',
    "ServiceAccount": r'^error looking up service account .* serviceaccount "([^"]+)" not found',
    "PriorityClass": r"^no PriorityClass with name (\S+) was found",
    "RuntimeClass": r'^pod rejected: RuntimeClass "([^"]+)" not found',
    "Role": r'^(?:rolebindings?|roles?)\.rbac\.authorization\.k8s\.io "([^"]+)" not found',
    "ClusterRole": r'^clusterroles?\.rbac\.authorization\.k8s\.io "([^"]+)" not found',
}
_REFERENCES: dict[str, Path] = {
    "Namespace": ("metadata", "namespace"),
    "ServiceAccount": ("spec", "serviceAccountName"),
    "PriorityClass": ("spec", "priorityClassName"),
    "RuntimeClass": ("spec", "runtimeClassName"),
    **dict.fromkeys(("Role", "ClusterRole"), ("roleRef", "name")),
}
_UNCHECKED = "some validation rules were not checked"
_UNANSWERED = r'Internal error occurred: failed calling webhook|admission webhook "[^"]+" does not support'
_DECODING = (
    r"cannot be handled as a|strict decoding error|failed to create typed patch|cannot unmarshal|^error decoding"
)
_IMMUTABLE = (
    r"is immutable|may not change once set|updates to statefulset spec|pod updates may not|cannot change roleRef"
)


def objections_in(reply: Reply, body: dict[str, Any]) -> Iterator[Objection]:
    """Nothing, if the server failed and did not judge. The messages may still quote a secret."""
    text = re.sub(_OPENING, "", reply.message)
    causes = [one for one in as_mapping(reply.body.get("details")).get("causes") or () if one.get("field") != "patch"]
    if known := _by_known(text, body):
        yield known
    elif reply.status == 422 and causes:
        yield from (_of_cause(one, body) for one in causes if _UNCHECKED not in one.get("message", ""))
    elif reply.status in (400, 413, 422) or re.search(_DECODING, text):
        unknown = re.findall(r'unknown field "[^"]+"', text.rpartition("strict decoding error: ")[2])
        # Of a patch, the server first quotes all that it would have stored.
        for said in unknown or [re.sub(r'^.*?patch: Invalid value: ".*}": ', "", text, flags=re.S)]:
            # A wrong type is named without the indexes on its way.
            yield Objection("validation", said, path_named(said, body), is_vague=not unknown)
    elif reply.status == 409 and (stale := {"resourceVersion", "uid"} & as_mapping(body.get("metadata")).keys()):
        fix = "Remove `metadata.resourceVersion` and `metadata.uid`, which are those of an older copy."
        yield Objection("validation", text, ("metadata", min(stale)), fix=fix)
    elif found_ending := re.match(r"unable to create new content in namespace (\S+) because", text):
        yield Objection("plugin", text, _REFERENCES["Namespace"], f"Namespace/{found_ending[1]}")
    elif reply.status in (403, 405) and "kind" in reply.body:
        yield Objection("plugin", text, path_named(text, body))


def warning_in(text: str, body: dict[str, Any]) -> Objection:
    return (_by_known(text, body) or Objection("validation", text, path_named(text, body)))._replace(is_warning=True)


def denied_verb(reply: Reply) -> str | None:
    """What the authorizer refused, before any policy saw the object."""
    found = reply.status == 403 and re.match(r'(?:.*? is )?forbidden: User ".*?" cannot (\w+) resource', reply.message)
    return found[1] if found else None


def is_escalation(reply: Reply) -> bool:
    return reply.status == 403 and "is attempting to grant RBAC permissions not currently held" in reply.message


def is_unanswered(reply: Reply) -> bool:
    return bool(re.match(_UNANSWERED, reply.message))


def is_uncounted(objection: Objection) -> bool:
    """A new quota refuses everything until its controller has counted."""
    return objection.message.startswith("status unknown")


def fits_when_empty(objection: Objection) -> bool:
    """Whether a quota objects only to what is running already."""
    if not (found := re.search(r"requested: (\S+), used: \S+, limited: (\S+)", objection.message)):
        return False
    requested, limited = (dict(pair.split("=") for pair in side.split(",")) for side in found.groups())
    return all((nanos(amount) or 0) <= (nanos(limited.get(name, amount)) or 0) for name, amount in requested.items())


def _of_cause(cause: dict[str, Any], body: dict[str, Any]) -> Objection:
    field, said = cause.get("field", "").replace("<nil>", ""), cause.get("message", "")
    fix = "Keep what the cluster has, or deploy it under a new name or delete it first."
    return Objection(
        "validation",
        f"{field}: {said}".removeprefix(": "),
        path_in(body, field),
        is_vague=cause.get("reason") in ("FieldValueRequired", "FieldValueNotFound"),
        fix=fix if re.search(_IMMUTABLE, said) else "",
    )


def _by_known(text: str, body: dict[str, Any]) -> Objection | None:
    for kind, pattern in _MISSING.items():
        if found := re.search(pattern, text):
            return Objection("reference", text, _REFERENCES[kind], f"{kind}/{found[1]}")
    for refuser, pattern in _REFUSERS:
        if found := re.search(pattern, text):
            path = ("apiVersion",) if refuser == "api" else path_named(text[found.end() :], body)
            return Objection(refuser, text, path, found[1])
    return None
