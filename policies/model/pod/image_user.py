"""The user that a container's image names."""

import re
from typing import NamedTuple

from policies.model.base_image import base_image
from policies.model.image_name import ImageName
from policies.model.node import Node
from policies.model.pod.confinement import Confinement
from policies.model.process import Process
from policies.model.source import Location, Value

# Public images beyond the base images. Most of these start as root and then change to a user of their own.
_OF_ROOT = (
    "redis postgres mysql mariadb mongo rabbitmq httpd caddy traefik wordpress tomcat bash docker openjdk maven "
    "amazoncorretto valkey/valkey postgis/postgis pgvector/pgvector amazon/aws-cli alpine/git alpine/k8s"
)
_USERS = {
    **dict.fromkeys(_OF_ROOT.split(), ""),
    **dict.fromkeys(("prom/prometheus", "prom/alertmanager", "prom/node-exporter"), "nobody"),
    "haproxy": "haproxy",
    "curlimages/curl": "curl_user",
}
# A company's own `python:3.12-slim` may be hardened, so only these are taken at their word.
_PUBLISHERS = r"[^/]+|(?:.*/)?library/[^/]+|.*\b(?:mirror\.gcr\.io|distroless|chainguard|astral-sh|redhat|nginxinc)\b.*"


class ImageUser(NamedTuple):
    name: str  # a name or an id, without the group; empty for root by default
    at: Location  # its `USER` line, or else where the image is named
    is_inherited: bool  # no line of the repository picks it
    is_sure: bool = True


def base_of(process: Process) -> Node | Value:
    """The image that the container runs, or that its Dockerfile starts from."""
    if process.dockerfile:
        return process.dockerfile.final.base
    assert process.deployed
    return process.deployed.container["image"]


def base_name(process: Process) -> str:
    return ImageName.parse(base_of(process).text).unmirrored


def is_nginx(process: Process) -> bool:
    return base_name(process) in ("nginx", "nginxinc/nginx-unprivileged")


def starts_nginx(process: Process) -> bool:
    """On its own image, and with the configuration in its usual place."""
    stage = process.dockerfile.final if process.dockerfile else None
    if not (process.command or process.args or (stage and (stage.cmd or stage.entrypoint))):
        return is_nginx(process)
    runs = (one for one in process.script.commands if one.program == "nginx")
    return is_nginx(process) and any(not {"-t", "-s", "-v", "-c", "-p"} & set(one.args) for one in runs)


def image_user(confinement: Confinement) -> ImageUser | None:
    """None when it is not known."""
    dockerfile, image = confinement.process.dockerfile, confinement.container["image"]
    if not dockerfile:
        user = None if confinement.is_unknown(image) else _of_public(image.text)
        # A publisher may change a name to its id in any release.
        return None if user is None or not _is_published(image.text) else ImageUser(user, image.at, True, not user)
    base, own = dockerfile.final.base, dockerfile.final.user
    if own and own.at[:2] != base.at[:2]:
        name = own.text.partition(":")[0]
        return ImageUser(name, own.at, False) if name and own._replace(text=name).known else None
    user = _of_public(base.text)
    return None if user is None else ImageUser(user, dockerfile.final.at, True, _is_published(base.text))


def _of_public(reference: str) -> str | None:
    known = base_image(reference)
    return known.user if known else _USERS.get(ImageName.parse(reference).unmirrored)


def _is_published(reference: str) -> bool:
    name = ImageName.parse(reference)
    return name.unmirrored in _USERS or bool(re.fullmatch(_PUBLISHERS, name.repository))
