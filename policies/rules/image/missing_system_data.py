import re
from collections.abc import Iterator

from policies.model.loading.binaries import Binary, binaries
from policies.model.repository import Model
from policies.model.source import UNKNOWN
from policies.rule import Example, Finding, Rule
from policies.rules.image._loading import finding

_HTTPS = r'"https://(?!localhost|127\.)[\w%]'
_CALL = r"\bhttp\.(?:Get|Post|PostForm|Head|NewRequest\w*)\(|[cC]lient\.(?:Get|Post)\((?=\"https)"
_CLOUD_CLIENTS = r"(github\.com/(aws/aws-sdk-go|Azure/azure-sdk|stripe/stripe-go)|cloud\.google\.com/go/).*"
_SYSTEM_FOLDERS = r"/(etc|usr(/share)?|.*(root|fs))?"
_OWN_ROOTS = r"x509roots|rootcerts|certifi|RootCAs|InsecureSkipVerify"


def check(model: Model) -> Iterator[Finding]:
    for binary in binaries(model):
        final = binary.final
        if binary.language == "Go" and final.base and not final.base.programs and final.base.is_exact:
            yield from _certificates(model, binary)
            yield from _time_zones(model, binary)


def _certificates(model: Model, binary: Binary) -> Iterator[Finding]:
    final = binary.final
    if final.system.family not in ("scratch", "busybox", "debian", "ubuntu") or binary.saying(_OWN_ROOTS):
        return
    if _may_be_given(model, binary, r"(?i)cert|ssl|pki|\.crt|\.pem"):
        return
    called = binary.saying(rf"(?:{_CALL})[^\n]{{0,80}}{_HTTPS}")
    likely = (binary.saying(_CALL) and binary.saying(_HTTPS)) or binary.importing(_CLOUD_CLIENTS)
    if at := called or likely:
        yield finding(
            f"{final.name} has no CA certificates, so the HTTPS requests of `{binary.start.program}` will fail",
            "Install `ca-certificates`, copy `/etc/ssl/certs` from the build stage, or use `distroless/static`.",
            final,
            (at.labelled("needs them"),),
            is_sure=bool(called),
        )


def _time_zones(model: Model, binary: Binary) -> Iterator[Finding]:
    final = binary.final
    at = binary.saying(r'time\.LoadLocation\("\w+/') if final.system.family in ("scratch", "alpine") else None
    if at and not binary.importing(".*tzdata|4d63.com/tz") and not _may_be_given(model, binary, "(?i)tzdata|zoneinfo"):
        yield finding(
            f"{final.name} has no time zones, so `time.LoadLocation` in `{binary.start.program}` will fail",
            'Import `_ "time/tzdata"`, or put `tzdata` into the final stage.',
            final,
            (at.labelled("needs them"),),
        )


def _may_be_given(model: Model, binary: Binary, pattern: str) -> bool:
    """By the Dockerfile, a build tag, a variable or a volume."""
    final = binary.final
    deployed = (one.deployed for one in model.processes if one.dockerfile and one.dockerfile.final is final.stage)
    said = [
        *(f"{copy.sources} {copy.destination}" for copy in final.copies),
        *(str(command.args) for command in (*final.commands, binary.build)),
        *final.stage.env.values,
        *(str(one.container[key].value) for one in deployed if one for key in ("volumeMounts", "env")),
    ]
    copies_system = any(re.fullmatch(_SYSTEM_FOLDERS, source) for copy in final.copies for source in copy.sources)
    # Many of Debian's packages recommend the certificates.
    has_more = final.has_package(f".*{UNKNOWN}.*" if final.system.family == "alpine" else ".*")
    return copies_system or has_more or any(re.search(pattern, text) for text in said)


_DOCKERFILE = """\
FROM golang:1.23 AS build
COPY . .
RUN CGO_ENABLED=0 go build -o /job main.go

FROM {}
COPY --from=build /job /job
CMD ["/job"]
"""

RULE = Rule(
    "image/missing-system-data",
    "error",
    "A Go program needs CA certificates or time zones that its image lacks",
    "A static program still reads both from the file system. `scratch`, BusyBox, Debian and Ubuntu have no "
    "certificates, and `scratch` and Alpine have no time zones. It is an error when the code requests an `https://` "
    "address or loads a named zone, and a warning when it only has such an address or a cloud's client.",
    Example(
        "Dockerfile",
        _DOCKERFILE.format("scratch"),
        _DOCKERFILE.format("gcr.io/distroless/static"),
        {"main.go": 'package main\n\nimport "net/http"\n\nfunc main() { http.Get("https://example.com/ping") }\n'},
    ),
    check,
)
