"""What well-known public images listen on, and nginx with the repository's own configuration."""

import posixpath
import re
from collections.abc import Iterator

from gate.readers.processes.variables import unlocated
from gate.readers.reading import Reading
from gate.readers.serving.addresses import listening, listening_at
from policies.model.files import is_inside
from policies.model.image import Copy
from policies.model.image_name import ImageName
from policies.model.process import Process
from policies.model.serving import Listener, Serving
from policies.model.source import UNKNOWN, Value
from policies.patterns import lazy_pattern

# As they start when nothing tells them otherwise: the port that they serve on, then those that they may open too.
_PORTS = {
    **dict.fromkeys(("redis", "valkey/valkey"), (6379, 16379)),
    **dict.fromkeys(("postgres", "postgis/postgis", "pgvector/pgvector"), (5432,)),
    **dict.fromkeys(("nginx", "httpd"), (80,)),
    "nginxinc/nginx-unprivileged": (8080,),
    "mysql": (3306, 33060, 33062),
    "mariadb": (3306, 4444, 4567, 4568),
    "mongo": (27017,),
    "memcached": (11211,),
}
_OWN_PROGRAMS = ("redis-server", "valkey-server", "postgres", "mysqld", "mariadbd", "mongod", "memcached", "nginx")
_MAY_MOVE_THE_PORT = lazy_pattern(rf"(?i)port|conf|cnf|sentinel|shardsvr|listen|(?:^|\s)-[pfl]|[{UNKNOWN}$]")
_LISTEN = lazy_pattern(r"(?:^|[;{])[ \t]*listen\s+([^\s;]+)([^;]*);", re.M)
_INCLUDE = lazy_pattern(r"(?m)^[^#\n]*\binclude\s+(?!\S*(?:mime\.types|_params|modules))(\S+);")
_NGINX_FILES = lazy_pattern(r"/etc/nginx/(?:nginx\.conf|conf\.d/[^/]+\.conf|templates/[^/]+\.conf\.template)")


def of_public_image(process: Process) -> Serving | None:
    assert process.deployed
    container = process.deployed.container
    name = ImageName.parse(container["image"].text).repository
    words = [word.text for key in ("command", "args") for word in container[key]]
    if name not in _PORTS or (words and not words[0].startswith(("-", *_OWN_PROGRAMS))):
        return None
    is_told = _MAY_MOVE_THE_PORT.search(" ".join(words)) or any("PORT" in name for name in process.env.values)
    mounted = (mount["mountPath"].text for mount in container["volumeMounts"])
    if is_told or container["lifecycle"]["postStart"] or any(re.search("etc|conf|entrypoint", one) for one in mounted):
        return None
    port, *others = _PORTS[name]
    listener = Listener(port, unlocated(str(port), container["image"]), name.rpartition("/")[2])
    # In a chart that nothing is seen to install, the image may only stand in for its user's.
    environment = process.deployed.environment
    is_stand_in = bool(environment.sources and environment.sources.charts and not environment.is_deployed)
    return Serving(process, [listener._replace(is_presumed=is_stand_in)], False, others)


def of_nginx(reading: Reading, process: Process) -> list[Listener] | None:
    """For an image that is built on nginx's. The stock `default.conf` stays until something takes its place."""
    assert process.dockerfile
    stage = process.dockerfile.final
    stock = _PORTS.get(ImageName.parse(stage.base.text).repository)
    if not stock or "nginx" not in stage.base.text or _is_changed_out_of_sight(process):
        return None
    files = dict(_copied(reading, process))
    texts = {path: text for path, source in files.items() if (text := reading.text(source))}
    main = texts.get("/etc/nginx/nginx.conf")
    includes = [found for text in texts.values() for found in _INCLUDE.findall(text.value)]
    if len(texts) < len(files) or any(not found.endswith("conf.d/*.conf") for found in includes):
        return None
    if main and not includes:
        texts = {"": main}
    found = []
    for text in texts.values():
        lines = list(_LISTEN.finditer(text.value))
        for line in lines:
            address = Value(
                re.sub(r"\$\{?(\w+)\}?", lambda one: _variable(process, one[1]), line[1]),
                text.locate(line.start(1), len(line[1])),
            )
            listener = listening(None, address) if address.text.isdigit() else listening_at(address, "80")
            found.append(
                listener._replace(
                    is_plain_http="ssl" not in line[2] and "stream" not in text.value.replace("upstream", "")
                )
            )
        if len(re.findall(r"(?m)^\s*server\s*\{", text.value)) > len(lines):
            found.append(Listener(80, Value("80", text.at), is_sure=False))
    is_removed = any(one.program == "rm" and "/etc/nginx" in " ".join(one.args) for one in stage.commands)
    if "" not in texts and not is_removed and not any("/default.conf" in path for path in files):
        found.append(Listener(stock[0], stage.base))
    return [one._replace(server="nginx", rebind=f"Write `listen {one.port};`.") for one in found] or None


def _copied(reading: Reading, process: Process) -> Iterator[tuple[str, str]]:
    """Each of nginx's own files in the image, and the repository's file that it is."""
    assert process.dockerfile
    for mount, source in process.dockerfile.final.place.mounts:
        inside = reading.index.under(source) if is_inside(mount, "/etc/nginx") else ()
        placed = [
            (mount, source),
            *((posixpath.join(mount, posixpath.relpath(one, source or ".")), one) for one in inside),
        ]
        yield from ((path, origin) for path, origin in placed if _NGINX_FILES.fullmatch(path))


def _is_changed_out_of_sight(process: Process) -> bool:
    assert process.dockerfile
    stages = process.dockerfile.lineage(process.dockerfile.final)
    commands = [*(one for stage in stages for one in stage.commands), *process.script.commands]
    for command in (one for one in commands if one.program not in ("rm", "chown", "chmod", "chgrp")):
        if re.search(r"etc/nginx|\.conf\b", " ".join(word.text for word in (*command.words, *command.writes))):
            return True
    mounts = {mount for mount, _ in process.dockerfile.final.place.mounts}
    for copy in (step for stage in stages for step in stage.steps if isinstance(step, Copy)):
        is_followed = copy.stage is None and any(is_inside(mount, copy.destination.rstrip("/")) for mount in mounts)
        if copy.destination.rstrip("/") in ("", "/etc") or "entrypoint.d" in copy.destination:
            return True
        if is_inside(copy.destination, "/etc/nginx") and not is_followed:
            return True
    volumes = process.deployed.container["volumeMounts"] if process.deployed else ()
    return any(re.search("^/etc(?:/nginx|/?$)|entrypoint", one["mountPath"].text) for one in volumes)


def _variable(process: Process, name: str) -> str:
    return process.env.values[name].text if name in process.env.values else UNKNOWN
