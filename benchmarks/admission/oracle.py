"""A real API server's verdict on an object, asked for as kubectl's `--dry-run=server` asks."""

import json
import re
import ssl
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import quote, urlsplit

from policies.apiserver.schemas.walk import without_nulls
from policies.model.submission import Object

# What an object may name, and a stand-in for it. One that cannot be made shows that the name is invalid.
_NAMED = {
    'namespaces "(.*)" not found': {"apiVersion": "v1", "kind": "Namespace"},
    'serviceaccount "(.*)" not found': {"apiVersion": "v1", "kind": "ServiceAccount"},
    "no PriorityClass with name (.*) was found": {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"},
    'RuntimeClass "(.*)" not found': {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "runc"},
}
_API_VERSION = re.compile(r"(\w[\w.-]*/)?\w+", re.ASCII)
# Refusals that a cluster with other flags or other objects would not give.
_OF_THIS_CLUSTER = re.compile(
    "not configured on this cluster|not configured for dual-stack|failed to allocate|provided port is|already allocated"
    "|must not be provided in pod spec|RuntimeClass.* Overhead|Overhead doesn't match|violates PodSecurity"
    "|only dynamically provisioned pvc can be resized"
)


class Verdict(NamedTuple):
    outcome: Literal["accepted", "refused", "depends"]
    message: str = ""


class Oracle:
    def __init__(self, kubeconfig: Path) -> None:
        config = json.loads(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        context = ssl.create_default_context(cafile=cluster["certificate-authority"])
        self._connection = HTTPSConnection(urlsplit(cluster["server"]).netloc, context=context, timeout=60)
        self._headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}"}
        self._resources: dict[str, dict[str, Object]] = {}
        self._schemas: dict[str, Object] = {}
        self.version: str = "{major}.{minor}".format(**self.request("GET", "/version")[1])

    def request(self, method: str, path: str, body: Any = None) -> tuple[int, Any]:
        headers = {
            **self._headers,
            "Content-Type": "application/apply-patch+yaml" if method == "PATCH" else "application/json",
        }
        for _ in range(2):  # the server closes an idle connection, and one whose object makes it panic
            try:
                self._connection.request(method, path, None if body is None else json.dumps(body), headers)
                response = self._connection.getresponse()
                data = response.read()
                return response.status, json.loads(data) if data.startswith(b"{") else {"message": data.decode()}
            except (ConnectionError, ssl.SSLEOFError):
                self._connection.close()
        return 500, {"message": "the server closed the connection"}

    def schemas(self, api_version: str) -> Object:
        """The server's OpenAPI definitions for one group and version."""
        if api_version not in self._schemas:
            document = self.request("GET", f"/openapi/v3{_root(api_version)}")[1]
            self._schemas[api_version] = document.get("components", {}).get("schemas", {})
        return self._schemas[api_version]

    def definition(self, manifest: Object) -> str | None:
        """The name of the object's schema."""
        if not self._resource(manifest):
            return None
        group, _, version = manifest["apiVersion"].rpartition("/")
        own = {"group": group, "version": version, "kind": manifest["kind"]}
        schemas = self.schemas(manifest["apiVersion"]).items()
        return next(name for name, schema in schemas if own in schema.get("x-kubernetes-group-version-kind", ()))

    def collection(self, manifest: Object) -> str | None:
        if not (resource := self._resource(manifest)):
            return None
        home = f"/namespaces/{quote(_namespace(manifest), safe='')}" if resource["namespaced"] else ""
        return f"{_root(manifest['apiVersion'])}{home}/{resource['name']}"

    def verdict(self, manifest: Object) -> Verdict:
        """`kubectl create` and Helm send a null as it is, and `kubectl apply` leaves it out."""
        created = self._dry_run(manifest)
        if (pruned := without_nulls(manifest)) != manifest and self._dry_run(pruned).outcome != created.outcome:
            return Verdict("depends", "on who sends it")
        return created

    def apply(self, manifest: Object, is_dry: bool) -> Verdict:
        """By server-side apply, which creates or updates."""
        path = f"{self.collection(manifest)}/{quote(manifest['metadata']['name'])}?fieldManager=oracle&force=true"
        status, reply = self.request("PATCH", path + "&dryRun=All" * is_dry, manifest)
        return Verdict("accepted") if status < 300 else _refusal(reply["message"])

    def _dry_run(self, manifest: Object) -> Verdict:
        if not (collection := self.collection(manifest)):
            may_be_custom = re.fullmatch(r"[-a-z0-9]+(\.[-a-z0-9]+)+(?<!k8s\.io)/\w+", str(manifest.get("apiVersion")))
            return Verdict("depends" if may_be_custom else "refused", "no such kind is served")
        for _ in range(20):
            status, reply = self.request("POST", f"{collection}?dryRun=All&fieldValidation=Strict", manifest)
            if status < 300 or reply.get("reason") == "AlreadyExists":
                return Verdict("accepted")
            if not self._provide(reply["message"], _namespace(manifest)):
                break
        return _refusal(reply["message"])

    def _provide(self, message: str, namespace: str) -> bool:
        for pattern, stand_in in _NAMED.items():
            if found := re.search(pattern, message):
                made = {**stand_in, "metadata": {"name": found[1], "namespace": namespace}}
                return self.request("POST", self.collection(made) or "", made)[0] in (201, 409)
        return False

    def _resource(self, manifest: Object) -> Object | None:
        version, kind = manifest.get("apiVersion"), manifest.get("kind")
        if not isinstance(version, str) or not isinstance(kind, str) or not _API_VERSION.fullmatch(version):
            return None
        if version not in self._resources:
            listed = self.request("GET", _root(version))[1].get("resources", ())
            self._resources[version] = {one["kind"]: one for one in listed if "/" not in one["name"]}
        return self._resources[version].get(kind)


def _refusal(message: str) -> Verdict:
    return Verdict("depends" if _OF_THIS_CLUSTER.search(message) else "refused", message)


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def _namespace(manifest: Object) -> str:
    metadata = manifest.get("metadata")
    name = metadata.get("namespace") if isinstance(metadata, dict) else None
    return name if name and isinstance(name, str) else "default"
