import pytest

from tests.policies.rules.image.support import dockerfile
from tests.support import checked, findings, places

FASTAPI = {
    "requirements.txt": "fastapi==0.115.6\nuvicorn\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\ndependencies = ["fastapi", "uvicorn"]\n',
    "shop.py": "from fastapi import FastAPI\n\napp = FastAPI()\n",
}
FLASK = {"requirements.txt": "flask\nuvicorn\n", "shop.py": "import flask\n\napp = flask.Flask(__name__)\n"}
DJANGO = {"requirements.txt": "django\nuvicorn\npsycopg[binary]\n", "shop.py": "import django\n\napp = None\n"}
OLD_PYDANTIC = {"requirements.txt": "fastapi==0.95.2\npydantic==1.10.13\nuvicorn\n"}
SLIM, NEWER, ALPINE = "python:3.12-slim", "python:3.13-slim", "python:3.12-alpine"
DISTROLESS, SAME = "gcr.io/distroless/python3-debian12", "python:3.11-slim-bookworm"
SITE = "/usr/local/lib/python3.12/site-packages"
PIP, SERVE = "pip install -r requirements.txt", 'CMD ["uvicorn", "shop:app", "--host=0.0.0.0"]'
MODULE, ARGUMENTS = 'CMD ["python", "-m", "uvicorn", "shop:app"]', 'CMD ["-m", "uvicorn", "shop:app"]'
FROM = "COPY --from=build"
# What the build stage runs, and what the final one does with it.
VENV = f"python -m venv /venv && /venv/bin/{PIP}", f"{FROM} /venv /venv | ENV PATH=/venv/bin:$PATH | {SERVE}"
PREFIX = f"{PIP} --prefix=/install", f"{FROM} /install /usr/local | {SERVE}"
USER = f"{PIP} --user", f"{FROM} /root/.local /root/.local | ENV PATH=/root/.local/bin:$PATH | {SERVE}"
FOLDER = PIP, f"{FROM} {SITE} {SITE} | {MODULE}"
RENAMED = PIP, f"{FROM} {SITE} {SITE.replace('3.12', '3.13')} | {MODULE}"
WHOLE = PIP, f"{FROM} /usr/local /usr/local | {SERVE}"
TARGET = f"{PIP} --target /deps", f"{FROM} /deps /deps | ENV PYTHONPATH=/deps | {MODULE}"
PROJECT = f"{FROM} /srv /srv | ENV PATH=/srv/.venv/bin:$PATH | {SERVE}"
UV = "pip install uv && uv sync", PROJECT
POETRY = "pip install poetry && POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", PROJECT
WHEELS = "pip wheel -r requirements.txt -w /w", f"{FROM} /w /w | RUN pip install /w/* | {SERVE}"
BY_INDEX = WHEELS[0], f"{FROM} /w /w | RUN {PIP} --find-links /w | {SERVE}"
STARTED = VENV[0], f'{FROM} /venv /venv | ENTRYPOINT ["/venv/bin/python", "-m", "uvicorn", "shop:app"]'
POINTED = VENV[0], f"{FROM} /venv /venv | ENV PYTHONPATH=/venv/lib/python3.11/site-packages | {ARGUMENTS}"
UNPOINTED = PREFIX[0], f"{FROM} /install /usr/local | {ARGUMENTS}"
MANAGED = (
    "pip install uv && export UV_PYTHON_INSTALL_DIR=/py && uv python install 3.12 && uv sync",
    f"{FROM} /py /py | {PROJECT}",
)
APT = "RUN apt-get install -y python3 | "


def staged(builder, final, way):
    head = f"FROM {builder} AS build | WORKDIR /srv | COPY . . | RUN {way[0]}"
    return {"Dockerfile": dockerfile(f"{head} | FROM {final} | WORKDIR /srv | COPY . . | {way[1]}")}


def told(files):
    return [(one.severity, one.message) for one in findings("image/foreign-packages", files)]


@pytest.mark.parametrize(
    ("builder", "final", "way", "beside", "says"),
    [
        *((SLIM, NEWER, way, FLASK, "will not find them") for way in (VENV, PREFIX, USER, FOLDER)),
        *((SLIM, NEWER, way, {}, "will not find them") for way in (UV, POETRY)),
        ("ghcr.io/astral-sh/uv:python3.12-bookworm-slim", NEWER, ("uv sync", PROJECT), {}, "will not find them"),
        *((SLIM, ALPINE, way, {}, "glibc and copied") for way in (VENV, PREFIX, USER, FOLDER, TARGET, UV, POETRY)),
        (ALPINE, SLIM, VENV, {}, "musl and copied"),
        (SLIM, ALPINE, VENV, DJANGO, "`psycopg` will fail"),
        *((SLIM, NEWER, way, {}, "compiled for Python 3.12") for way in (TARGET, RENAMED)),
        (SLIM, DISTROLESS, POINTED, {}, "with Python 3.11"),
        (SAME, DISTROLESS, STARTED, FLASK, "`/usr/local/bin/python3`"),
        (SAME, DISTROLESS, UNPOINTED, FLASK, "will not look"),
        (SAME, "debian:bookworm-slim", VENV, FLASK, "`/usr/local/bin/python3`"),
        (SAME, "debian:bookworm-slim", (VENV[0], APT + VENV[1]), FLASK, "`/usr/local/bin/python3`"),
        ("debian:12", SAME, (f"apt-get install -y python3-venv && {VENV[0]}", VENV[1]), FLASK, "`/usr/bin/python3`"),
        (SLIM, SLIM, UV, {".python-version": "3.11\n"}, "uv downloads Python 3.11"),
        (SLIM, SLIM, (UV[0] + " --python 3.13", PROJECT), {}, "uv downloads Python 3.13"),
        (NEWER, NEWER, FOLDER, FLASK, "names Python 3.12"),
        (SLIM, SLIM, RENAMED, FLASK, "names Python 3.13"),
        (SLIM, SLIM, (VENV[0], POINTED[1].replace(ARGUMENTS, MODULE)), FLASK, "names Python 3.11"),
        (SLIM, NEWER, (PIP, FOLDER[1].replace("/site-packages", "")), FLASK, "will not find them"),
        (SLIM, ALPINE, WHEELS, FLASK, "wheels are built"),
        (SLIM, NEWER, WHEELS, {}, "wheels are built"),
    ],
)
def test_python_packages_that_will_not_load(builder, final, way, beside, says):
    [(severity, message)] = told(FASTAPI | beside | staged(builder, final, way))
    assert severity == "error"
    assert says in message


@pytest.mark.parametrize(
    ("builder", "final", "way", "beside"),
    [
        *(("python:3.12.4", SLIM, way, {}) for way in (VENV, PREFIX, USER, FOLDER, TARGET, UV, POETRY, WHEELS)),
        (ALPINE, "python:3.12-alpine3.21", VENV, {}),
        (SLIM, ALPINE, VENV, FLASK),
        (SLIM, ALPINE, VENV, OLD_PYDANTIC),
        *((SLIM, NEWER, way, FLASK) for way in (TARGET, RENAMED)),
        (SLIM, NEWER, WHOLE, {}),
        (SLIM, SLIM, (VENV[0], f"ENV PYTHONPATH=/venv/lib/python3.11/site-packages | {VENV[1]}"), {}),
        (SLIM, NEWER, BY_INDEX, {}),
        (SLIM, NEWER, (VENV[0], f"RUN {PIP} | {SERVE}"), {}),
        (SLIM, NEWER, (UV[0], f"{FROM} /srv /srv | RUN {UV[0]} | ENV PATH=/srv/.venv/bin:$PATH | {SERVE}"), {}),
        (SLIM, "python:3-slim", VENV, {}),
        (SLIM, "registry.example.com/base:7", VENV, {}),
        (SAME, DISTROLESS, POINTED, {}),
        (SLIM, DISTROLESS, POINTED, FLASK),
        ("debian:12-slim", DISTROLESS, (f"apt-get install -y python3-venv && {VENV[0]}", STARTED[1]), {}),
        (SAME, "debian:12", (VENV[0], f"{APT}RUN ln -s /usr/bin/python3 /usr/local/bin/python | {VENV[1]}"), {}),
        (SAME, "debian:12", MANAGED, {}),
        (SAME, NEWER, MANAGED, {}),
        (SLIM, SLIM, UV, {".python-version": "3.12.3\n"}),
        (SLIM, SLIM, UV, {".python-version": "3.11\n", ".dockerignore": ".python-version\n"}),
        (SLIM, SLIM, (UV[0] + " --python /usr/local/bin/python", PROJECT), {".python-version": "3.11\n"}),
        (SLIM, ALPINE, (TARGET[0] + " --platform musllinux_1_2_x86_64 --only-binary :all:", TARGET[1]), {}),
    ],
)
def test_python_packages_that_will(builder, final, way, beside):
    assert told(FASTAPI | beside | staged(builder, final, way)) == []


def test_a_compiled_package_that_nothing_loads_is_a_warning():
    files = FLASK | {"requirements.txt": "flask\nuvicorn\nnumpy\n"} | staged(SLIM, ALPINE, VENV)
    assert [severity for severity, _ in told(files)] == ["warning"]


@pytest.mark.parametrize(
    ("spec", "rule"),
    [
        ("{}", "image/foreign-packages"),
        ('versions: {python: ">=3.11"}', "image/foreign-packages"),
        ('versions: {python: "3.12"}', "version/pin-drift"),
    ],
)
def test_another_python_is_one_finding(spec, rule):
    [found] = checked(FASTAPI | staged(SLIM, NEWER, VENV) | {"gate.yaml": spec}).findings
    assert (found.rule, places(found)[0]) == (rule, "Dockerfile:5")


@pytest.mark.parametrize(
    ("builder", "final", "package", "more", "expected"),
    [
        ("node:22", "node:22-alpine", '"bcrypt": "^5.1.1"', "", ["error"]),
        ("node:22-alpine", "node:22-slim", '"sharp": "^0.33.5"', "", ["error"]),
        ("node:22-alpine", "gcr.io/distroless/nodejs22-debian12", '"sqlite3": "5.1.7"', "", ["error"]),
        ("node:20-slim", "node:22-slim", '"better-sqlite3": "^11.0.0"', "", ["error"]),
        ("node:22", "node:22-alpine", '"bcrypt": "^5.1.1"', "RUN apk add gcompat | ", ["warning"]),
        ("node:22", "node:22-alpine", '"@prisma/client": "^5.22.0"', "", ["error"]),
        ("node:22", "node:22-alpine", '"@prisma/client": "^5.22.0"', "RUN npx prisma generate | ", []),
        ("node:22", "node:22-alpine", '"bcrypt": "^6.0.0"', "", []),
        ("node:22", "node:22-alpine", '"bcryptjs": "^2.4.3"', "", []),
        ("node:20", "node:22-slim", '"bcrypt": "^5.1.1"', "", []),
        ("node:22", "node:22-alpine", '"bcrypt": "^5.1.1"', "RUN npm rebuild bcrypt | ", []),
        ("node:22", "node:22-alpine", '"bcrypt": "^5.1.1"', "RUN npm ci --omit=dev | ", []),
    ],
)
def test_node_addons(builder, final, package, more, expected):
    way = "npm ci", f'{FROM} /srv/node_modules node_modules | {more}CMD ["node", "index.js"]'
    files = {"package.json": f'{{"dependencies": {{"express": "^4", {package}}}}}', "index.js": "", "a.prisma": ""}
    assert [severity for severity, _ in told(files | staged(builder, final, way))] == expected
