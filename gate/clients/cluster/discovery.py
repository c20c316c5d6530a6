"""A cluster's version, and the APIs that it serves."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from gate.clients.cluster.connection import Connection, Reply, path_of
from gate.errors import CannotCheck

_AGGREGATED = ",".join(
    (
        *(f"application/json;g=apidiscovery.k8s.io;v={one};as=APIGroupDiscoveryList" for one in ("v2", "v2beta1")),
        "application/json",
    )
)


class Api(NamedTuple):
    api_version: str
    kind: str
    plural: str
    namespaced: bool
    verbs: tuple[str, ...] = ()
    short_names: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str = "", name: str = "") -> str:
        return path_of(self.api_version, self.plural, namespace if self.namespaced else "", name)


class Discovery:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.unavailable: set[str] = set()  # API versions whose own server is down
        version, *roots = connection.deadline.all(self._root, ("/version", "/api", "/apis"))
        # A newer server may be set to behave as an older one.
        minor = re.match(r"\d+", str(version.get("emulationMinor") or version.get("minor") or ""))
        if not (minor := minor or re.search(r"(?<=^v1\.)\d+", str(version.get("gitVersion")))):
            raise CannotCheck("what answered is not a Kubernetes API server")
        self.minor = int(minor[0])
        apis = [api for root in roots for api in (self._aggregated if "items" in root else self._one_by_one)(root)]
        self.apis = {(api.api_version, api.kind): api for api in apis}  # in the server's order of preference

    def preferred(self, group: str, kind: str) -> Api | None:
        return next((api for api in self.apis.values() if api.kind == kind and api.group == group), None)

    def named(self, written: str) -> Api | None:
        """For a type as kubectl takes it: `deploy`, `Deployment` or `deployments.v1.apps`."""
        name, _, rest = written.lower().partition(".")
        group = re.sub(r"^v\d\w*\.?", "", rest)
        apis = (api for api in self.apis.values() if api.group.startswith(group))
        return next((api for api in apis if name in (api.plural, api.kind.lower(), *api.short_names)), None)

    def _root(self, path: str) -> dict[str, Any]:
        reply = self._connection.get(path, accept="application/json" if path == "/version" else _AGGREGATED)
        if reply.status == 403:
            who = "as nobody" if "system:anonymous" in reply.message else "with no right to list its APIs"
            raise CannotCheck(f"the context `{self._connection.context}` reaches the cluster {who}")
        if not reply.is_ok:
            raise CannotCheck(f"the cluster answered {path} with status {reply.status}")
        return reply.body

    def _aggregated(self, root: dict[str, Any]) -> Iterator[Api]:
        for group in root["items"] or ():
            for version in group.get("versions", ()):
                api_version = f"{group.get('metadata', {}).get('name', '')}/{version['version']}".lstrip("/")
                if version.get("freshness") == "Stale":
                    self.unavailable.add(api_version)
                for one in version.get("resources", ()):
                    if kind := (one.get("responseKind") or {}).get("kind"):
                        yield _api(api_version, kind, one["resource"], one["scope"] == "Namespaced", one)

    def _one_by_one(self, root: dict[str, Any]) -> Iterator[Api]:
        """For servers and proxies that do not tell all in one reply."""
        connection = self._connection
        grouped = (version["groupVersion"] for group in root.get("groups", ()) for version in group["versions"])
        names = [*root.get("versions", ()), *grouped]
        for name, reply in zip(names, connection.deadline.all(connection.get, map(path_of, names)), strict=True):
            yield from self._listed(name, reply)

    def _listed(self, api_version: str, reply: Reply) -> Iterator[Api]:
        if not reply.is_ok:
            self.unavailable.add(api_version)
        for one in reply.body.get("resources") or ():
            if "/" not in one["name"]:
                yield _api(api_version, one["kind"], one["name"], one["namespaced"], one)


def _api(api_version: str, kind: str, plural: str, namespaced: bool, entry: dict[str, Any]) -> Api:
    return Api(api_version, kind, plural, namespaced, *(tuple(entry.get(key) or ()) for key in ("verbs", "shortNames")))
