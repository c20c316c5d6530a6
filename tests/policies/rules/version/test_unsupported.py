import pytest

from tests.policies.rules.version.support import reported, set_up
from tests.support import workflow

PYTHON = {"pyproject.toml": '[project]\nrequires-python = ">=3.11"\n'}
NODE = {"package.json": '{"engines": {"node": ">=20"}}'}
GO = {"go.mod": "go 1.23.0\n"}


def image(base, *lines):
    return {"Dockerfile": "\n".join((f"FROM {base}", "COPY . .", *lines))}


@pytest.mark.parametrize(
    ("files", "severity"),
    [
        (PYTHON | image("python:3.10", "RUN pip install -r requirements.txt"), "error"),
        (PYTHON | image("python:3.10", "RUN uv sync"), "warning"),
        (PYTHON | image("python:3.10", "ENV UV_PYTHON_DOWNLOADS=never", "RUN uv sync"), "error"),
        (PYTHON | workflow(set_up("python", "'3.9'"), "pip install -e ."), "error"),
        (PYTHON | workflow(set_up("python", "'3.9'"), "pytest"), "warning"),
        (PYTHON | {".python-version": "3.10\n"}, "warning"),
        (NODE | image("node:18", "RUN npm ci"), "warning"),
        (NODE | image("node:18", "RUN npm ci") | {".npmrc": "engine-strict=true\n"}, "error"),
        (NODE | image("node:18", "RUN yarn --frozen-lockfile") | {"yarn.lock": "# yarn lockfile v1\n"}, "error"),
        (GO | image("golang:1.22", "RUN go build"), "error"),
    ],
)
def test_outside_the_range(files, severity):
    assert [found[:2] for found in reported(files)] == [("unsupported", severity)]


def test_go_fetches_its_toolchain_where_it_may():
    assert reported(GO | image("golang:1.22", "ENV GOTOOLCHAIN=auto", "RUN go build")) == []
    assert reported(GO | workflow(set_up("go", "'1.22'"), "go test")) == []


def test_a_floating_tag_may_be_inside():
    assert reported(GO | image("golang:1", "RUN go build")) == []
    assert reported({"pyproject.toml": 'requires-python = ">=3.11.4"\n'} | image("python:3.11")) == []


def test_what_also_contradicts_the_pin_is_reported_once():
    files = {**PYTHON, **image("python:3.10"), "gate.yaml": 'versions: {python: "3.11"}'}
    assert reported(files) == [("pin-drift", "error", "Dockerfile:1", "gate.yaml:1")]


@pytest.mark.parametrize(
    ("lines", "severity"),
    [
        ("RUN uv sync\nUSER app", "error"),
        ("RUN uv sync", "warning"),
        ("USER app\nRUN uv sync", "warning"),
        ("ENV UV_PYTHON_INSTALL_DIR=/opt/python\nRUN uv sync\nUSER app", "warning"),
    ],
)
def test_python_that_uv_fetches_has_to_be_readable(lines, severity):
    files = {
        "pyproject.toml": '[project]\nname = "shop"\nrequires-python = ">=3.12"\n',
        "Dockerfile": f"FROM python:3.10\nCOPY . .\n{lines}\n",
    }
    assert [found[:2] for found in reported(files)] == [("unsupported", severity)]


def test_setup_uv_forces_its_version():
    files = workflow('- uses: astral-sh/setup-uv@v5\n  with: {python-version: "3.11"}', "uv run pytest")
    files["pyproject.toml"] = '[project]\nname = "shop"\nrequires-python = ">=3.12"\n'
    assert [found[:2] for found in reported(files)] == [("unsupported", "error")]
