"""A Pod's volumes."""

from collections.abc import Iterator, Sequence

from policies.apiserver.validation.checks import (
    Check,
    all_of,
    at_most_one,
    between,
    each,
    entries,
    exactly_one,
    fields,
    forbidden,
    needed,
    on,
    one_of,
    repeats,
    unless_empty,
    with_gate,
    without_gate,
)
from policies.apiserver.validation.claims import CLAIM_SPEC
from policies.apiserver.validation.containers import PULL_POLICY
from policies.apiserver.validation.env import RESOURCE_REFERENCE, field_reference
from policies.apiserver.validation.formats import (
    ABSOLUTE,
    DNS_LABEL,
    FILE_IN_VOLUME,
    NO_BACKSTEPS,
    RELATIVE,
    SUBDOMAIN,
    any_case,
    shaped,
    up_to,
)
from policies.apiserver.validation.labels import ANNOTATIONS, LABELS
from policies.apiserver.validation.resources import not_negative
from policies.model.submission import Object, Problem


def _mode(mode: int) -> Sequence[Problem]:
    if 0 <= mode <= 0o777:
        return ()
    is_octal = mode > 0 and len(str(mode)) == 3 and not set(str(mode)) & set("89")
    fix = f"Write `0{mode}` in YAML, or `{int(str(mode), 8)}`." if is_octal else "Use a mode such as `0644`."
    return [Problem((), f"must be 0 to 0777 in octal, which is 511, and is {mode}", fix)]


def _requiring(words: str, **more: Check) -> Check:
    return fields(fields(**more), **dict.fromkeys(words.split(), needed()))


def _projected_paths(volume: Object) -> Iterator[Problem]:
    return repeats(
        (("sources", index, kind, "items", place, "path"), (item["path"],))
        for index, source in entries(volume, "sources")
        for kind in ("secret", "configMap", "downwardAPI")
        for place, item in entries(source.get(kind) or {}, "items")
        if item.get("path")
    )


_KEYS = each(fields(key=needed(), path=needed(FILE_IN_VOLUME), mode=_mode))
_POD_FIELDS = each(
    fields(
        exactly_one("fieldRef resourceFieldRef"),
        path=needed(FILE_IN_VOLUME),
        mode=_mode,
        fieldRef=field_reference("metadata.labels metadata.annotations"),
        resourceFieldRef=fields(RESOURCE_REFERENCE, containerName=needed()),
    )
)
_PROJECTION = fields(
    at_most_one("secret configMap downwardAPI serviceAccountToken"),
    secret=fields(name=needed(), items=_KEYS),
    configMap=fields(name=needed(), items=_KEYS),
    downwardAPI=fields(items=_POD_FIELDS),
    serviceAccountToken=fields(path=needed(FILE_IN_VOLUME), expirationSeconds=between(600, 2**32)),
)
_NOT_IN_TEMPLATE = "name generateName namespace uid resourceVersion generation ownerReferences finalizers selfLink"
_CLAIM_METADATA = fields(
    labels=LABELS, annotations=ANNOTATIONS, **dict.fromkeys(_NOT_IN_TEMPLATE.split(), forbidden("in a claim template"))
)
_BYTE = between(0, 255)
_TARGET = shaped(
    r"iqn\.\d{4}-\d\d\.[-.A-Za-z0-9]+:[^,;*&$|\s]+|eui.[A-Za-z0-9]{16}|naa.[A-Za-z0-9]{32}", "an iSCSI name"
)
DRIVER = all_of(up_to(63), any_case(SUBDOMAIN))
_HOST_PATH_TYPE = one_of("DirectoryOrCreate Directory FileOrCreate File Socket CharDevice BlockDevice")

# What a PersistentVolume may have too.
SHARED_SOURCES: dict[str, Check] = {
    "hostPath": fields(path=needed(NO_BACKSTEPS), type=unless_empty(_HOST_PATH_TYPE)),
    "nfs": fields(server=needed(), path=needed(ABSOLUTE)),
    "awsElasticBlockStore": _requiring("volumeID", partition=_BYTE),
    "gcePersistentDisk": _requiring("pdName", partition=_BYTE),
    "azureDisk": _requiring(
        "diskName diskURI", cachingMode=one_of("None ReadOnly ReadWrite"), kind=one_of("Shared Dedicated Managed")
    ),
    "azureFile": _requiring("secretName shareName"),
    "cephfs": _requiring("monitors"),
    "cinder": _requiring("volumeID", secretRef=_requiring("name")),
    "fc": fields(exactly_one("targetWWNs wwids"), lun=_BYTE),
    "flexVolume": _requiring("driver"),
    "flocker": exactly_one("datasetName datasetUUID"),
    "glusterfs": _requiring("endpoints path"),
    "iscsi": _requiring("targetPortal iqn", iqn=_TARGET, initiatorName=_TARGET, lun=_BYTE),
    "photonPersistentDisk": _requiring("pdID"),
    "portworxVolume": _requiring("volumeID"),
    "quobyte": _requiring("registry volume"),
    "rbd": _requiring("monitors image"),
    "scaleIO": _requiring("gateway system volumeName"),
    "storageos": _requiring("volumeName", volumeName=DNS_LABEL, volumeNamespace=DNS_LABEL),
    "vsphereVolume": _requiring("volumePath"),
}
_SOURCES: dict[str, Check] = {
    "emptyDir": fields(sizeLimit=not_negative),
    "secret": fields(secretName=needed(), defaultMode=_mode, items=_KEYS),
    "configMap": fields(name=needed(), defaultMode=_mode, items=_KEYS),
    "persistentVolumeClaim": _requiring("claimName"),
    "downwardAPI": fields(defaultMode=_mode, items=_POD_FIELDS),
    "projected": fields(_projected_paths, defaultMode=_mode, sources=each(_PROJECTION)),
    "csi": fields(driver=needed(DRIVER), nodePublishSecretRef=fields(name=needed(SUBDOMAIN))),
    "ephemeral": fields(volumeClaimTemplate=needed(fields(metadata=_CLAIM_METADATA, spec=needed(CLAIM_SPEC)))),
    "gitRepo": _requiring("repository", directory=RELATIVE),
    **SHARED_SOURCES,
}


def _image_is_on(volume: Object) -> Iterator[Problem]:
    if "image" in volume and not volume.keys() & _SOURCES.keys():
        message = "is dropped unless the feature gate `ImageVolume` is on, which leaves the volume with no source"
        yield Problem(
            ("image",), message, "Use another source, or Kubernetes 1.35 or later.", minors=without_gate("ImageVolume")
        )


VOLUMES = each(
    fields(
        at_most_one(" ".join(_SOURCES)),
        _image_is_on,
        name=needed(DNS_LABEL),
        image=on(with_gate("ImageVolume"), fields(pullPolicy=PULL_POLICY)),
        **_SOURCES,
    ),
    unique="name",
)
