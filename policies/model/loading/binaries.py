"""The Go or Rust program that a container starts, and how it is linked."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from policies.model.contents.tree import Entry
from policies.model.contents.view import image_files
from policies.model.files import parents
from policies.model.image import Dockerfile
from policies.model.loading.runtime import Runtime, text_in
from policies.model.repository import Model
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Location

# With cgo on, Go links libc into whatever imports `net` or `os/user`, as all of these do.
_USES_NET = (
    r"net|net/(http|rpc|smtp)(/.*)?|crypto/tls|google\.golang\.org/grpc|gorm\.io/driver/.*|github\.com/(gin-gonic/gin"
    r"|labstack/echo|go-chi/chi|gofiber/fiber|gorilla/mux|jackc/pgx|lib/pq|redis/go-redis|go-sql-driver/mysql)(/.*)?"
)
SQLITE = r"github\.com/mattn/go-sqlite3|gorm\.io/driver/sqlite"
_IMPORT = r'(?m)^[ \t]*(?:import[ \t]+)?(?:[\w.]+[ \t]+)?"(%s)"'
_OF_THE_SYSTEM = r"^/(usr/)?s?bin/|\.(sh|py|js)$"
_MOST_FILES = 400


class Binary:
    def __init__(self, model: Model, origin: Runtime, final: Runtime, build: Command, start: Command) -> None:
        self._files, self.origin, self.final, self.build, self.start = model.files, origin, final, build, start
        self.language = "Go" if build.program == "go" else "Rust"

    @property
    def has_cgo(self) -> bool | None:
        """Go turns it on unasked when it finds a C compiler and builds for its own platform."""
        if given := self._setting("CGO_ENABLED"):
            return {"0": False, "1": True}.get(given)
        compiler = self.origin.base and (self.origin.base.has("gcc") or self.origin.has_package("gcc|build-.*|g\\+\\+"))
        if not compiler:
            return None if self.origin.is_full or self.origin.has_package(f".*(sdk|clang|{UNKNOWN}).*") else False
        return True if self._setting("GOARCH") in ("", "amd64") or self.is_for_any_platform else None

    @property
    def is_for_any_platform(self) -> bool:
        """Then it is linked to libc only in the builds for the builder's own platform."""
        return self._setting("GOARCH") == UNKNOWN and not self._setting("CGO_ENABLED")

    def linkage(self) -> tuple[Literal["glibc", "musl", "none", ""], Location | None]:
        """The libc that it loads, and the import that brings that in. Empty if it loads none, or it is not known."""
        flags = " ".join((*self.build.args, *map(self._setting, ("GOFLAGS", "CGO_LDFLAGS", "RUSTFLAGS"))))
        has_unknown_flags = re.search(rf"(^| |flags=|tags=){UNKNOWN}", re.sub(r"-([oX]|gcflags)[ =]\S+", "", flags))
        if has_unknown_flags or re.search(r"\bstatic\b|musl", flags) or self._setting("CC") not in ("", "gcc"):
            return "", None
        libc = self.origin.system.libc
        if self.language == "Rust":
            return libc if libc == "glibc" and self._has_usual_target() else "", None
        wanted = ["C", SQLITE, *[_USES_NET] * ("netgo" not in flags), *["os/user"] * ("osusergo" not in flags)]
        at = self.importing("|".join(wanted)) if self.has_cgo else None
        return (libc, at) if at else ("", None)

    def _has_usual_target(self) -> bool:
        targets = [*(one.text for one in self.build.options("--target")), self._setting("CARGO_BUILD_TARGET")]
        settings = [self._text(self._find(f".cargo/config{ending}")) for ending in ("", ".toml")]
        sources = [source for copy in self.final.copies for source in copy.sources]
        is_told = re.search("musl|crt-static", " ".join((*settings, *sources)))
        return not is_told and all(not one or one.endswith("-gnu") for one in targets)

    def importing(self, pattern: str) -> Location | None:
        return self.saying(_IMPORT % pattern)

    def saying(self, pattern: str) -> Location | None:
        """The first line of a Go program's own sources that matches, and is no comment."""
        for path, text in self._sources.items():
            if found := re.search(pattern, text):
                return Location(path, text.count("\n", 0, found.end()) + 1)
        return None

    @cached_property
    def _sources(self) -> dict[str, str]:
        """Its main package, and the packages of its module that this imports."""
        outputs = [one.text for one in self.build.options("-o")]
        named = (arg for arg in self.build.args[1:] if arg not in outputs and re.fullmatch(r"\.|\.?/\S*|\S+\.go", arg))
        main = self._find(next(named, ".").removesuffix("/...")) if self.language == "Go" else None
        if main is None:
            return {}
        folders, sources = [posixpath.dirname(main) if main.endswith(".go") else main], dict[str, str]()
        lists = {one: self._text(posixpath.join(one, "go.mod")) for one in (folders[0], *parents(folders[0]))}
        root = next((folder for folder, text in lists.items() if text), "")
        module = "".join(re.findall(r"(?m)^module +(\S+)", lists.get(root, "")))
        for folder in folders:
            for path, text in self._package(folder) if len(sources) < _MOST_FILES else ():
                sources[path] = text
                own = re.findall(_IMPORT % f'{re.escape(module)}/[^"]+', text)
                folders += sorted({posixpath.join(root, name[len(module) + 1 :]) for name in own} - set(folders))
        return sources

    def _package(self, folder: str) -> Iterator[tuple[str, str]]:
        """The files that every build takes, without their comments."""
        for path in self._files.under(folder):
            is_source = posixpath.dirname(path) == folder and re.search(r"(?<!_test)(?<!_windows)\.go$", path)
            if is_source and not re.search(r"(?m)^//go:build (?!linux$|unix$|!windows$)", text := self._text(path)):
                yield path, re.sub(r"(?m)^[ \t]*//.*", "", text)

    def _setting(self, name: str) -> str:
        if given := self.build.env.values.get(name):
            return given.text
        written = (word for one in self.origin.commands if one.args[:2] == ("env", "-w") for word in one.args)
        return next((word.partition("=")[2] for word in written if word.startswith(name + "=")), "")

    def _find(self, path: str) -> str | None:
        return self.build.place.find(path, self._files)

    def _text(self, path: str | None) -> str:
        return text_in(self._files, path)


def binaries(model: Model) -> Iterator[Binary]:
    """One for each build whose program some container starts."""
    seen: set[int] = set()
    for process in model.processes:
        dockerfile = process.dockerfile
        for start in process.script.commands if dockerfile and any(map(_compiles, dockerfile.commands)) else ():
            assert dockerfile
            if not start.conditional and (found := _origin_of(model, dockerfile, start)) and id(found[1]) not in seen:
                seen.add(id(found[1]))
                yield Binary(model, found[0], Runtime(dockerfile, dockerfile.final), found[1], start)


def _compiles(command: Command) -> bool:
    is_own = "--path" in command.args if command.program == "cargo" else "@" not in "".join(command.args)
    return command.program in ("go", "cargo") and (
        command.args[:1] == ("build",) or (command.args[:1] == ("install",) and is_own)
    )


def _origin_of(model: Model, dockerfile: Dockerfile, start: Command) -> tuple[Runtime, Command] | None:
    """By the program's name, back through the `COPY` that brings it."""
    final, image = Runtime(dockerfile, dockerfile.final), image_files(dockerfile, model.files)
    for copy in reversed(final.copies):
        for source in copy.sources if copy.stage is not None else ():
            origin = Runtime(dockerfile, dockerfile.stages[copy.stage or 0])
            tree, inside = image.at_end(origin.stage), posixpath.join(source, start.program)
            is_it = posixpath.basename(copy.landing(source, is_folder=False)) == start.program
            if path := inside if tree.find(inside).is_present else source * is_it:
                build = _maker(origin, path, tree.find(path))
                return (origin, build) if build and not build.conditional else None
    return _built_in_place(final, start)


def _maker(origin: Runtime, path: str, entry: Entry) -> Command | None:
    """Where a build's output is not followed, it is that build's if no other could have made it."""
    builds = list(filter(_compiles, origin.commands))
    if entry.is_present and (made := [one for one in builds if one.at == entry.at]):
        return made[-1]
    if entry.source or entry.is_absent or re.search(_OF_THE_SYSTEM, path):
        return None
    name = posixpath.basename(path)
    builds = [one for one in builds if all(posixpath.basename(to.text) == name for to in one.options("-o"))]
    is_cargos = any(one.program == "cargo" for one in builds)
    return builds[-1] if len(builds) == 1 or is_cargos else None


def _built_in_place(final: Runtime, start: Command) -> tuple[Runtime, Command] | None:
    builds = (one for one in reversed(final.commands) if _compiles(one) and not one.conditional)
    named = (one for one in builds if start.program in (posixpath.basename(to.text) for to in one.options("-o")))
    return next(((final, build) for build in named), None)
