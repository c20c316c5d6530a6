from collections.abc import Iterator

from policies.model.loading.binaries import SQLITE, Binary, binaries
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.rules.image._loading import finding

_OTHER_DRIVERS = r".*(pgx|lib/pq|mysql|postgres|mssql|modernc\.org|glebarez|mongo).*"
# Whatever is linked against this glibc or a later one needs its `__libc_start_main`.
_BREAK = "2.34"


def check(model: Model) -> Iterator[Finding]:
    for binary in binaries(model):
        yield from filter(None, [_lacks_libc(binary) or _lacks_cgo(binary)])


def _lacks_libc(binary: Binary) -> Finding | None:
    origin, final, has = binary.origin, binary.final, binary.final.system.libc
    if origin.stage.base == final.stage.base or final.may_have_library("gcompat|libc6-compat|.*glibc.*|musl"):
        return None
    libc, cause = binary.linkage()
    fix = "Build with `CGO_ENABLED=0`" if binary.language == "Go" else "Build for a `musl` target"
    if binary.importing(f"C|{SQLITE}"):
        fix = "Link it statically"
    if not libc or not has:
        return None
    if libc != has:
        lack = f"{libc}, which {final.name} lacks, so it will not start (`no such file or directory`)"
    elif final.glibc and final.glibc < _BREAK <= origin.glibc:
        lack = f"a newer glibc than {final.name} has, so it will not start (`GLIBC_{_BREAK}` not found)"
    elif binary.language == "Rust" and "distroless/base" in final.name:
        lack, fix = f"`libgcc_s`, which {final.name} lacks, so it will not start", "Use `distroless/cc`"
    else:
        return None
    sides = (binary.build.at.labelled(f"built on {origin.name}"), cause and cause.labelled("this brings libc in"))
    message = f"the {binary.language} program `{binary.start.program}` is linked to {lack}"
    fix += ", or build it on the system that it runs on."
    return finding(message, fix, final, sides, not binary.is_for_any_platform)


def _lacks_cgo(binary: Binary) -> Finding | None:
    """The driver compiles without cgo, to a stub. A program that has another driver may never call it."""
    if binary.language != "Go" or binary.has_cgo is not False or not (driver := binary.importing(SQLITE)):
        return None
    if binary.importing(_OTHER_DRIVERS):
        return None
    return Finding(
        f"`{binary.start.program}` is built without cgo, so its SQLite driver is a stub that fails on every call",
        "Use `modernc.org/sqlite`, or build with `CGO_ENABLED=1` and a C compiler on the system that it runs on.",
        f"image {binary.final.at.path}",
        (binary.build.at, driver.labelled("needs cgo")),
    )


_DOCKERFILE = """\
FROM golang:1.23 AS build
COPY . .
RUN {}go build -o /server main.go

FROM scratch
COPY --from=build /server /server
CMD ["/server"]
"""

RULE = Rule(
    "image/binary-linkage",
    "error",
    "A Go or Rust program is linked in a way that its image cannot run",
    "Where it finds a C compiler, Go links any program that uses the network to the builder's libc; Rust does so on "
    "every `gnu` target. Alpine has another libc, `scratch` and `distroless/static` have none, and an older Debian has "
    "too old a one. In the other direction, `go-sqlite3` builds without cgo and then fails when it is used.",
    Example(
        "Dockerfile",
        _DOCKERFILE.format(""),
        _DOCKERFILE.format("CGO_ENABLED=0 "),
        {"main.go": 'package main\n\nimport "net/http"\n\nfunc main() { http.ListenAndServe(":8080", nil) }\n'},
    ),
    check,
)
