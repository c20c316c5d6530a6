"""What a PersistentVolumeClaim asks for, by itself or in a template."""

from collections.abc import Iterator, Sequence

from policies.apiserver.validation.checks import all_of, each, fields, needed, on, one_of, unless_empty, when, with_gate
from policies.apiserver.validation.formats import SUBDOMAIN
from policies.apiserver.validation.labels import SELECTOR
from policies.apiserver.validation.resources import positive
from policies.model.submission import Object, Problem


def _one_pod_stands_alone(modes: Sequence[str]) -> Iterator[Problem]:
    if "ReadWriteOncePod" in modes and len(set(modes)) > 1:
        yield Problem((), "may hold nothing beside `ReadWriteOncePod`", "Keep it, or the others.")


def _identity(source: Object) -> tuple[str, ...]:
    return tuple(source.get(key) or "" for key in ("apiGroup", "kind", "name"))


def _sources_agree(spec: Object) -> Iterator[Problem]:
    old, new = spec.get("dataSource"), spec.get("dataSourceRef")
    if old and new and not new.get("namespace") and _identity(old) != _identity(new):
        yield Problem(("dataSource",), "differs from `dataSourceRef`", "Remove it.", others=(("dataSourceRef",),))


ACCESS_MODES = needed(
    all_of(each(one_of("ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod")), _one_pod_stands_alone),
    "a list such as `[ReadWriteOnce]`",
)
VOLUME_MODE = one_of("Filesystem Block")
_SOURCE = fields(
    when("apiGroup", (None, ""), fields(kind=one_of("PersistentVolumeClaim"))),
    apiGroup=unless_empty(SUBDOMAIN),
    kind=needed(),
    name=needed(),
)
_SIZE = "the size, as `requests: {storage: 1Gi}`"
CLAIM_SPEC = fields(
    _sources_agree,
    accessModes=ACCESS_MODES,
    selector=SELECTOR,
    resources=needed(fields(requests=needed(fields(storage=needed(positive)), "`{storage: 1Gi}` or so")), _SIZE),
    storageClassName=unless_empty(SUBDOMAIN),
    volumeAttributesClassName=on(with_gate("VolumeAttributesClass"), unless_empty(SUBDOMAIN)),
    volumeMode=VOLUME_MODE,
    dataSource=_SOURCE,
    dataSourceRef=_SOURCE,
)
