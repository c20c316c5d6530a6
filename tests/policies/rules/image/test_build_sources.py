import json

import pytest

from tests.policies.rules.image.twins import ALPINE, GO, NODE, SLIM, Twins, ci
from tests.support import places

_ACTION = "- uses: docker/build-push-action@v6\n  with: {%s}"
_API = {"api/requirements-api.txt": "flask\n", "api/server.py": ""}
_GITLAB = "web:\n  script:\n    - /kaniko/executor --context $CI_PROJECT_DIR[[ => /api]] --dockerfile api/Dockerfile\n"
_COPY_API = f"{SLIM} | COPY requirements-api.txt server.py ./"


@pytest.mark.parametrize(
    "twins",
    [
        Twins(f"{SLIM} | COPY requirements.txt .", "`*.txt`", {".dockerignore": "*.txt\n[[ => !requirements.txt]]"}),
        Twins(f"{SLIM} | COPY app app", "!app", {".dockerignore": "*\n![[src => app]]\n"}),
        Twins(f"{SLIM} | COPY app/main.py .", "", {".dockerignore": "[[**/*.py => *.py]]"}),
        Twins(f"{SLIM} | COPY README.md .", "", {".dockerignore": "[[!README.md\n*.md => *.md\n!README.md]]"}),
        Twins(f"{SLIM} | COPY app app", "", {".dockerignore": "app", "Dockerfile.dockerignore": "[[app => src]]"}),
        Twins(f"{NODE} | COPY dist dist", "", {".dockerignore": "[[dist => src]]", **ci("docker build .")}),
        Twins(f"{SLIM} | COPY app app | COPY requirement[[ => s]].txt .", "Did you mean `requirements.txt`"),
        Twins(f"{SLIM} | COPY [[settings => app]] .", "`settings`", ci("docker build .")),
        Twins(f"{SLIM} | COPY [[backend/ => ]]package*.json ./", "", ci("docker build .")),
        Twins(f"{SLIM} | RUN --mount=type=bind,source=[[poetry => uv]].lock,target=l true", "", ci("docker build .")),
        Twins(f"{SLIM} | COPY app app | COPY [[settings.yaml => start.sh]] .", "probably", severity="warning"),
        *(
            Twins(_COPY_API, "Build with `api`", {**_API, **files}, path="api/Dockerfile")
            for files in (
                ci("docker build -f api/Dockerfile [[. => api]]"),
                ci(_ACTION % "file: api/Dockerfile, context: [[. => ./api]]"),
                {".gitlab-ci.yml": _GITLAB},
                {"gate.yaml": "services: {api: {dockerfile: api/Dockerfile, context: [[. => api]]}}"},
                {"compose.yaml": "services: {api: {build: [[{context: ., dockerfile: api/Dockerfile} => api]]}}"},
            )
        ),
        Twins(
            f"{SLIM} | COPY [[../app => server.py]] .", "outside", ci("docker build api") | _API, path="api/Dockerfile"
        ),
        Twins(
            f"{NODE} | COPY package*.json ./",
            "Build with `web`",
            {"package.json": None, "package-lock.json": None, "web/package.json": "{}"}
            | ci("docker build -f web/Dockerfile [[. => web]]"),
            path="web/Dockerfile",
        ),
        Twins(_COPY_API, "`api/Dockerfile`", ci("docker build [[. => api]]") | _API, path="api/Dockerfile"),
    ],
)
def test_missing_source(twins):
    twins.check("image/missing-source")


def test_shows_the_copy_the_pattern_and_the_build():
    [finding] = Twins(f"{SLIM} | COPY app app", "", {".dockerignore": "# tests\napp\n", **ci("docker build .")}).found()
    assert places(finding) == ["Dockerfile:3", ".dockerignore:2", ".github/workflows/deploy.yml:8"]


@pytest.mark.parametrize(
    "twins",
    [
        Twins(f"{ALPINE} AS builder | {ALPINE} | COPY --from=[[build => builder]] /etc /x", "Did you mean `builder`"),
        Twins(f"{ALPINE}[[ =>  AS build]] | {ALPINE} | COPY --from=build /etc /x", "AS build"),
        Twins(f"{ALPINE} AS api | {ALPINE} | COPY --from=[[1 => 0]] /etc /x", "not finished"),
        Twins(f"{ALPINE} AS a | {ALPINE} | COPY --from=[[2 => 0]] /etc /x", "no stage"),
        Twins(f"{ALPINE} AS a | {ALPINE} AS b | COPY --from=[[c => a]] /etc /x | FROM b AS c", "not finished"),
        Twins(f"{ALPINE} AS base | FROM [[basee => Base]]", "Did you mean `base`"),
        Twins(f"{ALPINE} AS deps | {ALPINE} | RUN --mount=from=[[dep => deps]],target=/x true", "`deps`"),
        Twins(f"{ALPINE} | COPY --from=assets /a /a", "", ci("docker build [[ => --build-context assets=app]] .")),
        Twins(f"{ALPINE} AS production", "target", ci("docker build -t web --target [[prod => production]] .")),
        Twins(f"{ALPINE} | ARG V=0.5 | COPY --from=ghcr.io/astral-sh/uv:[[${{V}} => 0.5]] /uv /bin/", "no variable"),
    ],
)
def test_unknown_stage(twins):
    twins.check("image/unknown-stage")


@pytest.mark.parametrize(
    "outline",
    [
        f"{GO} | COPY . . | RUN go build -o /api ./cmd/server | FROM scratch | COPY --from=0 /[[server => api]] /",
        f"{GO} | COPY . . | RUN go build ./cmd/server | FROM scratch | COPY --from=build [[ => /src/]]server /server",
        f"{NODE} | COPY . . | RUN npm ci && npm run build | {NODE} | COPY --from=0 /app/[[build => dist]] dist",
        f"{NODE} | COPY . . | RUN npm ci | {NODE} | COPY --from=0 [[/usr/src => ]]/app/node_modules node_modules",
        f"{SLIM} | RUN python -m venv /opt/venv | {SLIM} | COPY --from=0 [[ => /opt]]/venv /opt/venv",
        f"{SLIM} | RUN pip install [[ => --user]] flask | {SLIM} | COPY --from=0 /root/.local /root/.local",
        f"{SLIM} | RUN pip install [[ => --prefix=/install]] flask | {SLIM} | COPY --from=0 /install /usr/local",
        f"{SLIM} | COPY [[start.sh => .]] . | {SLIM} | COPY --from=0 /app/app app",
    ],
)
def test_never_made(outline):
    Twins(outline, "to copy").check("image/never-made")


@pytest.mark.parametrize(
    ("script", "path", "settings"),
    [
        ("tsc -b && vite build", "[[build => dist]]", {}),
        ("vite build", "build", {"vite.config.js": "export default {[[ => build: {outDir: 'build'}]]}"}),
        ("vite build", "[[../usr/src/app/ => ]]dist", {}),
        ("react-scripts build", "[[dist => build]]", {}),
        ("next build", ".next/standalone", {"next.config.js": "module.exports = {[[ => output: 'standalone']]}"}),
    ],
)
def test_a_bundler_makes_its_own_folder(script, path, settings):
    outline = f"{NODE} | COPY . . | RUN npm ci && npm run build | {ALPINE} | COPY --from=0 /app/{path} /site"
    package = json.dumps({"scripts": {"build": script}})
    Twins(outline, "to copy", {"package.json": package, **settings}).check("image/never-made")


_POETRY = (
    '[tool.poetry]\nname = "app"\nreadme = "README.md"\n[build-system]\nbuild-backend = "poetry.core.masonry.api"\n'
)
_GO_BUILD = "COPY cmd cmd | RUN go build -o /api ./cmd/server"
_GO_CODE = {
    "cmd/server/main.go": 'package main\n\nimport (\n\t"fmt"\n\t"shop/db"\n)\n',
    "db/db.go": 'package db\n\nimport _ "github.com/lib/pq"\n',
}
_UV = f"{SLIM} | COPY --from=ghcr.io/astral-sh/uv:0.5 /uv /bin/"


@pytest.mark.parametrize(
    "twins",
    [
        Twins(f"{SLIM} | [[ => COPY requirements.txt . | ]]RUN pip install -r requirements.txt | COPY . .", "before"),
        Twins(f"{SLIM} | COPY requirements.txt [[/tmp/ => .]] | RUN python -m pip install -r requirements.txt"),
        Twins(
            f"{SLIM} | COPY . . | RUN pip install -r requirements.txt", "through", {".dockerignore": "[[*.txt => x]]"}
        ),
        Twins(
            f"{SLIM} | COPY lists/[[prod => *]].txt ./ | RUN pip install -r prod.txt",
            "/app/base.txt",
            {"lists/prod.txt": "-r base.txt\n", "lists/base.txt": "flask\n"},
        ),
        Twins(f"{SLIM} | COPY app app | COPY pyproject.toml [[ => README.md]] ./ | RUN pip install .", "README.md"),
        Twins(f"{SLIM} | COPY pyproject.toml README.md ./ | [[ => COPY app app | ]]RUN pip install .", "`/app/app`"),
        Twins(f"{GO} | COPY . . | RUN go build -o /api [[. => ./cmd/server]]", "Go files in `/src`"),
        Twins(f"{GO} | COPY go.mod [[ => cmd/server/*.go]] ./ | RUN go build", "Go files in `/src`"),
        Twins(f"{NODE} | COPY package[[ => *]].json ./ | RUN npm ci", "package-lock.json"),
        Twins(f"{NODE} | COPY package*.json ./ | RUN npm [[ci => install]]", "Commit it", {"package-lock.json": None}),
        Twins(f"{NODE} | COPY package*.json [[ => tsconfig.json]] ./ | RUN npm ci && npm run build", "tsconfig.json"),
        Twins(f"{_UV} | COPY pyproject.toml [[ => uv.lock]] ./ | RUN uv sync --frozen --no-install-project", "uv.lock"),
        Twins(f"{_UV} | COPY pyproject.toml uv.lock ./ | RUN uv sync --locked [[ => --no-install-project]]", "README"),
        *(
            Twins(f"{SLIM} | RUN pip install {outline}", says, {"pyproject.toml": _POETRY})
            for outline, says in (
                ("poetry | COPY pyproject.toml . | RUN poetry install [[ => --no-root]]", "README.md"),
                ("poetry==[[2.1.1 => 1.8.5]] | COPY pyproject.toml README.md ./ | RUN poetry install", "/app/app"),
            )
        ),
        Twins(f"{GO} | [[ => COPY go.mod go.sum ./ | ]]RUN go mod download | COPY . .", "go.mod"),
        Twins(f"{GO} | COPY . . | RUN go build -o /api ./cmd/[[api => server]]", "/src/cmd/api"),
        Twins(f"{GO} | COPY go.mod [[ => go.sum]] ./ | COPY db db | {_GO_BUILD}", "go.sum", _GO_CODE),
        Twins(f"{GO} | COPY go.* ./ | [[ => COPY db db | ]]{_GO_BUILD}", "/src/db", _GO_CODE),
        Twins(f"{SLIM} | COPY start.sh . | RUN chmod +x [[/ => ]]start.sh", "`/start.sh`"),
    ],
)
def test_not_copied(twins):
    twins.check("image/not-copied")


@pytest.mark.parametrize(
    ("outline", "beside"),
    [
        (f"{SLIM} | COPY app app | COPY .npmrc* optional?.txt ./", ci("docker build .")),
        (f"{SLIM} | COPY app app | COPY server.conf .", {".gitignore": "*.conf"}),
        (f"{SLIM} | COPY app app | COPY target/api.jar dist ./", ci("docker build .")),
        (f"{SLIM} | COPY api .", ci("go build -o api ./cmd/server", "docker build .")),
        (f"{SLIM} | COPY site .", ci("- uses: actions/download-artifact@v4\n  with: {path: site}", "docker build .")),
        (f"{SLIM} | COPY pins.txt .", {"Makefile": "image:\n\tpoetry export > pins.txt\n\tdocker build .\n"}),
        (f"{SLIM} | COPY . . | RUN pip install -r pins.txt", ci("uv export -o pins.txt", "docker build .")),
        (f"{SLIM} | COPY ../app app | ADD https://example.com/a.txt .", ci("docker build .")),
        (f"{SLIM} | COPY app app", {".dockerignore": "app\n!app/main.py\n"}),
        (f"{ALPINE} AS unused | COPY gone.py . | {SLIM}", ci("docker build .")),
        (f"{SLIM} | COPY app app | COPY config.toml .", {"config.toml.example": ""}),
        (f"{ALPINE} AS compose | {ALPINE} | COPY --from=composer:2 /a /a | COPY --from=busybox /bin /b", {}),
        (f"{ALPINE} AS nginx-build | {ALPINE} | COPY --from=nginx /a /a", {}),
        (f"{SLIM} | COPY . . | RUN python app/main.py | {SLIM} | COPY --from=0 /anything /a", {}),
        (f"{SLIM} | RUN echo flask > r.txt && pip install -r r.txt", {}),
        (f"{SLIM} | RUN if [ -f dev.txt ]; then pip install -r dev.txt; fi; pip install -r dev.txt || true", {}),
        (f"{SLIM} | RUN --mount=type=bind,source=requirements.txt,target=r.txt pip install -r r.txt", {}),
        (f"{NODE} | COPY . . | WORKDIR /app/src | RUN npm ci", {}),
        (f"{NODE} | COPY . . | RUN npm ci --omit=dev", {"package.json": '{"scripts": {"prepare": 5}}'}),
        (f"{NODE} | COPY . . | RUN npm ci && npm run build", {"package.json": "[1]", "package-lock.json": "?"}),
        (f"{SLIM} | COPY . . | RUN pip install .", {"pyproject.toml": "[build-system]\nbuild-backend = 1\n"}),
        ("FROM registry.example.com/base:1 | RUN pip install -r requirements.txt", {}),
    ],
)
def test_passes(outline, beside):
    assert Twins(outline, "", beside).found() == []
