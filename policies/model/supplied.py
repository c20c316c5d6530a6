"""What applying an object brings into being: the object itself, and the Secrets and claims that follow from it."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from policies.model.kubernetes import KubeObject
from policies.model.node import Node
from policies.model.source import Location


class Supplied(NamedTuple):
    kind: str
    name: str
    keys: Collection[str] | None = None  # None if they are not all known
    node: Node | None = None  # what makes or lists it
    command: Location | None = None  # or the command that creates it
    is_by_hand: bool = False  # that command is in no pipeline, so production's may have other keys

    def sides(self, label: str) -> tuple[Location, ...]:
        at = self.node.at if self.node is not None else self.command
        return (at.labelled(label),) if at else ()


def made_by(found: KubeObject) -> Iterator[Supplied]:
    node, name = found.node, found.node["metadata"]["name"]
    if found.api_version == "v1" and found.kind in ("ConfigMap", "Secret"):
        # One with no keys, or a token, is filled in by something else.
        is_token = node["type"].text == "kubernetes.io/service-account-token"
        keys = _keys(node["data"], node["stringData"], node["binaryData"])
        yield Supplied(found.kind, found.name, None if is_token else keys or None, name)
        return
    yield Supplied(found.kind, found.name, None, name)
    if found.kind in SECRET_MAKERS and found.group:
        yield from SECRET_MAKERS[found.kind](found.node["spec"], name)
    for claim in node["spec"]["volumeClaimTemplates"] if found.kind == "StatefulSet" else ():
        yield Supplied("PersistentVolumeClaim", f"{claim['metadata']['name'].text}-{found.name}-0", None, name)


def _external_secret(spec: Node, name: Node) -> Iterator[Supplied]:
    target, template = spec["target"], spec["target"]["template"]
    fetched = {entry["secretKey"].text for entry in spec["data"]}
    # A template's data takes the place of what was fetched, unless it is merged with it.
    is_replaced = bool(template["data"].value) and template["mergePolicy"].text != "Merge"
    is_open = template["templateFrom"] or (spec["dataFrom"] and not is_replaced)
    is_whole = not is_open and target["creationPolicy"].text not in ("Merge", "None")
    keys = _keys(template["data"]) | (set() if is_replaced else fetched)
    yield Supplied("Secret", (target["name"] or name).text, keys if is_whole and keys else None, target["name"] or name)


def _sealed_secret(spec: Node, name: Node) -> Iterator[Supplied]:
    yield Supplied("Secret", name.text, _keys(spec["encryptedData"], spec["template"]["data"]) or None, name)


def _certificate(spec: Node, name: Node) -> Iterator[Supplied]:
    has_more = spec["keystores"] or spec["additionalOutputFormats"]
    yield Supplied("Secret", spec["secretName"].text, None if has_more else _TLS_KEYS, spec["secretName"] or name)


def _named_secrets(spec: Node, name: Node) -> Iterator[Supplied]:
    """For operators whose keys come from a vault."""
    named = (
        *(spec[key]["name"] for key in ("destination", "managedSecret", "target")),
        spec["managedSecretReference"]["secretName"],
        spec["externalSecretName"],
        spec["writeConnectionSecretToRef"]["name"],
        *(entry["secretName"] for entry in spec["secretObjects"]),
        *(entry["name"] for entry in spec["secretTemplates"]),
    )
    yield from (Supplied("Secret", one.text, None, one) for one in (*named, name) if one.text)


def _keys(*mappings: Node) -> set[str]:
    return {key for mapping in mappings for key, _ in mapping.items()}


_TLS_KEYS = ("tls.crt", "tls.key", "ca.crt")
_FROM_A_VAULT = (
    *("ClusterExternalSecret", "SecretProviderClass", "VaultStaticSecret", "VaultDynamicSecret", "VaultPKISecret"),
    *("OnePasswordItem", "DopplerSecret", "InfisicalSecret", "SopsSecret"),
)
SECRET_MAKERS = {
    "ExternalSecret": _external_secret,
    "SealedSecret": _sealed_secret,
    "Certificate": _certificate,
    **dict.fromkeys(_FROM_A_VAULT, _named_secrets),
}
