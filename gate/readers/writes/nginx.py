"""Where nginx keeps its process id and its buffers, by the configuration that the container gets."""

import re
from collections.abc import Iterator

from policies.model.contents.view import image_files
from policies.model.files import is_inside
from policies.model.image import Copy
from policies.model.pod.image_user import base_of, starts_nginx
from policies.model.process import Process
from policies.model.repository import Model
from policies.model.write import Write

_MAIN = "/etc/nginx/nginx.conf"
_BUFFERS = {"client_body": "client", "proxy": "proxy", "fastcgi": "fastcgi", "uwsgi": "uwsgi", "scgi": "scgi"}
_UNPRIVILEGED = "pid /tmp/nginx.pid; http {" + "".join(f" {name}_temp_path /tmp/{name};" for name in _BUFFERS)


def of_nginx(model: Model, process: Process, is_unprivileged: bool) -> Iterator[Write]:
    text = _configuration(model, process, _UNPRIVILEGED if is_unprivileged else "http {")
    edits = _edits(process)
    if not starts_nginx(process) or text is None or not re.fullmatch(r"((sed|nginx) (?!.*(temp|cache)).*)?", edits):
        return
    text = re.sub(r"#.*", "", text)
    advice = "" if is_unprivileged else "use `nginxinc/nginx-unprivileged`, which writes only to `/tmp`"
    write = Write(process, None, (), base_of(process).at, "nginx makes its buffers in", advice)
    for name, usual in _BUFFERS.items() if re.search(r"\bhttp\s*\{", text) else ():
        found = re.search(rf"\b{name}_temp_path\s+\"?([^\s;\"]+)", text)
        path = found[1] if found else f"/var/cache/nginx/{usual}_temp"
        # A file that is included may move them.
        if found or not _may_move_buffers(model, process):
            yield write._replace(paths=(path.rpartition("/")[0] or path,), is_roots=not found and not is_unprivileged)
    if "pid" not in edits:
        found = re.search(r"\bpid\s+\"?([^\s;\"]+)", text)
        path = found[1] if found else "/run/nginx.pid"
        yield write._replace(
            paths=(path,), what="nginx writes", is_roots=bool(re.fullmatch(r"(/var)?/run/[^/]+", path))
        )


def _edits(process: Process) -> str:
    """The commands that may change the main file, or override it."""
    commands = (*(process.dockerfile.commands if process.dockerfile else ()), *process.script.commands)
    changing = (one for one in commands if one.program not in ("chown", "chmod", "chgrp", "touch"))
    said = (" ".join(word.text for word in (*one.words, *one.writes)) for one in changing)
    return " ".join(text for text in said if re.search(r"nginx\.conf|/etc/nginx/?(\*|$)|pid /", text))


def _configuration(model: Model, process: Process, stock: str) -> str | None:
    """None if something that cannot be read takes the stock file's place."""
    deployed = process.deployed
    for mount in deployed.container["volumeMounts"] if deployed else ():
        if deployed and is_inside(_MAIN, mount["mountPath"].text.rstrip("/")):
            volumes = deployed.workload.pod_spec["volumes"] if deployed.workload.pod_spec else ()
            names = {one["configMap"]["name"].text for one in volumes if one["name"].text == mount["name"].text}
            maps = (one for one in deployed.environment.objects if one.kind == "ConfigMap" and one.name in names)
            return next((one.node["data"][mount["subPath"].text or "nginx.conf"].text for one in maps), "") or None
    if not process.dockerfile:
        return stock
    entry = image_files(process.dockerfile, model.files).at_end().find(_MAIN)
    if entry.source and (file := model.files.checked_out(entry.source)):
        return file.data.decode(errors="replace")
    stages = process.dockerfile.lineage(process.dockerfile.final)
    landings = (step.destination.rstrip("/") for stage in stages for step in stage.steps if isinstance(step, Copy))
    is_replaced = any(one in (_MAIN, "/etc/nginx", "/etc") or "entrypoint.d" in one for one in landings)
    return None if is_replaced else stock


def _may_move_buffers(model: Model, process: Process) -> bool:
    maps = (one for one in process.deployed.environment.objects if one.kind == "ConfigMap") if process.deployed else ()
    is_mounted = process.deployed and "/etc/nginx" in str(process.deployed.container["volumeMounts"].value)
    mounts = process.dockerfile.final.place.mounts if process.dockerfile else ()
    paths = (path for mount, source in mounts if "/etc/nginx" in mount for path in (source, *model.files.under(source)))
    files = (model.files.checked_out(path) for path in paths if model.files.is_file(path))
    return any(file and b"_temp_path" in file.data for file in files) or bool(
        is_mounted and any("_temp_path" in str(one.node["data"].value) for one in maps)
    )
