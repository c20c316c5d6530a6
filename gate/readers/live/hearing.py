"""Sends each object of an environment, and then what each workload would make, as a dry run, and reads the replies."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gate.clients.cluster.discovery import Api
from gate.clients.cluster.questions import DryRun, Trial
from gate.errors import CannotCheck
from gate.readers.clusters.deploys import Deploy, is_part_of_deploy
from gate.readers.live.arrivals import Arrivals
from gate.readers.live.deployers import deployers_objection
from gate.readers.live.hiding import without_values
from gate.readers.live.objections import (
    denied_verb,
    fits_when_empty,
    is_escalation,
    is_unanswered,
    is_uncounted,
    objections_in,
    warning_in,
)
from gate.readers.live.offspring import offspring_of
from gate.readers.live.site import Site
from gate.readers.live.stand_ins import despite_stand_ins, with_stand_ins
from gate.readers.reading import Reading
from policies.apiserver.pods import pod_manifest
from policies.apiserver.unknowns import is_unknown, unknown_paths
from policies.model.kubernetes import KubeObject
from policies.model.live import OFFSPRING, Access, Answer, Need, Objection
from policies.model.node import Node, Path
from policies.model.submission import Destination, Object, Submission

# A Pod that names one of these before it exists is refused early, and is sent again without it.
_SPARED = {
    "ServiceAccount": (("serviceAccountName", "serviceAccount"), r"(?i)service ?account"),
    "PriorityClass": (("priorityClassName",), r"(?i)priority"),
    "RuntimeClass": (("runtimeClassName",), r"(?i)runtime"),
}
_JUDGED_OFFLINE = "judged offline, since"


class Sending(NamedTuple):
    submission: Submission
    request: DryRun
    unknown: Sequence[Path] = ()  # where stand-ins are
    spared: tuple[str, ...] = ()  # the kinds that a Pod is sent without


class Listener:
    def __init__(self, reading: Reading, site: Site, destination: Destination, deploy: Deploy, may_ask: bool) -> None:
        self._reading = reading
        self._site, self._destination, self._deploy, self._may_ask = site, destination, deploy, may_ask
        self.answers: list[Answer] = []
        self.denied: list[Need] = []
        self.unproven: list[Need] = []  # for objects that were not sent
        self.present: list[KubeObject] = []
        self.unheard: dict[tuple[str, bool], list[Submission]] = {}  # by the reason, and whether it had to be heard
        self.dry_runs = 0
        self._queued: list[Sending] = []  # Pods that are still to be sent
        self._with_pods: list[Submission] = []
        self._warned: set[int] = set()  # the workloads that Pod Security warns of

    def listen(self, commanded: Iterable[tuple[str, str]]) -> None:
        """The objects first, then the Pods of those that were taken, then their Jobs and claims."""
        submissions = [one for one in self._destination.submissions if is_part_of_deploy(one.source)]
        whole = [one for one in submissions if self._is_whole(one)]
        served = (one for one in whole if self._is_served(one))
        sendings = [found for one in served if (found := self._sending(one, one.source.node.value))]
        tried = self._tried(sendings)
        trials = {id(sending.submission): trial for sending, trial in tried}
        self.arrivals = Arrivals(self._destination, ((one, trials.get(id(one))) for one in submissions), commanded)
        for submission in (one for one in whole if not self._is_served(one)):
            self._not_served(submission)
        for sending, trial in tried:
            self._read(sending, trial)
        self._listen_for_pods()
        self._listen_for_offspring(sendings)

    def _listen_for_pods(self) -> None:
        pods = ((one.pod, pod_manifest(one)) for one in self._with_pods)
        self._queued += (found for pod, body in pods if pod and body and (found := self._sending(pod, body)))
        while pending := self._queued:
            self._queued = []
            for sending, trial in self._tried(pending):
                self._read(sending, trial)

    def _listen_for_offspring(self, workloads: list[Sending]) -> None:
        """Of those that were taken and whose Pods were not refused."""
        taken = {id(one.submission.source) for one in self.answers if one.is_heard and not one.submission.template}
        taken -= {id(one.submission.source) for one in self.answers if _refuses(one.objections)}
        parents = (one for one in workloads if id(one.submission.source) in taken)
        sendings = [one for parent in parents for one in self._offspring(parent)]
        for sending, trial in self._tried(sendings):
            # A Job's warnings repeat those of its CronJob.
            self._read(sending, trial._replace(reply=trial.reply._replace(warnings=())))

    def _offspring(self, workload: Sending) -> Iterator[Sending]:
        """A claim that is there is not made again."""
        sent = workload.request
        for one in offspring_of(workload.submission, sent.body):
            api, depth = self._site.discovery.apis[one.api_version, one.kind], len(one.template)
            unknown = [path[depth:] for path in workload.unknown if path[:depth] == one.template]
            if one.name not in self._destination.cluster.existing.get((sent.namespace, one.kind), ()):
                yield Sending(one, DryRun(api, sent.namespace, one.value, is_create=True, is_lax=sent.is_lax), unknown)

    def _is_served(self, submission: Submission) -> bool:
        return (submission.api_version, submission.kind) in self._site.discovery.apis

    def _is_whole(self, submission: Submission) -> bool:
        address = (submission.api_version, submission.kind, submission.namespace)
        if submission.is_fragment:
            self._leave(submission, "it is only a part of an object")
        elif any(is_unknown(text, self._destination.replaced) for text in address):
            self._leave(submission, "the deploy fills in its kind or its namespace")
        else:
            return True
        return False

    def _sending(self, submission: Submission, written: Object) -> Sending | None:
        destination, api = self._destination, self._site.discovery.apis[submission.api_version, submission.kind]
        unknown = unknown_paths(destination, submission)
        body = with_stand_ins(written, unknown, destination.replaced)
        namespace = submission.namespace or destination.environment.namespace if api.namespaced else ""
        if body is None:
            self._leave(submission, f"{_JUDGED_OFFLINE} the deploy fills in some of its values")
            self._presume(submission, api, namespace)
            return None
        is_create = bool(submission.template) or self._deploy.creates(destination, submission)
        is_builtin, is_lax = submission.schema == "builtin", self._deploy.is_lax(submission.source)
        return Sending(submission, DryRun(api, namespace, body, is_create, is_builtin, is_lax), unknown)

    def _presume(self, submission: Submission, api: Api, namespace: str) -> None:
        """With no dry run to show it, the right to deploy it is asked for."""
        names = self._destination.cluster.existing.get((namespace, submission.kind))
        if names is not None and not submission.template and not is_unknown(submission.name):
            self.unproven.append(_need(submission, "patch" if submission.name in names else "create", api, namespace))

    def _tried(self, sendings: list[Sending]) -> list[tuple[Sending, Trial]]:
        tried = []
        trials = self._site.trials((one.request for one in sendings), self._may_ask)
        for sending, trial in zip(sendings, trials, strict=True):
            if isinstance(trial, CannotCheck):
                self._leave(sending.submission, str(trial), is_needed=True)
            else:
                tried.append((sending, trial))
        return tried

    def _not_served(self, submission: Submission) -> None:
        api = f"{submission.api_version} {submission.kind}"
        if submission.api_version in self._site.discovery.unavailable:
            self._leave(submission, f"the server behind {submission.api_version} is down", is_needed=True)
        elif self.arrivals.defines(submission):
            self._leave(submission, f"{_JUDGED_OFFLINE} its CRD is in the repository and not yet in the cluster")
        elif (submission.api_version, submission.kind) in (self._destination.cluster.served or ()):
            self._leave(submission, f"the cluster does not serve {api} yet; the deploy may install it")
        else:
            objection = Objection("api", f"the cluster does not serve {api}", ("apiVersion",))
            self.answers.append(Answer(submission, objections=[objection], is_heard=True))

    def _read(self, sending: Sending, trial: Trial) -> None:
        submission, request, reply = sending.submission, sending.request, trial.reply
        if trial.present:
            node = Node(trial.present, submission.source.node.document)
            self.present.append(submission.source._replace(node=node, namespace=request.namespace))
        if (verb := denied_verb(reply)) or is_escalation(reply):
            self._denied(sending, verb or "escalate", trial)
        elif self.arrivals.redefines(submission):
            self._leave(submission, f"{_JUDGED_OFFLINE} this change alters its CRD")
        elif reply.is_ok or trial.is_name_taken:
            objection = deployers_objection(self._reading, self._deploy, submission, trial)
            self._answer(sending, trial, [objection] if objection else [])
        elif is_unanswered(reply) or not (objections := list(objections_in(reply, request.body))):
            said = re.sub(r'Post "[^"]*": ', "", without_values(reply.message, request.body, trial.present))
            self._leave(submission, f"the cluster could not judge it: {said}", is_needed=True)
        elif not self._is_excused(sending, objections[0], trial):
            self._answer(sending, trial, objections)

    def _denied(self, sending: Sending, verb: str, trial: Trial) -> None:
        submission, request = sending.submission, sending.request
        if submission.template:
            self._may_not_make(submission, request.namespace)
            return
        self._with_pods.append(submission)
        if self.arrivals.grants_to(self._site.identity, request.namespace):
            self._leave(submission, f"{_JUDGED_OFFLINE} this identity gets its rights from the same change")
            return
        held = " ".join(trial.reply.message.partition("not currently held:")[2].split())
        self.denied.append(_need(submission, verb, request.api, request.namespace)._replace(detail=held[:600]))
        if not trial.may_read:  # so it was sent as a patch, and these would be the next to fail
            verbs = {"get": not self._deploy.is_server_side, "create": not self._destination.holds(submission)}
            self.unproven += (_need(submission, one, request.api, request.namespace) for one in verbs if verbs[one])
        self._leave(submission, "this identity may not write it, and a dry run needs that right", is_needed=True)

    def _may_not_make(self, submission: Submission, namespace: str) -> None:
        """The server's warning is the same whether the level is enforced or not. Only the Namespace tells."""
        why, spec = f"this identity may not create {OFFSPRING[submission.kind]}", self._destination.environment.spec
        has_level = (spec and spec.pod_security) or self._destination.standing_named("Namespace", "", namespace)
        if submission.kind == "Pod" and id(submission.source) in self._warned and not has_level:
            why = f"Pod Security may refuse them, and {why} or read Namespace/{namespace}"
            advice = "let it `get` the Namespace, or give the environment a `snapshot` or `pod_security`"
            self._leave(submission, f"{why}; {advice}", is_needed=True)
        else:
            self._leave(submission, f"{_JUDGED_OFFLINE} {why}")

    def _is_excused(self, sending: Sending, objection: Objection, trial: Trial) -> bool:
        """Whether the server refuses only because the deploy has not happened yet."""
        submission, request = sending.submission, sending.request
        kind, _, name = objection.name.partition("/")
        if objection.by == "quota" and (is_uncounted(objection) or (request.is_create and fits_when_empty(objection))):
            self._answer(sending, trial, [])  # the quota is asked last, so all others took it
        elif objection.by == "reference" and self.arrivals.makes(kind, request.namespace, name):
            fields = _SPARED[kind][0] if kind in _SPARED and kind not in sending.spared else ()
            spec = {key: value for key, value in request.body.get("spec", {}).items() if key not in fields}
            if fields and spec != request.body["spec"]:
                again = request._replace(body={**request.body, "spec": spec})
                self._queued.append(sending._replace(request=again, spared=(*sending.spared, kind)))
            else:
                self._leave(submission, f"{_JUDGED_OFFLINE} {objection.name} is not in the cluster yet")
        elif objection.by == "reference" and kind == "Namespace" and self._may_get_namespace():
            why = f"{objection.name} is not in the cluster, and nothing shows whether the deploy creates it"
            self._leave(submission, why, is_needed=True)
        elif changed := self.arrivals.overrules(submission, objection):
            self._leave(submission, f"{_JUDGED_OFFLINE} this change alters {changed.subject}, which refuses it now")
        elif any(re.search(_SPARED[one][1], objection.message) for one in sending.spared):
            self._leave(submission, f"{_JUDGED_OFFLINE} its {sending.spared[0]} is not in the cluster yet")
        else:
            return False
        return True

    def _may_get_namespace(self) -> bool:
        """Helm, Argo CD and Flux each have a setting that creates it."""
        sources = self._destination.environment.sources
        return self._deploy.installs_more or bool(sources and sources.charts and not self._deploy.calls)

    def _answer(self, sending: Sending, trial: Trial, refusals: list[Objection]) -> None:
        submission, request = sending.submission, sending.request
        warnings = [warning_in(text, request.body) for text in dict.fromkeys(trial.reply.warnings)]
        if any(one.by == "pod-security" for one in warnings):
            self._warned.add(id(submission.source))
        objections = list(_weighed(sending, trial, refusals, warnings))
        is_refused = _refuses(objections)
        if sending.unknown and not is_refused:
            self._leave(submission, "its dry run had stand-ins for the values that the deploy fills in")
        is_exact = not (refusals or sending.unknown or sending.spared)
        self.answers.append(Answer(submission, is_exact, objections, is_heard=is_refused or not refusals))
        self.dry_runs += 1
        if not trial.may_read and not self._deploy.is_server_side:
            need = _need(submission, "get", request.api, request.namespace)
            self.denied.append(need._replace(is_sure=bool(self._deploy.calls)))
        if submission.pod and not is_refused:
            self._with_pods.append(submission)

    def _leave(self, submission: Submission, why: str, is_needed: bool = False) -> None:
        self.unheard.setdefault((why, is_needed), []).append(submission)


def _weighed(
    sending: Sending, trial: Trial, refusals: list[Objection], warnings: list[Objection]
) -> Iterator[Objection]:
    """Without the values that they quote, and only as sure as what was sent."""
    is_doubtful = bool(refusals) and sending.submission.source.node.at.doubtful
    for said in (*refusals, *warnings):
        if one := despite_stand_ins(said, sending.unknown) if sending.unknown else said:
            message = without_values(one.message, sending.request.body, trial.present)
            yield one._replace(message=message, is_sure=one.is_sure and not is_doubtful)


def _refuses(objections: Iterable[Objection]) -> bool:
    return any(not one.is_warning for one in objections)


def _need(submission: Submission, verb: str, api: Api, namespace: str) -> Need:
    access = Access(verb, api.group, api.plural, "", namespace, "" if verb == "create" else submission.name)
    return Need(access, submission.subject, (submission.written(("kind",)).at,))
