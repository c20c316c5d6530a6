import pytest

from tests.policies.rules.image.support import first_line, reported
from tests.support import places

REQUIRE = "pip install -r requirements.txt"
FOR_USER = "pip install --user -r requirements.txt"
BUILT = f"BUILD | RUN {FOR_USER} | START | ADDUSER"
ROOT_PATH = "ENV PATH=/root/.local/bin:$PATH"
APP_PATH = "ENV PATH=/home/app/.local/bin:$PATH"
TO_APP = "COPY --from=build --chown=app /root/.local /home/app/.local"
VENV = "RUN python -m venv /opt/venv"
POETRY = "RUN pip install poetry"
POETRY_RUN = 'CMD ["poetry", "run", "python", "shop.py"]'
PIPENV_RUN = 'CMD ["pipenv", "run", "python", "shop.py"]'
GOSU = 'ENTRYPOINT ["sh", "drop.sh"]'
UV = "FROM debian:bookworm-slim | COPY --from=ghcr.io/astral-sh/uv:0.9 /uv /bin/ | WORKDIR /srv | COPY . . | ADDUSER"
IN_VENV = "ENV PATH=/srv/.venv/bin:$PATH"
MAKE_VENV = f"{VENV} && /opt/venv/bin/{REQUIRE}"
MOVE_VENV = f"COPY --from=build /opt/venv /srv/.venv | {IN_VENV}"

# An outline, part of the line to change, and part of the message.
BROKEN = {
    "venv-moved": (f"BUILD | {MAKE_VENV} | START | {MOVE_VENV} | SERVE", "--from", "its old place"),
    "root-then-user": (f"START | ADDUSER | RUN {FOR_USER} | USER app | PYTHON", "--user", "may not enter"),
    "numeric-user": (f"START | RUN {FOR_USER} | {ROOT_PATH} | USER 1234:1234 | SERVE", "--user", "`1234`"),
    "module": (f"START | RUN python3 -m {FOR_USER} | USER nobody | CMD python -m flask --version", "--user", "`flask`"),
    "named": ("START | RUN pip3 install -U --user 'Flask>=2' | USER nobody | PYTHON", "--user", "`flask`"),
    "variable": (f"START | ENV PIP_USER=1 | RUN {REQUIRE} | USER nobody | PYTHON", REQUIRE, "/root/.local"),
    "argument": (
        f"START | ARG HOW=--user | ARG WHO=nobody | RUN {REQUIRE} $HOW | USER $WHO | PYTHON",
        "$HOW",
        "nobody",
    ),
    "config": (f"START | RUN pip config set global.user true | RUN {REQUIRE} | USER nobody | PYTHON", REQUIRE, "/root"),
    "inherited": (f"BUILD | RUN {FOR_USER} | FROM build | USER nobody | PYTHON", "--user", "/root/.local"),
    "server-only-is-shared": (
        "START | RUN pip install gunicorn && pip install --user flask | USER nobody | SERVE",
        "--user",
        "`flask`",
    ),
    "copied-to-root": (
        f"{BUILT} | COPY --from=build --chown=app /root/.local /root/.local | {ROOT_PATH} | USER app | SERVE",
        "--from",
        "may not enter",
    ),
    "chown-stops-short": (
        f"START | ADDUSER | RUN {FOR_USER} && chown -R app /root/.local && chmod -R 755 /root/.local | ENV HOME=/root "
        "| USER app | PYTHON",
        "--user",
        "may not enter",
    ),
    "opened-but-another-home": (
        f"START | ADDUSER | RUN {FOR_USER} && chmod 755 /root | {ROOT_PATH} | USER app | SERVE",
        "--user",
        "`/home/app`",
    ),
    "another-name": (
        f"{BUILT} | COPY --from=build /root/.local /home/appuser/.local | USER app | PYTHON",
        "--from",
        "`/home/app`",
    ),
    "home-elsewhere": (
        f"BUILD | RUN {FOR_USER} | START | RUN useradd -rd /srv app | {TO_APP} | {APP_PATH} | USER app | SERVE",
        "--from",
        "`/srv`",
    ),
    "system-account": (
        f"BUILD | RUN {FOR_USER} | START | RUN adduser --system --group app | {TO_APP} | USER app | PYTHON",
        "--from",
        "/nonexistent",
    ),
    "unlisted-id": (f"{BUILT} | {TO_APP} | USER 20000 | PYTHON", "--from", "`/`"),
    "user-forgotten": (f"{BUILT} | {TO_APP} | {APP_PATH} | SERVE", "--from", "`root`"),
    "home-moved": (f"START | RUN {FOR_USER} | ENV HOME=/srv | PYTHON", "--user", "`/srv`"),
    "fallback-then-root": (f"START | ADDUSER | USER app | RUN {REQUIRE} | USER root | PYTHON", REQUIRE, "/home/app"),
    "fallback-off-path": (f"START | ADDUSER | USER app | RUN {REQUIRE} | SERVE", REQUIRE, "/home/app/.local/bin"),
    "copied-off-path": (f"{BUILT} | {TO_APP} | USER app | SERVE", "--from", "/home/app/.local/bin"),
    "stale-path": (f"{BUILT} | {TO_APP} | {ROOT_PATH} | USER app | SERVE", "--from", "/home/app/.local/bin"),
    "home-is-not-set-for-env": (
        f"START | RUN {FOR_USER} | ENV PATH=$HOME/.local/bin:$PATH | SERVE",
        "--user",
        "/root/.local/bin",
    ),
    "script-linked": (
        f"START | RUN {FOR_USER} && ln -s ~/.local/bin/gunicorn /usr/local/bin/gunicorn | USER nobody | SERVE",
        "--user",
        "may not enter",
    ),
    "gosu": (f"START | ADDUSER | RUN {FOR_USER} | {GOSU} | PYTHON", "--user", "`app`"),
    "target": (f"START | RUN {REQUIRE} --target /deps | PYTHON", "--target", "/deps"),
    "prefix": (f"START | RUN {REQUIRE} --prefix=/deps | ENV PATH=/deps/bin:$PATH | SERVE", "--prefix", "/deps"),
    "venv-off-path": (f"START | {VENV} && /opt/venv/bin/{REQUIRE} | SERVE", "venv", "/opt/venv/bin"),
    "venv-activated-for-one-step": (
        f"START | {VENV} | RUN . /opt/venv/bin/activate && {REQUIRE} | PYTHON",
        REQUIRE,
        "/opt",
    ),
    "venv-made-too-late": (
        f"START | RUN {REQUIRE} | {VENV} | ENV PATH=/opt/venv/bin:$PATH | PYTHON",
        REQUIRE,
        "not look",
    ),
    "venv-in-root": (
        f"START | RUN python -m venv ~/venv | ENV PATH=/root/venv/bin:$PATH | RUN {REQUIRE} | USER nobody | SERVE",
        REQUIRE,
        "/root/venv",
    ),
    "pipx": (
        "START | RUN pip install pipx && PIPX_BIN_DIR=/usr/local/bin pipx install cowsay | USER nobody "
        "| CMD cowsay -t a",
        "pipx",
        "may not enter",
    ),
    "uv-tool": (
        f"START | RUN pip install uv && uv tool install cowsay | {ROOT_PATH} | USER nobody | CMD cowsay -t a",
        "uv tool",
        "may not enter",
    ),
    "uv-sync-off-path": ("START | RUN pip install uv && uv sync | SERVE", "uv sync", "/srv/.venv/bin"),
    "uv-python": (f"{UV} | RUN uv sync | {IN_VENV} | USER app | SERVE", "uv sync", "/root/.local/share/uv/python"),
    "poetry": (
        f"START | ADDUSER | {POETRY} | RUN poetry install --no-root | USER app | {POETRY_RUN}",
        "--no-root",
        "/root",
    ),
    "poetry-without-run": (f"START | {POETRY} | RUN poetry install --no-root | PYTHON", "--no-root", "virtualenvs"),
    "poetry-itself": (
        f"START | RUN curl -sSL https://install.python-poetry.org |python3 - | {ROOT_PATH} | USER nobody "
        f"| {POETRY_RUN}",
        "curl",
        "`poetry`",
    ),
    "pipenv": (
        f"START | ADDUSER | RUN pip install pipenv | RUN pipenv install | USER app | {PIPENV_RUN}",
        "RUN pipenv",
        "/root",
    ),
    "npm-prefix": (
        "FROM node:22 | RUN npm config set prefix ~/.npm-global && npm i -g pm2@5 "
        "| ENV PATH=/root/.npm-global/bin:$PATH "
        "| USER node | CMD pm2-runtime app.js",
        "npm i",
        "/root/.npm-global",
    ),
    "yarn-global": (
        "FROM node:22-alpine | USER node | RUN yarn global add serve | CMD serve",
        "yarn",
        "/home/node/.yarn/bin",
    ),
    "nvm": (
        "FROM debian:12 | RUN . ~/.nvm/nvm.sh && nvm install 22.1.0 "
        "| ENV PATH=/root/.nvm/versions/node/v22.1.0/bin:$PATH "
        "| USER nobody | CMD node app.js",
        "nvm install",
        "/root/.nvm",
    ),
    "go": (
        "FROM alpine:3.20 | RUN apk add go && go install example.com/cmd/goose/v3@latest | ENV PATH=/root/go/bin:$PATH "
        "| USER nobody | CMD goose up",
        "go install",
        "/root/go",
    ),
    "cargo": (
        "FROM debian:12 | ENV PATH=/root/.cargo/bin:$PATH | RUN cargo install miniserve | USER nobody | CMD miniserve",
        "cargo install",
        "/root/.cargo",
    ),
}

WORKING = {
    "venv-moved-module": f"BUILD | {MAKE_VENV} | START | {MOVE_VENV} | CMD python -m gunicorn --check-config shop:app",
    "venv-moved-mended": f"BUILD | {MAKE_VENV} | RUN sed -i '1s,/opt/venv,/srv/.venv,' /opt/venv/bin/gunicorn | START "
    f"| {MOVE_VENV} | SERVE",
    "venv-moved-linked": f"BUILD | {MAKE_VENV} | START | {MOVE_VENV} | RUN ln -s /srv/.venv /opt/venv | SERVE",
    "shared": f"START | ADDUSER | RUN {REQUIRE} | USER app | SERVE",
    "root-throughout": f"START | RUN {FOR_USER} | {ROOT_PATH} | SERVE",
    "root-by-number": f"START | RUN {FOR_USER} | USER 0:0 | PYTHON",
    "back-to-root": f"START | RUN {FOR_USER} | USER nobody | RUN true | USER root | PYTHON",
    "same-user": f"START | ADDUSER | USER app | {APP_PATH} | RUN {FOR_USER} | SERVE",
    "same-user-by-number": f"START | ADDUSER | USER app | RUN {REQUIRE} | USER 10001 | PYTHON",
    "first-free-id": f"START | RUN useradd -m app | USER app | RUN {REQUIRE} | USER 1000 | PYTHON",
    "module-needs-no-path": f"START | ADDUSER | USER app | RUN {FOR_USER} | CMD python -m flask --version",
    "full-path": f"START | ADDUSER | USER app | RUN {FOR_USER} | CMD /home/app/.local/bin/flask --version",
    "tilde": f"START | ADDUSER | USER app | RUN {FOR_USER} | CMD ~/.local/bin/flask --version",
    "path-set-at-start": f"START | RUN {FOR_USER} | CMD export PATH=$HOME/.local/bin:$PATH && flask --version",
    "copied-home": f"{BUILT} | {TO_APP} | {APP_PATH} | USER app | SERVE",
    "copied-home-by-variable": f"{BUILT} | ENV HOME=/data | COPY --from=0 /root/.local $HOME/.local/ | USER 5 | PYTHON",
    "copied-to-system": f"{BUILT} | COPY --from=build /root/.local /usr/local | USER app | SERVE",
    "copied-to-user-base": f"{BUILT} | COPY --from=build /root/.local /py | ENV PYTHONUSERBASE=/py | USER app | PYTHON",
    "copied-to-python-path": f"{BUILT} | COPY --from=build /root/.local /py "
    "| ENV PYTHONPATH=/py/lib/python3.11/site-packages "
    "| USER app | PYTHON",
    "system-account-with-home": f"BUILD | RUN {FOR_USER} | START | RUN adduser --system --home /home/app app "
    f"| {TO_APP} "
    "| USER app | PYTHON",
    "user-base": f"START | ENV PYTHONUSERBASE=/py PATH=/py/bin:$PATH | RUN {FOR_USER} | USER nobody | SERVE",
    "home-set-first": f"START | ENV HOME=/srv | RUN {FOR_USER} | USER nobody | PYTHON",
    "root-opened": f"START | RUN {FOR_USER} && chmod a+x $HOME | ENV HOME=/root | USER nobody | PYTHON",
    "root-handed-over": f"START | RUN {FOR_USER} && useradd -d /root app && chown -R app /root | USER app | PYTHON",
    "moved": f"START | ADDUSER | RUN {FOR_USER} && mv /root/.local /home/app/ | {APP_PATH} | USER app | SERVE",
    "copied-by-cp": f"START | RUN {FOR_USER} && cp -r /root/.local/* /usr/local/ | USER nobody | SERVE",
    "copied-by-cp-dot": f"START | RUN {FOR_USER} && cp -a /root/.local/. /usr/local | USER nobody | SERVE",
    "installed-by-su": f"START | ADDUSER | RUN su app -c '{FOR_USER}' | USER app | PYTHON",
    "installed-by-gosu": f"START | ADDUSER | RUN gosu app {FOR_USER} | {GOSU} | PYTHON",
    "build-tool": f"START | RUN pip install --user cowsay && ~/.local/bin/cowsay -t a && {REQUIRE} | USER nobody "
    "| SERVE",
    "build-tools-file": "START | RUN pip install --user -r requirements-dev.txt | USER nobody | CMD python plain.py",
    "installed-twice": f"BUILD | RUN {FOR_USER} | START | RUN {REQUIRE} | COPY --from=0 /root/.local /root/.local "
    "| USER nobody | SERVE",
    "installed-at-start": f"START | ADDUSER | RUN {FOR_USER} | USER app | CMD {FOR_USER} && python shop.py",
    "standard-library": f"START | RUN {FOR_USER} | USER nobody | CMD python -m json.tool --help",
    "venv": f"START | {VENV} | ENV PATH=/opt/venv/bin:$PATH | RUN {REQUIRE} | USER nobody | SERVE",
    "venv-of-a-user": "START | ADDUSER | USER app | RUN python -m venv ~/v | ENV PATH=/home/app/v/bin:$PATH "
    f"| RUN {REQUIRE} | SERVE",
    "venv-by-path": f"START | {VENV} && /opt/venv/bin/python -m {REQUIRE} | CMD /opt/venv/bin/python shop.py",
    "venv-activated-at-start": f"START | {VENV} && /opt/venv/bin/{REQUIRE} "
    "| CMD . /opt/venv/bin/activate && flask --version",
    "venv-script-linked": "START "
    f"| {VENV} && /opt/venv/bin/{REQUIRE} && ln -s /opt/venv/bin/gunicorn /usr/local/bin | SERVE",
    "venv-sees-system": f"START | RUN {REQUIRE} | {VENV} --system-site-packages | ENV PATH=/opt/venv/bin:$PATH "
    "| PYTHON",
    "target": f"START | RUN {REQUIRE} -t /deps | ENV PYTHONPATH=/deps PATH=/deps/bin:$PATH | USER nobody | SERVE",
    "target-beside-the-code": f"START | RUN {REQUIRE} -t . | PYTHON",
    "pipx": "START | ENV PIPX_HOME=/opt/pipx PIPX_BIN_DIR=/usr/local/bin | RUN pip install pipx && pipx install cowsay "
    "| USER nobody | CMD cowsay -t a",
    "uv-sync": f"START | RUN pip install --user uv && ~/.local/bin/uv sync | {IN_VENV} | USER nobody | SERVE",
    "uv-system": f"START | RUN pip install uv && uv {REQUIRE} --system | USER nobody | SERVE",
    "uv-project-environment": "START | ENV UV_PROJECT_ENVIRONMENT=/usr/local "
    "| RUN pip install uv && uv sync --inexact | SERVE",
    "uv-run": "START | RUN pip install uv && uv sync | CMD uv run python shop.py",
    "uv-python": f"{UV} | ENV UV_PYTHON_INSTALL_DIR=/python | RUN uv sync | {IN_VENV} | USER app | SERVE",
    "poetry-run": f"START | {POETRY} && poetry install --no-root | {POETRY_RUN}",
    "poetry-no-venv": f"START | {POETRY} && poetry config virtualenvs.create false && poetry install --no-root "
    "| USER nobody | SERVE",
    "poetry-in-project": f"START | ENV POETRY_VIRTUALENVS_IN_PROJECT=1 | {POETRY} && poetry install --no-root "
    f"| {IN_VENV} "
    "| USER nobody | SERVE",
    "pipenv-run": f"START | RUN pip install pipenv && pipenv install | {PIPENV_RUN}",
    "pipenv-system": "START | RUN pip install pipenv && pipenv lock && pipenv install --system | USER nobody | PYTHON",
    "unknown-user": f"START | ARG WHO | RUN {FOR_USER} | USER $WHO | PYTHON",
    "linked-copy-opens-root": f"{BUILT} | COPY --link --from=build /root/.local /root/.local | ENV HOME=/root "
    "| USER app | PYTHON",
    "login-shell": f'START | ADDUSER | USER app | RUN {FOR_USER} | CMD ["bash", "-lc", "gunicorn shop:app"]',
    "user-of-the-base": f"BUILD | RUN {FOR_USER} | FROM example.com/base | {TO_APP} | COPY . . | PYTHON",
    "poetry-linked": f"START | {POETRY} && poetry install && ln -s $(poetry env info -p) .venv | {IN_VENV} | SERVE",
    "system-package": "FROM debian:12 | RUN apt-get install -y slapd | CMD /usr/sbin/slapd",
    "npm-global": "FROM node:22 | RUN npm install -g pm2 | USER node | CMD pm2-runtime app.js",
    "go-image": "FROM golang:1.23 | RUN go install example.com/goose@latest | USER nobody | CMD goose up",
    "rust-image": "FROM rust:1 | RUN cargo install miniserve | USER nobody | CMD miniserve",
    "cargo-moved": "FROM debian:12 | RUN cargo install miniserve && mv ~/.cargo/bin/miniserve /usr/bin "
    "| USER nobody | CMD miniserve",
}

DOUBTFUL = {
    "unknown-base": f"FROM example.com/base:1 | COPY . . | RUN {FOR_USER} | USER 1001 | PYTHON",
    "unknown-step": f"START | RUN {FOR_USER} | RUN curl https://example.com/setup |sh | USER nobody | PYTHON",
    "no-command": f"START | RUN {FOR_USER} | USER nobody",
    "nothing-imported": f"START | RUN {FOR_USER} | USER nobody | CMD python plain.py",
}


@pytest.mark.parametrize(("outline", "line", "words"), BROKEN.values(), ids=BROKEN)
def test_blocks(outline, line, words):
    [finding] = reported(outline)
    assert (finding.rule, finding.severity) == ("image/user-install-unreachable", "error")
    assert line in first_line(outline, finding)
    assert words in finding.message


@pytest.mark.parametrize("outline", WORKING.values(), ids=WORKING)
def test_stays_quiet(outline):
    assert reported(outline) == []


@pytest.mark.parametrize("outline", DOUBTFUL.values(), ids=DOUBTFUL)
def test_only_warns_when_it_cannot_be_sure(outline):
    assert [finding.severity for finding in reported(outline)] == ["warning"]


def test_shows_the_copy_the_install_the_user_and_the_command():
    [finding] = reported(BROKEN["copied-to-root"][0])
    assert places(finding) == ["Dockerfile:9", "Dockerfile:4", "Dockerfile:11", "Dockerfile:12"]
    assert "/home/app/.local" in finding.fix
