"""The operating system under a base image, and which everyday programs it has."""

from typing import Literal, NamedTuple

Family = Literal["debian", "ubuntu", "alpine", "rhel", "wolfi", "busybox", "distroless", "scratch", ""]

MANAGERS = frozenset(("apt-get", "apt", "dpkg", "apk", "yum", "dnf", "microdnf"))
_SHADOW = "useradd groupadd usermod groupmod"
_LANGUAGES = (
    "python python3 pip pip3 uv uvx poetry pipenv pipx pdm hatch node npm npx yarn pnpm corepack bun go cargo "
    "mvn gradle java composer"
)
# The programs that are known to be absent from every system that does not list them.
WATCHED = MANAGERS | frozenset(
    f"sh bash ash adduser addgroup {_SHADOW} sudo curl wget git make gcc g++ unzip zip jq gpg envsubst nc "
    f"tini dumb-init gosu su-exec {_LANGUAGES}".split()
)


class System(NamedTuple):
    family: Family = ""  # empty when it is not known
    libc: Literal["glibc", "musl", "none", ""] = ""
    present: frozenset[str] = frozenset()
    doubtful: frozenset[str] = WATCHED  # some releases have them
    is_bare: bool = False  # it has no program but those that are listed: no shell, no `ls`

    def has(self, program: str) -> bool | None:
        """Whether the program is on the image's own `PATH`; None when that is not known."""
        if program in self.present:
            return True
        return False if program not in self.doubtful and (self.is_bare or program in WATCHED) else None

    @property
    def manager(self) -> str:
        """The package manager to suggest; empty if it has none, or none is known."""
        return next((name for name in ("apt-get", "apk", "dnf", "microdnf", "yum") if name in self.present), "")

    def plus(self, present: str = "", doubtful: str = "") -> "System":
        maybe = frozenset(doubtful.split())
        return self._replace(present=(self.present - maybe).union(present.split()), doubtful=self.doubtful | maybe)

    def vaguely(self) -> "System":
        """An image that is built on this system, and may have added anything but another package manager."""
        return self._replace(doubtful=self.doubtful | (WATCHED - MANAGERS), is_bare=False)


def _system(family: Family, libc: Literal["glibc", "musl", "none", ""], present: str, doubtful: str = "") -> System:
    return System(family, libc, frozenset(present.split()), frozenset(doubtful.split()))


_BUSYBOX = "sh ash adduser addgroup wget unzip nc"
# Debian 13 and Ubuntu 24.04 dropped `adduser` from their smallest images.
DEBIAN = _system("debian", "glibc", f"sh bash apt-get apt dpkg {_SHADOW}", "adduser addgroup gpg")
UBUNTU = DEBIAN._replace(family="ubuntu")
SCM = DEBIAN.plus("adduser addgroup curl wget git gpg", "python python3 unzip")
BUILDPACK = SCM.plus("make gcc g++ unzip", "envsubst")
ALPINE = _system("alpine", "musl", f"{_BUSYBOX} apk")
BUSYBOX = _system("busybox", "", _BUSYBOX, "dpkg")
WOLFI = _system("wolfi", "glibc", "sh ash adduser addgroup apk", "wget unzip nc")
_RHEL_EXTRAS = f"curl gpg python python3 pip pip3 adduser {_SHADOW} sudo unzip envsubst"
RHEL = _system("rhel", "glibc", "sh bash yum", f"dnf microdnf {_RHEL_EXTRAS}")
RHEL_MINIMAL = _system("rhel", "glibc", "sh bash microdnf", f"dnf yum {_RHEL_EXTRAS}")
RHEL_MICRO = _system("rhel", "glibc", "sh bash")
SCRATCH = _system("scratch", "none", "")._replace(is_bare=True)
DISTROLESS = SCRATCH._replace(family="distroless", libc="glibc")
