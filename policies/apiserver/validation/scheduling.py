"""Where a Pod may run: affinity, tolerations and spread."""

from collections.abc import Iterator

from policies.apiserver.nested import at
from policies.apiserver.validation.checks import (
    POSITIVE,
    Check,
    anything,
    before,
    between,
    each,
    entries,
    fields,
    goes_with,
    needed,
    needs,
    on,
    one_of,
    only_on,
    only_with,
    since,
    under,
    when,
    with_gate,
)
from policies.apiserver.validation.formats import DNS_LABEL, LABEL_VALUE, QUALIFIED, SUBDOMAIN
from policies.apiserver.validation.labels import SELECTOR
from policies.model.node import Path
from policies.model.submission import Object, Problem
from policies.wording import shown

_WEIGHT = needed(between(1, 100), "a number from 1 to 100")
_WITH_LABEL_KEYS = with_gate("MatchLabelKeysInPodAffinity")
_KEYS_ONCE = fields(matchLabelKeys=each(unique=""))


def _node_term(value: Check) -> Check:
    expression = fields(
        goes_with("values", "operator", "In", "NotIn", "Gt", "Lt"),
        when("operator", ("Gt", "Lt"), fields(values=each(at_most=1))),
        key=needed(QUALIFIED),
        operator=needed(one_of("In NotIn Exists DoesNotExist Gt Lt")),
        values=each(value),
    )
    field = fields(
        key=needed(one_of("metadata.name")),
        operator=needed(one_of("In NotIn")),
        values=needed(each(SUBDOMAIN, at_most=1)),
    )
    return fields(matchExpressions=each(expression), matchFields=each(field))


def _keys_are_not_selected(term: Object) -> Iterator[Problem]:
    selector = term.get("labelSelector") or {}
    taken = [
        *(selector.get("matchLabels") or ()),
        *(one.get("key") for _, one in entries(selector, "matchExpressions")),
    ]
    for index, key in enumerate(term.get("matchLabelKeys") or ()):
        if key in taken:
            message = f"is {shown(key)}, which `labelSelector` has too"
            yield Problem(("matchLabelKeys", index), message, "Keep one of the two.", others=(("labelSelector",),))


def merged_selectors(pod: Object) -> Iterator[Problem]:
    """The server adds the Pod's value for each of `matchLabelKeys` to the selector, which may not have it twice."""
    spec, labels = pod.get("spec") or {}, at(pod, "metadata", "labels") or {}
    terms: list[tuple[Path, Object, range]] = [
        (("topologySpreadConstraints", index), term, since(34))
        for index, term in entries(spec, "topologySpreadConstraints")
    ]
    for kind, affinity in (spec.get("affinity") or {}).items():
        for key in affinity if kind != "nodeAffinity" else ():
            for index, term in entries(affinity, key):
                inner = ("podAffinityTerm",) if "podAffinityTerm" in term else ()
                terms.append((("affinity", kind, key, index, *inner), at(term, *inner), _WITH_LABEL_KEYS))
    for path, term, minors in terms:
        twice = [*_keys_are_not_selected(term), *_KEYS_ONCE(term)]
        found = (one for one in twice if term["matchLabelKeys"][one.path[1]] in labels)
        yield from only_on(minors, under(("spec", *path), found))


def _keys_do_not_clash(term: Object) -> Iterator[Problem]:
    for index, key in enumerate(term.get("matchLabelKeys") or ()):
        if key in (term.get("mismatchLabelKeys") or ()):
            message = f"is {shown(key)}, which `mismatchLabelKeys` has too"
            yield Problem(("matchLabelKeys", index), message, "Keep one of the two.", others=(("mismatchLabelKeys",),))


NODE_SELECTOR = fields(nodeSelectorTerms=needed(each(_node_term(on(since(33), LABEL_VALUE)))))
_LABEL_KEYS = fields(needs("matchLabelKeys", "labelSelector"), matchLabelKeys=each(QUALIFIED))
_AFFINITY_KEYS = fields(
    _LABEL_KEYS, _keys_do_not_clash, needs("mismatchLabelKeys", "labelSelector"), mismatchLabelKeys=each(QUALIFIED)
)
_POD_TERM = fields(
    on(_WITH_LABEL_KEYS, _AFFINITY_KEYS),
    labelSelector=SELECTOR,
    namespaceSelector=SELECTOR,
    namespaces=each(DNS_LABEL),
    topologyKey=needed(QUALIFIED, "a node's label, such as `kubernetes.io/hostname`"),
)
_POD_AFFINITY = fields(
    requiredDuringSchedulingIgnoredDuringExecution=each(_POD_TERM),
    preferredDuringSchedulingIgnoredDuringExecution=each(fields(weight=_WEIGHT, podAffinityTerm=needed(_POD_TERM))),
)
AFFINITY = fields(
    nodeAffinity=fields(
        requiredDuringSchedulingIgnoredDuringExecution=NODE_SELECTOR,
        preferredDuringSchedulingIgnoredDuringExecution=each(fields(weight=_WEIGHT, preference=_node_term(anything))),
    ),
    podAffinity=_POD_AFFINITY,
    podAntiAffinity=_POD_AFFINITY,
)

TOLERATIONS = each(
    fields(
        when("operator", (None, "Equal"), fields(key=needed(hint="the taint's key, or use `operator: Exists`"))),
        when("operator", ("Exists",), only_with("value", "operator", "Equal")),
        only_with("tolerationSeconds", "effect", "NoExecute"),
        key=QUALIFIED,
        operator=one_of("Equal Exists"),
        value=LABEL_VALUE,
        effect=one_of("NoSchedule PreferNoSchedule NoExecute"),
    )
)
SPREAD = each(
    fields(
        _LABEL_KEYS,
        on(before(34), _keys_are_not_selected),
        only_with("minDomains", "whenUnsatisfiable", "DoNotSchedule"),
        maxSkew=needed(POSITIVE),
        topologyKey=needed(hint="a node's label, such as `topology.kubernetes.io/zone`"),
        whenUnsatisfiable=needed(one_of("DoNotSchedule ScheduleAnyway")),
        minDomains=POSITIVE,
        nodeAffinityPolicy=one_of("Honor Ignore"),
        nodeTaintsPolicy=one_of("Honor Ignore"),
        labelSelector=SELECTOR,
    ),
    unique="topologyKey whenUnsatisfiable",
)
