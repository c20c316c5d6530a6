"""The name of a container image."""

import re
from typing import NamedTuple

_DOCKER_HUB = ("docker.io/", "index.docker.io/", "registry-1.docker.io/", "library/")


class ImageName(NamedTuple):
    repository: str  # with its registry, but for Docker Hub's: `python`, `registry.example.com/shop/orders`
    tag: str = ""
    digest: str = ""

    @classmethod
    def parse(cls, text: str) -> "ImageName":
        name, _, digest = text.strip().partition("@")
        repository, colon, tag = name.rpartition(":")
        if not colon or "/" in tag:
            repository, tag = name, ""
        for prefix in _DOCKER_HUB:
            repository = repository.removeprefix(prefix)
        return cls(repository, tag, digest)

    @property
    def basename(self) -> str:
        return self.repository.rpartition("/")[2]

    @property
    def unmirrored(self) -> str:
        """Its repository, but `nginx` for a mirror of Docker Hub's `nginx` too."""
        return re.sub(r"^.*/library/|^mirror\.gcr\.io/", "", self.repository)


def name_as_written(image: str) -> str:
    """Without its tag or digest. To Kustomize, `docker.io/web` is not `web`."""
    return re.split(r"@|:(?=[^/]*$)", image)[0]
