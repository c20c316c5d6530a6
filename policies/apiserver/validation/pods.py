"""A Pod, and the template of one."""

from collections.abc import Iterator, Sequence

from policies.apiserver.nested import at
from policies.apiserver.validation.addresses import ip
from policies.apiserver.validation.checks import (
    MAX_INT32,
    Check,
    before,
    between,
    containers_in,
    each,
    entries,
    exactly_one,
    fields,
    forbidden,
    missing,
    needed,
    on,
    one_of,
    only_on,
    repeats,
    when,
    with_gate,
    without_gate,
)
from policies.apiserver.validation.containers import CONTAINER, INIT_CONTAINER, RESTART_POLICY
from policies.apiserver.validation.formats import DNS_LABEL, QUALIFIED, SUBDOMAIN, TRIMMED, shaped
from policies.apiserver.validation.labels import LABELS, LABELS_AND_ANNOTATIONS
from policies.apiserver.validation.pod_annotations import annotation_problems
from policies.apiserver.validation.references import undefined
from policies.apiserver.validation.resources import POD_RESOURCES, amounts, containers_fit_pod
from policies.apiserver.validation.scheduling import AFFINITY, SPREAD, TOLERATIONS, merged_selectors
from policies.apiserver.validation.security import ISOLATION, POD_SECURITY
from policies.apiserver.validation.volumes import VOLUMES
from policies.model.node import Path
from policies.model.submission import Object, Problem

PREEMPTION_POLICY = one_of("PreemptLowerPriority Never")
_SET_BY_CLASS = (
    ("overhead", None, "runtimeClassName"),
    ("priority", 0, "priorityClassName"),
    ("preemptionPolicy", "PreemptLowerPriority", "priorityClassName"),
)
_CAN_SLEEP, _ZERO_SLEEP_SINCE = with_gate("PodLifecycleSleepAction"), 33
_SEARCH_PART = "_?[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?"
_RELAXED_SEARCH = shaped(rf"\.|{_SEARCH_PART}(?:\.{_SEARCH_PART})*\.?", "a lower-case domain", 254, str.lower)


def _search_domain(domain: str) -> Sequence[Problem]:
    return list(_RELAXED_SEARCH(domain) or on(before(33), SUBDOMAIN)(domain.removesuffix(".")))


def _names_in(spec: Object, key: str) -> dict[str, Path]:
    return {one["name"]: (key, index, "name") for index, one in entries(spec, key) if one.get("name")}


def _volumes_exist(spec: Object) -> Iterator[Problem]:
    volumes, told = _names_in(spec, "volumes"), set()
    if not all(volume.get("name") for _, volume in entries(spec, "volumes")):
        return
    for path, container in containers_in(spec):
        for key in ("volumeMounts", "volumeDevices"):
            for index, use in entries(container, key):
                name, place = use.get("name"), (*path, key, index, "name")
                if name and name not in volumes:
                    yield from () if name in told else [undefined(place, name, "volume", volumes, ("volumes",))]
                    told.add(name)
                elif name and key == "volumeDevices":
                    source = spec["volumes"][volumes[name][1]]
                    if "persistentVolumeClaim" not in source and "ephemeral" not in source:
                        message = "names a volume that is no claim, and so cannot be a device"
                        claim = (*volumes[name][:-1], "persistentVolumeClaim")
                        yield Problem(place, message, "Mount it, or use a claim.", others=(volumes[name], claim))


def _claims_exist(spec: Object) -> Iterator[Problem]:
    claims = _names_in(spec, "resourceClaims")
    for path, container in containers_in(spec):
        for index, use in entries(container.get("resources") or {}, "claims"):
            if use.get("name") and use["name"] not in claims:
                place = (*path, "resources", "claims", index, "name")
                yield undefined(place, use["name"], "claim", claims, ("resourceClaims",))


def _host_ports(spec: Object) -> Iterator[Problem]:
    # Init containers run one by one, so each has the node's ports to itself.
    taken: list[tuple[Path, tuple[object, ...]]] = []
    for path, container in containers_in(spec):
        is_main = path[0] == "containers"
        for index, port in entries(container, "ports"):
            if not (number := port.get("hostPort")):
                continue
            place, own = (*path, "ports", index, "hostPort"), (*path, "ports", index, "containerPort")
            taken.append((place, (number, port.get("protocol"), port.get("hostIP"), is_main or path)))
            if is_main and spec.get("hostNetwork") and number != port.get("containerPort"):
                message = f"is {number}, but with `hostNetwork` it must equal `containerPort`"
                yield Problem(place, message, "Remove `hostPort`.", others=(own, ("hostNetwork",)))
    yield from repeats(taken)


def _sleeps(spec: Object) -> Iterator[Problem]:
    grace = spec.get("terminationGracePeriodSeconds", 30)
    for path, container in containers_in(spec):
        for hook in ("postStart", "preStop") if "lifecycle" in container else ():
            if (sleep := at(container, "lifecycle", hook, "sleep")) is None:
                continue
            seconds, place = sleep.get("seconds", 0), (*path, "lifecycle", hook, "sleep", "seconds")
            if len(container["lifecycle"][hook]) == 1:
                message = "needs the feature gate `PodLifecycleSleepAction`"
                yield Problem(
                    place[:-1], message, "Run `sleep` with `exec`.", minors=without_gate("PodLifecycleSleepAction")
                )
            if seconds > grace:
                message = f"is {seconds}, which is more than `terminationGracePeriodSeconds`, {grace}"
                others = (("terminationGracePeriodSeconds",),)
                yield Problem(place, message, "Lower it, or raise the grace period.", others=others, minors=_CAN_SLEEP)
            elif seconds <= 0:
                minors = _CAN_SLEEP if seconds else range(_CAN_SLEEP.start, _ZERO_SLEEP_SINCE)
                yield Problem(place, f"must be at least 1, and is {seconds}", "Raise it.", minors=minors)


def _own_name_servers(spec: Object) -> Iterator[Problem]:
    if not at(spec, "dnsConfig", "nameservers"):
        yield missing(("dnsConfig", "nameservers"), "when `dnsPolicy` is `None`", others=(("dnsPolicy",),))


_RESIZED_IN_PLACE = each(fields(resizePolicy=each(fields(restartPolicy=one_of("NotRequired")))))
_RESOURCE_CLAIM = fields(
    exactly_one("resourceClaimName resourceClaimTemplateName"),
    name=needed(DNS_LABEL),
    resourceClaimName=SUBDOMAIN,
    resourceClaimTemplateName=SUBDOMAIN,
)
_NEVER_RESTARTED = on(
    with_gate("InPlacePodVerticalScaling"), fields(containers=_RESIZED_IN_PLACE, initContainers=_RESIZED_IN_PLACE)
)
# Checks across a Pod. Each is made only if the Pod or a container has one of the fields, which few have.
_RELATIONS: tuple[tuple[set[str], Check], ...] = (
    ({"volumeMounts", "volumeDevices"}, _volumes_exist),
    ({"ports"}, _host_ports),
    ({"lifecycle"}, _sleeps),
    ({"hostPID", "hostUsers", "os", "sysctls", "procMount", "windowsOptions"}, ISOLATION),
    ({"resizePolicy"}, when("restartPolicy", ("Never",), _NEVER_RESTARTED)),
    ({"claims"}, on(with_gate("DynamicResourceAllocation"), _claims_exist)),
)


def _relations(spec: Object) -> list[Problem]:
    containers = containers_in(spec)
    used = set(spec)
    for _, container in containers:
        used.update(container, container.get("resources") or (), container.get("securityContext") or ())
    used.update(spec.get("securityContext") or ())
    found = [problem for names, check in _RELATIONS if not names.isdisjoint(used) for problem in check(spec)]
    if len(containers) > 1:
        found += repeats(((*path, "name"), (one["name"],)) for path, one in containers if one.get("name"))
    if "resources" in spec:
        found += only_on(with_gate("PodLevelResources"), containers_fit_pod(spec))
    return found


POD_SPEC = fields(
    _relations,
    when("dnsPolicy", ("None",), _own_name_servers),
    containers=needed(each(CONTAINER)),
    initContainers=each(INIT_CONTAINER),
    ephemeralContainers=forbidden("in a manifest", "Remove it, and use `kubectl debug`."),
    volumes=VOLUMES,
    restartPolicy=RESTART_POLICY,
    activeDeadlineSeconds=between(1, MAX_INT32),
    serviceAccountName=SUBDOMAIN,
    securityContext=POD_SECURITY,
    os=fields(name=needed(one_of("linux windows"))),
    resources=on(with_gate("PodLevelResources"), POD_RESOURCES),
    resourceClaims=on(with_gate("DynamicResourceAllocation"), each(_RESOURCE_CLAIM, unique="name")),
    overhead=amounts,
    nodeName=SUBDOMAIN,
    nodeSelector=LABELS,
    affinity=AFFINITY,
    tolerations=TOLERATIONS,
    topologySpreadConstraints=SPREAD,
    priorityClassName=SUBDOMAIN,
    preemptionPolicy=PREEMPTION_POLICY,
    runtimeClassName=SUBDOMAIN,
    readinessGates=each(fields(conditionType=needed(QUALIFIED))),
    schedulingGates=each(fields(name=needed(QUALIFIED)), unique="name"),
    hostname=DNS_LABEL,
    subdomain=DNS_LABEL,
    hostAliases=each(fields(ip=needed(ip), hostnames=each(SUBDOMAIN))),
    dnsPolicy=one_of("ClusterFirst ClusterFirstWithHostNet Default None"),
    dnsConfig=fields(
        nameservers=each(ip, at_most=3),
        searches=each(_search_domain, at_most=32),
        options=each(fields(name=needed())),
    ),
)
TEMPLATE_METADATA = fields(annotation_problems, metadata=LABELS_AND_ANNOTATIONS)
TEMPLATE = fields(TEMPLATE_METADATA, spec=needed(POD_SPEC))


def _placed_or_gated(spec: Object) -> Iterator[Problem]:
    if spec.get("nodeName") and spec.get("schedulingGates"):
        message = "may not be set while there are `schedulingGates`"
        yield Problem(("nodeName",), message, "Keep one of the two.", others=(("schedulingGates",),))


def _classes_decide(spec: Object) -> Iterator[Problem]:
    for key, default, owner in _SET_BY_CLASS:
        if spec.get(key, default) != default and not spec.get(owner):
            message, fix = f"is filled in from `{owner}`, which is not set", f"Remove it, and set `{owner}`."
            yield Problem((key,), message, fix, others=((owner,),))


_IMAGES = each(fields(image=TRIMMED))
# A template may break these. Its Pods may not.
ONLY_OF_POD = fields(
    merged_selectors, spec=fields(_placed_or_gated, _classes_decide, containers=_IMAGES, initContainers=_IMAGES)
)

KINDS = {
    "Pod": fields(annotation_problems, ONLY_OF_POD, spec=needed(POD_SPEC)),
    "PodTemplate": fields(template=needed(TEMPLATE)),
}
