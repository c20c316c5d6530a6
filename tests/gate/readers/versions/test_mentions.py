import pytest

from gate.readers.versions.spellings import in_image
from policies.model.version import suggested_pins
from tests.support import model_of


@pytest.mark.parametrize(
    ("image", "versions"),
    [
        ("python:3.11.9-slim-bookworm@sha256:abc", {"python": "3.11.9"}),
        ("public.ecr.aws/lambda/python:3.12", {"python": "3.12"}),
        ("ghcr.io/astral-sh/uv:python3.12-bookworm-slim", {"python": "3.12"}),
        ("registry.access.redhat.com/ubi9/python-311", {"python": "3.11"}),
        ("nikolaik/python-nodejs:python3.12-nodejs20", {"python": "3.12", "node": "20"}),
        ("node:iron-alpine3.19", {"node": "20"}),
        ("node:lts", {"node": ""}),
        ("gcr.io/distroless/nodejs22-debian12", {"node": "22"}),
        ("golang:1.22-alpine", {"go": "1.22"}),
        ("eclipse-temurin:8u392-b08-jre", {"java": "8"}),
        ("eclipse-temurin:21.0.4_7-jre", {"java": "21.0.4"}),
        ("maven:3.9-eclipse-temurin-21", {"java": "21"}),
        ("gradle:8.5-jdk17", {"java": "17"}),
        ("postgres", {"postgres": ""}),
        ("postgis/postgis:16-3.4", {"postgres": "16"}),
        ("timescale/timescaledb:2.14.2-pg15", {"postgres": "15"}),
        ("bitnami/postgresql:14.11.0-debian-12-r9", {"postgres": "14.11.0"}),
        ("mysql:8.0-oracle", {"mysql": "8.0"}),
        ("registry.k8s.io/kubectl:v1.31.2", {"kubectl": "1.31.2"}),
        ("kindest/node:v1.30.0", {"kubernetes": "1.30.0"}),
        ("calico/node:v3.28.0", {}),
        ("registry.example.com/shop/node:1.8.0", {}),
        ("prometheuscommunity/postgres-exporter:v0.15.0", {}),
        ("python@sha256:abc", {}),
    ],
)
def test_image(image, versions):
    assert dict(in_image(image)) == versions


@pytest.mark.parametrize(
    ("path", "content", "expected"),
    [
        (".python-version", "# ours\n3.11.9\nmy-virtualenv\n", [("python", "3.11.9", 2)]),
        (".nvmrc", "v20.11.0\n", [("node", "20.11.0", 1)]),
        (".nvmrc", "lts/jod\n", [("node", "22", 1)]),
        (".tool-versions", "golang 1.22.1\njava temurin-21.0.2+13\n", [("go", "1.22.1", 1), ("java", "21.0.2", 2)]),
        ("mise.toml", '[tools]\nnode = "22"\n', [("node", "22", 2)]),
        ("pyproject.toml", '[tool.poetry.dependencies]\nflask = "*"\npython = "^3.11"\n', [("python", "^3.11", 3)]),
        ("pyproject.toml", '[tool.poetry.dependencies]\n[tool.other]\npython = "3.9"\n', []),
        ("setup.py", "setup(\n    python_requires='>=3.9',\n)\n", [("python", ">=3.9", 2)]),
        ("package.json", '{"engines": {\n"npm": "10", "node": ">=20"}}', [("node", ">=20", 2)]),
        ("go.mod", "module x\n\ngo 1.22.0\n", [("go", ">=1.22.0", 3)]),
        ("compose.yaml", "services:\n  db:\n    image: postgres:${PG:-15}-alpine\n", [("postgres", "15", 3)]),
        ("compose.yaml", "services: [\n  image", []),
        ("Dockerfile", "ARG PYTHON=3.12\nFROM python:${PYTHON}-slim\n", [("python", "3.12", 1)]),
        ("Dockerfile", "FROM node:18 AS unused\nFROM python:3.12\n", [("python", "3.12", 2)]),
    ],
)
def test_file(path, content, expected):
    found = model_of({path: content}).versions
    assert [(one.tool, one.value.text, one.value.at.line) for one in found] == expected


def pins(files):
    return {tool: value.text for tool, value in suggested_pins(model_of(files)).items()}


def test_the_suggested_pin_is_the_release_line_of_what_is_deployed():
    compose = "services:\n  db:\n    image: postgres:14.11\n"
    files = {"Dockerfile": "FROM python:3.11.9-slim\n", ".python-version": "3.12\n", "compose.yaml": compose}
    assert pins(files) == {"python": "3.11", "postgres": "14"}


def test_no_pin_is_suggested_where_services_differ_or_the_tag_floats():
    assert pins({"a/Dockerfile": "FROM node:20\n", "b/Dockerfile": "FROM node:22\n"}) == {}
    assert pins({"Dockerfile": "FROM python:3-slim\n"}) == {}
