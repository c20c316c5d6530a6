import pytest

from tests.policies.rules.image.support import dockerfile
from tests.support import findings, places

STATIC, BASE = "gcr.io/distroless/static-debian12:nonroot", "gcr.io/distroless/base-debian12"
BUILD, PURE = "go build -o /out/api ./cmd/api", "CGO_ENABLED=0 go build -o /out/api ./cmd/api"
SQLITE = '_ "github.com/mattn/go-sqlite3"'
CERTIFICATES = "COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/"
GET = 'http.Get("https://api.example.com/rates")'


def go(builder, final, build=BUILD, more="", imports='"net/http"', body=""):
    head = f"FROM {builder} AS build | WORKDIR /src | COPY . . | RUN {build} | FROM {final}"
    return {
        "Dockerfile": dockerfile(f'{head} | {more or "ENV A=b"} | COPY --from=build /out/api /app | CMD ["/app"]'),
        "go.mod": "module example.com/shop\n",
        "cmd/api/main.go": 'package main\n\nimport "example.com/shop/web"\n\nfunc main() { web.Serve() }\n',
        "cmd/other/main.go": 'package main\n\nimport "net"\n',
        "web/web.go": f"package web\n\nimport (\n\t{imports}\n)\n\nfunc Serve() {{\n\t{body}\n}}\n",
    }


def rust(builder, final, flags="", folder="release"):
    head = f"FROM {builder} AS build | WORKDIR /src | COPY . . | RUN cargo build --release {flags} | FROM {final}"
    text = f'{head} | COPY --from=build /src/target/{folder}/api /usr/local/bin/ | CMD ["api"]'
    return {"Dockerfile": dockerfile(text), "Cargo.toml": '[package]\nname = "api"\n'}


@pytest.mark.parametrize(
    ("files", "says"),
    [
        *((go("golang:1.23", final), "linked to glibc") for final in ("scratch", "alpine:3.21", STATIC)),
        (go("golang:1.23", "scratch", 'GOOS=linux GOARCH=amd64 go build -ldflags="-s -w" -o /out/ ./cmd/api'), "glibc"),
        (go("golang:1.23", "scratch", imports='"github.com/gin-gonic/gin"'), "glibc"),
        (go("golang:1.23", "scratch", "make") | {"Makefile": f"all:\n\t{BUILD}\n"}, "glibc"),
        (go("golang:1.23-alpine", BASE, f"apk add build-base && {BUILD}"), "linked to musl"),
        (go("golang:1.23-alpine", "scratch", f"apk add gcc && CGO_ENABLED=1 {BUILD}", imports=SQLITE), "musl"),
        (go("golang:1.23", "debian:bullseye-slim"), "newer glibc"),
        (go("golang:1.22-bookworm", "gcr.io/distroless/base-debian11"), "newer glibc"),
        (go("golang:1.23", STATIC, PURE, imports=SQLITE), "stub"),
        (go("golang:1.23-alpine", "alpine", imports='"gorm.io/driver/sqlite"'), "stub"),
        *((rust("rust:1.83", final), "linked to glibc") for final in ("scratch", "alpine", STATIC)),
        (rust("rust:1.83-slim", "debian:bullseye-slim"), "newer glibc"),
        (rust("rust:1.83", BASE), "libgcc_s"),
    ],
)
def test_programs_that_will_not_run(files, says):
    [found] = findings("image/binary-linkage", files)
    assert found.severity == "error"
    assert says in found.message


@pytest.mark.parametrize(
    "files",
    [
        go("golang:1.23", "scratch", PURE),
        go("golang:1.23", "scratch", f"go env -w CGO_ENABLED=0 && {BUILD}"),
        go("golang:1.23", "scratch", f"CGO_ENABLED=$(cat cgo) {BUILD}"),
        go("golang:1.23", "scratch", "go build $(cat flags) -o /out/api ./cmd/api"),
        go("golang:1.23-alpine", "scratch"),
        go("golang:1.23", "scratch", imports='"fmt"'),
        go("golang:1.23", "scratch", "go build -tags netgo,osusergo -o /out/api ./cmd/api"),
        go("golang:1.23", "scratch", "go build -ldflags '-extldflags \"-static\"' -o /out/api ./cmd/api"),
        go("golang:1.23", "scratch", f"{PURE} && go build -o /out/other ./cmd/other"),
        go("golang:1.23", "scratch", more="COPY --from=build /lib/x86_64-linux-gnu /lib/x86_64-linux-gnu"),
        go("golang:1.23", "alpine", more="RUN apk add --no-cache libc6-compat"),
        *(go("golang:1.23", final) for final in (BASE, "debian:bookworm-slim", "ubuntu:22.04", "example.com/base:1")),
        go("golang:1.22-bullseye", "debian:bullseye-slim"),
        go("golang:1.23-alpine", "alpine", f"apk add gcc musl-dev && {BUILD}", imports=SQLITE),
        go("golang:1.23", STATIC, PURE, imports=f'{SQLITE}\n\t_ "github.com/lib/pq"'),
        rust("rust:1.83", "scratch", "--target x86_64-unknown-linux-musl", "x86_64-unknown-linux-musl/release"),
        rust("rust:1.83-alpine", "scratch"),
        rust("rust:1.83-bullseye", "debian:bullseye-slim"),
        rust("rust:1.83", "gcr.io/distroless/cc-debian12"),
    ],
)
def test_programs_that_will(files):
    assert findings("image/binary-linkage", files) == []


def test_every_side_is_shown():
    [found] = findings("image/binary-linkage", go("golang:1.23", "scratch"))
    assert places(found) == ["Dockerfile:5", "Dockerfile:4", "web/web.go:4"]


@pytest.mark.parametrize(
    ("final", "more", "body", "expected"),
    [
        *((final, "", GET, ["error"]) for final in ("scratch", "debian:bookworm-slim", "ubuntu:24.04")),
        ("scratch", "", 'url := "https://api.example.com"\n\thttp.Get(url)', ["warning"]),
        *((final, "", GET, []) for final in ("alpine", STATIC)),
        ("scratch", CERTIFICATES, GET, []),
        ("debian:12", "RUN apt-get install -y ca-certificates", GET, []),
        ("scratch", "", f'// {GET}\n\thttp.Get("http://rates")', []),
        *((final, CERTIFICATES, 'time.LoadLocation("Europe/Oslo")', ["error"]) for final in ("scratch", "alpine")),
        ("alpine", "RUN apk add tzdata", 'time.LoadLocation("Europe/Oslo")', []),
        (STATIC, "", 'time.LoadLocation("Europe/Oslo")', []),
        ("scratch", "", 'time.LoadLocation("UTC")', []),
    ],
)
def test_certificates_and_time_zones(final, more, body, expected):
    files = go("golang:1.23", final, PURE, more, body=body)
    assert [one.severity for one in findings("image/missing-system-data", files)] == expected
