"""The clusters that one command talks to, and each reading's way to them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gate.clients.cluster.deadline import Deadline
from gate.clients.cluster.facts import Facts
from gate.clients.cluster.kubeconfig import Kubeconfig
from gate.clients.cluster.options import LiveOptions
from gate.errors import CannotCheck
from gate.readers.clusters.deploys import Deploy
from gate.readers.live.targets import Extent, Target, Targets, name_of
from gate.readers.reading import Reading
from policies.model.kubernetes import Environment, Sources
from policies.model.repository import Model
from policies.model.spec import EnvironmentSpec
from policies.rule import Gap
from policies.wording import some_of

if TYPE_CHECKING:
    from gate.readers.live.site import Site


class Session:
    def __init__(self, options: LiveOptions) -> None:
        self.options = options
        self.has_target = False  # something was sent, or it was said why not
        self._sites: dict[str, Site | CannotCheck] = {}
        self._deadline: Deadline | None = None

    def visit(self, reading: Reading, asked: Sequence[str] = (), declared: Collection[EnvironmentSpec] = ()) -> "Visit":
        """`asked` holds paths, and `declared` the environments in the gate.yaml of each project that is checked."""
        return Visit(self, reading, Extent(asked, declared, self.options.context))

    def context_name(self, context: str | None) -> str:
        return self._kubeconfig.context(context).name

    def site(self, context: str | None) -> "Site":
        found = self._kubeconfig.context(context)
        if found.name not in self._sites:
            # The client takes longer to import than a small check takes to run.
            from gate.clients.cluster.connection import Connection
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

    def __init__(self, session: Session, reading: Reading, extent: Extent, head: "Visit | None" = None) -> None:
        self.session, self._reading, self._extent, self._head = session, reading, extent, head
        self.may_ask = head is None
        self._targets: Targets | None = None
        self._reached: dict[str, Reached] = {}
        self._unsent: dict[str, list[str]] = {}

    def for_base(self, reading: Reading) -> "Visit":
        return Visit(self.session, reading, self._extent, self)

    def targets(self, model: Model) -> Targets:
        if not self._targets:
            self._targets = Targets(self._reading, self._extent, [_sources_of(one) for one in model.environments])
        return self._targets

    def likely_site(self, sources: Sources) -> "Site | None":
        """For a chart that asks what the cluster serves. Not all environments are known yet, and nothing is sent."""
        if self._head:
            return self._head.likely_site(sources)
        listed = (one for one in self._reading.environments if self._reading.environment in (None, one.name))
        targets = Targets(self._reading, self._extent, list(listed))
        with suppress(CannotCheck):
            target = self._target(targets, sources)
            return self.session.site(target.context) if target and not target.why_not else None
        return None

    def facts_of(
        self, model: Model, environment: Environment, snapshot: Facts | None, for_snapshot: Sequence[str] | None = None
    ) -> Facts | None:
        """None if it goes nowhere, with the reason recorded. `for_snapshot` holds further namespaces to look into."""
        sources = _sources_of(environment)
        if self._head:
            return found.facts if (found := self._head._reached.get(_key(sources))) else None
        try:
            if not (target := self._target(self.targets(model), sources)):
                return None
            if target.why_not:
                self._note(sources, target.why_not, target.is_needed)
                return None
            site = self.session.site(target.context)
            namespace = environment.namespace or self._landing(model, environment, site)
            if (given := self.session.options.namespace) and given != namespace:
                why = f"it goes to `{namespace}`, and `--namespace` is for an environment that names none"
                self._reading.skipped.append(Gap(f"`--namespace {given}` for {name_of(sources)}", why))
            # To tell whether a snapshot is stale takes all that it holds.
            facts = site.facts(namespace, environment.objects, bool(snapshot or for_snapshot), for_snapshot or ())
            if snapshot and target.context is None and facts.is_of_another_cluster(snapshot):
                why = f"its snapshot is of another cluster than the current context `{site.context}`"
                raise CannotCheck(f"{why}; pass `--context` if that is now its own")
        except CannotCheck as error:
            self._note(sources, str(error), is_needed=True)
            return None
        self.session.has_target = True
        self._reached[_key(sources)] = Reached(site, facts)
        return facts

    def reached_site(self, environment: Environment) -> "Site | None":
        found = (self._head or self)._reached.get(_key(_sources_of(environment)))
        return found.site if found else None

    def _target(self, targets: Targets, sources: Sources) -> Target | None:
        """An environment with no context does not go to another's, unless `--env` and `--context` both say so."""
        target = targets.of(sources)
        is_explicit = self._reading.environment is not None and self.session.options.context
        if not target or target.why_not or is_explicit or targets.is_typed(sources) or targets.own_context(sources):
            return target
        context = self.session.context_name(target.context)
        if other := targets.claimant(sources, context):
            why = f"it names no context, and `{context}` is that of `{other}`; pass both `--env` and `--context`"
            return Target(why_not=why, is_needed=True)
        return target

    def _landing(self, model: Model, environment: Environment, site: "Site") -> str:
        """Where the objects that name no namespace go."""
        if given := self.targets(model).named_namespace or self.session.options.namespace:
            return given
        aimed = Deploy(model, environment, self._reading.pasted).namespace
        is_needed = any(not one.namespace for one in environment.objects)
        if aimed and not aimed.known and is_needed and site.namespace == "default":
            raise CannotCheck("its deploy takes the namespace from a variable; pass `--namespace`")
        return aimed.text if aimed and aimed.known else site.namespace

    def _note(self, sources: Sources, why: str, is_needed: bool) -> None:
        """One gap for each reason."""
        self.session.has_target |= is_needed
        gaps, names = self._reading.unverified if is_needed else self._reading.skipped, self._unsent.setdefault(why, [])
        gaps[:] = (gap for gap in gaps if not (names and gap.why == why))
        names.append(name_of(sources))
        gaps.append(Gap(f"the live check of {some_of(names, 10)}", why))


def _sources_of(environment: Environment) -> Sources:
    return environment.sources or Sources(environment.name, environment.namespace, environment.spec)


def _key(sources: Sources) -> str:
    return f"{sources.name} {sources.context} {sources.namespace} {sources.overlays}"
