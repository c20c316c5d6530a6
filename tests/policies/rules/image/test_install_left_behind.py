import pytest

from tests.policies.rules.image.support import first_line, reported

REQUIRE = "pip install -r requirements.txt"
SITE = "/usr/local/lib/python3.11/site-packages"
BUILT = f"BUILD | RUN {REQUIRE} | START"
LIBRARY = f"COPY --from=build {SITE} {SITE}"
IN_VENV = "ENV PATH=/srv/.venv/bin:$PATH"
UV = "FROM debian:bookworm-slim AS build | COPY --from=ghcr.io/astral-sh/uv:0.9 /uv /bin/ | WORKDIR /srv | COPY . ."
AFTER_UV = f"FROM debian:bookworm-slim | WORKDIR /srv | COPY --from=build /srv /srv | {IN_VENV}"
NODE = (
    "FROM node:22 AS build | WORKDIR /app | COPY . . | RUN npm ci && npm run build | FROM node:22-slim | WORKDIR /app"
)
DIST = "COPY --from=build /app/dist dist"
PACKAGE = '{"scripts": {"build": "%s", "start": "node dist/index.js"}, "dependencies": {"express": "5"}}'

# An outline, part of the line to change, and part of the message.
BROKEN = {
    "nothing-copied": (f"{BUILT} | PYTHON", "FROM", "`flask`"),
    "only-the-code": (f"{BUILT} | COPY --from=build /srv /srv | SERVE", "--from", "`gunicorn`"),
    "no-scripts": (f"{BUILT} | {LIBRARY} | SERVE", "--from", "/usr/local/bin"),
    "another-script": (
        f"{BUILT} | {LIBRARY} | COPY --from=0 /usr/local/bin/flask /usr/local/bin/ | SERVE",
        "--from",
        "bin",
    ),
    "only-scripts": (f"{BUILT} | COPY --from=build /usr/local/bin /usr/local/bin | SERVE", "--from", "importing"),
    "user-install": (f"BUILD | RUN {REQUIRE} --user | START | {LIBRARY} | PYTHON", "--from", "/root/.local"),
    "tools-only": (f"{BUILT} | RUN pip install -U pip gunicorn | SERVE", "FROM", "`flask`"),
    "venv": (
        f"BUILD | RUN python -m venv /v && /v/bin/{REQUIRE} | START | ENV PATH=/v/bin:$PATH | SERVE",
        "FROM",
        "/v",
    ),
    "poetry-outside-the-project": (
        f"BUILD | RUN pip install poetry && poetry install --no-root | START | COPY --from=0 /srv /srv | {IN_VENV} "
        "| SERVE",
        "--from",
        "virtualenvs",
    ),
    "poetry-cache-deleted": (
        "START | RUN pip install poetry && poetry install --no-root | RUN rm -rf ~/.cache "
        "| CMD poetry run python shop.py",
        "rm -rf",
        "does not stay",
    ),
    "cache-mount": (
        f"START | RUN --mount=type=cache,target=/root/.local {REQUIRE} --user | PYTHON",
        "--mount",
        "not stay",
    ),
    "uv-python": (f"{UV} | RUN uv sync | {AFTER_UV} | SERVE", "--from", "uv/python"),
    "node-modules": (f"{NODE} | {DIST} | CMD node dist/index.js", "--from", "/app/node_modules"),
    "npm-start": (f"{NODE} | {DIST} | COPY package.json . | CMD npm start", "--from", "/app/node_modules"),
    "npm-global": ("FROM node:22 | RUN npm i -g serve | FROM node:22-slim | CMD serve", "22-slim", "`serve`"),
    "go": ("FROM golang:1.23 | RUN go install example.com/goose@v3 | FROM alpine | CMD goose up", "alpine", "/go"),
}

WORKING = {
    "both-folders": f"{BUILT} | {LIBRARY} | COPY --from=build /usr/local/bin/ /usr/local/bin/ | SERVE",
    "one-script": f"{BUILT} | {LIBRARY} | COPY --from=build /usr/local/bin/gunicorn /usr/local/bin/gunicorn | SERVE",
    "script-by-wildcard": f"{BUILT} | {LIBRARY} | COPY --from=build /usr/local/bin/guni* /usr/local/bin/ | SERVE",
    "as-a-module": f"{BUILT} | {LIBRARY} | CMD python -m gunicorn --check-config shop:app",
    "version-by-argument": f"{BUILT} | ARG V=3.11 | COPY --from=0 /usr/local/lib/python$V /usr/local/lib/python$V "
    "| PYTHON",
    "everything": f"{BUILT} | COPY --from=build / / | SERVE",
    "prefix": f"BUILD | RUN {REQUIRE} --prefix=/install | START | COPY --from=build /install /usr/local | SERVE",
    "root": f"BUILD | RUN {REQUIRE} --root /out | START | COPY --from=build /out / | SERVE",
    "target": f"BUILD | RUN {REQUIRE} --target /deps | START | COPY --from=build /deps {SITE} | PYTHON",
    "wheels": "BUILD | RUN pip install gunicorn && pip wheel -r requirements.txt -w /w | START "
    "| COPY --from=build /w /w "
    "| RUN pip install /w/* | SERVE",
    "through-a-third-stage": f"BUILD | RUN {REQUIRE} | FROM scratch AS kept | COPY --from=build /usr/local /kept "
    "| START "
    "| COPY --from=kept /kept /usr/local | SERVE",
    "through-a-mount": f"{BUILT} | RUN --mount=from=build,source=/usr/local,target=/mnt cp -a /mnt/. /usr/local/ "
    "| SERVE",
    "pip-cache-mount": f"START | RUN --mount=type=cache,target=/root/.cache {REQUIRE} | SERVE",
    "pip-cache-deleted": f"START | RUN {REQUIRE} --user && rm -rf /root/.cache | PYTHON",
    "uv-venv": f"BUILD | RUN pip install uv && uv sync | START | COPY --from=build /srv/.venv .venv | {IN_VENV} "
    "| SERVE",
    "uv-python": f"{UV} | ENV UV_PYTHON_INSTALL_DIR=/py | RUN uv sync | {AFTER_UV} | COPY --from=build /py /py | SERVE",
    "needed-only-to-build": f"{BUILT} | COPY --from=build /srv /srv | CMD python plain.py",
    "static-site": f"BUILD | RUN {REQUIRE} | FROM nginx | COPY --from=build /srv /usr/share/nginx/html",
    "unknown-base": f"BUILD | RUN {REQUIRE} | FROM example.com/base | COPY --from=build /srv /srv | SERVE",
    "system-packages": f"BUILD | RUN {REQUIRE} | FROM debian:12 | RUN apt-get install -y gunicorn python3-flask "
    "| WORKDIR /srv | COPY --from=build /srv . | SERVE",
    "node-modules": f"{NODE} | {DIST} | COPY --from=build /app/node_modules node_modules | CMD node dist/index.js",
    "node-installs-again": f"{NODE} | {DIST} | COPY package.json . | RUN npm ci --omit=dev | CMD npm start",
    "go": "FROM golang:1.23 | RUN go install example.com/goose@v3 | FROM scratch | COPY --from=0 /go/bin/goose /goose "
    '| CMD ["/goose"]',
    "compiled": f"{BUILT} | COPY --from=build /srv/dist/gunicorn /usr/local/bin/ | SERVE",
    "downloaded": "FROM golang:1.23 | RUN go install example.com/goose@v3 | FROM alpine "
    "| RUN wget -qO /usr/bin/goose https://example.com/goose | CMD goose up",
    "go-renamed": "FROM golang:1.23 | RUN go install example.com/goose@v3 | FROM alpine "
    "| COPY --from=0 /go/bin/linux_arm64/goose /usr/local/bin/ | CMD goose up",
}


@pytest.mark.parametrize(("outline", "line", "words"), BROKEN.values(), ids=BROKEN)
def test_blocks(outline, line, words):
    [finding] = reported(outline, **{"package.json": PACKAGE % "tsc"})
    assert (finding.rule, finding.severity) == ("image/install-left-behind", "error")
    assert line in first_line(outline, finding)
    assert words in finding.message


@pytest.mark.parametrize("outline", WORKING.values(), ids=WORKING)
def test_stays_quiet(outline):
    assert reported(outline, **{"package.json": PACKAGE % "tsc"}) == []


def test_a_bundle_needs_no_node_modules():
    assert reported(BROKEN["node-modules"][0], **{"package.json": PACKAGE % "esbuild --bundle src/index.ts"}) == []
