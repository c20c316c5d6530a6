"""Sends each object of an environment, and then each workload's Pod, as a dry run, and reads the replies."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gate.clients.cluster.questions import Trial
from gate.errors import CannotCheck
from gate.readers.live.arrivals import Arrivals
from gate.readers.live.deploys import Deploy, is_part_of_deploy
from gate.readers.live.hiding import without_values
from gate.readers.live.objections import (
    denied_verb,
    fits_when_empty,
    is_escalation,
    is_unanswered,
    objections_in,
    warning_in,
)
from gate.readers.live.site import Request, Site
from gate.readers.live.stand_ins import despite_stand_ins, has_unknown_key, with_stand_ins
from policies.apiserver.pods import pod_manifest
from policies.apiserver.unknowns import is_unknown, unknown_paths
from policies.model.kubernetes import KubeObject
from policies.model.live import Access, Answer, Need, Objection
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
    request: Request
    unknown: Sequence[Path] = ()  # where stand-ins are
    spared: tuple[str, ...] = ()  # the kinds that a Pod is sent without


class Listener:
    def __init__(self, site: Site, destination: Destination, deploy: Deploy, may_ask: bool) -> None:
        self._site, self._destination, self._deploy, self._may_ask = site, destination, deploy, may_ask
        self.answers: list[Answer] = []
        self.denied: list[Need] = []
        self.unproven: list[Need] = []  # for objects that were not sent
        self.present: list[KubeObject] = []
        self.unheard: dict[tuple[str, bool], list[str]] = {}  # by the reason and whether it had to be: the subjects
        self.count = 0
        self._again: list[Sending] = []
        self._with_pods: list[Submission] = []

    def listen(self, commanded: Iterable[tuple[str, str]]) -> None:
        submissions = [one for one in self._destination.submissions if is_part_of_deploy(one.source)]
        known = [one for one in submissions if self._is_whole(one)]
        served = [one for one in known if (one.api_version, one.kind) in self._site.discovery.apis]
        sendings = [found for one in served if (found := self._sending(one, one.source.node.value))]
        tried = self._tried(sendings)
        trials = {id(sending.submission): trial for sending, trial in tried}
        self.arrivals = Arrivals(self._destination, ((one, trials.get(id(one))) for one in submissions), commanded)
        for submission in (one for one in known if (one.api_version, one.kind) not in self._site.discovery.apis):
            self._not_served(submission)
        for sending, trial in tried:
            self._read(sending, trial)
        pods = ((one.pod, pod_manifest(one)) for one in self._with_pods)
        self._again += (found for pod, body in pods if pod and body and (found := self._sending(pod, body)))
        while pending := self._again:
            self._again = []
            for sending, trial in self._tried(pending):
                self._read(sending, trial)

    def _is_whole(self, submission: Submission) -> bool:
        replaced = self._destination.replaced
        if submission.is_fragment:
            self._leave(submission, "it is only a part of an object")
        elif any(
            is_unknown(text, replaced) for text in (submission.api_version, submission.kind, submission.namespace)
        ):
            self._leave(submission, "the deploy fills in its kind or its namespace")
        else:
            return True
        return False

    def _sending(self, submission: Submission, written: Object) -> Sending | None:
        destination, api = self._destination, self._site.discovery.apis[submission.api_version, submission.kind]
        unknown = unknown_paths(destination, submission)
        body = (
            None
            if has_unknown_key(written, destination.replaced)
            else with_stand_ins(written, unknown, destination.replaced)
        )
        namespace = submission.namespace or destination.environment.namespace if api.namespaced else ""
        if body is None:
            self._leave(submission, f"{_JUDGED_OFFLINE} the deploy fills in some of its values")
            self._presume(submission, api.plural, namespace)
            return None
        is_create = bool(submission.template) or self._deploy.recreates(submission.source)
        return Sending(submission, Request(api, namespace, body, is_create, submission.schema == "builtin"), unknown)

    def _presume(self, submission: Submission, plural: str, namespace: str) -> None:
        """With no dry run to show it, the right to deploy it is asked for."""
        names = self._destination.cluster.existing.get((namespace, submission.kind))
        if names is not None and not submission.template and not is_unknown(submission.name):
            verb, name = ("patch", submission.name) if submission.name in names else ("create", "")
            self.unproven.append(_need(submission, Access(verb, submission.group, plural, "", namespace, name)))

    def _tried(self, sendings: list[Sending]) -> list[tuple[Sending, Trial]]:
        tried = []
        for sending, trial in zip(
            sendings, self._site.trials((one.request for one in sendings), self._may_ask), strict=True
        ):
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
            self.present.append(
                submission.source._replace(
                    node=Node(trial.present, submission.source.node.document), namespace=request.namespace
                )
            )
        if (verb := denied_verb(reply)) or is_escalation(reply):
            self._denied(sending, verb or "escalate", trial)
        elif self.arrivals.redefines(submission):
            self._leave(submission, f"{_JUDGED_OFFLINE} this change alters its CRD")
        # That the name is taken is the last thing that the server finds.
        elif reply.is_ok or (reply.status == 409 and reply.body.get("reason") == "AlreadyExists"):
            self._answer(sending, trial, [])
        elif is_unanswered(reply) or not (objections := list(objections_in(reply, request.body))):
            said = without_values(reply.message, request.body, trial.present)
            self._leave(
                submission, "the cluster could not judge it: " + re.sub(r'Post "[^"]*": ', "", said), is_needed=True
            )
        elif not self._is_excused(sending, objections[0], trial):
            self._answer(sending, trial, objections)

    def _denied(self, sending: Sending, verb: str, trial: Trial) -> None:
        submission, request = sending.submission, sending.request
        if submission.template:
            self._leave(submission, f"{_JUDGED_OFFLINE} this identity may not create Pods")
            return
        self._with_pods.append(submission)
        if self.arrivals.grants_to(self._site.identity, request.namespace):
            self._leave(submission, f"{_JUDGED_OFFLINE} this identity gets its rights from the same change")
            return
        access = Access(
            verb, request.api.group, request.api.plural, "", request.namespace, submission.name * (verb != "create")
        )
        held = " ".join(trial.reply.message.partition("not currently held:")[2].split())
        self.denied.append(_need(submission, access)._replace(detail=held[:600]))
        self._leave(submission, "this identity may not write it, and a dry run needs that right", is_needed=True)

    def _is_excused(self, sending: Sending, objection: Objection, trial: Trial) -> bool:
        """Whether the server refuses only because the deploy has not happened yet."""
        submission, request = sending.submission, sending.request
        kind, _, name = objection.name.partition("/")
        if objection.by == "quota" and request.is_create and fits_when_empty(objection):
            self._answer(sending, trial, [])  # the quota is asked last, so all others took it
        elif objection.by == "quota" and objection.message.startswith("status unknown"):
            self._answer(sending, trial, [])
        elif objection.by == "reference" and self.arrivals.makes(kind, request.namespace, name):
            fields = _SPARED[kind][0] if kind in _SPARED and kind not in sending.spared else ()
            spec = {key: value for key, value in request.body.get("spec", {}).items() if key not in fields}
            if fields and spec != request.body["spec"]:
                again = request._replace(body={**request.body, "spec": spec})
                self._again.append(sending._replace(request=again, spared=(*sending.spared, kind)))
            else:
                self._leave(submission, f"{_JUDGED_OFFLINE} {objection.name} is not in the cluster yet")
        elif kind == "Namespace" and self._may_get_namespace():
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
        weighed = [
            despite_stand_ins(one, sending.unknown) if sending.unknown else one for one in (*refusals, *warnings)
        ]
        is_doubtful = bool(refusals) and submission.source.node.at.doubtful
        objections = [
            one._replace(
                message=without_values(one.message, request.body, trial.present),
                is_sure=one.is_sure and not is_doubtful,
            )
            for one in weighed
            if one
        ]
        is_refused = any(not one.is_warning for one in objections)
        if sending.unknown and not is_refused:
            self._leave(submission, "its dry run had stand-ins for the values that the deploy fills in")
        is_exact = not (refusals or sending.unknown or sending.spared)
        self.answers.append(Answer(submission, is_exact, objections, is_heard=is_refused or not refusals))
        self.count += 1
        if not trial.may_read and not self._deploy.is_server_side:
            access = Access("get", request.api.group, request.api.plural, "", request.namespace, submission.name)
            self.denied.append(_need(submission, access)._replace(is_sure=bool(self._deploy.calls)))
        if submission.pod and not is_refused:
            self._with_pods.append(submission)

    def _leave(self, submission: Submission, why: str, is_needed: bool = False) -> None:
        subject = f"the Pods of {submission.subject}" if submission.template else submission.subject
        self.unheard.setdefault((why, is_needed), []).append(subject)


def _need(submission: Submission, access: Access) -> Need:
    return Need(access, submission.subject, (submission.written(("kind",)).at,))
