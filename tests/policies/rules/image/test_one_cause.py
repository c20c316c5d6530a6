"""Whole checks: a fault is reported by one rule, and what works by none."""

import pytest

from tests.policies.rules.image.support import PROJECT, PYTHON, dockerfile
from tests.support import checked, rules_of

POETRY = "BUILD | RUN pip install poetry && poetry install --no-root"
VENV = "BUILD | RUN python -m venv /v && /v/bin/pip install -r requirements.txt | START | ENV PATH=/v/bin:$PATH"
FROM_PROJECT = f"{POETRY} | START | COPY --from=build /srv/.venv .venv | ENV PATH=/srv/.venv/bin:$PATH | SERVE"
IN_PROJECT = {"poetry.toml": "[virtualenvs]\nin-project = true\n"}
OWN_POETRY = "START | RUN python -m venv /p && /p/bin/pip install poetry && /p/bin/poetry install --no-root"
ONLY_VENV = (
    f"BUILD | RUN pip install uv && uv sync | {PYTHON} | WORKDIR /srv | COPY --from=0 /srv/.venv .venv "
    "| ENV PATH=/srv/.venv/bin:$PATH | SERVE"
)
UV_LOCK = "".join(f'[[package]]\nname = "{name}"\nversion = "1"\n' for name in ("flask", "gunicorn", "shop"))
INIT = 'ENTRYPOINT ["/init"]'
NPM = "FROM node:22 | WORKDIR /a | COPY package.json . | RUN npm ci"


@pytest.mark.parametrize(
    ("outline", "beside", "rules"),
    [
        (FROM_PROJECT, {}, ["never-made"]),
        (FROM_PROJECT, IN_PROJECT, []),
        (FROM_PROJECT, {"poetry.toml": "virtualenvs.path = '.'\n"}, []),
        (f"{POETRY} | SERVE", IN_PROJECT, ["user-install-unreachable"]),
        (
            f"{POETRY} | START | COPY --from=0 /usr/local /usr/local | SERVE",
            {"poetry.toml": "virtualenvs.create = false"},
            [],
        ),
        (f"{POETRY} | SERVE", {"poetry.toml": "[virtualenvs]\ncreate = false\n"}, []),
        (f"{OWN_POETRY} | CMD /p/bin/poetry run python shop.py", {}, []),
        (f"{OWN_POETRY} | CMD poetry run python shop.py", {}, ["user-install-unreachable"]),
        (f"{OWN_POETRY} | RUN /p/bin/poetry run python shop.py", {}, []),
        ("START | RUN pip install uv && UV_PROJECT_ENVIRONMENT=$(./prefix) uv sync | SERVE", {"prefix": "\0"}, []),
        (f"{VENV} | COPY --from=builder /v /v | SERVE", {}, ["unknown-stage"]),
        (f"{VENV} | COPY --from=example.com/packages /v /v | SERVE", {}, []),
        (f"{VENV} | RUN --mount=from=deps,source=/v,target=/m cp -a /m /v | SERVE", {}, ["unknown-stage"]),
        (ONLY_VENV, {"uv.lock": UV_LOCK}, ["missing-code"]),
        (f"{ONLY_VENV} | COPY shop.py .", {"uv.lock": UV_LOCK}, []),
        (ONLY_VENV.replace("uv sync", "uv sync && uv pip install shop"), {"uv.lock": UV_LOCK}, []),
        (f"{NPM} | {NPM} | COPY --from=0 /a /a", {"package.json": "{}"}, ["not-copied"]),
        (f"START | ADD https://example.com/tini /init | {INIT}", {}, ["unrunnable-script"]),
        (f"START | ADD --chmod=755 https://example.com/tini /init | {INIT}", {}, []),
        (
            f"START | COPY --chmod=644 drop.sh /init | RUN python -c \"import os; os.chmod('/init', 493)\" | {INIT}",
            {"drop.sh": "#!/bin/sh\n"},
            [],
        ),
    ],
)
def test_rules_that_report(outline, beside, rules):
    report = checked({**PROJECT, "Dockerfile": dockerfile(outline), **beside}, select=["image"])
    assert rules_of(report.findings) == [f"image/{rule}" for rule in rules]


def test_a_wildcard_that_passes_over_an_ignored_file():
    lines = dockerfile(NPM.replace("package.json", "package*.json"))
    files = {"package.json": "{}", "package-lock.json": "{}", ".dockerignore": "*-lock.json\n", "Dockerfile": lines}
    (found,) = checked(files).findings
    assert [at.path for at in found.locations] == ["Dockerfile", ".dockerignore"]
