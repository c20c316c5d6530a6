"""The clusters that one command talks to, and each reading's way to them."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gate.clients.cluster.facts import Facts
from gate.clients.cluster.kubeconfig import Kubeconfig
from gate.clients.cluster.options import LiveOptions
from gate.errors import CannotCheck
from gate.readers.live.deploys import Deploy
from gate.readers.live.targets import Target, Targets, name_of
from gate.readers.reading import Reading
from policies.model.kubernetes import Environment, Sources
from policies.model.repository import Model
from policies.model.spec import EnvironmentSpec
from policies.rule import Gap

if TYPE_CHECKING:
    from gate.clients.cluster.connection import Deadline
    from gate.readers.live.site import Site


class Session:
    def __init__(self, options: LiveOptions) -> None:
        self.options = options
        self.has_target = False  # something was sent, or it was said why not
        self._sites: dict[str, Site | CannotCheck] = {}
        self._deadline: Deadline | None = None

    def visit(self, reading: Reading, asked: Sequence[str] = (), declared: Collection[EnvironmentSpec] = ()) -> "Visit":
        """`asked` holds paths, and `declared` the environments in the gate.yaml of each project that is checked."""
        return Visit(self, reading, lambda: Targets(reading, asked, self.options.context, declared))

    def context_name(self, context: str | None) -> str:
        return self._kubeconfig.context(context).name

    def site(self, context: str | None) -> "Site":
        found = self._kubeconfig.context(context)
        if found.name not in self._sites:
            # The client takes longer to import than a small check takes to run.
            from gate.clients.cluster.connection import Connection, Deadline
            from gate.readers.live.site import Site

            self._deadline = self._deadline or Deadline(self.options.timeout)
            try:
                self._sites[found.name] = Site(Connection(found, self._deadline))
            except CannotCheck as error:
                self._sites[found.name] = error
        if isinstance(site := self._sites[found.name], CannotCheck):
            raise site
        return site

    @cached_property
    def _kubeconfig(self) -> Kubeconfig:
        return Kubeconfig(self.options.kubeconfig)


class Reached(NamedTuple):
    site: "Site"
    facts: Facts


class Visit:
    """What one reading may ask. That of a base revision asks nothing, and hears only what its change was told."""

    def __init__(
        self, session: Session, reading: Reading, targets: Callable[[], Targets], head: "Visit | None" = None
    ) -> None:
        self.session, self._reading, self._find_targets, self._head = session, reading, targets, head
        self.may_ask = head is None
        self._reached: dict[str, Reached] = {}

    @cached_property
    def targets(self) -> Targets:
        """Known only once the environments are listed."""
        return self._find_targets()

    def for_base(self, reading: Reading) -> "Visit":
        return Visit(self.session, reading, self._find_targets, self)

    def site_of(self, sources: Sources) -> "Site | None":
        """None if it goes nowhere, with the reason recorded."""
        if self._head:
            return found.site if (found := self._head._reached.get(_key(sources))) else None
        target = self.targets.of(sources)
        if target is None:
            return None
        self.session.has_target |= target.is_needed or not target.why_not
        try:
            if not (target := self._unless_claimed(sources, target)).why_not:
                return self.session.site(target.context)
        except CannotCheck as error:
            target = Target(why_not=str(error), is_needed=True)
        self._note(sources, target.why_not, target.is_needed)
        return None

    def facts_of(
        self, model: Model, environment: Environment, snapshot: Facts | None, for_snapshot: Sequence[str] | None = None
    ) -> Facts | None:
        """`for_snapshot` holds further namespaces to look into."""
        sources = _sources_of(environment)
        if self._head:
            return found.facts if (found := self._head._reached.get(_key(sources))) else None
        if not (site := self.site_of(sources)):
            return None
        try:
            namespace = environment.namespace or self._landing(model, environment, site)
            # To tell whether a snapshot is stale takes all that it holds.
            facts = site.facts(namespace, environment.objects, bool(snapshot or for_snapshot), for_snapshot or ())
            is_other = snapshot and snapshot.identity and facts.identity and snapshot.identity != facts.identity
            if is_other and self.targets.of(sources) == Target(None):
                raise CannotCheck(
                    f"its snapshot is of another cluster than the current context `{site.context}`; pass `--context`"
                )
        except CannotCheck as error:
            self._note(sources, str(error))
            return None
        self._reached[_key(sources)] = Reached(site, facts)
        return facts

    def reached_site(self, environment: Environment) -> "Site | None":
        found = (self._head or self)._reached.get(_key(_sources_of(environment)))
        return found.site if found else None

    def _landing(self, model: Model, environment: Environment, site: "Site") -> str:
        """Where the objects that name no namespace go."""
        if given := self.targets.named_namespace or self.session.options.namespace:
            return given
        aimed = Deploy(model, environment, frozenset(self._reading.pasted)).namespace
        if aimed and not aimed.known and site.namespace == "default":
            raise CannotCheck("its deploy takes the namespace from a variable; pass `--namespace`")
        return aimed.text if aimed and aimed.known else site.namespace

    def _note(self, sources: Sources, why: str, is_needed: bool = True) -> None:
        gap = Gap(f"environment {name_of(sources)}, live", why)
        (self._reading.unverified if is_needed else self._reading.skipped).append(gap)

    def _unless_claimed(self, sources: Sources, target: Target) -> Target:
        """An environment with no context does not go to another's, unless `--env` and `--context` both say so."""
        is_explicit = self._reading.environment is not None and self.session.options.context
        if target.why_not or is_explicit or self.targets.is_typed(sources) or self.targets.own_context(sources):
            return target
        context = self.session.context_name(target.context)
        if other := self.targets.claimant(sources, context):
            why = f"it names no context, and `{context}` is that of `{other}`; pass both `--env` and `--context`"
            return Target(why_not=why, is_needed=True)
        return target


def _sources_of(environment: Environment) -> Sources:
    return environment.sources or Sources(environment.name, environment.namespace, environment.spec)


def _key(sources: Sources) -> str:
    return f"{sources.name} {sources.context} {sources.namespace} {sources.overlays}"
