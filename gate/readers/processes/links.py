"""Ties an image's name to the Dockerfile that builds it."""

import posixpath
import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

from policies.model.image import Dockerfile
from policies.model.image_name import ImageName
from policies.model.repository import Model
from policies.model.spec import ServiceSpec
from policies.patterns import lazy_pattern

# Images that run beside an application, and that its repository does not build.
_PUBLIC = lazy_pattern(
    r"(?:bitnami\w*|curlimages|grafana|prom|hashicorp|envoyproxy|istio|fluent|otel|datadog|amazon|minio|nginxinc"
    r"|confluentinc|jaegertracing|registry\.k8s\.io|k8s\.gcr\.io|docker\.elastic\.co|mcr\.microsoft\.com)/.*"
    r"|(?:.*/)?(?:alpine|busybox|debian|ubuntu|bash|python|node|golang|ruby|php|openjdk|nginx|httpd|haproxy|traefik"
    r"|caddy|postgres(?:ql)?|postgis|mysql|mariadb|mongo(?:db)?|redis|valkey|memcached|rabbitmq|nats|kafka|zookeeper"
    r"|elasticsearch|cassandra|adminer|pgbouncer|kubectl|envoy|vault|(?:gce|cloud-sql|oauth2)-proxy|.*[-_]exporter)"
)


class Link(NamedTuple):
    dockerfile: Dockerfile | None = None
    service: ServiceSpec | None = None
    inferred: bool = False


class Links:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._of_repository = cache(self._find)

    def of(self, image: str) -> Link:
        return self._of_repository(ImageName.parse(image).repository) if image else Link()

    def service_of(self, dockerfile: Dockerfile) -> ServiceSpec | None:
        services = [s for s in self._model.spec.services.values() if self._dockerfile_of(s) is dockerfile]
        return services[0] if len(services) == 1 else None

    def _find(self, repository: str) -> Link:
        services = self._model.spec.services.values()
        named = [s for s in services if s.image and ImageName.parse(s.image.text).repository == repository]
        # Services that share an image differ in their command, so the image does not say which one this is.
        service = named[0] if len(named) == 1 else None
        if dockerfile := next(filter(None, map(self._dockerfile_of, named)), None):
            return Link(dockerfile, service)
        if pushed := [d for d in self._model.dockerfiles if repository in d.images]:
            dockerfile = _only(pushed) or _only([d for d in pushed if d in self._deployable])
            return Link(dockerfile, service or (self.service_of(dockerfile) if dockerfile else None))
        if dockerfile := self._infer(repository):
            unnamed = (found := self.service_of(dockerfile)) and not found.image
            return Link(dockerfile, service or (found if unnamed else None), inferred=True)
        return Link(None, service)

    def _dockerfile_of(self, service: ServiceSpec) -> Dockerfile | None:
        if service.dockerfile:
            return _only([d for d in self._model.dockerfiles if d.path == service.dockerfile.text])
        if service.context:
            return _only([d for d in self._deployable if posixpath.dirname(d.path) == service.context.text])
        return _only(self._deployable) if len(self._model.spec.services) == 1 else None

    def _infer(self, repository: str) -> Dockerfile | None:
        if _PUBLIC.fullmatch(repository):
            return None
        name = _folded(ImageName(repository).basename)
        if alike := self._by_name.get(name):
            return _only([d for d in alike if ImageName.parse(d.final.base.text).repository != repository])
        return _only([d for d in self._deployable if not d.images]) if self._is_only_image(name) else None

    def _is_only_image(self, name: str) -> bool:
        return len(self._deployable) == 1 and self._private_names == {name}

    @cached_property
    def _private_names(self) -> set[str]:
        images = {
            container["image"].text
            for environment in self._model.environments
            for workload in environment.objects
            for container in workload.containers()
        }
        names = {ImageName.parse(image) for image in images if image}
        return {_folded(name.basename) for name in names if not _PUBLIC.fullmatch(name.repository)}

    @cached_property
    def _deployable(self) -> list[Dockerfile]:
        return [
            dockerfile
            for dockerfile in self._model.dockerfiles
            if self._model.files.purpose(dockerfile.path) == "deployed"
            and not re.search(r"(?:^|[/._-])(?:dev|devcontainer|debug|local|test|ci)(?:$|[/._-])", dockerfile.path)
        ]

    @cached_property
    def _by_name(self) -> dict[str, list[Dockerfile]]:
        by_name: dict[str, list[Dockerfile]] = {}
        for dockerfile in self._deployable:
            for name in {_own_name(dockerfile.path), *(ImageName(image).basename for image in dockerfile.images)}:
                by_name.setdefault(_folded(name), []).append(dockerfile)
        return by_name


def _own_name(path: str) -> str:
    """`worker` for `Dockerfile.worker`, `worker.Dockerfile`, `worker/Dockerfile` and `worker/src/Dockerfile`."""
    words = re.split(r"/|[._-]?(?:Docker|Container)file[._-]?", path, flags=re.I)
    return next((word for word in reversed(words) if word not in ("", "src", "docker", "prod", "production")), "")


def _folded(name: str) -> str:
    return re.sub(r"[._-]", "", name.lower())


def _only(dockerfiles: Sequence[Dockerfile]) -> Dockerfile | None:
    return dockerfiles[0] if len(dockerfiles) == 1 else None
