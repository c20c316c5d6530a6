"""The names and versions of a CustomResourceDefinition."""

from collections.abc import Iterator

from policies.apiserver.nested import at
from policies.apiserver.validation.admission import CLIENT
from policies.apiserver.validation.checks import (
    all_of,
    each,
    entries,
    fields,
    forbidden,
    missing,
    needed,
    needed_with,
    one_of,
    only_with,
)
from policies.apiserver.validation.formats import RFC_1035_LABEL, SUBDOMAIN, any_case, shaped
from policies.model.submission import Object, Problem
from policies.wording import shown

_APPROVAL = ("metadata", "annotations", "api-approved.kubernetes.io")


def _named_for_its_kind(definition: Object) -> Iterator[Problem]:
    plural, group = at(definition, "spec", "names", "plural"), at(definition, "spec", "group")
    if plural and group and at(definition, "metadata", "name") != f"{plural}.{group}":
        others = (("spec", "names", "plural"), ("spec", "group"))
        fix = f"Write {shown(f'{plural}.{group}')}."
        yield Problem(("metadata", "name"), "must be the plural and the group", fix, others=others)
    if f".{group}".endswith((".k8s.io", ".kubernetes.io")) and not at(definition, *_APPROVAL):
        yield missing(_APPROVAL, "in a group of the Kubernetes project", "Use a group of your own.")


def _stores_one_version(spec: Object) -> Iterator[Problem]:
    stored = [("versions", index, "storage") for index, one in entries(spec, "versions") if one.get("storage")]
    if spec.get("versions") and len(stored) != 1:
        message = f"must have one version with `storage: true`, and has {len(stored)}"
        yield Problem(("versions",), message, "Mark exactly one.", others=tuple(stored), rests_on_absence=not stored)


_COLUMN = fields(
    name=needed(),
    type=needed(one_of("string integer number boolean date")),
    format=one_of("int32 int64 float double byte date date-time password"),
    jsonPath=needed(shaped(r"\..*", "a path that starts with a dot")),
)
_VERSION = fields(
    only_with("deprecationWarning", "deprecated", True),
    name=needed(RFC_1035_LABEL),
    schema=needed(fields(openAPIV3Schema=needed(fields(type=one_of("object"))))),
    additionalPrinterColumns=each(_COLUMN),
)
_SPEC = fields(
    _stores_one_version,
    group=needed(all_of(SUBDOMAIN, shaped(r".*\..*", "a domain with a dot in it"))),
    preserveUnknownFields=forbidden("to true", "Use `x-kubernetes-preserve-unknown-fields` in the schema."),
    scope=needed(one_of("Namespaced Cluster")),
    names=needed(
        fields(
            plural=needed(RFC_1035_LABEL),
            singular=RFC_1035_LABEL,
            kind=needed(any_case(RFC_1035_LABEL)),
            listKind=any_case(RFC_1035_LABEL),
            shortNames=each(RFC_1035_LABEL),
            categories=each(RFC_1035_LABEL),
        )
    ),
    versions=needed(each(_VERSION, unique="name")),
    conversion=fields(
        needed_with("webhook", "strategy", "Webhook"),
        strategy=needed(one_of("None Webhook")),
        webhook=fields(clientConfig=CLIENT),
    ),
)

KINDS = {"CustomResourceDefinition": fields(_named_for_its_kind, spec=needed(_SPEC))}
