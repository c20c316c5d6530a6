import pytest

from policies.model.base_image import base_image, system_of
from policies.model.source import UNKNOWN


@pytest.mark.parametrize(
    ("reference", "family", "libc", "manager", "has_curl", "user"),
    [
        ("python:3.12", "debian", "glibc", "apt-get", True, ""),
        ("docker.io/library/python:3.12-slim-bookworm", "debian", "glibc", "apt-get", False, ""),
        (f"python:{UNKNOWN}-alpine3.20", "alpine", "musl", "apk", False, ""),
        (f"python:3.12-{UNKNOWN}", "", "", "", None, ""),
        ("python@sha256:0123", "", "", "", None, ""),
        ("registry.example.com/python:3.12-slim", "debian", "glibc", "apt-get", None, ""),
        ("node:10-slim", "debian", "glibc", "apt-get", None, ""),
        ("nginxinc/nginx-unprivileged:1.27-alpine", "alpine", "musl", "apk", None, "101"),
        ("gcr.io/distroless/static-debian12:nonroot", "distroless", "none", "", False, "65532"),
        ("cgr.dev/chainguard/python:latest", "wolfi", "glibc", "", False, "65532"),
        ("registry.access.redhat.com/ubi9/ubi-minimal:9.4", "rhel", "glibc", "microdnf", None, ""),
    ],
)
def test_known(reference, family, libc, manager, has_curl, user):
    image = base_image(reference)
    assert (image.system.family, image.system.libc, image.system.manager) == (family, libc, manager)
    assert (image.has("curl"), image.user) == (has_curl, user)


@pytest.mark.parametrize(
    ("reference", "libc"),
    [
        ("postgres:16-alpine", "musl"),
        ("example.com/base:1", ""),
        ("node:onbuild", ""),
        ("ghcr.io/astral-sh/uv:0.5", ""),
    ],
)
def test_of_any_other_only_the_tag_speaks(reference, libc):
    assert (base_image(reference), system_of(reference).libc) == (None, libc)
