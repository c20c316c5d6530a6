"""What each process listens on, and the paths that it routes."""

import re

from gate.readers.reading import Reading
from policies.model.repository import Model
from policies.model.serving import Serving


def read_servings(reading: Reading, model: Model) -> Model:
    if not model.processes or not reading.codebase:
        return model
    from gate.readers.serving.containers import Containers
    from gate.readers.serving.images import of_nginx, of_public_image

    containers = Containers(reading.codebase, model)
    servings: list[Serving | None] = []
    for process in model.processes:
        dockerfile, programs = process.dockerfile, {command.program for command in process.script.commands}
        with reading.guard(dockerfile.path if dockerfile else process.subject):
            if not dockerfile and (public := of_public_image(process)):
                servings.append(public)
            elif dockerfile and programs <= {"nginx", "sh"} and (listeners := of_nginx(reading, process)):
                servings.append(Serving(process, listeners, any(one.port is None for one in listeners)))
            elif programs:
                serving = containers.serving(process)
                is_local = not process.deployed and any(one.loopback for one in serving.listeners)
                servings.append(serving._replace(may_be_overridden=is_local and _is_started_otherwise(reading, model)))
    return model._replace(servings=[one for one in servings if one and (one.listeners or not one.has_other_listeners)])


def _is_started_otherwise(reading: Reading, model: Model) -> bool:
    """By Compose, a platform's own file or `docker run`, with another address or on another's network."""
    paths = (
        path for path in reading.index.paths if re.search(r"compose[^/]*\.ya?ml$|Procfile$|fly\.toml$|task-?def", path)
    )
    texts = [text.value for path in paths if (text := reading.peek(path))]
    texts += (" ".join(one.args) for run in model.runs() for one in run.commands if one.args[:1] == ("run",))
    return any(
        re.search(r"0\.0\.0\.0|network_mode|--net\w*[= ]host|env[_-]file|\b(?:command|entrypoint):", one)
        for one in texts
    )
