"""What every object's `metadata` must be."""

from collections.abc import Iterator, Sequence

from policies.apiserver.schemas.defaults import LONGEST_PREFIX
from policies.apiserver.validation.checks import (
    Check,
    all_of,
    anything,
    before,
    each,
    fields,
    missing,
    needed,
    on,
    under,
    unless_empty,
)
from policies.apiserver.validation.formats import (
    DNS_LABEL,
    LETTER_FIRST,
    PATH_SEGMENT,
    QUALIFIED,
    SUBDOMAIN,
    any_case,
    as_prefix,
    shaped,
    up_to,
)
from policies.apiserver.validation.labels import LABELS_AND_ANNOTATIONS
from policies.model.submission import Object, Problem, Submission
from policies.wording import shown

SERVICE_NAME = all_of(DNS_LABEL, on(before(36), LETTER_FIRST))
API_VERSION = shaped("[^/]*/?[^/]+", "a version, or a group and a version, as `apps/v1`")
# Other kinds take a subdomain.
_NAMES: dict[str, Check] = {
    "Namespace": DNS_LABEL,
    "StatefulSet": DNS_LABEL,
    "Service": SERVICE_NAME,
    "CSIDriver": any_case(SUBDOMAIN),
    **dict.fromkeys(("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "PodDisruptionBudget"), PATH_SEGMENT),
    **dict.fromkeys(("APIService", "CertificateSigningRequest", "ClusterTrustBundle", "Event"), PATH_SEGMENT),
    **dict.fromkeys(("IPAddress", "LeaseCandidate"), PATH_SEGMENT),
}
# The controllers put these names into labels and into longer names.
_LONGEST = {"Job": up_to(63), "CronJob": up_to(52)}
_OWN_FINALIZERS = ("kubernetes", "orphan", "foregroundDeletion")


def finalizer(name: str) -> Sequence[Problem]:
    if "/" in name or name in _OWN_FINALIZERS:
        return list(QUALIFIED(name))
    return [Problem((), f"needs a domain, and is {shown(name)}", "Write it as `example.com/name`.")]


def _one_way_to_delete(finalizers: Sequence[str]) -> Iterator[Problem]:
    if "orphan" in finalizers and "foregroundDeletion" in finalizers:
        yield Problem((), "may not hold both `orphan` and `foregroundDeletion`", "Keep one of the two.")


def _one_controller(owners: Sequence[Object | None]) -> Iterator[Problem]:
    found = [index for index, owner in enumerate(owners) if owner and owner.get("controller")]
    # The server drops an exact repeat before it looks.
    for index in (index for index in found if owners[index] != owners[found[0]]):
        message, first = "is true for a second owner", (found[0], "controller")
        yield Problem((index, "controller"), message, "Keep it on one owner.", others=(first,))


_OWNER = fields(apiVersion=needed(API_VERSION), kind=needed(), name=needed(), uid=needed())
_OF_KNOWN_KIND = fields(
    LABELS_AND_ANNOTATIONS,
    ownerReferences=all_of(each(_OWNER), _one_controller),
    finalizers=all_of(each(QUALIFIED), _one_way_to_delete),
)
CORE_FINALIZERS = fields(metadata=fields(finalizers=each(finalizer)))


def metadata_problems(submission: Submission) -> list[Problem]:
    metadata = submission.value.get("metadata") or {}
    if not isinstance(metadata, dict):
        return []
    if submission.schema == "none":
        # Its own server, or a tool that reads it first, may have other rules for names.
        return under(("metadata",), LABELS_AND_ANNOTATIONS(metadata))
    kind = submission.kind if submission.schema == "builtin" else ""
    found = [*_naming(metadata, kind), *_OF_KNOWN_KIND(metadata)]
    if submission.namespace and submission.source.namespace:
        found += under(("namespace",), unless_empty(DNS_LABEL)(submission.source.namespace))
    return under(("metadata",), found)


def _naming(metadata: Object, kind: str) -> Iterator[Problem]:
    shape, length = _NAMES.get(kind, SUBDOMAIN), _LONGEST.get(kind, anything)
    name, prefix = metadata.get("name"), metadata.get("generateName")
    if prefix and isinstance(prefix, str):
        if shape is not PATH_SEGMENT or prefix.strip("."):  # `.` and `..` are fine once they have an ending
            yield from under(("generateName",), as_prefix(shape)(prefix))
        if not name:
            made = prefix[:LONGEST_PREFIX] + "xxxxx"
            yield from under(("generateName",), [*length(made), *shape(made)])
    if name:
        yield from under(("name",), [*length(name), *shape(name)])
    elif not prefix and kind != "LimitRange":  # which is given a name
        yield missing(("name",))
