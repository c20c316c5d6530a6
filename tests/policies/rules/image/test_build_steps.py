import pytest

from tests.policies.rules.image.twins import ALPINE, GO, NODE, SLIM, Twins

_APT = "apt-get update && apt-get install -y"
_APP = f"{SLIM} | RUN useradd -m app"
_PIP = "COPY requirements.txt . | RUN pip install -r requirements.txt"
_POETRY = "FROM python:3.12 | RUN curl -sSL https://install.python-poetry.org|python3 -"
_HUSKY = {"package.json": '{"scripts": {"prepare": "husky[[ =>  || true]]"}, "devDependencies": {"husky": "9"}}'}
_LOCK = (
    '{"packages": {"node_modules/husky": {[[ => "dependencies": {"typescript": "5"}]]}, "node_modules/typescript": {}}}'
)
_DJANGO = {"manage.py": "import django\n", "app/settings.py": 'STATIC_ROOT = BASE_DIR / "static"\n'}
_COLLECT = "RUN python manage.py collectstatic"
_PROJECT = '[project]\nname = "app"\ndependencies = [\n"Flask",\n"redis",\n"old; python_version < \'3\'",\n]\n'
_LOCKED = '[[package]]\nname = "%s"\nversion = "1"\n'
_CASES = {
    "missing-program": [
        Twins(f"FROM node:22-[[alpine => slim]] | RUN {_APT} curl", "apk add --no-cache"),
        Twins("FROM golang:1.23[[ => -alpine]] | RUN apk add git", "apt-get install -y"),
        Twins("ARG V=alpine | FROM python:3.12-$V | RUN [[useradd => adduser -D]] app", "BusyBox"),
        Twins(f"{ALPINE} | RUN [[ => apk add shadow && ]]groupadd app", "`groupadd`"),
        Twins(f"{ALPINE} | RUN [[ => apk add bash && ]]bash -c true", "`bash`"),
        Twins(f'{ALPINE} | [[ => RUN apk add bash | ]]SHELL ["/bin/bash", "-c"] | RUN true', "/bin/bash"),
        Twins("FROM [[gcr.io/distroless/static:nonroot => busybox]] | RUN mkdir /tmp/a", "/bin/sh"),
        Twins('FROM [[scratch => busybox]] | RUN ["mkdir", "/a"]', "earlier stage"),
        Twins(f"{SLIM} | RUN [[ => {_APT} curl && ]]curl -LsSf https://astral.sh/uv/install.sh|sh", "`curl`"),
        Twins(f"{SLIM} | RUN {_APT} gcc [[ => git]] && git clone https://example.com/a", "`git`"),
        Twins(
            "FROM python:3.12 AS a | RUN pip install poetry | FROM [[python:3.12-slim => a]] | RUN poetry --version",
            "pip",
        ),
        Twins(f"{SLIM} | COPY . . | RUN [[ => pip install uv && ]]uv run app/main.py", "`uv`"),
        Twins(f"{NODE} | COPY . . | RUN [[ => corepack enable && ]]pnpm install", "corepack"),
        Twins(f"{_POETRY} | [[ => ENV PATH=/root/.local/bin:$PATH | ]]RUN poetry --version", "ENV PATH"),
        Twins("FROM [[ubuntu:24.04 => node:22]] | RUN adduser app", "useradd"),
        Twins(f"{SLIM} | {_PIP}", "psycopg2-binary", {"requirements.txt": "psycopg2[[ => -binary]]==2.9.9\n"}),
        Twins(f"{SLIM} | [[ => RUN {_APT} build-essential libpq-dev | ]]RUN pip install psycopg2", "gcc"),
        Twins(
            f"FROM python:3.12[[-slim => ]] | {_PIP}", "git", {"requirements.txt": "a @ git+https://example.com/a\n"}
        ),
        Twins(
            "FROM golang:1.23[[-alpine => ]] | WORKDIR /a | COPY . . | RUN CGO_ENABLED=1 go build ./cmd/server", "cgo"
        ),
        Twins(f"{SLIM} | RUN {_APT} gcc [[ => libpq-dev]] && pip install psycopg2", "pg_config"),
        Twins(f"{SLIM} | {_PIP} | RUN poetry --version", "`poetry`", {"requirements.txt": "[[flask => poetry]]\n"}),
        Twins(f"{ALPINE} | COPY --chmod=[[644 => 755]] start.sh / | RUN /start.sh", "not executable"),
        Twins(f"{ALPINE} | COPY start.sh / | RUN /start.sh", "`bash`", {"start.sh": "#!/bin/[[bash => sh]]\n"}),
        Twins(f"{SLIM} | {_PIP}", "gcc", {"requirements.txt": "mysqlclient[[ => ; os_name == 'nt']]\n"}),
        Twins(f"{SLIM} | RUN [[wget -q a; => ]] echo done", "unnoticed", severity="warning"),
        Twins(f"{NODE} | COPY . . | RUN npm ci && [[ => npx ]]tsc", "npx"),
        Twins(f"{ALPINE} | COPY start.sh / | RUN /start.sh", "CRLF", {"start.sh": "#!/bin/sh[[\r => ]]\n"}),
        Twins(f"{SLIM} | COPY . . | [[ => {_PIP} | ]]{_COLLECT} | {_PIP}", "Django", _DJANGO),
        Twins(
            f"{SLIM} | COPY . . | RUN pip install uv && uv sync | [[ => ENV PATH=/app/.venv/bin:$PATH | ]]{_COLLECT}",
            "Django",
            _DJANGO,
        ),
        Twins("FROM [[gcr.io/distroless/static:nonroot => busybox]] | COPY start.sh / | RUN chmod +x /start.sh"),
    ],
    "needs-root": [
        Twins(f"{_APP} | USER app | RUN mkdir -p /var/log[[/app => ]]", "`/var/log/app`"),
        Twins(f"{_APP}[[ =>  && chown app /app]] | COPY . . | USER app | RUN rm README.md", "`/app`"),
        Twins(f"{_APP} | {_PIP} | COPY [[ => --chown=app]] . . | USER app | {_COLLECT}", "`/app`", _DJANGO),
        Twins(f"{_APP} | USER app | [[ => USER root | ]]RUN {_APT} curl", "only root"),
        Twins(f"{ALPINE} AS base | USER [[1000 => 0]] | FROM base | RUN apk add curl", "only root"),
        Twins("FROM [[nginxinc/nginx-unprivileged => nginx]]:alpine | RUN apk upgrade", "`nginx`"),
        Twins(f"{_APP} | USER app | COPY [[ => --chown=app]] start.sh . | RUN chmod +x start.sh", "belongs to root"),
        Twins(f"{_APP} | COPY . . | [[USER app | => ]] RUN chown -R app /app", "belongs to root"),
        Twins(f"{_APP} | USER app | WORKDIR /home/app | COPY [[ => --chown=app]] . . | RUN chown -R app .", "root"),
        Twins(f"{_APP}[[ =>  && chown app /app]] | USER app | RUN mkdir -p /app/data", "`/app`"),
        Twins(f"{_APP} | USER app | RUN echo 1 > [[/etc => /tmp]]/version", "`/etc/version`"),
        Twins(f"{_APP} | USER app | RUN python -m venv [[/opt => ~]]/venv", "`/opt`"),
        Twins(f"{SLIM} | RUN useradd [[ => -m]] app | USER app | RUN pip install flask", "`/home`"),
        Twins(f"{NODE} | [[ => RUN chown node /app | ]]USER node | COPY --chown=node . . | RUN npm ci", "`/app`"),
        Twins(f"{NODE} | USER node | [[ => ENV NPM_CONFIG_PREFIX=/home/node/.npm | ]]RUN npm i -g pm2", "/usr/local"),
        Twins(
            f"{_APP} && python -m venv /e[[ =>  && chown -R app /e]] | USER app | RUN /e/bin/pip install a", "virtual"
        ),
        Twins(f"{NODE} | COPY . . | RUN npm ci | [[USER node | => ]] RUN npm run build", "`tsc`"),
        Twins(f"{NODE} | [[USER node | => ]] RUN corepack enable", "/usr/local/bin"),
    ],
    "unknown-account": [
        Twins(f"{_APP} | USER [[appuser => app]]", "Did you mean `app`"),
        Twins(f"{SLIM} | USER [[app => 10001]] | RUN true && id", "next `RUN`"),
        Twins(f"{_APP} | FROM [[python:3.12-slim => node:22-slim]] | USER node", "will not start"),
        Twins("FROM [[scratch => gcr.io/distroless/static]] | USER nonroot:nonroot", "`nonroot`"),
        Twins(f"{SLIM} | RUN [[ => useradd app && ]]chown -R app:app /app", "`chown`"),
        Twins(f"{ALPINE} | RUN adduser [[-S => -D]] app && chown app:app /srv", "no group `app`"),
        Twins(f"{ALPINE} | RUN [[ => addgroup -S web && ]]adduser -S -G web app", "no group `web`"),
        Twins(f"{SLIM} | RUN adduser --system [[ => --group]] app | USER app:app", "no group `app`"),
        Twins(f"{SLIM} | USER nobody:[[nobody => nogroup]]", "no group `nobody`"),
        Twins(f"{SLIM} | COPY --chown=[[app => 1000]] . . | RUN useradd app", "to root", severity="warning"),
    ],
    "refused-command": [
        Twins(f"{SLIM} | RUN [[ => apt-get update && ]]apt-get install -y curl", "no package lists"),
        Twins(f"{SLIM} | RUN {_APT} gcc[[ && rm -rf /var/lib/apt/lists/* => ]] | RUN apt-get install -y git", "`git`"),
        Twins(f"{SLIM} | RUN apt-get update && apt-get install [[ => -qy]] curl", "`-y`"),
        Twins("FROM node:22-alpine | RUN addgroup -g [[1000 => 1001]] -S app", "`node`"),
        Twins("FROM ubuntu:[[24.04 => 22.04]] | RUN useradd -u 1000 app", "`ubuntu`"),
        Twins(f"{NODE} | RUN useradd [[node => app]]", "a user `node`"),
        Twins(f"{SLIM} | RUN groupadd app && useradd [[ => -g app]] app", "-g app"),
        Twins("FROM python:3.12-[[slim => alpine]] | RUN adduser -D app", "`-D`"),
        Twins("FROM python:3.12-[[alpine => slim]] | RUN adduser --system --group app", "`--group`"),
        Twins(f"{SLIM} | RUN python -m venv v && [[source => .]] v/bin/activate && pip install flask", "dash"),
        Twins(f"{SLIM} | COPY . . | RUN pip install poetry[[ => ==1.8.5]] && poetry install --no-dev", "--only main"),
        Twins(f"{SLIM} | COPY . . | RUN pip install poetry [[ => poetry-plugin-export]] && poetry export", "export"),
        Twins(f"{SLIM} | RUN pip install uv && uv pip install [[ => --system]] flask", "uv venv"),
        Twins("FROM alpine:[[3.20 => 3.18]] | RUN apk add py3-pip && pip install flask", "externally-managed"),
        Twins(f"{ALPINE} | RUN apk add [[build-essential => build-base]]", "`build-base`"),
        Twins(f"{NODE} | COPY . . | RUN npm ci && npm run [[biuld => build]]", "Did you mean `build`"),
    ],
    "stale-lock": [
        Twins(
            f"{NODE} | COPY . . | RUN npm [[ci => install]]",
            "lacks `typescript`",
            {"package-lock.json": '{"packages": {"node_modules/husky": {}}}'},
        ),
        *(
            Twins(
                f"{SLIM} | COPY . . | RUN pip install {tool} && {tool} {rest}",
                says,
                {"pyproject.toml": _PROJECT, f"{tool}.lock": _LOCKED % "flask" + f"[[ => {_LOCKED % 'redis'}]]"},
            )
            for tool, rest, says in (
                ("uv", "sync --locked", "uv lock"),
                ("uv", "sync --frozen", "built without it"),
                ("poetry", "install --no-root", "lacks `redis`"),
            )
        ),
    ],
    "omitted-tool": [
        Twins(f"{NODE} | COPY . . | RUN npm ci [[--only=production => ]] | RUN npm run build", "`tsc`"),
        Twins(f"{NODE} | ENV NODE_ENV=production | COPY . . | RUN npm ci [[ => --include=dev]] && npx tsc", "`tsc`"),
        Twins(f"{NODE} | COPY . . | RUN yarn install --production[[ => =false]] && yarn build", "`tsc`"),
        Twins(f"{NODE} | COPY . . | RUN npm ci --omit=dev [[ => && npm i -g typescript]] && npm run build", "`tsc`"),
        Twins(f"{NODE} | COPY . . | RUN npm ci --omit=dev && npm run build", "`tsc`", {"package-lock.json": _LOCK}),
        Twins(
            f"{NODE} | COPY . . | RUN npm ci [[--omit=dev => ]] | {NODE} | COPY --from=0 /app/node_modules node_modules"
            " | COPY . . | RUN npm run build"
        ),
        Twins(f"{NODE} | COPY . . | RUN [[ => npm ci && ]]npm run build", "has not installed"),
        Twins(f"{NODE} | COPY . . | RUN npm ci --omit=dev", "--ignore-scripts", _HUSKY),
        Twins(
            f"{SLIM} | COPY . . | RUN pip install poetry && poetry install [[--only main => ]] && poetry run mkdocs",
            "`mkdocs`",
            {"pyproject.toml": '[tool.poetry]\nname = "app"\n[tool.poetry.group.dev.dependencies]\nmkdocs = "*"\n'},
        ),
    ],
}


@pytest.mark.parametrize(("rule", "twins"), [(rule, twins) for rule, cases in _CASES.items() for twins in cases])
def test_fails(rule, twins):
    twins.check(f"image/{rule}")


@pytest.mark.parametrize(
    "outline",
    [
        f"{ALPINE} | RUN if command -v apt-get; then apt-get update; else apk update; fi",
        f"{ALPINE} | RUN (apt-get update && apt-get install -y curl) || apk add curl",
        f"{ALPINE} | RUN wget -q https://example.com/a && unzip a",
        f"{GO} | RUN git clone https://example.com/a && curl -O https://example.com/b && make",
        "ARG VARIANT | FROM python:3.12-${VARIANT} | RUN apk add curl",
        "FROM registry.example.com/base:1 | USER app | RUN poetry --version && curl https://example.com",
        "FROM gcr.io/distroless/base:debug | COPY --from=busybox:musl /bin/sh /bin/sh | RUN true",
        f"{SLIM} | RUN python -m venv /v && /v/bin/pip install poetry | ENV PATH=/v/bin:$PATH | RUN poetry --version",
        f"{SLIM} | RUN {_APT} sudo && useradd app | USER app | RUN sudo apt-get update",
        f"{_APP} | USER app | WORKDIR /srv/new | RUN mkdir data && pip install --user flask",
        f"{_APP} && chmod 777 /app | USER app | RUN touch /app/a && mkdir -p /app /tmp/a",
        f"{_APP} | USER app | RUN --mount=type=cache,target=/cache,uid=1000 touch /cache/a",
        f"{SLIM} | RUN {_APT} redis-server | USER redis",
        f"{SLIM} | RUN {_APT} tor | USER debian-tor",
        f"{SLIM} | RUN echo 'app:x:1000:1000::/:' >> /etc/passwd | USER app",
        f"{_APP} | FROM scratch | COPY --from=0 /etc/passwd /etc/passwd | USER app",
        f"{NODE} | RUN userdel node && useradd -u 1000 app",
        f"{NODE} | RUN getent passwd 1000 || useradd -u 1000 app",
        f"{NODE} | RUN usermod -l app node && groupadd -o -g 1000 app | USER app",
        f"{SLIM} | RUN adduser --group app && adduser --ingroup app app | USER app:app",
        f"{SLIM} | RUN {_APT} gnupg && rm -rf /var/lib/apt/lists/* | RUN apt-get install -y gpgconf",
        f"{SLIM} | RUN apt-get update | RUN apt-get install -y curl",
        f"{SLIM} | RUN apt-get install -y ca-certificates",
        f'{SLIM} | SHELL ["/bin/bash", "-c"] | RUN python -m venv v && source v/bin/activate && pip install flask',
        f"{SLIM} | RUN bash -c 'python -m venv v && source v/bin/activate && pip install flask'",
        f"{SLIM} | RUN pip install uv && uv venv && uv pip install flask",
        f"{NODE} | COPY . . | RUN npm ci && npm run build && npm prune --omit=dev",
        f"{NODE} | COPY . . | RUN npm ci | ENV NODE_ENV=production | RUN npm run build",
    ],
)
def test_passes(outline):
    assert Twins(outline).found() == []
