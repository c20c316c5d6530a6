"""The Pod Security Standards. A version is its minor number, as in a Namespace's `enforce-version`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from policies.apiserver.nested import at
from policies.apiserver.pods import containers_of
from policies.model.node import Path
from policies.model.submission import Object, Submission

LEVELS = ("privileged", "baseline", "restricted")

_DEFAULT_CAPABILITIES = (
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP"),
    *("SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
)
_CONFINED = ("RuntimeDefault", "Localhost")
_RESTRICTED_VOLUMES = (
    *("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim", "projected"),
    "secret",
)
# Each value, with the version from which it is allowed.
_SELINUX_TYPES = {"container_t": 0, "container_init_t": 0, "container_kvm_t": 0, "container_engine_t": 31}
_IPV4_SYSCTLS = {
    0: ("ip_local_port_range", "tcp_syncookies", "ping_group_range", "ip_unprivileged_port_start"),
    27: ("ip_local_reserved_ports",),
    29: ("tcp_keepalive_time", "tcp_fin_timeout", "tcp_keepalive_intvl", "tcp_keepalive_probes"),
    32: ("tcp_rmem", "tcp_wmem"),
    37: ("tcp_slow_start_after_idle", "tcp_notsent_lowat"),
}
_SYSCTLS = {f"net.ipv4.{name}": since for since, names in _IPV4_SYSCTLS.items() for name in names}
_SYSCTLS["kernel.shm_rmid_forced"] = 0
_HANDLERS = (
    ("livenessProbe",),
    ("readinessProbe",),
    ("startupProbe",),
    ("lifecycle", "postStart"),
    ("lifecycle", "preStop"),
)
_APPARMOR_ANNOTATION = "container.apparmor.security.beta.kubernetes.io/"
_SECCOMP_ANNOTATION = "seccomp.security.alpha.kubernetes.io/"
# The versions at which a control came or changed, so that a range of versions needs only these judged.
CHANGES = frozenset((8, 19, 22, 23, 25, 34, 35, *_SELINUX_TYPES.values(), *_SYSCTLS.values()))


class Violation(NamedTuple):
    path: Path
    setting: str  # what the Pod has; or, if `is_lacking`, what it must add
    fix: str = "Remove it."
    is_lacking: bool = False


def violations(pod: Submission, level: str, minor: int) -> list[Violation]:
    if level == "privileged":
        return []
    judged = _Pod(pod, minor, level == "restricted")
    return [*judged.host(), *judged.volumes(), *judged.privileges(), *judged.profiles(), *judged.user()]


class _Pod:
    def __init__(self, pod: Submission, minor: int, is_restricted: bool) -> None:
        self._spec: Object = pod.value.get("spec", {})
        self._annotations: dict[str, str] = pod.value.get("metadata", {}).get("annotations", {})
        self._written = pod.written
        self._minor, self._is_restricted = minor, is_restricted
        self._containers = containers_of(self._spec)
        self._own: tuple[Path, Object] = (("spec", "securityContext"), self._spec.get("securityContext", {}))
        self._contexts = [
            ((*where, "securityContext"), one.get("securityContext", {})) for where, one in self._containers
        ]
        self._has_own_users = minor >= 35 and self._spec.get("hostUsers") is False
        self._is_windows = minor >= 25 and self._spec.get("os", {}).get("name") == "windows"

    def host(self) -> Iterator[Violation]:
        for key in ("hostNetwork", "hostPID", "hostIPC"):
            if self._spec.get(key):
                yield Violation(("spec", key), f"`{key}: true`")
        for where, container in self._containers:
            for index, port in enumerate(container.get("ports", ())):
                # On the host's network every port is a host port, and that is the one cause.
                if port.get("hostPort") and not self._spec.get("hostNetwork"):
                    fix = "Remove it, and reach the Pod through a Service."
                    yield Violation((*where, "ports", index, "hostPort"), f"`hostPort: {port['hostPort']}`", fix)
            for handler in _HANDLERS if self._minor >= 34 else ():
                for path in ((*handler, "httpGet", "host"), (*handler, "tcpSocket", "host")):
                    if at(container, *path):
                        fix = "Remove it: the default is the Pod."
                        yield Violation((*where, *path), f"a `host` in `{handler[-1]}`", fix)
        for where, _ in self._set("windowsOptions", "hostProcess"):
            yield Violation(where, "`hostProcess: true`")
        for index, sysctl in enumerate(self._own[1].get("sysctls", ())):
            if not self._allows(_SYSCTLS, name := sysctl.get("name", "")):
                yield Violation((*self._own[0], "sysctls", index, "name"), f"the sysctl `{name}`")

    def volumes(self) -> Iterator[Violation]:
        for index, volume in enumerate(self._spec.get("volumes", ())):
            for source in (key for key in volume if key != "name"):
                if source == "hostPath" or (self._is_restricted and source not in _RESTRICTED_VOLUMES):
                    fix = "Use a `persistentVolumeClaim`, an `emptyDir`, a `configMap` or a `secret`."
                    yield Violation(("spec", "volumes", index, source), f"a volume of type `{source}`", fix)

    def privileges(self) -> Iterator[Violation]:
        for where, _ in self._set("privileged"):
            yield Violation(where, "`privileged: true`")
        # As written: before 1.33 decoding drops it, but a cluster that has turned its feature gate on does not.
        for where, _ in self._contexts if self._is_restricted or not self._has_own_users else ():
            if (value := self._written((*where, "procMount")).text) not in ("", "Default"):
                yield Violation((*where, "procMount"), f"`procMount: {value}`")
        must_drop, may_not_escalate = self._restricts_linux(since=22), self._restricts_linux(since=8)
        allowed = ("NET_BIND_SERVICE",) if must_drop else _DEFAULT_CAPABILITIES
        for where, context in self._contexts:
            capabilities = context.get("capabilities", {})
            for index, name in enumerate(capabilities.get("add", ())):
                if name not in allowed:
                    fix = f"Add only {', '.join(allowed)}."
                    yield Violation((*where, "capabilities", "add", index), f"the capability `{name}`", fix)
            if must_drop and "ALL" not in capabilities.get("drop", ()):
                yield Violation((*where, "capabilities", "drop"), "capabilities: {drop: [ALL]}", is_lacking=True)
            escalates, path = context.get("allowPrivilegeEscalation"), (*where, "allowPrivilegeEscalation")
            if may_not_escalate and escalates:
                yield Violation(path, "`allowPrivilegeEscalation: true`", "Make it false.")
            elif may_not_escalate and escalates is None:
                yield Violation(path, "allowPrivilegeEscalation: false", is_lacking=True)

    def profiles(self) -> Iterator[Violation]:
        for key in ("appArmorProfile", "seccompProfile") if self._minor >= 19 else ("appArmorProfile",):
            for where, value in self._set(key, "type"):
                if value not in _CONFINED:
                    yield Violation(where, f"`{key}.type: {value}`", "Use `RuntimeDefault` or `Localhost`.")
        if self._restricts_linux(since=19):
            yield from self._unset(("seccompProfile", "type"), "seccompProfile: {type: RuntimeDefault}")
        for key in ("type", "user", "role"):
            for where, value in self._set("seLinuxOptions", key):
                if key != "type" or not self._allows(_SELINUX_TYPES, value):
                    yield Violation(where, f"`seLinuxOptions.{key}: {value}`")
        names = (f"container.{_SECCOMP_ANNOTATION}{container.get('name')}" for _, container in self._containers)
        seccomp = (f"{_SECCOMP_ANNOTATION}pod", *names) if self._minor < 19 else ()
        for key, value in self._annotations.items():
            if key.startswith(_APPARMOR_ANNOTATION) or key in seccomp:
                also = "docker/default" if key in seccomp else ""
                if value not in ("runtime/default", also) and not value.startswith("localhost/"):
                    yield Violation(("metadata", "annotations", key), f"`{key}: {value}`", "Use `runtime/default`.")

    def user(self) -> Iterator[Violation]:
        if not self._is_restricted or self._has_own_users:
            return
        for where, context in (self._own, *self._contexts):
            if context.get("runAsNonRoot") is False:
                yield Violation((*where, "runAsNonRoot"), "`runAsNonRoot: false`", "Make it true.")
            if context.get("runAsUser") == 0 and self._minor >= 23:
                yield Violation((*where, "runAsUser"), "`runAsUser: 0`", "Run as a user other than root.")
        yield from self._unset(("runAsNonRoot",), "runAsNonRoot: true")

    def _restricts_linux(self, since: int) -> bool:
        return self._is_restricted and self._minor >= since and not self._is_windows

    def _allows(self, since: dict[str, int], value: str) -> bool:
        return value in since and since[value] <= self._minor

    def _set(self, *path: str) -> Iterator[tuple[Path, Any]]:
        """Where the Pod or a container gives this setting."""
        found = (((*where, *path), at(context, *path)) for where, context in (self._own, *self._contexts))
        return ((where, value) for where, value in found if value)

    def _unset(self, path: tuple[str, ...], setting: str) -> Iterator[Violation]:
        """The containers that neither give this setting nor inherit it."""
        for where, context in self._contexts if at(self._own[1], *path) is None else ():
            if at(context, *path) is None:
                yield Violation((*where, *path), setting, is_lacking=True)
