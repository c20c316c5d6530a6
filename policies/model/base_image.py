"""What the common public base images hold. Any other base is unknown."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from policies.model import base_system as systems
from policies.model.accounts import Account, Accounts
from policies.model.base_system import System
from policies.model.image_name import ImageName
from policies.model.source import UNKNOWN

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_DEBIAN_RELEASES = "jessie|stretch|buster|bullseye|bookworm|trixie|forky|sid"


class BaseImage(NamedTuple):
    """Each of these keeps `/root` to its owner."""

    env: Mapping[str, str]
    programs: tuple[str, ...] = ()  # the language tools on its `PATH`
    accounts: tuple[Account, ...] = ()
    system: System = System()
    user: str = ""  # as its `USER` line has it, a name or an id; empty for root
    entrypoint: tuple[str, ...] = ()  # none, or one that takes the command as its arguments
    runs_command: bool = True  # it has no entrypoint, or a script that ends by running the command
    workdir: str = "/"
    is_exact: bool = True  # `env` and `accounts` are all that it has

    def has(self, program: str) -> bool | None:
        """Whether the program is on the image's own `PATH`; None when that is not known."""
        is_alias = program in ("python3", "pip3") and program[:-1] in self.programs
        return (program in self.programs and not self.system.is_bare) or is_alias or self.system.has(program)


def _env(names: str = "", path: str = "", **values: str) -> dict[str, str]:
    return {**dict.fromkeys(names.split(), UNKNOWN), "PATH": path + SYSTEM_PATH, **values}


def _loose(programs: str = "", path: str = "", account: Account | None = None) -> BaseImage:
    return BaseImage(_env(path=path), tuple(programs.split()), (account,) if account else (), is_exact=False)


_PLAIN = BaseImage(_env())
_PYTHON = BaseImage(
    _env("LANG GPG_KEY PYTHON_VERSION PYTHON_SHA256 PYTHON_PIP_VERSION PYTHON_SETUPTOOLS_VERSION", "/usr/local/bin:"),
    ("python", "pip"),
)
_NODE = BaseImage(
    _env("NODE_VERSION YARN_VERSION"),
    ("node", "npm", "npx", "yarn"),
    (Account("node", "1000", "/home/node"),),
    entrypoint=("docker-entrypoint.sh",),
)
_GO = BaseImage(_env("GOLANG_VERSION GOTOOLCHAIN", "/go/bin:/usr/local/go/bin:", GOPATH="/go"), ("go",), workdir="/go")
_RUST = BaseImage(_env("RUST_VERSION RUSTUP_HOME", "/usr/local/cargo/bin:", CARGO_HOME="/usr/local/cargo"), ("cargo",))
_NGINX = _loose("nginx envsubst", account=Account("nginx", "101", UNKNOWN))._replace(
    entrypoint=("/docker-entrypoint.sh",)
)
_PHP = _loose("php curl")._replace(entrypoint=("docker-php-entrypoint",), workdir=UNKNOWN)
_NONROOT = Account("nonroot", "65532", "/home/nonroot")
_COMPILERS = "make gcc g++"

# For each: the system of a tag that names none, and what only some of its variants or releases add.
_VARIED: dict[str, tuple[BaseImage, System, str]] = {
    "python": (_PYTHON, systems.BUILDPACK, ""),
    "node": (_NODE, systems.BUILDPACK, "corepack"),
    "golang": (_GO, systems.SCM.plus(_COMPILERS), ""),
    "rust": (_RUST, systems.BUILDPACK, "gcc"),
    "buildpack-deps": (_PLAIN, systems.DEBIAN.vaguely(), ""),
    "ruby": (_loose("ruby gem bundle", "/usr/local/bundle/bin:"), systems.BUILDPACK, ""),
    "php": (_PHP, systems.DEBIAN.plus(_COMPILERS), ""),
    "nginx": (_NGINX, systems.DEBIAN, "curl"),
    "nginxinc/nginx-unprivileged": (_NGINX._replace(user="101"), systems.DEBIAN, "curl"),
    "eclipse-temurin": (_loose("java", "/opt/java/openjdk/bin:"), systems.UBUNTU, "curl wget bash gpg"),
}
_UNVARIED = {
    "scratch": _PLAIN._replace(system=systems.SCRATCH),
    "busybox": _PLAIN._replace(system=systems.BUSYBOX),
    "alpine": _PLAIN._replace(system=systems.ALPINE),
    "debian": _PLAIN._replace(system=systems.DEBIAN),
    # The account is there from 24.04 on, which a digest or a build argument may name.
    "ubuntu": _PLAIN._replace(system=systems.UBUNTU, accounts=(Account("ubuntu", UNKNOWN, "/home/ubuntu"),)),
    **dict.fromkeys(
        ("amazonlinux", "rockylinux", "almalinux", "centos", "fedora"),
        _loose()._replace(system=systems.RHEL.plus(doubtful="yum")),
    ),
}


@cache
def base_image(reference: str) -> BaseImage | None:
    name = ImageName.parse(reference)
    if re.search("windows|nanoserver|onbuild", name.tag):
        return None
    if name.repository == "ghcr.io/astral-sh/uv":
        return _uv(name.tag)
    if found := re.search(r"(?:^|[/.])gcr\.io/distroless/([a-z]+)[\w-]*$", name.repository):
        return _distroless(found[1], name.tag)
    if name.repository.removeprefix("cgr.dev/") == "chainguard/" + name.basename:
        return _chainguard(name.basename, name.tag)
    if found := re.fullmatch(r"(?:[\w.]+\.redhat\.(?:com|io)|redhat)/(?:ubi\d+/)?ubi\d*(-m\w+)?", name.repository):
        system = {None: systems.RHEL, "-minimal": systems.RHEL_MINIMAL, "-micro": systems.RHEL_MICRO}.get(found[1])
        return _loose()._replace(system=system) if system else None
    # A mirror keeps the `library` folder, or at least the official images' own way of naming tags.
    is_mirrored = name.unmirrored == name.basename
    if known := _official(name.basename if is_mirrored else name.repository, name):
        return known
    if re.fullmatch(r"[^-]+-(slim(-[a-z]+)?|alpine[\d.]*)", name.tag) and (alike := _official(name.basename, name)):
        return alike._replace(system=alike.system.vaguely())
    return None


def system_of(reference: str) -> System:
    """Also for an image that is not known, where its tag names Alpine or a release of Debian."""
    if known := base_image(reference):
        return known.system
    tag = ImageName.parse(reference).tag
    if re.search(r"(^|-)alpine[\d.]*($|-)", tag):
        return systems.ALPINE.vaguely()
    return systems.DEBIAN.vaguely() if re.search(rf"(^|-)({_DEBIAN_RELEASES})($|-)", tag) else System()


def base_accounts(reference: str) -> Accounts:
    if not (known := base_image(reference)):
        return Accounts()
    name = ImageName.parse(reference)
    listed = (Account("nobody", "65534", "/nonexistent"), Account("www-data", "33", "/var/www"), *known.accounts)
    # Tags that name no release of Debian, and no patch release, have followed Debian to 12 or beyond.
    recent = "bookworm|trixie" + ("" if name.basename in ("debian", "ubuntu") else r"|^(3\.\d\d|[2-9]\d)(-slim)?$")
    system_home = "/nonexistent" if re.search(recent, name.tag) else UNKNOWN
    groups = tuple((one.name, one.uid) for one in known.accounts)
    return Accounts(listed, known.is_exact, "" if "alpine" in reference else system_home, groups)


def _official(repository: str, name: ImageName) -> BaseImage | None:
    if repository == "ubuntu" and re.match(r"2[4-9]\.|noble|latest|$", name.tag or name.digest):
        system = systems.UBUNTU._replace(doubtful=frozenset())
        return _PLAIN._replace(system=system, accounts=(Account("ubuntu", "1000", "/home/ubuntu"),))
    if repository not in _VARIED:
        return _UNVARIED.get(repository)
    image, usual, doubtful = _VARIED[repository]
    system = _variant(name.tag or UNKNOWN * bool(name.digest), usual).plus(doubtful=doubtful)
    if repository == "node" and re.match(rf"(\d|1[0-3])\b|{UNKNOWN}|[a-z]+(?<!lts)-", name.tag):
        system = system.plus(doubtful="curl wget")  # the slim images had them until 2020
    return image._replace(system=system)


def _variant(tag: str, usual: System) -> System:
    if "alpine" in tag:
        return systems.ALPINE
    if "slim" in tag:
        return systems.DEBIAN
    if "ubi" in tag or "centos" in tag:
        return System()
    if UNKNOWN in tag:
        return systems.DEBIAN.vaguely() if re.search(_DEBIAN_RELEASES, tag) else System()
    return usual


def _uv(tag: str) -> BaseImage | None:
    # A tag that names no system holds the two programs alone.
    if UNKNOWN in tag.partition("python")[0] or not re.search(f"python|alpine|debian|{_DEBIAN_RELEASES}", tag):
        return None
    below = _PYTHON if "python" in tag else _PLAIN
    env = {**below.env, "UV_TOOL_BIN_DIR": "/usr/local/bin"}
    return BaseImage(env, (*below.programs, "uv", "uvx"), system=_variant(tag, systems.BUILDPACK))


def _distroless(kind: str, tag: str) -> BaseImage | None:
    entrypoints = {"python": ("/usr/bin/python3",), "nodejs": ("/nodejs/bin/node",), "java": ("/usr/bin/java", "-jar")}
    if kind not in (*entrypoints, "static", "base", "cc") or UNKNOWN in tag:
        return None
    system = systems.DISTROLESS._replace(libc="none") if kind == "static" else systems.DISTROLESS
    system = system.plus({"python": "python3", "java": "java"}.get(kind, ""), "python" * (kind == "python"))
    image = _loose("python" * (kind == "python"), account=_NONROOT)
    if "debug" in tag:
        system, image = system.vaguely(), image._replace(env=_env(PATH=SYSTEM_PATH + ":/busybox"))
    if "nonroot" in tag:
        image = image._replace(user="65532", workdir=_NONROOT.home)
    entrypoint = entrypoints.get(kind, ("/busybox/sh",) if "debug" in tag else ())
    return image._replace(system=system, entrypoint=entrypoint, runs_command=not entrypoint)


def _chainguard(kind: str, tag: str) -> BaseImage | None:
    image = _loose(account=_NONROOT)._replace(user="65532", system=systems.DISTROLESS._replace(family="wolfi"))
    if kind == "wolfi-base":
        return image._replace(user="", system=systems.WOLFI)
    if kind in ("static", "glibc-dynamic") and "dev" not in tag and UNKNOWN not in tag:
        return image._replace(system=image.system._replace(libc="none" if kind == "static" else "glibc"))
    if kind not in ("python", "node") or UNKNOWN in tag:
        return None
    image = image._replace(programs=(kind,), entrypoint=(f"/usr/bin/{kind}",), runs_command=False)
    if kind == "node":  # it has a shell and npm in most tags
        image = image._replace(accounts=(Account("node", "65532", "/home/node"),), workdir="/app")
        return image._replace(system=systems.WOLFI.plus(doubtful="apk sh ash adduser addgroup").vaguely())
    if "dev" in tag:
        return image._replace(programs=("python", "pip"), system=systems.WOLFI.vaguely())
    return image._replace(system=image.system.plus("python python3"))
