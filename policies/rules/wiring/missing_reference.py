from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from assertions.names import nearest
from policies.apiserver.unknowns import is_unknown
from policies.model.node import Node
from policies.model.references import Reference, references
from policies.model.repository import Model
from policies.model.submission import Submission
from policies.model.supplied import Supplied, made_by
from policies.model.topology import Topology, grouped
from policies.rule import Example, Finding, Gap, Prediction, Rule, example_pod, gap_at
from policies.rules.wiring._outside import Outside
from policies.rules.wiring._supply import CLUSTER_WIDE, Supply, applied_beside, commanded
from policies.wording import some_of

if TYPE_CHECKING:
    from policies.rules.wiring._near_misses import NearMisses


def check(model: Model) -> Iterator[Finding | Gap]:
    outside = Outside(model)
    created = list(commanded(outside.calls))
    strays = [one for one in model.destinations if (own := one.environment.sources) and not own.spec]
    for topology in model.topologies:
        supply = Supply(topology.destination, [*created, *applied_beside(topology.destination, strays)])
        resolver = _Resolver(topology, supply, outside, model.spec.document)
        for submission in topology.destination.submissions:
            named = (one for one in references(submission) if one.name.text and submission.is_decoded)
            for same in grouped(((one.kind, one.namespace, one.name.text, one.effect), one) for one in named).values():
                keys = tuple(key for one in same for key in one.keys)
                parts = tuple(part for one in same for part in one.sub_paths)
                yield from resolver.resolve(submission, same[0]._replace(keys=keys, sub_paths=parts))


class _Resolver:
    def __init__(self, topology: Topology, supply: Supply, outside: Outside, spec: Node | None) -> None:
        self._topology, self._destination, self._supply, self._outside = topology, topology.destination, supply, outside
        named = self._destination.environment.spec
        self._listing = spec["environments"][named.name]["existing"] if spec and named else None

    def resolve(self, user: Submission, reference: Reference) -> Iterator[Finding | Gap]:
        kind, name, supply = reference.kind, reference.name.text, self._supply
        namespace = "" if kind in CLUSTER_WIDE else reference.namespace or user.namespace
        found = supply.find(kind, namespace, name, self._listing)
        if found:
            yield from self._keys(user, reference, found)
        elif reference.needs_likeness or not supply.is_complete(kind, namespace):
            if reference.keys and (apart := self._outside.sole(self._topology, user, kind, name, namespace)):
                lacking = self._keys(user, reference, next(made_by(apart.source)))
                yield from (one._replace(severity="warning") for one in lacking)
            if not self._is_unknown(name, namespace) and not supply.is_vague(kind) and not user.is_fragment:
                yield from self._near_misses.of(user, reference, namespace)
        elif self._is_unknown(name):
            yield gap_at(reference.name.at, f"the name of this {kind} is filled in by the deploy")
        elif supply.may_be_operated(name) and supply.is_seen(kind, namespace):
            yield gap_at(reference.name.at, f"{kind}/{name} is not there yet; an operator may make it")
        elif kind in ("Secret", "ConfigMap") and supply.may_be_made_by_job(name):
            yield gap_at(reference.name.at, f"{kind}/{name} is not there yet; a Job may make it")
        else:
            yield self._absent(user, reference, namespace)

    def _keys(self, user: Submission, reference: Reference, found: Supplied) -> Iterator[Finding]:
        for key in (*reference.keys, *reference.sub_paths) if found.keys is not None else ():
            is_absent = key.text not in (found.keys or ()) and not self._is_unknown(key.text, *found.keys or ())
            if is_absent and (found.command or key.text not in self._outside.written_words):
                yield self._lacks_key(user, reference, found, key)

    @cached_property
    def _near_misses(self) -> "NearMisses":
        from policies.rules.wiring._near_misses import NearMisses

        return NearMisses(self._topology, self._supply, self._outside)

    def _absent(self, user: Submission, reference: Reference, namespace: str) -> Finding:
        kind, name = reference.kind, reference.name.text
        is_seen = self._supply.is_seen(kind, namespace)
        origin = "the cluster" if self._destination.cluster.origin == "live" else "the snapshot"
        fix = "Add it to the manifests, or " + ("create it in the cluster." if is_seen else "list it under `existing`.")
        others = [self._listing.key_at.labelled("what is made elsewhere")] if self._listing else []
        if elsewhere := self._supply.elsewhere(kind, name):
            fix = f"It is made in the namespace `{elsewhere[0]}`, and is needed in `{namespace}`."
            others = [*elsewhere[1].sides("in another namespace")]
        elif near := nearest(name, self._supply.names(kind, namespace)):
            fix = f"Did you mean `{near}`? If not: {fix[0].lower()}{fix[1:]}"
        return Finding(
            f"{user.subject} needs {kind}/{name}, which is neither deployed with it nor in "
            f"{origin if is_seen else '`existing`'}, so {reference.effect}",
            fix,
            user.subject,
            (reference.name.at, *others),
            "error" if reference.is_fatal else "warning",
            about=Prediction((user.subject,), name=f"{kind}/{name}"),
        )

    def _lacks_key(self, user: Submission, reference: Reference, found: Supplied, key: Node) -> Finding:
        keys = sorted(found.keys or ())
        near = nearest(key.text.replace("_", "-"), keys, cutoff=0.6)
        is_mounted = key.path[-1] == "subPath"
        effect = "an empty folder will be mounted in the file's place" if is_mounted else reference.effect
        return Finding(
            f"{user.subject} needs the key `{key.text}`, which {found.kind}/{found.name} lacks, so {effect}",
            f"Did you mean `{near}`?" if near else f"Add the key, or use one that it has: {some_of(keys, 10)}.",
            user.subject,
            (key.at, *found.sides(f"the {found.kind}")),
            "warning" if key.at.doubtful or ((found.is_by_hand or is_mounted) and not near) else "error",
        )

    def _is_unknown(self, *texts: str) -> bool:
        return any(is_unknown(text, self._destination.replaced) for text in texts)


_POD = example_pod("image: web:1, envFrom: [{secretRef: {name: %s}}]")

RULE = Rule(
    id="wiring/missing-reference",
    severity="error",
    summary="A Secret, a key or another object that is named and will not be there",
    explanation="A missing key shows wherever the object's keys are known. A missing object shows when all that exists "
    "is known, from the environment's `existing`, its snapshot or `--live`; and otherwise when the environment makes "
    "one of nearly that name, makes it in another namespace, or leaves its file out of the kustomization. What nothing "
    "in the repository makes is a warning, unless it is a Secret. ExternalSecrets, SealedSecrets, "
    "Certificates and `kubectl create` commands provide what they make.",
    example=Example(
        "k8s/web.yaml",
        _POD % "web-secret",
        _POD % "web-secrets",
        {"gate.yaml": "environments:\n  production:\n    manifests: [k8s]\n    existing: {Secret/web-secrets: []}\n"},
    ),
    check=check,
)
