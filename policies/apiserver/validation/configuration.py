"""ConfigMaps, Secrets and Namespaces. No message here shows a value of `data`."""

from collections.abc import Iterator

from policies.apiserver.nested import at
from policies.apiserver.validation.checks import Check, all_of, each, fields, mapping, missing, one_of, when
from policies.apiserver.validation.formats import DATA_KEY, shaped
from policies.apiserver.validation.labels import size_of
from policies.apiserver.validation.metadata import finalizer
from policies.model.submission import Object, Problem

_MOST_BYTES = 1024 * 1024
_KEYS = mapping(DATA_KEY)
_ACCOUNT = ("metadata", "annotations", "kubernetes.io/service-account.name")
_POD_SECURITY = "pod-security.kubernetes.io/"


def _fits(plain: str, encoded: str) -> Check:
    def check(holder: Object) -> Iterator[Problem]:
        size = sum(map(size_of, (holder.get(plain) or {}).values()))
        size += sum(len((text or "").rstrip("=")) * 3 // 4 for text in (holder.get(encoded) or {}).values())
        if size > _MOST_BYTES:
            path = (plain if holder.get(plain) else encoded,)
            yield Problem(path, f"may hold 1 MiB in all, and holds {size} bytes", "Split it, or use a volume.")

    return check


def _each_key_once(config: Object) -> Iterator[Problem]:
    for key in config.get("binaryData") or ():
        if key in (config.get("data") or ()):
            yield Problem(("binaryData", key), "is in `data` too", "Keep one of the two.", others=(("data", key),))


def _holds(*keys: str, can_be_empty: bool = True) -> Check:
    """One of the keys."""

    def check(secret: Object) -> Iterator[Problem]:
        data = secret.get("data") or {}
        if not any(key in data and (can_be_empty or data[key]) for key in keys):
            fix = f"Add the key `{keys[0]}`, or use `type: Opaque`."
            others = (("type",), ("stringData", keys[0]))
            yield missing(("data", keys[0]), f"in a Secret of type `{secret['type']}`", fix, others)

    return check


def _holds_json(key: str) -> Check:
    def check(secret: Object) -> Iterator[Problem]:
        import json
        from base64 import b64decode

        if (text := at(secret, "data", key)) is None:
            return
        try:
            is_object = isinstance(json.loads(b64decode(text).decode(errors="replace")), dict | None)
        except (ValueError, RecursionError):
            is_object = False
        if not is_object:
            yield Problem(
                ("data", key), "must be a JSON object", "Make it with `kubectl create secret docker-registry`."
            )

    return all_of(_holds(key), check)


def _names_account(secret: Object) -> Iterator[Problem]:
    if not at(secret, *_ACCOUNT):
        yield missing(_ACCOUNT, "in a ServiceAccount's token", others=(("type",),))


_BY_TYPE = {
    "service-account-token": _names_account,
    "dockercfg": _holds_json(".dockercfg"),
    "dockerconfigjson": _holds_json(".dockerconfigjson"),
    "basic-auth": _holds("username", "password"),
    "ssh-auth": _holds("ssh-privatekey", can_be_empty=False),
    "tls": all_of(_holds("tls.crt"), _holds("tls.key")),
}
_LEVEL = one_of("privileged baseline restricted")
_VERSION = shaped(
    r"latest|v1\.(?:0|[1-9][0-9]*)", "`latest` or a version such as `v1.34`", mend=lambda text: f"v{text}"
)
_POD_SECURITY_LABELS = {
    f"{_POD_SECURITY}{mode}{ending}": check
    for mode in ("enforce", "audit", "warn")
    for ending, check in (("", _LEVEL), ("-version", _VERSION))
}

KINDS = {
    "ServiceAccount": fields(),
    "ConfigMap": fields(_each_key_once, _fits("data", "binaryData"), data=_KEYS, binaryData=_KEYS),
    "Secret": fields(
        _fits("stringData", "data"),
        *(when("type", (f"kubernetes.io/{name}",), check) for name, check in _BY_TYPE.items()),
        data=_KEYS,
    ),
    "Namespace": fields(
        metadata=fields(labels=fields(**_POD_SECURITY_LABELS)), spec=fields(finalizers=each(finalizer))
    ),
}
