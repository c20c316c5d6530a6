"""The objects that a binding gives its policy as `params`."""

from typing import Any, NamedTuple

from policies.apiserver.admission_policies.policy import Binding, Policy
from policies.apiserver.admission_policies.request import NO_NAMESPACE, Request
from policies.apiserver.cel.masking import as_known, replaced, with_placeholders_unknown
from policies.apiserver.cel.outcomes import Failure, Undecided
from policies.apiserver.schemas.table import versions_of
from policies.model.kubernetes import KubeObject
from policies.model.selectors import selects
from policies.model.submission import Destination


class Params(NamedTuple):
    source: KubeObject | None = None
    value: Any = None


class ParamStore:
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._found: dict[tuple[int, str, bool], list[Params]] = {}

    def find(self, policy: Policy, binding: Binding, request: Request) -> list[Params]:
        """The policy is evaluated once with each. Raises `Failure` for a binding that the server cannot configure."""
        if not policy.spec.get("paramKind") or not binding.spec.get("paramRef"):
            return [Params()]
        key = (id(binding), request.namespace, request.is_namespaced)
        if key not in self._found:
            self._found[key] = self._search(policy, binding, request)
        return self._found[key]

    def _search(self, policy: Policy, binding: Binding, request: Request) -> list[Params]:
        destination, reference = self._destination, binding.spec["paramRef"]
        api_version, kind = (policy.spec["paramKind"].get(key, "") for key in ("apiVersion", "kind"))
        group = api_version.rpartition("/")[0]
        candidates = [one for one in destination.standing.get(kind, ()) if one.group == group]
        if name := reference.get("name"):
            candidates = [one for one in candidates if one.name == name]
        else:
            selector = reference.get("selector")
            candidates = [one for one in candidates if selects(selector, _labels(one))]
        is_namespaced = self._is_namespaced(api_version, kind)
        namespace = reference.get("namespace") or (request.namespace if is_namespaced is not False else "")
        if is_namespaced is False and namespace:
            raise Failure(f"`paramRef` names a namespace, and a {kind} has none")
        if is_namespaced and not namespace and not request.is_namespaced:
            raise Failure("`paramRef` names no namespace, and the object has none in which to look")
        # One that names no namespace is taken to be deployed where it is looked for.
        found = [one for one in candidates if one.namespace == namespace or not one.node["metadata"]["namespace"]]
        if found:
            return [self._params(one, namespace if is_namespaced else "") for one in found]
        if is_namespaced is not False and not namespace and request.is_namespaced and (candidates or is_namespaced):
            raise NO_NAMESPACE.undecided
        wanted = f"{kind} " + (f"`{name}`" if name else "with those labels") + (namespace and f" in `{namespace}`")
        if not self._would_be_seen(binding, kind, namespace, name):
            raise Undecided(f"its params, the {wanted}, are not at hand; add them to `policy.admission`", False)
        if reference.get("parameterNotFoundAction") != "Allow":
            raise Failure(f"there is no {wanted}, and `parameterNotFoundAction` is Deny")
        return []

    def _params(self, one: KubeObject, namespace: str) -> Params:
        value = as_known(self._destination, self._destination.server.take(one))
        value = with_placeholders_unknown(value, ("data",), one.subject) if one.kind == "ConfigMap" else value
        return Params(one, replaced(value, ("metadata", "namespace"), namespace) if namespace else value)

    def _is_namespaced(self, api_version: str, kind: str) -> bool | None:
        if builtin := versions_of(kind).get(api_version):
            return builtin.namespaced
        specs = (one.node["spec"] for one in self._destination.standing.get("CustomResourceDefinition", ()))
        wanted = (api_version.rpartition("/")[0], kind)
        scopes = (spec["scope"].text for spec in specs if (spec["group"].text, spec["names"]["kind"].text) == wanted)
        return next((scope != "Cluster" for scope in scopes), None)

    def _would_be_seen(self, binding: Binding, kind: str, namespace: str, name: str | None) -> bool:
        """What describes the cluster is complete; the params of a binding being deployed may be there already."""
        cluster = self._destination.cluster
        if (listed := cluster.existing.get((namespace, kind))) is not None and name:
            return name not in listed
        is_local = namespace and not binding.spec["paramRef"].get("namespace")
        if cluster.origin != "files" and is_local and all(seen != namespace for seen, _ in cluster.existing):
            return False  # a snapshot looks into some namespaces only
        return kind != "Secret" and any(one.node is binding.source.node for one in cluster.objects)


def _labels(one: KubeObject) -> dict[str, str]:
    return {key: label.text for key, label in one.node["metadata"]["labels"].items()}
