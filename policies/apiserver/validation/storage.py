"""Claims, PersistentVolumes and their classes."""

from collections.abc import Iterator

from policies.apiserver.validation.checks import (
    each,
    exactly_one,
    fields,
    mapping,
    needed,
    needs,
    on,
    one_of,
    unless_empty,
    with_gate,
)
from policies.apiserver.validation.claims import ACCESS_MODES, CLAIM_SPEC, VOLUME_MODE
from policies.apiserver.validation.formats import DNS_LABEL, NO_BACKSTEPS, NOT_EMPTY, QUALIFIED, SUBDOMAIN, any_case
from policies.apiserver.validation.resources import positive
from policies.apiserver.validation.scheduling import NODE_SELECTOR
from policies.apiserver.validation.volumes import DRIVER, SHARED_SOURCES
from policies.model.submission import Object, Problem

_SECRET = fields(name=needed(SUBDOMAIN), namespace=needed(DNS_LABEL))
_CSI_SECRETS = (
    "controllerPublishSecretRef",
    "controllerExpandSecretRef",
    "nodePublishSecretRef",
    "nodeExpandSecretRef",
)
_SOURCES = {
    "csi": fields(driver=needed(DRIVER), volumeHandle=needed(), **dict.fromkeys(_CSI_SECRETS, _SECRET)),
    "local": fields(path=needed(NO_BACKSTEPS)),
    **SHARED_SOURCES,
}
_VOLUME = fields(
    exactly_one(" ".join(_SOURCES)),
    needs("local", "nodeAffinity"),
    on(with_gate("VolumeAttributesClass"), needs("volumeAttributesClassName", "csi")),
    accessModes=ACCESS_MODES,
    capacity=needed(fields(mapping(one_of("storage")), storage=needed(positive)), "`{storage: 1Gi}` or so"),
    persistentVolumeReclaimPolicy=one_of("Retain Delete Recycle"),
    storageClassName=SUBDOMAIN,
    volumeMode=VOLUME_MODE,
    nodeAffinity=fields(required=needed(NODE_SELECTOR)),
    **_SOURCES,
)
_TOPOLOGY = fields(
    matchLabelExpressions=needed(each(fields(key=needed(QUALIFIED), values=needed(each(unique=""))), unique="key"))
)


def _terms_differ(storage_class: Object) -> Iterator[Problem]:
    terms = storage_class.get("allowedTopologies") or []
    for index, term in enumerate(terms):
        if (first := terms.index(term)) != index:
            others = (("allowedTopologies", first),)
            yield Problem(("allowedTopologies", index), "repeats an earlier term", "Remove it.", others=others)


KINDS = {
    "PersistentVolumeClaim": fields(spec=needed(CLAIM_SPEC)),
    "PersistentVolume": fields(spec=needed(_VOLUME)),
    "StorageClass": fields(
        _terms_differ,
        provisioner=needed(any_case(QUALIFIED)),
        parameters=mapping(NOT_EMPTY),
        reclaimPolicy=unless_empty(one_of("Delete Retain")),
        volumeBindingMode=one_of("Immediate WaitForFirstConsumer"),
        allowedTopologies=each(_TOPOLOGY),
    ),
    "CSIDriver": fields(
        spec=fields(
            fsGroupPolicy=one_of("ReadWriteOnceWithFSType File None"),
            volumeLifecycleModes=each(one_of("Persistent Ephemeral")),
        )
    ),
}
