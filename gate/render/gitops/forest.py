"""Follows Argo CD's and Flux's objects to what they deploy, and on through the objects that are found there."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from gate.readers.reading import Reading
from gate.render.contents import Contents, ContentsReader
from gate.render.gitops.application_sets import applications_of
from gate.render.gitops.argo import from_application
from gate.render.gitops.branches import Branch, Families, give_names
from gate.render.gitops.deliveries import Delivery, Surroundings, Unread
from gate.render.gitops.flux import from_kustomization
from gate.render.gitops.helm_releases import from_helm_release
from gate.render.gitops.lookup import Lookup, WrittenSources
from gate.render.gitops.repositories import Repositories
from gate.render.inventory import Inventory
from gate.render.names import deploys_something, may_deploy_charts, may_deploy_folders
from policies.model.kubernetes import KubeObject, Sources
from policies.rule import Gap

_MAX_DEPTH, _MAX_BRANCHES = 12, 10_000
_READERS = {"Application": from_application, "Kustomization": from_kustomization, "HelmRelease": from_helm_release}


class Forest:
    """A folder is a root until some object turns out to deploy it: it is then only read as that object has it."""

    def __init__(self, reading: Reading, inventory: Inventory, reader: ContentsReader) -> None:
        self._reading, self._inventory, self._reader = reading, inventory, reader
        self._repositories, self._written = Repositories(reading), WrittenSources(reading, inventory.found)
        self._roots: dict[Branch, None] = {}
        self._may_add_variables = False  # a Kustomization that is not followed gives them to those under it
        self._seen: dict[object, list[object]] = {}
        self._planted: set[Sources] = set()
        self._root_files: dict[str, list[Branch]] = {}

    def read(self, listed: Sequence[Sources]) -> list[Contents]:
        """The environments that are wanted, each with what stands beside it in its cluster."""
        wanted = self._reading.environment
        own = [one for one in listed if one.name == wanted and not one.is_empty and not self._reading.pasted]
        self._grow([Branch(one, is_firm=True) for one in own or listed])
        for may_hold in () if own else (may_deploy_folders, may_deploy_charts, None):
            while roots := [one for one in self._others() if not may_hold or self._inventory.mentions(one, may_hold)]:
                # One that has given way before, and that nothing deploys after all, now stays.
                self._grow([Branch(one, is_firm=one in self._planted) for one in roots])
                self._planted.update(roots)
        branches = list(self._branches())
        lent = {one.sources.spec.name for one in branches if one.delivery and one.sources.spec}
        branches = [one for one in branches if one.delivery or not (one.sources.is_empty and one.name in lent)]
        give_names(branches)
        self._publish(branches, keeps_listed=bool(own))
        families = Families()
        return [self._named(one)._replace(beside=families.beside(one)) for one in branches if self._is_wanted(one)]

    def _branches(self) -> Iterator[Branch]:
        return (one for root in self._roots for one in root.with_descendants())

    def _others(self) -> Iterator[Sources]:
        hidden = {path for one in self._branches() if one.delivery for path in one.delivery.hidden}
        others = self._inventory.others([*(one.sources for one in self._branches()), Sources("", files=tuple(hidden))])
        standing = {root.sources for root in self._roots if not root.sources.spec}
        return (one for one in others if one not in standing)

    def _grow(self, wave: list[Branch]) -> None:
        for root in (one for one in wave if not one.is_firm):
            for path in self._inventory.own_files(root.sources):
                self._root_files.setdefault(path, []).append(root)
        self._roots |= dict.fromkeys(wave)
        # A HelmRelease waits, since its source or its values may come from any folder of its tree.
        waiting: list[Branch] = []
        while wave:
            for one, contents in zip(wave, self._reader.read([one.sources for one in wave]), strict=True):
                one.contents = contents
                contents.objects[:0] = one.delivery.made if one.delivery else ()
            waiting += wave
            wave = self._children(wave, lambda kind: kind != "HelmRelease")
            if not wave:
                wave, waiting = self._children(waiting, lambda kind: kind == "HelmRelease"), []

    def _children(self, parents: Sequence[Branch], is_due: Callable[[str], bool]) -> list[Branch]:
        lookup = Lookup(self._written)
        due = [
            (one, found)
            for one in parents
            for found in one.contents.objects
            if deploys_something(found) and is_due(found.kind)
        ]
        for parent, found in due:  # which repository is this one shows only from all of them
            is_unread = any(one.unread for one in self._deliveries(parent, found, lookup))
            self._may_add_variables |= is_unread and "postBuild" in str(found.node["spec"]["patches"].value)
        children: list[Branch] = []
        room = _MAX_BRANCHES - sum(1 for _ in self._branches())
        for parent, found in due:
            for delivery in self._deliveries(parent, found, lookup) if self._is_standing(parent) else ():
                if self._is_repeat(parent, delivery):
                    continue
                if len(parent.lineage()) > _MAX_DEPTH or len(children) > room:
                    why = "it is one of more Applications than the gate follows"
                    delivery = Delivery(found, Sources(found.name), (Unread(why, is_broken=True),))
                children.append(child := Branch(self._inherited(delivery, parent), parent, delivery))
                parent.children.append(child)
                self._claim(child, (*self._inventory.files_of(child.sources), *delivery.hidden))
        return [child for child in children if self._is_standing(child)]

    def _is_repeat(self, parent: Branch, delivery: Delivery) -> bool:
        """An object may deploy the folder that holds it, and two may deploy one that holds a third."""
        lineage, declared = parent.lineage(), delivery.declared
        place = (lineage[0], declared.kind, declared.name, delivery.sources.namespace, parent.sources.context)
        seen = self._seen.setdefault(place, [])
        is_seen = declared.node.value in seen and not delivery.unread
        seen.append(declared.node.value)
        return is_seen or any(_is_same(one.delivery, delivery) for one in lineage)

    def _deliveries(self, parent: Branch, found: KubeObject, lookup: Lookup) -> list[Delivery]:
        reading = self._reading
        find = partial(lookup.find, parent)
        around = Surroundings(reading.index, self._repositories, reading.peek, find, parent.sources.namespace)
        with reading.guard(found.subject, found.node.at.path):
            if found.kind != "ApplicationSet":
                return [_READERS[found.kind](found, around)]
            return [
                Delivery(found, Sources(found.name), (one,))
                if isinstance(one, Unread)
                else from_application(one, around)
                for one in applications_of(found, around)
            ]
        return []

    def _inherited(self, delivery: Delivery, parent: Branch) -> Sources:
        """gate.yaml speaks of it if it has an environment of that name with no manifests, or names what holds it."""
        sources, above, at = delivery.sources, parent.sources, delivery.declared.node.at
        spec = self._reading.spec.environments.get(sources.name)
        if not spec or spec.manifests or spec.kustomize or spec.helm:
            spec = above.spec and above.spec._replace(namespace=None, manifests=(), kustomize=None, helm=None)
            spec = spec._replace(context=None, snapshot=None) if spec and sources.context else spec
        is_real = above.is_real or (not parent.delivery and self._reading.index.purpose(at.path) == "deployed")
        if self._may_add_variables:
            amendments = tuple(one._replace(has_more_variables=True) for one in sources.amendments)
            sources = sources._replace(amendments=amendments)
        if at.doubtful:  # it came out of a chart whose real values are not known
            is_real = False
            sources = sources._replace(charts=tuple(chart._replace(complete=False) for chart in sources.charts))
        return sources._replace(spec=spec, context=sources.context or above.context, is_real=is_real, declared_at=at)

    def _claim(self, branch: Branch, files: Iterable[str]) -> None:
        """A root that holds the object which deploys it gives way to that object."""
        for root in dict.fromkeys(root for path in files for root in self._root_files.get(path, ())):
            if root in self._roots:
                top, heir, *_ = *branch.lineage(), branch
                del self._roots[root]
                if top is root:
                    heir.parent = None
                    self._roots[heir] = None

    def _is_standing(self, branch: Branch) -> bool:
        return branch.lineage()[0] in self._roots

    def _publish(self, branches: Sequence[Branch], keeps_listed: bool) -> None:
        """What GitOps deploys is listed by name alone, so that `gate init` does not describe it a second time."""
        reading = self._reading
        delivered = [one for one in branches if one.delivery]
        roots = reading.environments if keeps_listed else [one.sources for one in branches if not one.delivery]
        names = dict.fromkeys(name for one in delivered for name in _names(one))
        reading.environments = [*roots, *map(Sources, names)]
        for one in (one for one in delivered if one.sources.is_real):
            reading.index.deployed.update(self._inventory.files_of(one.sources))

    def _is_wanted(self, branch: Branch) -> bool:
        wanted = self._reading.environment
        is_pasted = not self._reading.pasted.isdisjoint(branch.sources.files)
        return wanted is None or is_pasted or any(wanted in _names(one) for one in branch.lineage())

    def _named(self, branch: Branch) -> Contents:
        contents = branch.contents
        if branch.delivery and branch.delivery.unread:
            contents.records.append(partial(self._record_unread, branch.sources, branch.delivery.unread))
        is_asked = self._reading.environment in _names(branch)
        return contents._replace(sources=contents.sources._replace(name=branch.name), is_asked=is_asked)

    def _record_unread(self, sources: Sources, unread: Sequence[Unread], name: str, is_asked: bool) -> None:
        for one in unread:
            is_needed = (one.is_broken and sources.is_real) or (is_asked and sources.is_empty)
            gap = Gap(f"environment {name}", str(one), sources.declared_at.path if sources.declared_at else "")
            (self._reading.unverified if is_needed else self._reading.skipped).append(gap)


def _names(branch: Branch) -> tuple[str, ...]:
    """A root that gave way to its own object is still known by its folder."""
    folders = branch.sources.overlays if branch.delivery and not branch.parent else ()
    return branch.name, branch.sources.name, *folders


def _is_same(one: Delivery | None, other: Delivery) -> bool:
    def identity(delivery: Delivery) -> object:
        return delivery.declared.kind, delivery.declared.name, delivery.sources.context, delivery.sources.overlays

    return one is not None and identity(one) == identity(other)
