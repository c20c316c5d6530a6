"""A stage's libc, interpreters and system packages."""

import re
from functools import cached_property

from policies.model.base_image import base_image, system_of
from policies.model.files import FileIndex
from policies.model.image import Copy, Dockerfile, Stage
from policies.model.image_name import ImageName
from policies.model.shell import Command
from policies.model.source import UNKNOWN
from policies.model.system_packages import SYSTEM_MANAGERS, package_request

# A distribution's release as an image's name tells it: its glibc, and the Python of its own packages.
_RELEASES = (
    (r"buster|debian:?10\b", "2.28", "3.7"),
    (r"bullseye|debian:?11\b", "2.31", "3.9"),
    (r"bookworm|debian:?12\b", "2.36", "3.11"),
    (r"trixie|debian:?13\b", "2.41", "3.13"),
    (r"focal|ubuntu:20\.04", "2.31", "3.8"),
    (r"jammy|ubuntu:22\.04", "2.35", "3.10"),
    (r"noble|ubuntu:24\.04", "2.39", "3.12"),
    (r"alpine:?3\.1[89]\b", "", "3.11"),
    (r"alpine:?3\.2[0-2]\b", "", "3.12"),
    (r"ubi8|centos:[78]|amazonlinux:2$", "2.28", ""),
    (
        r"^golang(:(1\.2[1-9]|latest|1$)|$)|^rust(:(1\.(7[2-9]|[89]\d|\d{3})|latest|slim|1$|1-)|$)",
        "2.36",
        "",
    ),  # or later
)
_LIBRARY_FOLDER = r"(/usr)?/lib\w*(/(?!python|node_).*)?|.*\.so\b.*"
_ADDS_LIBRARIES = r"^(ln|cp|dpkg) .*(\.so\b|/lib64|\.deb)|^make .*install"


class Runtime:
    def __init__(self, dockerfile: Dockerfile, stage: Stage) -> None:
        self.stage, self._dockerfile, self._lineage = stage, dockerfile, dockerfile.lineage(stage)
        self.base, self.system = base_image(stage.base.text), system_of(stage.base.text)
        self.commands = [command for one in self._lineage for command in one.commands]
        self.copies = [step for one in self._lineage for step in one.steps if isinstance(step, Copy)]
        self.at = stage.base.at

    @property
    def name(self) -> str:
        return f"`{self.stage.base.shown.partition('@')[0]}`"

    @property
    def glibc(self) -> str:
        return self._release[0] if self.system.libc == "glibc" else ""

    @property
    def is_full(self) -> bool:
        """An image that comes with compilers and common libraries, or that may."""
        return not self.base or self.base.has("git") is not False

    @cached_property
    def python_folder(self) -> str:
        """Where its `python3` is; empty if it has none, or that is not known."""
        is_given = self.base and "python" in self.base.programs
        if is_given and self.system.family not in ("distroless", "wolfi"):
            return "/usr/local/bin"
        return "/usr/bin" if is_given or (self.base and self.has_package(r"py(thon)?3([-.].*)?")) else ""

    @property
    def python_version(self) -> str:
        if self.python_folder == "/usr/local/bin":
            return "".join(re.findall(r"^(?:.*python)?(3\.\d+)(?:[-.]|$)", ImageName.parse(self.stage.base.text).tag))
        return self._release[1] if self.python_folder and not self.has_package(r"python3\.?\d.*") else ""

    @property
    def node_version(self) -> str:
        """Its major version, if the image's name tells it."""
        return "".join(re.findall(r"(?:\bnode:|/nodejs)(\d\d)\b", self.stage.base.text))

    def has_other_libc(self, other: "Runtime") -> bool:
        return {self.system.libc, other.system.libc} == {"glibc", "musl"}

    def has_package(self, pattern: str) -> bool:
        return any(re.fullmatch(pattern, name) for name in self.packages)

    def may_have_library(self, pattern: str) -> bool:
        """From a system package that matches, or from a line that is not followed."""
        return (
            self.has_package(rf"{pattern}|.*{UNKNOWN}.*|.*\.(deb|apk|rpm)")
            or "LD_LIBRARY_PATH" in self.stage.env.values
            or any(map(_may_bring_libraries, self.copies))
            or any(re.search(_ADDS_LIBRARIES, said(command)) for command in self.commands)
            or any(command.program in ("ldd", "lddtree", "scanelf") for command in self._dockerfile.commands)
        )

    @cached_property
    def packages(self) -> dict[str, Command]:
        """The system packages that are asked for and kept, each with the command that installs it."""
        return self._system_changes[0]

    @property
    def removed(self) -> dict[str, Command]:
        """Those that are taken out again, along with what they brought."""
        return self._system_changes[1]

    @cached_property
    def _system_changes(self) -> tuple[dict[str, Command], dict[str, Command]]:
        kept, removed, groups = dict[str, Command](), dict[str, Command](), dict[str, list[str]]()
        managing = [command for command in self.commands if command.program in SYSTEM_MANAGERS]
        sweeps = any({"autoremove", "--auto-remove", "--autoremove"} & set(command.args) for command in managing)
        sweeps &= not any(command.program == "apt-mark" for command in self.commands)
        for command in managing:
            verb, names, group = package_request(command)
            if verb in ("install", "add") or UNKNOWN in verb:
                if group:
                    groups[group] = [name for name in names if name not in kept]
                kept |= dict.fromkeys(names or [verb], command)
            elif not command.conditional and (verb == "del" or (sweeps and verb in ("purge", "remove"))):
                for name in (member for named in names for member in groups.get(named, [named])):
                    if UNKNOWN not in name and name in kept:
                        del kept[name]
                        removed[name] = command
        return kept, removed

    @cached_property
    def _release(self) -> tuple[str, str]:
        image = ImageName.parse(self.stage.base.text)
        name = f"{image.repository}:{image.tag}".rstrip(":")
        return next(((glibc, python) for pattern, glibc, python in _RELEASES if re.search(pattern, name)), ("", ""))


def said(command: Command, with_env: bool = False) -> str:
    settings = (f"{name}={value.text}" for name, value in command.env.values.items() if with_env)
    return " ".join((command.program, *command.args, *settings))


def text_in(files: FileIndex, path: str | None) -> str:
    """Empty for what is no file of the repository."""
    found = files.checked_out(path) if path and files.is_file(path) else None
    return found.data.decode("utf-8-sig", "replace").replace("\r\n", "\n") if found else ""


def _may_bring_libraries(copy: Copy) -> bool:
    is_whole_tree = any(re.fullmatch(r"/(usr|.*(root|fs|deps|libs?))?", source) for source in copy.sources)
    names_them = any(re.fullmatch(_LIBRARY_FOLDER, path) for path in (*copy.sources, copy.destination))
    return names_them or (is_whole_tree and copy.destination in ("/", "/usr", "/usr/"))
