import pytest

from gate.workflows.model import read_model
from tests.support import model_of, reading_of, workflow

PROJECT = {
    "ops/api.docker": "ARG V=1\nFROM alpine:$V AS web\nFROM alpine:$V AS debug\n",
    "api/main.py": "",
}
BUILDS = {
    "command": workflow("docker buildx build --push -f ops/api.docker --target web --build-arg V=2 -t shop/api:1 api"),
    "script": {
        "api/Makefile": "all:\n\tpodman build --file=../ops/api.docker --target=web --build-arg V=2 -t shop/api ."
    },
    "action": workflow("""
        - uses: docker/build-push-action@v6
          with: {context: api, file: ops/api.docker, target: web, build-args: V=2, tags: "shop/api:${{ github.sha }}"}
        """),
    "compose": {
        "compose.yaml": """
            services:
              api:
                image: shop/api:${TAG}
                build: {context: api, dockerfile: ../ops/api.docker, target: web, args: {V: "${V:-2}"}}
            """
    },
    "skaffold": {
        "skaffold.yaml": """
            build:
              artifacts:
                - image: shop/api
                  context: api
                  docker: {dockerfile: ../ops/api.docker, target: web, buildArgs: {V: 2}}
            """
    },
}


@pytest.mark.parametrize("files", BUILDS.values(), ids=BUILDS)
def test_a_build_gives_the_file_context_target_arguments_and_name(files):
    [found] = model_of({**PROJECT, **files}).dockerfiles
    assert (found.path, found.context, found.images) == ("ops/api.docker", "api", ("shop/api",))
    assert (found.final.name, found.final.base.text) == ("web", "alpine:2")


def test_an_argument_on_which_builds_differ_is_unknown():
    steps = (f"docker build -f ops/api.docker --build-arg V={version} -t shop/api ." for version in (2, 3))
    assert model_of({**PROJECT, **workflow(*steps)}).dockerfiles[0].final.base.shown == "alpine:…"


def test_with_no_build_the_context_is_where_the_sources_are():
    files = {"api/ops/Dockerfile": "FROM alpine\nCOPY main.py /", "api/main.py": ""}
    assert model_of(files).dockerfiles[0].context == "api"


def test_usual_names_are_found_and_look_alikes_are_not():
    names = ["Containerfile", "Dockerfile.go", "Dockerfile.prod", "api.Dockerfile", "b/dockerfile"]
    others = {"dockerfile.py": "import os\n", "Dockerfile.md": "FROM here on\n", "Dockerfile.dockerignore": "x\n"}
    model = model_of({**dict.fromkeys(names, "FROM alpine\n"), **others})
    assert ([found.path for found in model.dockerfiles], model.faults) == (names, [])


@pytest.mark.parametrize(
    ("path", "text", "why"),
    [
        ("Dockerfile.j2", "FROM {{ base }}", "template"),
        ("Dockerfile", "FROM alpine\n{% if x %}\n", "template"),
        ("Dockerfile", "# syntax=example.com/frontend\nBAKE it\n", "frontend"),
        ("Dockerfile.common", "RUN true\n", "part of another file"),
    ],
)
def test_what_is_not_yet_a_dockerfile_is_skipped(path, text, why):
    reading = reading_of({path: text})
    assert read_model(reading).faults == []
    assert [why in gap.why for gap in reading.skipped] == [True]
