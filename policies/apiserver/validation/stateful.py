"""A StatefulSet's templates. Newer servers refuse a bad one at once, and older ones refuse only what is made of it."""

from collections.abc import Iterator, Sequence

from policies.apiserver.nested import at
from policies.apiserver.validation.checks import Check, each, entries, fields, needed, under, unless_empty
from policies.apiserver.validation.claims import CLAIM_SPEC
from policies.apiserver.validation.formats import DNS_LABEL
from policies.apiserver.validation.labels import LABELS_AND_ANNOTATIONS
from policies.apiserver.validation.pods import POD_SPEC
from policies.model.node import Path
from policies.model.submission import Object, Problem

_POD = ("template", "spec")
_NEVER = 100
# A Pod's label holds the name, a dash and a hash. Three hashes in four have ten characters, and nearly all others nine.
_LONGEST_NAME = 63 - 11


def _pods(spec: Object) -> Iterator[Problem]:
    """The controller gives each Pod its own host name, and a volume for each claim in place of one of that name."""
    if "template" not in spec:
        return
    pod = {key: value for key, value in (at(spec, *_POD) or {}).items() if key not in ("hostname", "subdomain")}
    homes = {at(claim, "metadata", "name"): index for index, claim in entries(spec, "volumeClaimTemplates")}
    names = [name for name in homes if name]
    own = [None if at(volume, "name") in names else volume for volume in pod.get("volumes") or ()]
    claims = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in names]

    def placed(path: Path) -> Path:
        if path[:1] == ("volumes",) and path[1:] and int(path[1]) >= len(own):
            return "volumeClaimTemplates", homes[names[int(path[1]) - len(own)]], "metadata", "name"
        return (*_POD, *path)

    for problem in POD_SPEC({**pod, "volumes": [*own, *claims]}):
        others = tuple(map(placed, problem.others))
        if problem.path[2:3] == ("volumeMounts",) and problem.path[-1] == "name" and problem.others:
            others += tuple(("volumeClaimTemplates", index, "metadata", "name") for index in homes.values())
            others += (("volumeClaimTemplates",),) * (not homes) + ((*_POD, "volumes"),) * (not own)
        yield problem._replace(path=placed(problem.path), others=others)


_CLAIM = fields(metadata=fields(name=needed()), spec=needed(CLAIM_SPEC))
# Each check, what it is about, and the first version that makes it on the StatefulSet itself.
_CHECKS: tuple[tuple[Check, str, int], ...] = (
    (fields(serviceName=unless_empty(DNS_LABEL)), "Pods", 33),
    (fields(_pods), "Pods", 34),
    (fields(volumeClaimTemplates=each(_CLAIM)), "claims", 34),
    (fields(volumeClaimTemplates=each(fields(metadata=LABELS_AND_ANNOTATIONS))), "claims", _NEVER),
)


def refused_at_once(stateful_set: Object, minors: Sequence[int]) -> Iterator[Problem]:
    for check, _, first in _CHECKS:
        if min(minors, default=0) >= first:
            yield from under(("spec",), check(stateful_set.get("spec")))


def refused_later(stateful_set: Object, minors: Sequence[int]) -> Iterator[tuple[str, Problem]]:
    for check, made, first in _CHECKS:
        if min(minors, default=0) < first:
            yield from ((made, problem) for problem in under(("spec",), check(stateful_set.get("spec"))))
    name = at(stateful_set, "metadata", "name") or ""
    if len(name) > _LONGEST_NAME and not DNS_LABEL(name):
        message = f"has {len(name)} characters, too many for the Pods' label `controller-revision-hash`"
        fix = f"Shorten it to {_LONGEST_NAME} characters."
        yield "Pods", Problem(("metadata", "name"), message, fix, is_warning=len(name) == _LONGEST_NAME + 1)
