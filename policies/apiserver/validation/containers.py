"""One container: its ports, probes, hooks and mounts."""

from collections.abc import Iterator

from policies.apiserver.nested import at
from policies.apiserver.validation.checks import (
    NOT_NEGATIVE,
    PORT,
    POSITIVE,
    Check,
    all_of,
    at_most_one,
    before,
    between,
    each,
    entries,
    exactly_one,
    fields,
    forbidden,
    needed,
    needs,
    on,
    one_of,
    only_with,
    when,
    with_gate,
)
from policies.apiserver.validation.env import ENV, ENV_FROM
from policies.apiserver.validation.formats import (
    DNS_LABEL,
    NO_BACKSTEPS,
    PORT_NAME,
    PROTOCOL,
    RELATIVE,
    port_or_name,
    shaped,
)
from policies.apiserver.validation.resources import CLAIMS, RESOURCES
from policies.apiserver.validation.security import CONTAINER_SECURITY
from policies.model.submission import Object, Problem
from policies.wording import shown

PULL_POLICY = one_of("Always IfNotPresent Never")
RESTART_POLICY = one_of("Always OnFailure Never")

_ACTIONS: dict[str, Check] = {
    "exec": fields(command=needed()),
    "httpGet": fields(
        port=needed(port_or_name),
        scheme=one_of("HTTP HTTPS"),
        httpHeaders=each(fields(name=needed(shaped("[-A-Za-z0-9]+", "letters, digits and `-`")))),
    ),
    "tcpSocket": fields(port=needed(port_or_name)),
}
_PROBE = fields(
    exactly_one("httpGet tcpSocket exec grpc"),
    grpc=fields(port=needed(PORT)),
    initialDelaySeconds=NOT_NEGATIVE,
    timeoutSeconds=NOT_NEGATIVE,
    periodSeconds=NOT_NEGATIVE,
    successThreshold=NOT_NEGATIVE,
    failureThreshold=NOT_NEGATIVE,
    terminationGracePeriodSeconds=POSITIVE,
    **_ACTIONS,
)
_KILLING_PROBE = fields(_PROBE, successThreshold=between(1, 1))
_HOOK = fields(exactly_one("exec httpGet tcpSocket sleep"), **_ACTIONS)
_WHILE_RUNNING: dict[str, Check] = {
    "livenessProbe": _KILLING_PROBE,
    "startupProbe": _KILLING_PROBE,
    "readinessProbe": fields(_PROBE, terminationGracePeriodSeconds=forbidden("on a readiness probe")),
    "lifecycle": fields(postStart=_HOOK, preStop=_HOOK),
}

_READ_ONLY_THROUGHOUT = all_of(
    only_with("recursiveReadOnly", "readOnly", True), fields(mountPropagation=one_of("None"))
)
_MOUNT = fields(
    at_most_one("subPath subPathExpr"),
    on(
        with_gate("RecursiveReadOnlyMounts"),
        when("recursiveReadOnly", ("Enabled", "IfPossible"), _READ_ONLY_THROUGHOUT),
    ),
    name=needed(),
    mountPath=needed(),
    subPath=RELATIVE,
    subPathExpr=RELATIVE,
    mountPropagation=one_of("None HostToContainer Bidirectional"),
    recursiveReadOnly=on(with_gate("RecursiveReadOnlyMounts"), one_of("Disabled IfPossible Enabled")),
)
_DEVICE = fields(name=needed(), devicePath=needed(NO_BACKSTEPS))
_RESIZE = fields(
    resourceName=needed(one_of("cpu memory")), restartPolicy=needed(one_of("NotRequired RestartContainer"))
)
_RESTART_RULE = fields(
    action=needed(one_of("Restart", RestartAllContainers=36)),
    exitCodes=needed(fields(operator=needed(one_of("In NotIn")), values=each(at_most=255))),
)


def _mounts(container: Object) -> Iterator[Problem]:
    devices = entries(container, "volumeDevices")
    for index, mount in entries(container, "volumeMounts"):
        if mount.get("mountPropagation") == "Bidirectional" and not at(container, "securityContext", "privileged"):
            yield Problem(
                ("volumeMounts", index, "mountPropagation"),
                "may be `Bidirectional` only in a privileged container",
                "Use `HostToContainer`, or make the container privileged.",
                others=(("securityContext", "privileged"),),
            )
        for place, device in devices:
            for own, other in (("name", "name"), ("mountPath", "devicePath")):
                if mount.get(own) and mount[own] == device.get(other):
                    path, message = ("volumeMounts", index, own), f"is {shown(mount[own])}, which a device has too"
                    yield Problem(path, message, "Keep one of the two.", others=(("volumeDevices", place, other),))


_COMMON = fields(
    _mounts,
    on(with_gate("ContainerRestartRules"), needs("restartPolicyRules", "restartPolicy")),
    name=needed(DNS_LABEL),
    image=needed(),
    imagePullPolicy=PULL_POLICY,
    terminationMessagePolicy=one_of("File FallbackToLogsOnError"),
    ports=each(fields(name=PORT_NAME, containerPort=needed(PORT), hostPort=PORT, protocol=PROTOCOL), unique="name"),
    env=ENV,
    envFrom=ENV_FROM,
    resources=all_of(RESOURCES, on(with_gate("DynamicResourceAllocation"), CLAIMS)),
    resizePolicy=on(with_gate("InPlacePodVerticalScaling"), each(_RESIZE, unique="resourceName")),
    restartPolicy=on(with_gate("ContainerRestartRules"), RESTART_POLICY),
    restartPolicyRules=on(with_gate("ContainerRestartRules"), each(_RESTART_RULE, at_most=20)),
    volumeMounts=each(_MOUNT, unique="mountPath"),
    volumeDevices=all_of(each(_DEVICE, unique="name"), each(unique="devicePath")),
    securityContext=CONTAINER_SECURITY,
    **_WHILE_RUNNING,
)
# 1.34 drops a `restartPolicy` that earlier versions refuse and later ones act on.
CONTAINER = fields(
    _COMMON, restartPolicy=on(before(34), forbidden("on a main container", "Move it up, to the Pod's `spec`."))
)
INIT_CONTAINER = fields(
    *(only_with(key, "restartPolicy", "Always") for key in _WHILE_RUNNING),
    _COMMON,
    restartPolicy=on(before(34), one_of("Always")),
)
