"""Asks a cluster for its facts."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from gate.clients.cluster.connection import Connection, is_segment
from gate.clients.cluster.discovery import Api, Discovery
from gate.clients.cluster.facts import DECIDING, POLICY_KINDS, REFERRED_TO, Facts, Scope, key_of
from gate.clients.cluster.trimming import is_passing, keys_of, trimmed
from gate.errors import CannotCheck
from policies.apiserver.schemas.table import versions_of
from policies.model.kubernetes import DEFINITION
from policies.model.selectors import selects
from policies.model.submission import Object

_POLICY, _BINDING = POLICY_KINDS
_WITH_KEYS = ("Secret", "ConfigMap")


class _Query(NamedTuple):
    api: Api
    namespace: str = ""
    name: str = ""  # without one, it is a list

    @property
    def scope(self) -> Scope:
        return self.namespace, self.api.kind


def _in_each(api: Api, namespaces: list[str], name: str = "") -> list[_Query]:
    return [_Query(api, namespace, name) for namespace in (namespaces if api.namespaced else [""])]


class Surveyor:
    """Environments that share a cluster share its replies."""

    def __init__(self, connection: Connection, discovery: Discovery) -> None:
        self.connection, self.discovery = connection, discovery
        self._replies: dict[tuple[_Query, bool], list[Object] | None] = {}

    def facts(
        self, namespace: str, namespaces: Iterable[str], used: Iterable[tuple[str, str]], every_definition: bool
    ) -> Facts:
        """`used` holds apiVersions and kinds. A cluster's CRDs run to megabytes, so theirs alone may be asked for."""
        discovery, gatherer = self.discovery, _Gatherer(self, sorted(filter(is_segment, set(namespaces))))
        gatherer.lists(every_definition)
        gatherer.own_namespaces()
        if not every_definition or ("", DEFINITION) in gatherer.unknown:
            gatherer.definitions(used)
        gatherer.params()
        served: dict[str, list[str]] = {}
        for api in sorted(discovery.apis.values()):
            if "create" in api.verbs:
                served.setdefault(api.api_version, []).append(api.kind)
        return Facts(
            discovery.minor,
            gatherer.identity,
            namespace,
            tuple(gatherer.namespaces),
            served,
            dict(sorted(gatherer.objects.items())),
            gatherer.existing,
            frozenset(gatherer.unknown),
            # Metrics come and go, and nothing is deployed to them.
            tuple(sorted(one for one in discovery.unavailable if "metrics.k8s.io/" not in one)),
        )

    def items(self, query: _Query, names_suffice: bool) -> list[Object] | None:
        """None if this identity may not have them."""
        if (query, names_suffice) not in self._replies:
            self._replies[query, names_suffice] = self._items(query, names_suffice)
        return self._replies[query, names_suffice]

    def _items(self, query: _Query, names_suffice: bool) -> list[Object] | None:
        api, path = query.api, query.api.path(query.namespace, query.name)
        items: Collection[Object] | None
        if not query.name:
            only_metadata = names_suffice and api.kind not in (*DECIDING, *_WITH_KEYS)
            fields = "type!=helm.sh/release.v1" if api.kind == "Secret" else ""
            items = self.connection.items(path, fields, only_metadata)
        elif (reply := self.connection.get(path)).status in (200, 403, 404):
            items = {200: [reply.body], 404: []}.get(reply.status)
        else:
            raise CannotCheck(f"the cluster answered {path} with status {reply.status}")
        return None if items is None else [{**one, "apiVersion": api.api_version, "kind": api.kind} for one in items]


class _Gatherer:
    def __init__(self, surveyor: Surveyor, namespaces: list[str]) -> None:
        self._surveyor, self._discovery, self.namespaces = surveyor, surveyor.discovery, namespaces
        self.identity = ""
        self.objects: dict[str, Object] = {}
        self.existing: dict[Scope, dict[str, tuple[str, ...]]] = {}
        self.unknown: set[Scope] = set()

    def lists(self, every_definition: bool) -> None:
        kinds = DECIDING | REFERRED_TO
        if not every_definition:
            del kinds[DEFINITION]
        apis = filter(None, (self._discovery.preferred(group, kind) for kind, group in kinds.items()))
        queries = [query for api in apis for query in _in_each(api, self.namespaces)]
        for query, items in self._ask(queries, names_suffice=True):
            kind = query.api.kind
            if kind in DECIDING:
                self._keep(items)
            if kind in REFERRED_TO:
                lasting = (one for one in items if not is_passing(kind, one["metadata"]))
                self.existing[query.scope] = dict(sorted((one["metadata"]["name"], keys_of(one)) for one in lasting))

    def own_namespaces(self) -> None:
        """An identity that may not list them can often read its own."""
        if ("", "Namespace") in self.unknown and (api := self._discovery.preferred("", "Namespace")):
            for _, items in self._ask(_Query(api, name=name) for name in {*self.namespaces, "kube-system"}):
                self._keep(items)

    def definitions(self, used: Iterable[tuple[str, str]]) -> None:
        if definitions := self._discovery.preferred(DECIDING[DEFINITION], DEFINITION):
            apis = filter(None, map(self._discovery.apis.get, used))
            names = {f"{api.plural}.{api.group}" for api in apis if api.api_version not in versions_of(api.kind)}
            for _, items in self._ask(_Query(definitions, name=name) for name in names):
                self._keep(items)

    def params(self) -> None:
        """A binding whose params cannot be read is left out: judged without them, it would refuse what it takes."""
        wanted = {key: self._params_of(one) for key, one in self.objects.items() if one["kind"] == _BINDING}
        queries = {query for own in wanted.values() for query in own}
        secret = {query for query in queries if (query.api.api_version, query.api.kind) == ("v1", "Secret")}
        # Whether a kind's names are known is told apart from whether its params are.
        unknown = set(self.unknown)
        found = dict(self._ask(queries - secret))
        self.unknown = unknown
        for key, own in wanted.items():
            if not all(query in found for query in own):
                self.unknown.add(("", f"the params of {self.objects.pop(key)['metadata']['name']}"))
                continue
            selector = self.objects[key]["spec"].get("paramRef", {}).get("selector")
            self._keep(one for query in own for one in found[query] if selects(selector, one["metadata"].get("labels")))

    def _params_of(self, binding: Object) -> list[_Query]:
        policy = self.objects.get(f"{_POLICY}/{binding['spec'].get('policyName')}", {})
        kind, reference = policy.get("spec", {}).get("paramKind"), binding["spec"].get("paramRef")
        if not (kind and reference and (api := self._discovery.apis.get((kind["apiVersion"], kind["kind"])))):
            return []
        namespaces = [reference["namespace"]] if reference.get("namespace") else self.namespaces
        return _in_each(api, namespaces, reference.get("name", ""))

    def _ask(self, queries: Iterable[_Query], names_suffice: bool = False) -> list[tuple[_Query, list[Object]]]:
        asked = list(queries)
        replies = self._surveyor.connection.deadline.all(
            lambda query: self._surveyor.items(query, names_suffice), asked
        )
        self.unknown.update(query.scope for query, items in zip(asked, replies, strict=True) if items is None)
        return [(query, items) for query, items in zip(asked, replies, strict=True) if items is not None]

    def _keep(self, items: Iterable[Object]) -> None:
        for one in items:
            self.objects[key := key_of(one)] = trimmed(one)
            if key == "Namespace/kube-system":
                self.identity = one["metadata"].get("uid", "")
