"""An environment in a tree of GitOps objects, and what it can see of the others there."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from gate.render.contents import Contents
from gate.render.gitops.deliveries import Delivery
from gate.render.names import deploys_something
from policies.apiserver.schemas.table import versions_of
from policies.model.kubernetes import POD_SPEC_AT, KubeObject, Sources
from policies.model.source import UNKNOWN


class Branch:
    """A root is a folder, an overlay or a chart. Any other branch is what an object of its parent deploys."""

    def __init__(
        self, sources: Sources, parent: "Branch | None" = None, delivery: Delivery | None = None, is_firm: bool = False
    ) -> None:
        self.contents, self.parent, self.delivery = Contents(sources, [], []), parent, delivery
        self.children: list[Branch] = []
        self.is_firm = is_firm  # it stands, whatever else deploys its files
        self.name = sources.name.replace(UNKNOWN, "…")

    @property
    def sources(self) -> Sources:
        return self.contents.sources

    def lineage(self) -> list["Branch"]:
        """From the root down to this one."""
        return [*(self.parent.lineage() if self.parent else ()), self]

    def with_descendants(self) -> Iterator["Branch"]:
        yield self
        for child in self.children:
            yield from child.with_descendants()

    def landed(self) -> Iterator[KubeObject]:
        """Its objects, each with the namespace that it ends up in."""
        for one in self.contents.objects:
            is_namespaced = all(kind.namespaced for kind in versions_of(one.kind).values())
            yield one._replace(namespace=one.namespace or self.sources.namespace) if is_namespaced else one


def give_names(branches: Sequence[Branch]) -> None:
    """Each gets the first of its names that no other has, as those of two clusters may have the same."""
    choices = {one: _choices(one) for one in branches if one.delivery}
    for rank in range(4):
        counts = Counter(one.name for one in branches)
        for one, names in choices.items():
            one.name = names[rank].replace(UNKNOWN, "…") if not rank or counts[one.name] > 1 else one.name
    seen: Counter[str] = Counter()
    for one in branches:
        seen[one.name] += 1
        one.name += f"#{seen[one.name]}" if one.delivery and seen[one.name] > 1 else ""


def _choices(branch: Branch) -> tuple[str, ...]:
    root, *rest = branch.lineage()
    home = (*root.sources.overlays, root.sources.name)[0] if root.delivery else root.sources.name
    own, parent = branch.sources.name, branch.parent
    own = f"{own}/{own}" if parent and parent.delivery and parent.sources.name == own else own
    above = (one.sources.name for one in rest[:-1])
    return own, f"{home}/{own}", f"{home}/{branch.sources.namespace}/{own}", "/".join((home, *above, own))


class Families:
    """Branches that surely go to one cluster. The files of a folder may each be meant for another."""

    def __init__(self) -> None:
        self._objects: dict[tuple[Branch, str], dict[str, list[KubeObject]]] = {}

    def beside(self, branch: Branch) -> tuple[KubeObject, ...]:
        """What is cluster-wide, and what stands in the namespaces that the branch deploys to."""
        root, *rest = branch.lineage()
        is_loose = not (root.delivery or root.is_firm or root.sources.overlays or root.sources.charts)
        if not root.children or (is_loose and not rest):
            return ()
        key = (rest[0] if is_loose else root, branch.sources.context)
        if key not in self._objects:
            heads = _with_dependencies(rest[0], root.children) if is_loose else [root]
            members = dict.fromkeys((root, *(one for head in heads for one in head.with_descendants())))
            self._objects[key] = _by_namespace(member for member in members if member.sources.context == key[1])
        namespaces = dict.fromkeys(("", *(one.namespace for one in branch.landed())))
        return tuple(one for namespace in namespaces for one in self._objects[key].get(namespace, ()))


def _by_namespace(members: Iterable[Branch]) -> dict[str, list[KubeObject]]:
    found = [one for member in members for one in member.landed()]
    # A policy's parameters may stand in any namespace.
    bindings = (one.node["spec"] for one in found if one.kind == "ValidatingAdmissionPolicyBinding")
    shared = {spec["paramRef"]["namespace"].text for spec in bindings}
    by_namespace: dict[str, list[KubeObject]] = {}
    for one in (one for one in found if one.kind not in POD_SPEC_AT and not deploys_something(one)):
        is_everywhere = one.namespace in shared or one.kind.startswith("Cluster")
        by_namespace.setdefault("" if is_everywhere else one.namespace, []).append(one)
    return by_namespace


def _with_dependencies(head: Branch, siblings: Sequence[Branch]) -> list[Branch]:
    found = [head]
    for one in found:
        entries = one.delivery.declared.node["spec"]["dependsOn"] if one.delivery else ()
        names = {entry["name"].text for entry in entries}
        found += [other for other in siblings if other.sources.name in names and other not in found]
    return found
