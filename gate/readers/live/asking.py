"""Puts the clusters' answers in the model."""

from gate.errors import CannotCheck
from gate.readers.clusters.deploys import Deploy, all_manifests
from gate.readers.live.absences import absent_of
from gate.readers.live.hearing import Listener
from gate.readers.live.permissions import needs_of
from gate.readers.live.session import Visit
from gate.readers.live.site import Site
from gate.readers.reading import Reading
from policies.model.kubectl.applied import made_by_commands
from policies.model.kubectl.calls import Call, cluster_calls
from policies.model.kubernetes import KubeObject
from policies.model.live import Hearing, Need, in_words
from policies.model.repository import Model
from policies.model.submission import Destination
from policies.rule import Gap


def ask_clusters(reading: Reading, visit: Visit, model: Model) -> Model:
    asker, destinations, hearings = _Asker(reading, visit, model), list(model.destinations), []
    for index, destination in enumerate(destinations):
        if destination.cluster.origin == "live" and (site := visit.reached_site(destination.environment)):
            with reading.guard(f"the live check of {destination.environment.name}", path=""):
                hearings.append(asker.hear(site, destination))
                destinations[index] = hearings[-1].destination
    if reading.pasted:
        with reading.guard("the live check of the commands", path=""):
            asker.review_typed_commands()
    return model._replace(destinations=destinations, hearings=hearings, denials=asker.denials, absences=asker.absences)


class _Asker:
    def __init__(self, reading: Reading, visit: Visit, model: Model) -> None:
        self._reading, self._visit, self._model = reading, visit, model
        self.denials: list[Need] = []
        self.absences: list[Need] = []

    def hear(self, site: Site, destination: Destination) -> Hearing:
        reading, environment = self._reading, destination.environment
        deploy = Deploy(self._model, environment, reading.pasted)
        listener = Listener(reading, site, destination, deploy, self._visit.may_ask)
        listener.listen((kind, name) for kind, name, _ in made_by_commands(cluster_calls(self._model)))
        for (why, is_needed), submissions in listener.unheard.items():
            gap = Gap(f"the dry run of {in_words(submissions)} in {environment.name}", why)
            (reading.unverified if is_needed else reading.skipped).append(gap)
        if listener.dry_runs:
            path = min(reading.pasted, default=reading.index.project)
            reading.count("dry runs", path, reading.checked["dry runs", path] + listener.dry_runs)
        needs = [*listener.unproven]
        for call in () if reading.pasted else deploy.calls:
            needs += self._needs(site, call, deploy.given_to(call), environment.namespace)
        self.denials += listener.denied
        for need in self._denied(site, needs):
            is_granted = listener.arrivals.grants_to(site.identity, need.access.namespace)
            self.denials.append(need._replace(is_sure=False) if is_granted else need)
        limited = {one.namespace for one in destination.standing.get("ResourceQuota", ())}
        current = tuple(one for one in listener.present if one.namespace in limited and one.kind != "Secret")
        destination = destination._replace(cluster=destination.cluster._replace(current=current))
        unverified = [one for (_, is_needed), own in listener.unheard.items() if is_needed for one in own]
        return Hearing(destination, listener.answers, unverified)

    def review_typed_commands(self) -> None:
        model, session, targets = self._model, self._visit.session, self._visit.targets(self._model)
        manifests = all_manifests(model)
        needs: dict[Site, list[Need]] = {}
        for call in (one for one in cluster_calls(model) if one.is_typed(self._reading.pasted)):
            session.has_target = True
            if call.aim.context and not call.aim.context.known:
                self._reading.skip(call.command.at, "its context is not known, so no cluster was asked about it")
                continue
            site = session.site(targets.of_command(call.aim.context.text if call.aim.context else "").context)
            namespace = targets.named_namespace or session.options.namespace or site.namespace
            needs.setdefault(site, []).extend(self._needs(site, call, manifests.given_to(call), namespace))
            if call.invocation and call.invocation.name == "run":
                self._reading.skip(call.command.at, "the Pod that `kubectl run` makes is not sent as a dry run")
        self.denials += (need for site, own in needs.items() for need in self._denied(site, own))

    def _needs(self, site: Site, call: Call, given: list[KubeObject], namespace: str) -> list[Need]:
        """It also records the objects that the call will miss."""
        needs = list(needs_of(call, given, site.discovery, namespace))
        self.absences += absent_of(self._model, site, call, needs, self._visit.may_ask)
        return needs

    def _denied(self, site: Site, needs: list[Need]) -> list[Need]:
        answers = site.reviews((need.access for need in needs), self._visit.may_ask)
        for error in {str(answer) for answer in answers if isinstance(answer, CannotCheck)}:
            self._reading.unverified.append(Gap(f"what the context {site.context} may do", error))
        return [need for need, answer in zip(needs, answers, strict=True) if answer is False]
