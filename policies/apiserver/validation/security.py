"""Security contexts, and what a Pod shares with its node."""

from collections.abc import Iterator

from policies.apiserver.nested import at
from policies.apiserver.validation.checks import (
    MAX_INT32,
    all_of,
    between,
    containers_in,
    each,
    entries,
    fields,
    forbidden,
    missing,
    needed,
    needed_with,
    on,
    one_of,
    only_with,
    since,
    under,
    with_gate,
)
from policies.apiserver.validation.formats import RELATIVE, SUBDOMAIN, TRIMMED, shaped
from policies.model.node import Path
from policies.model.submission import Object, Problem
from policies.patterns import lazy_pattern
from policies.wording import shown

_ID = between(0, MAX_INT32)
_SYSCTL_PART = "[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?"
_SYSCTL = shaped(rf"(?:{_SYSCTL_PART}[./])*{_SYSCTL_PART}", "a name such as `net.core.somaxconn`", 253)
_IPC_SYSCTL = lazy_pattern(r"kernel\.(sem|msg(max|mnb|mni)?|shm(all|max|mni|_rmid_forced)?)|fs\.mqueue\..*")
_LINUX_ONLY = (
    "appArmorProfile seLinuxOptions seccompProfile fsGroup fsGroupChangePolicy sysctls runAsUser runAsGroup "
    "supplementalGroups capabilities readOnlyRootFilesystem privileged allowPrivilegeEscalation"
)


def _names_its_file(profile: Object) -> Iterator[Problem]:
    """For seccomp an empty name is a name."""
    if profile.get("type") == "Localhost" and "localhostProfile" not in profile:
        yield missing(("localhostProfile",), "when `type` is `Localhost`")
    if profile.get("type") != "Localhost" and profile.get("localhostProfile") == "":
        yield Problem(("localhostProfile",), "may be set only when `type` is `Localhost`", "Remove it.")


_PROFILE = fields(
    _names_its_file,
    only_with("localhostProfile", "type", "Localhost"),
    type=needed(one_of("RuntimeDefault Localhost Unconfined")),
)
_OF_BOTH = {
    "runAsUser": _ID,
    "runAsGroup": _ID,
    "seccompProfile": fields(_PROFILE, localhostProfile=RELATIVE),
    "appArmorProfile": fields(_PROFILE, needed_with("localhostProfile", "type", "Localhost"), localhostProfile=TRIMMED),
    "windowsOptions": fields(
        gmsaCredentialSpecName=SUBDOMAIN,
        gmsaCredentialSpec=shaped(".+", "a credential spec", 65536),
        runAsUserName=shaped(
            r'(?:[^\\\x00-\x1f]+\\)?(?![. ]+\Z)[^\\"/:;|=,+*?<>@\[\]\x00-\x1f]{1,104}', "`user` or `DOMAIN\\user`"
        ),
    ),
}


def _escalation(context: Object) -> Iterator[Problem]:
    if context.get("allowPrivilegeEscalation") is not False:
        return
    path, fix = ("allowPrivilegeEscalation",), "Remove one of the two."
    if context.get("privileged"):
        yield Problem(path, "may not be false in a privileged container", fix, others=(("privileged",),))
    if "CAP_SYS_ADMIN" in (at(context, "capabilities", "add") or ()):
        yield Problem(path, "may not be false with `CAP_SYS_ADMIN` added", fix, others=(("capabilities", "add"),))


CONTAINER_SECURITY = fields(
    _escalation, procMount=on(with_gate("ProcMountType"), one_of("Default Unmasked")), **_OF_BOTH
)
POD_SECURITY = fields(
    fsGroup=_ID,
    supplementalGroups=each(_ID),
    fsGroupChangePolicy=one_of("OnRootMismatch Always"),
    supplementalGroupsPolicy=on(with_gate("SupplementalGroupsPolicy"), one_of("Merge Strict")),
    seLinuxChangePolicy=on(with_gate("SELinuxChangePolicy"), one_of("Recursive", MountOption=37)),
    sysctls=each(fields(name=needed(_SYSCTL)), unique="name"),
    **_OF_BOTH,
)


def _clash(path: Path, other: str, value: bool = True) -> Problem:
    message = f"may not be set while `{other}` is {shown(value)}"
    return Problem(path, message, "Remove one of the two.", others=((other,),))


def _host_namespaces(spec: Object) -> Iterator[Problem]:
    if spec.get("hostPID") and spec.get("shareProcessNamespace"):
        yield _clash(("shareProcessNamespace",), "hostPID")
    for index, sysctl in entries(spec.get("securityContext") or {}, "sysctls"):
        name, path = sysctl.get("name", "").replace("/", "."), ("securityContext", "sysctls", index, "name")
        if spec.get("hostNetwork") and name.startswith("net."):
            yield _clash(path, "hostNetwork")
        if spec.get("hostIPC") and _IPC_SYSCTL.fullmatch(name):
            yield _clash(path, "hostIPC")


def _user_namespace(spec: Object) -> Iterator[Problem]:
    is_own = spec.get("hostUsers") is False
    if is_own:
        yield from (
            _clash((key,), "hostUsers", False) for key in ("hostNetwork", "hostPID", "hostIPC") if spec.get(key)
        )
    for path, container in containers_in(spec):
        if is_own and container.get("volumeDevices"):
            yield _clash((*path, "volumeDevices"), "hostUsers", False)._replace(minors=since(34))
        if not is_own and at(container, "securityContext", "procMount") == "Unmasked":
            message, fix = "may be `Unmasked` only when `hostUsers` is false", "Set `hostUsers: false` on the Pod."
            yield Problem((*path, "securityContext", "procMount"), message, fix, others=(("hostUsers",),))


_NOT_ON_WINDOWS = forbidden("when `os.name` is `windows`")
_NOT_ON_NEW_WINDOWS = on(since(33), _NOT_ON_WINDOWS)
_CONTEXT_BY_SYSTEM = {
    "linux": fields(windowsOptions=forbidden("when `os.name` is `linux`")),
    "windows": fields(
        **dict.fromkeys(_LINUX_ONLY.split(), _NOT_ON_WINDOWS),
        **dict.fromkeys(("procMount", "supplementalGroupsPolicy", "seLinuxChangePolicy"), _NOT_ON_NEW_WINDOWS),
    ),
}
_WINDOWS_POD = fields(
    hostUsers=_NOT_ON_NEW_WINDOWS,
    resources=on(with_gate("PodLevelResources"), _NOT_ON_WINDOWS),
    **dict.fromkeys(("hostPID", "hostIPC", "shareProcessNamespace"), _NOT_ON_WINDOWS),
)


def _operating_system(spec: Object) -> Iterator[Problem]:
    if check := _CONTEXT_BY_SYSTEM.get(system := at(spec, "os", "name")):
        yield from _WINDOWS_POD(spec) if system == "windows" else ()
        for path, holder in [((), spec), *containers_in(spec)]:
            yield from under((*path, "securityContext"), check(holder.get("securityContext")))


def _host_processes(spec: Object) -> Iterator[Problem]:
    setting = ("securityContext", "windowsOptions", "hostProcess")
    of_pod = at(spec, *setting)
    own = {(*path, *setting): at(container, *setting) for path, container in containers_in(spec)}
    effective = {path: of_pod if value is None else value for path, value in own.items()}
    if of_pod or any(effective.values()):
        for path in (path for path, value in effective.items() if not value or of_pod is False):
            yield Problem(path, "must be the same for the Pod and all its containers", "Set it on the Pod alone.")
        if not spec.get("hostNetwork"):
            yield missing(("hostNetwork",), "for host process containers", "Set `hostNetwork: true`.")


ISOLATION = all_of(
    _host_namespaces, on(with_gate("UserNamespacesSupport"), _user_namespace), _operating_system, _host_processes
)
