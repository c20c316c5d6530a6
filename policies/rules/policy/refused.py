from collections.abc import Iterator

from policies.apiserver.webhooks import Hook, hooks_of, met_by
from policies.model.live import Hearing, in_words
from policies.model.repository import Model
from policies.model.submission import Destination, Submission
from policies.rule import Example, Finding, Gap, Rule
from policies.rules._live import objected


def check(model: Model) -> Iterator[Finding | Gap]:
    yield from objected(model, is_validation=False)
    hearings = {id(hearing.destination): hearing for hearing in model.hearings}
    for destination in model.destinations:
        if hooks := list(hooks_of(destination)):
            yield from _unheard(hearings.get(id(destination), Hearing(destination, ())), hooks)
            yield from _only_for_replica_sets(destination, hooks)


def _only_for_replica_sets(destination: Destination, hooks: list[Hook]) -> Iterator[Gap]:
    """None is sent. A webhook that also takes the Deployment or its Pod has had its say there."""
    for one in destination.submissions:
        if one.kind == "Deployment" and one.pod:
            met = [*met_by(destination, one, hooks), *met_by(destination, one.pod, hooks)]
            for hook in met_by(destination, one._replace(kind="ReplicaSet"), hooks):
                if hook not in met:
                    why = "it has a say on ReplicaSets, which no dry run makes"
                    yield Gap(f"{hook.subject} in {destination.environment.name}", why)


def _unheard(hearing: Hearing, hooks: list[Hook]) -> Iterator[Gap]:
    destination = hearing.destination
    told = (*(answer.submission for answer in hearing.answers if answer.is_heard), *hearing.unverified)
    heard = {(id(one.source), one.template) for one in told}
    subjects: dict[str, list[Submission]] = {}
    for one in destination.judged():
        for hook in met_by(destination, one, hooks) if (id(one.source), one.template) not in heard else ():
            subjects.setdefault(hook.subject, []).append(one)
    how = "no dry run reached it" if destination.cluster.origin == "live" else "only `--live` can run it"
    for hook_name, own in subjects.items():
        yield Gap(f"{hook_name} in {destination.environment.name}", f"{how}; it has a say on {in_words(own)}")


_POLICY = """\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-root-settings}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
  validations:
    - expression: "object.metadata.name != 'root' || request.userInfo.username == 'owner'"
      message: only the owner may write this
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-root-settings}
spec: {policyName: no-root-settings, validationActions: [Deny]}
"""
_SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\n"

RULE = Rule(
    id="policy/refused",
    severity="error",
    summary="An object, or a workload's Pods, that a webhook or policy of the live cluster refuses",
    explanation="With `--live`, Kyverno, Gatekeeper and every other webhook have their say on each object, and on "
    "what each workload would make. This rule reports what they refuse or warn of and no other rule found. "
    "A webhook that no dry run reached is listed as skipped.",
    example=Example("k8s/settings.yaml", _SETTINGS % "root", _SETTINGS % "web", in_cluster=_POLICY),
    check=check,
)
