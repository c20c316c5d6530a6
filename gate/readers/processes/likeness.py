"""Ties an image to a Dockerfile by names and places, where no build says which it is."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from gate.readers.processes.agreement import agreement
from gate.readers.reading import Reading
from policies.model.files import names_development, parents
from policies.model.image import Dockerfile
from policies.model.image_name import ImageName
from policies.model.kubernetes import Environment
from policies.model.node import Node
from policies.model.source import UNKNOWN
from policies.patterns import lazy_pattern

# Images that run beside an application, and that its repository does not build.
_PUBLIC = lazy_pattern(
    r"(?:bitnami\w*|curlimages|grafana|prom|hashicorp|envoyproxy|istio|fluent|otel|datadog|amazon|minio|nginxinc"
    r"|confluentinc|jaegertracing|apache|linuxserver|lscr\.io|public\.ecr\.aws/(?:docker|aws-\w+|bitnami)"
    r"|registry\.k8s\.io|k8s\.gcr\.io|docker\.elastic\.co|mcr\.microsoft\.com)/.*"
    r"|(?:.*/)?(?:alpine|busybox|debian|ubuntu|bash|python|node|golang|ruby|php|openjdk|nginx|httpd|haproxy|traefik"
    r"|caddy|postgres(?:ql)?|postgis|mysql|mariadb|mongo(?:db)?|redis|valkey|memcached|rabbitmq|nats|kafka|zookeeper"
    r"|elasticsearch|cassandra|adminer|pgbouncer|kubectl|envoy|vault|(?:gce|cloud-sql|oauth2)-proxy|.*[-_]exporter"
    r"|mailhog|mailpit|pgadmin4|pgvector|timescaledb|clickhouse-server|opensearch|keycloak|minio|localstack|flyway"
    r"|liquibase|dbmate|cloudflared|git-sync|fluent-bit|k8s-wait-for|netshoot|whoami|http-echo|echo-?server|httpbin)"
    r"|migrate/migrate|mher/flower"
)
_HOLE = lazy_pattern(rf"[{UNKNOWN}$<{{%A-Z]|__")  # what a pipeline fills in; a real name has no capitals
_SAYS_NOTHING = ("", "src", "docker", "prod", "production", "build", "deploy", "package")
_KIND_OF_THING = lazy_pattern(r"[._-](?:service|svc|api|app|server|srv|image|deployment)$")
_FEW = 8  # Dockerfiles. In a larger collection, several things are called `frontend`.
_PROJECT_NAMES = {
    "package.json": r'"name"\s*:\s*"(?:@[^/"]+/)?([^"]+)"',
    "pyproject.toml": r"""(?m)^name\s*=\s*["']([^"']+)""",
    "go.mod": r"(?m)^module\s+(?:\S*?/)?([^/\s]+)(?:/v\d+)?\s*$",
}


class Guess(NamedTuple):
    dockerfile: Dockerfile
    is_borne_out: bool  # a second sign, apart from the first, says the same


class _Use(NamedTuple):
    environment: Environment
    workload: str
    container: Node


class Likeness:
    def __init__(
        self, reading: Reading, dockerfiles: Sequence[Dockerfile], environments: Sequence[Environment]
    ) -> None:
        self._reading, self._dockerfiles, self._environments = reading, dockerfiles, environments

    def guess(self, repository: str) -> Guess | None:
        if not self._dockerfiles or _PUBLIC.fullmatch(repository):
            return None
        if _name(repository) in self._by_name:
            found = self._by_same_name(repository)
        else:
            found = self._by_part_of_name(repository) or self._by_place(repository)
        # A Dockerfile that extends an image does not make it.
        if not found or ImageName.parse(found.dockerfile.final.base.text).repository == repository:
            return None
        return found._replace(is_borne_out=found.is_borne_out and _makes_one_image(found.dockerfile))

    def _by_same_name(self, repository: str) -> Guess | None:
        name = _name(repository)
        alike = self._by_name[name]
        if len(alike) > 1:
            alike = [one for one in alike if _home(one) in self._homes_of(repository)]
        if len(alike) != 1:
            return None
        owners = {posixpath.dirname(one) for one in (repository, *alike[0].images) if _name(one) == name}
        is_built = any(_name(one) == name for one in alike[0].images)
        is_same_build = is_built and any(not owner or _HOLE.search(owner) for owner in owners)
        if is_built and not is_same_build:  # a mirror of the build, or another party's namesake
            signs = self._signs(repository, alike[0])
            if signs and not any(signs) and any(image in self._uses for image in alike[0].images):
                return None
            if 2 * sum(signs) < len(signs):
                return Guess(alike[0], False)
        is_alone = len(self._dockerfiles) == 1
        return Guess(alike[0], is_same_build or is_alone or self._is_supported(repository, name))

    def _by_part_of_name(self, repository: str) -> Guess | None:
        part = self._parts.get(repository)
        if part and self._is_supported(repository, part):
            return Guess(self._by_name[part][0], True)
        return None

    def _by_place(self, repository: str) -> Guess | None:
        """The only Dockerfile of the repository, or of the folder that also holds the manifest."""
        if len(self._dockerfiles) == 1:
            dockerfile, rivals = self._dockerfiles[0], self._names
            is_main = _own_name(dockerfile.path) in ("", "app") or _home(dockerfile) in self._homes_of(repository)
        elif len(homes := self._homes_of(repository)) == 1 and len(here := self._by_home.get(min(homes), [])) == 1:
            dockerfile, rivals, is_main = here[0], self._names_at[min(homes)], True
        else:
            return None
        is_hole = bool(_HOLE.search(ImageName(repository).basename))
        if not is_hole and any("/" in image for image in dockerfile.images):
            return None  # it is pushed under another name
        if re.fullmatch(r"(\w+)/\1", repository):
            return None  # a product's own image, as `tensorflow/tensorflow` is
        if rivals == {_name(repository)}:
            stage, is_own = dockerfile.final, is_hole or self._is_own(repository, dockerfile)
            starts = bool(stage.cmd or stage.entrypoint or "nginx" in stage.base.text)
            return None if is_own is None else Guess(dockerfile, is_main and is_own and starts)
        # The others are only ever helpers in its pods.
        workloads = {use.workload for use in self._uses.get(repository, ())}
        if len(rivals) <= 4 and rivals & self._namesakes == {_name(repository)}:
            others = (uses for other, uses in self._uses.items() if other != repository and _name(other) in rivals)
            if all(use.workload in workloads for uses in others for use in uses):
                return Guess(dockerfile, is_main and _name(repository) in map(_folded, workloads))
        return None

    def _is_own(self, repository: str, dockerfile: Dockerfile) -> bool | None:
        """Whether the only image is the repository's and not a vendor's. None when all speaks against it."""
        if "/" not in repository:
            return True
        signs = self._signs(repository, dockerfile)
        if not signs:  # on Docker Hub, a project's own image looks just like a vendor's
            return _name(repository) in self._namesakes or not re.fullmatch(r"[a-z\d_-]+/[^/]+", repository)
        folders = {folder for path in self._reading.index.paths if path.endswith(".py") for folder in path.split("/")}
        names = {word for name in self._project_names(dockerfile) for word in re.split(r"[._-]", name)}
        signs += [True] * bool(dockerfile.builds)
        is_named = bool((folders | names) & set(re.split(r"[._/-]", repository.partition("/")[2])))
        signs += [is_named] * bool(is_named or names)
        # One of them may be the very mistake that is to be found.
        return None if len(signs) > 1 and not any(signs) else 2 * sum(signs) >= len(signs)

    def _signs(self, repository: str, dockerfile: Dockerfile) -> list[bool]:
        return agreement(self._reading, dockerfile, [use.container for use in self._uses.get(repository, ())])

    def _is_supported(self, repository: str, name: str) -> bool:
        """By the workload's name, by where its manifest is, or by a second image that is named in the same way."""
        workloads = {_folded(use.workload) for use in self._uses.get(repository, ())}
        homes = {_home(one) for one in self._by_name[name]} - {""}
        return (
            (name in workloads and len(self._dockerfiles) <= _FEW)
            or len(self._patterns.get(_pattern(repository, name), ())) > 1
            or bool(homes and homes & self._homes_of(repository))
        )

    def _homes_of(self, repository: str) -> set[str]:
        return self._homes.get(repository, set())

    @cached_property
    def _uses(self) -> dict[str, list[_Use]]:
        """Of the images that the repository may build."""
        uses: dict[str, list[_Use]] = {}
        for environment in self._environments:
            for workload in environment.objects:
                for container in (one for one in workload.containers() if one["image"].text):
                    repository = ImageName.parse(container["image"].text).repository
                    uses.setdefault(repository, []).append(_Use(environment, workload.name, container))
        return {repository: found for repository, found in uses.items() if not _PUBLIC.fullmatch(repository)}

    @cached_property
    def _names(self) -> set[str]:
        return set(map(_name, self._uses))

    @cached_property
    def _namesakes(self) -> set[str]:
        """The images that a workload is named after."""
        return {_name(one) for one, uses in self._uses.items() if any(_name(one) in _folded(u.workload) for u in uses)}

    @cached_property
    def _by_name(self) -> dict[str, list[Dockerfile]]:
        by_name: dict[str, list[Dockerfile]] = {}
        for dockerfile in self._dockerfiles:
            own = _own_name(dockerfile.path)
            is_projects = own in ("", posixpath.basename(_home(dockerfile)))
            names = (own, *map(_name, dockerfile.images), *(self._project_names(dockerfile) if is_projects else ()))
            for name in set(map(_folded, names)) - {""}:
                by_name.setdefault(name, []).append(dockerfile)
        return by_name

    def _project_names(self, dockerfile: Dockerfile) -> Iterator[str]:
        for file, pattern in _PROJECT_NAMES.items():
            path = posixpath.join(_home(dockerfile), file)
            text = self._reading.peek(path) if self._reading.index.is_file(path) else None
            if text and (found := re.search(pattern, text.value)):
                yield found[1]

    @cached_property
    def _parts(self) -> dict[str, str]:
        """`orders` for `shop-orders` and `orders-service`, if no other image has a claim to that Dockerfile."""
        claims: dict[str, list[str]] = {}
        for repository in (one for one in self._uses if _name(one) not in self._by_name):
            basename = ImageName(repository).basename
            stems = (re.split(r"[._-]", stem) for stem in (basename, _KIND_OF_THING.sub("", basename)))
            ends = {_folded("".join(words[start:])) for words in stems for start in range(len(words))}
            if len(named := [end for end in ends if end in self._by_name]) == 1:
                claims.setdefault(named[0], []).append(repository)
        return {
            repository: part
            for part, claimants in claims.items()
            if len(self._by_name[part]) == 1 and part not in self._names and len(set(map(_name, claimants))) == 1
            for repository in claimants
        }

    @cached_property
    def _patterns(self) -> dict[str, set[str]]:
        """The Dockerfiles' names that fill each pattern, such as `ghcr.io/acme/shop*`."""
        patterns: dict[str, set[str]] = {}
        for repository in self._uses:
            if (name := self._parts.get(repository) or _name(repository)) in self._by_name:
                patterns.setdefault(_pattern(repository, name), set()).add(name)
        return patterns

    @cached_property
    def _by_home(self) -> dict[str, list[Dockerfile]]:
        by_home: dict[str, list[Dockerfile]] = {}
        for dockerfile in self._dockerfiles:
            by_home.setdefault(_home(dockerfile), []).append(dockerfile)
        return {home: found for home, found in by_home.items() if home}

    @cached_property
    def _homes(self) -> dict[str, set[str]]:
        """For each image, the nearest folders with a Dockerfile above its manifests; `""` where there is none."""

        def home(path: str) -> str:
            return next((folder for folder in parents(path) if folder in self._by_home), "")

        # A container's file costs a second parse.
        near = {id(one) for one in self._environments if one.files is None or any(map(home, one.files))}
        return {
            repository: {home(use.container.at.path) if id(use.environment) in near else "" for use in uses}
            for repository, uses in (self._uses.items() if self._by_home else ())
        }

    @cached_property
    def _names_at(self) -> dict[str, set[str]]:
        names: dict[str, set[str]] = {}
        for repository, homes in self._homes.items():
            for home in homes:
                names.setdefault(home, set()).add(_name(repository))
        return names


def is_for_development(name: str) -> bool:
    return names_development(name, "ci")


def _makes_one_image(dockerfile: Dockerfile) -> bool:
    """With two stages that could each be deployed, a build that is out of sight may have a `--target`."""
    final = dockerfile.final
    others = (one for one in dockerfile.stages if one not in dockerfile.used and not is_for_development(one.name))
    has_rival = any(one.name and (one.cmd or one.entrypoint) for one in others)
    return bool(dockerfile.images) or not (has_rival or is_for_development(final.name))


def _home(dockerfile: Dockerfile) -> str:
    return next((one for one in parents(dockerfile.path) if posixpath.basename(one) not in _SAYS_NOTHING), "")


def _own_name(path: str) -> str:
    """`worker` for `Dockerfile.worker`, `worker.Dockerfile`, `worker/Dockerfile` and `worker/src/Dockerfile`."""
    words = re.split(r"/|[._-]?(?:Docker|Container)file[._-]?", path, flags=re.I)
    return next((word for word in reversed(words) if word not in _SAYS_NOTHING), "")


def _name(repository: str) -> str:
    return _folded(ImageName(repository).basename)


def _pattern(repository: str, name: str) -> str:
    return posixpath.join(posixpath.dirname(repository), _name(repository).replace(name, "*"))


def _folded(name: str) -> str:
    return re.sub(r"[._-]", "", name.lower())
