"""Puts the clusters' answers in the model."""

from collections.abc import Iterable

from gate.errors import CannotCheck
from gate.readers.live.deploys import Deploy, is_typed
from gate.readers.live.hearing import Listener
from gate.readers.live.permissions import needs_of
from gate.readers.live.session import Visit
from gate.readers.live.site import Site
from gate.readers.reading import Reading
from policies.model.kubectl.applied import made_by_commands
from policies.model.kubectl.calls import cluster_calls
from policies.model.live import Hearing, Need
from policies.model.repository import Model
from policies.model.submission import Destination
from policies.rule import Gap
from policies.wording import some_of


def ask_clusters(reading: Reading, visit: Visit, model: Model) -> Model:
    destinations, hearings, denials = list(model.destinations), [], []
    for index, destination in enumerate(destinations):
        if destination.cluster.origin == "live" and (site := visit.reached_site(destination.environment)):
            with reading.guard(f"the live check of {destination.environment.name}", path=""):
                hearing, denied = _ask(reading, visit, model, site, destination)
                destinations[index] = hearing.destination
                hearings.append(hearing)
                denials += denied
    if reading.pasted:
        with reading.guard("the live check of the commands", path=""):
            denials += _for_typed_commands(reading, visit, model)
    return model._replace(destinations=destinations, hearings=hearings, denials=denials)


def _ask(
    reading: Reading, visit: Visit, model: Model, site: Site, destination: Destination
) -> tuple[Hearing, list[Need]]:
    environment = destination.environment
    deploy = Deploy(model, environment, frozenset(reading.pasted))
    listener = Listener(site, destination, deploy, visit.may_ask)
    listener.listen(made_by_commands(model))
    for (why, is_needed), subjects in listener.unheard.items():
        gap = Gap(f"the dry run of {some_of(subjects)} in {environment.name}", why)
        (reading.unverified if is_needed else reading.skipped).append(gap)
    if listener.count:
        path = min(reading.pasted, default=reading.index.project)
        reading.count("dry runs", path, reading.checked["dry runs", path] + listener.count)
    calls = () if reading.pasted else deploy.calls
    needs = [
        need for call in calls for need in needs_of(call, deploy.given_to(call), site.discovery, environment.namespace)
    ]
    denied = [
        need._replace(is_sure=False) if listener.arrivals.grants_to(site.identity, need.access.namespace) else need
        for need in _denied(reading, visit, site, (*listener.unproven, *needs))
    ]
    limited = {one.namespace for one in destination.standing.get("ResourceQuota", ())}
    current = tuple(one for one in listener.present if one.namespace in limited and one.kind != "Secret")
    destination = destination._replace(cluster=destination.cluster._replace(current=current))
    return Hearing(destination, listener.answers), listener.denied + denied


def _for_typed_commands(reading: Reading, visit: Visit, model: Model) -> Iterable[Need]:
    needs: dict[Site, list[Need]] = {}
    for call in (one for one in cluster_calls(model) if is_typed(one, frozenset(reading.pasted))):
        visit.session.has_target = True
        if call.aim.context and not call.aim.context.known:
            reading.skip(call.command.at, "its context is not known, so no cluster was asked about it")
            continue
        site = visit.session.site(
            visit.targets(model).of_command(call.aim.context.text if call.aim.context else "").context
        )
        namespace = visit.targets(model).named_namespace or visit.session.options.namespace or site.namespace
        given = (one for environment in model.environments for one in Deploy(model, environment).given_to(call))
        needs.setdefault(site, []).extend(needs_of(call, list(given), site.discovery, namespace))
    return [need for site, own in needs.items() for need in _denied(reading, visit, site, own)]


def _denied(reading: Reading, visit: Visit, site: Site, needs: Iterable[Need]) -> list[Need]:
    asked = list(needs)
    answers = site.reviews([need.access for need in asked], visit.may_ask)
    for error in {str(answer) for answer in answers if isinstance(answer, CannotCheck)}:
        reading.unverified.append(Gap(f"what the context {site.context} may do", error))
    return [need for need, answer in zip(asked, answers, strict=True) if answer is False]
