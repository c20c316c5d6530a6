"""Where a stage's files come from: its base image, system packages, the build's context and other stages."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from policies.model.base_image import SYSTEM_PATH, BaseImage
from policies.model.base_system import WATCHED
from policies.model.build_context import has_wildcard, matching
from policies.model.contents.changes import Copied, Filled, Origin
from policies.model.contents.paths import below, canonical
from policies.model.contents.programs import GIVEN_BY, MAY_COME_WITH, PLAIN_PACKAGE, is_added_program
from policies.model.contents.tree import ABSENT, UNSEEN, Change, Entry, Tree
from policies.model.files import FileIndex, join
from policies.model.image import Copy, Dockerfile
from policies.model.source import UNKNOWN, Location

BIN_FOLDERS = SYSTEM_PATH.split(":")
_FOLDER = Entry("present", "folder", owner="root", group="root", mode=0o755)
_PROGRAM = _FOLDER._replace(kind="file")
_FOLDERS = {"/", "/etc", "/home", "/mnt", "/opt", "/srv", "/usr", "/usr/local", "/usr/src", "/var", *BIN_FOLDERS}
_OF_THE_RUNTIME = r"/(dev|proc|sys|run/secrets|var/run/secrets)(/|$)|/etc(/(hosts|hostname|resolv\.conf))?$"
_OF_THE_SYSTEM = (
    r"/(s?bin|lib\w*|etc|run|boot|media|var|usr/(s?bin|lib\w*|share|include|games|src/php[^/]*)"
    r"|usr/local/(s?bin|lib\w*|share|include|etc|src|man|games|php))(/|$)"
)
_OF_SOME_IMAGES = (
    r"/(go|nodejs|busybox|opt/(java|yarn[^/]*)|usr/local/(go|cargo|rustup|bundle)|(var|run)/lock)(/|$)"
    r"|/root/\.(?!local|venv)|/home/[^/]+/\.(bash|profile)"
)
_IN_LOCAL_BIN = r"(python|pip|pydoc|idle|2to3|easy_install|wheel|node|yarn|corepack|uv).*"


class Base(NamedTuple):
    image: BaseImage | None

    def apply(self, path: str, before: Entry, hops: int) -> Entry:
        image, (folder, name) = self.image, posixpath.split(path)
        if path == "/" or not image or re.match(_OF_THE_RUNTIME, path):
            return _FOLDER if path == "/" or (image and path == "/etc") else UNSEEN
        if image.system.family == "scratch":
            return ABSENT
        if path in ("/tmp", "/var/tmp", "/root") or path in _FOLDERS:
            return _FOLDER._replace(mode={"tmp": 0o777, "root": 0o700}.get(name, 0o755))
        if owner := next((account.name for account in image.accounts if account.home == path), None):
            return _FOLDER._replace(owner=owner, group=owner)
        if name in map(posixpath.basename, image.entrypoint) and (path in image.entrypoint or "local/bin" in folder):
            return _PROGRAM
        if folder in image.env["PATH"].split(":"):
            return _program(image, folder, name)
        is_its_own = path == image.workdir or (image.entrypoint and path.startswith("/docker-entrypoint.d"))
        if is_its_own or re.match(_OF_SOME_IMAGES, path) or path.startswith("/__cacert"):
            return UNSEEN
        if re.match(_OF_THE_SYSTEM, path):
            return _FOLDER._replace(state="unknown", kind="") if image.is_exact else UNSEEN
        return ABSENT


def _program(image: BaseImage, folder: str, name: str) -> Entry:
    system, is_local = image.system, folder.startswith("/usr/local") or folder not in BIN_FOLDERS
    has = image.has(name) if is_local or system.family not in ("debian", "alpine") else system.has(name)
    if has is not None:
        return _PROGRAM if has else ABSENT
    is_stock = system.has("tini") is False  # nobody has built on it
    lacks_procps = name in ("ps", "pgrep", "pkill") and system.family == "debian" and system.has("git") is False
    is_empty = is_local and image.is_exact and folder in BIN_FOLDERS and not re.fullmatch(_IN_LOCAL_BIN, name)
    if is_stock and (is_added_program(name) or lacks_procps or is_empty):
        return ABSENT
    return Entry("unknown", is_of_system=is_stock)


class Installed(NamedTuple):
    """System packages. What an unusual one depends on is not known."""

    packages: tuple[str, ...]
    at: Location
    is_apt: bool

    def apply(self, path: str, before: Entry, hops: int) -> Entry:
        if before.is_present:
            return before
        folder, name = posixpath.split(path)
        is_plain = all(re.fullmatch(PLAIN_PACKAGE, package) for package in self.packages)
        if folder not in BIN_FOLDERS[2:]:
            return (
                UNSEEN if not is_plain and re.match(r"/(opt|var|run|srv/(ftp|www)|usr/local/bin)\b", path) else before
            )
        if any(package == name or re.fullmatch(GIVEN_BY.get(name, "-"), package) for package in self.packages):
            return _PROGRAM._replace(at=self.at)
        may_come = rf".*{re.escape(name.partition('.')[0])}.*|{MAY_COME_WITH.get(name, '-')}"
        if name == "python" and self.is_apt:  # Debian's `python3` comes with no `python`
            may_come = r"python(?!3).*"
        if any(re.fullmatch(may_come, package) for package in self.packages):
            return UNSEEN
        if before.is_absent and is_plain and (name in WATCHED or name in GIVEN_BY):
            return before
        is_unlikely = is_added_program(name) and name not in GIVEN_BY
        return before if is_unlikely or not before.is_absent else Entry("unknown", is_of_system=name not in WATCHED)


def context_of(dockerfile: Dockerfile, files: FileIndex) -> Origin:
    """The context as a file system of its own."""

    def find(absolute: str, hops: int) -> Entry:
        path = join(dockerfile.context, absolute.lstrip("/")) or ""
        is_file, is_folder = files.is_file(path), files.is_folder(path)
        if dockerfile.ignores(path) and all(dockerfile.ignores(inner) for inner in files.under(path)):
            return ABSENT._replace(source=path if is_file or is_folder else "")
        if not is_file:
            unlisted = UNSEEN._replace(source=path) if not is_folder and files.may_exist(path) else ABSENT
            return _FOLDER._replace(source=path) if is_folder else unlisted
        is_executable = files.is_executable(path)
        if is_executable is not False and "." not in posixpath.basename(path) and not files.checked_out(path):
            return UNSEEN  # a submodule, or a link to a folder
        return _PROGRAM._replace(source=path, mode={True: 0o755, False: 0o644, None: None}[is_executable])

    return find


def copied(copy: Copy, dockerfile: Dockerfile, files: FileIndex, stage: Tree | None) -> Iterator[Change]:
    origin = stage.trace if stage else _outside if copy.image else context_of(dockerfile, files)
    owner = copy.owner or (None if stage else "root")
    if not copy.sources:  # a heredoc
        yield Filled(canonical(copy.destination))
    for written in copy.sources:
        source, is_pattern = posixpath.normpath("/" + written.lstrip("/")), has_wildcard(written)
        is_fetched = re.match(r"\w+://|git@", written)
        if UNKNOWN in written + copy.destination or is_fetched or re.search(r"\.(tar(\.\w+)?|t[gbx]z2?)$", written):
            yield Filled(canonical(copy.destination))
        if re.fullmatch(r"https?://.*/[\w-]+(\.sh)?", written) and UNKNOWN not in copy.destination:
            landing = canonical(copy.landing(source, is_folder=False))
            yield Copied(_downloaded, source, landing, landing, copy.at, owner, copy.mode)
        if UNKNOWN in written + copy.destination or is_fetched:
            continue
        if is_pattern and (stage or copy.image):
            yield from matched(origin, source, copy, owner)
            continue
        found = _in_context(source, dockerfile.context, files) if is_pattern else [source]
        if not found:  # a build may have made them beforehand
            yield from matched(_outside, source, copy, owner)
        for one in found:
            as_file, as_folder = (canonical(copy.landing(one, is_folder)) for is_folder in (False, True))
            if not is_pattern or not origin(one, 0).is_absent:
                yield Copied(origin, canonical(one) if stage else one, as_file, as_folder, copy.at, owner, copy.mode)


def matched(origin: Origin, source: str, copy: Copy, owner: str | None) -> Iterator[Change]:
    """A wildcard over files that cannot be listed. One with a dot in it is taken to match no folder."""
    (folder, pattern), destination = posixpath.split(canonical(source)), canonical(copy.destination)

    def find(path: str, hops: int) -> Entry:
        if path == folder:
            return _FOLDER
        is_match = fnmatchcase((below(path, folder) or "").partition("/")[0], pattern)
        found = origin(path, hops) if is_match else ABSENT
        may_be_inside = "." not in pattern.lstrip(".")
        return UNSEEN if may_be_inside and not found.is_present else found

    if not copy.destination.endswith("/") or copy.keeps_parents or has_wildcard(folder):
        yield Filled(destination)
    else:
        yield Copied(find, folder, destination, destination, copy.at, owner, copy.mode)


def _downloaded(path: str, hops: int) -> Entry:
    return _PROGRAM._replace(mode=0o600)


def _outside(path: str, hops: int) -> Entry:
    return _PROGRAM if path in ("/uv", "/uvx") else UNSEEN


def _in_context(pattern: str, context: str, files: FileIndex) -> list[str]:
    found = matching(files, context, pattern[1:]) if "**" not in pattern else []
    return ["/" + path[len(context) :].lstrip("/") for path in found]
