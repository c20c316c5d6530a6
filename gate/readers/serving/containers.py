"""What the commands of one container listen on together."""

import re
from collections.abc import Sequence

from gate.readers.env_reads.codebase import Codebase
from gate.readers.processes import run_image
from gate.readers.serving.code import Findings, read_code
from gate.readers.serving.launch import Launch
from gate.readers.serving.servers import listeners_of, server_of
from policies.model.base_image import base_image
from policies.model.process import Process
from policies.model.repository import Model
from policies.model.roles import role_of
from policies.model.serving import Listener, Serving
from policies.model.shell import Command
from policies.patterns import lazy_pattern

# Programs that do their work and end, or that open no port.
_OPEN_NO_PORT = lazy_pattern(
    r"echo|printf|sleep|cat|cp|mv|rm|ln|ls|mkdir|touch|chmod|chown|sed|awk|grep|tr|cut|head|tail|tee|find"
    r"|date|id|env|printenv|whoami|hostname|basename|dirname|pwd|nproc|envsubst|jq|curl|wget|nc|test|\[|true"
    r"|false|kill|wait|umask|ulimit|pg_isready|psql|mysql|mysqladmin|redis-cli|alembic|prisma|pip|update-ca-"
    r"certificates|cron|crond"
)
_WORKERS = ("celery", "rq", "arq", "huey")
_MOST_KEPT = 20


class Containers:
    def __init__(self, code: Codebase, model: Model) -> None:
        self._code, self._model = code, model
        self._entries = {(id(one.process), one.command.at): one.entries for one in model.entrances}
        self._envs = {(id(one.process), one.command.at): one.env for one in model.starts}
        self._read: dict[object, list[tuple[dict[str, str | None], Findings]]] = {}

    def serving(self, process: Process) -> Serving:
        serving = self._of(process, process.script.commands, is_presumed=False)
        if (
            process.env.open
            and process.dockerfile
            and (not serving.listeners or None in (one.port for one in serving.listeners))
        ):
            # Once more, as it starts if the variables that cannot be seen do not bear on it.
            container, commands = process.deployed and process.deployed.container, process.script.commands
            if not (container and (container["command"] or container["args"])):
                reading, closed = self._code.reading, process.env._replace(open=False)
                known = len(reading.faults), len(reading.skipped)
                commands = run_image(reading, process.dockerfile, closed, process.dockerfile.final.place).commands
                del reading.faults[known[0] :], reading.skipped[known[1] :]
            presumed = self._of(process, commands, is_presumed=True)
            ports = {one.port for one in serving.listeners if not one.is_presumed}
            is_local = any(one.loopback and not one.is_host_presumed for one in serving.listeners)
            listeners = [
                one._replace(is_presumed=one.port not in ports, is_host_presumed=not is_local)
                for one in presumed.listeners
            ]
            serving = presumed._replace(listeners=listeners) if any(one.port for one in listeners) else serving
        return serving

    def _of(self, process: Process, commands: Sequence[Command], is_presumed: bool) -> Serving:
        followed = {call for command in commands for call in command.via}
        listeners: list[Listener] = []
        possible: set[int] = set()
        is_open, is_worker = not commands or _has_unknown_entrypoint(process), False
        for command in commands:
            if command.at in followed or _OPEN_NO_PORT.fullmatch(command.program) or role_of(command, self._model.spec):
                continue
            key = id(process), command.at
            env = self._envs.get(key, command.env)
            env = env._replace(open=False) if is_presumed else env
            launch = Launch(self._code, self._model, process, command, env, self._entries.get(key, ()))
            server = server_of(launch)
            if not server and (
                launch.program in ("manage.py", "django-admin", "flask")
                and not re.search("run|serve", " ".join(launch.args))
            ):
                continue
            own = list(listeners_of(server, launch)) if server else []
            found = self._code_of(launch, bool(server)) if launch.entries else None
            if found:
                own = [*(one._replace(application=found.application) for one in own), *found.listeners]
                possible |= found.possible_ports
            is_worker |= launch.program in _WORKERS and "flower" not in launch.args
            is_last = command is commands[-1]
            is_open |= (
                found.may_open_more if found else not (server and server.startswith(("next", "vite", "ng", "http")))
            )
            is_open |= not own and is_last and not is_worker
            listeners += (one._replace(is_sure=one.is_sure and not command.conditional) for one in own)
        is_open |= not (listeners or is_worker) or any(one.port is None for one in listeners)
        return Serving(process, listeners, is_open, possible)

    def _code_of(self, launch: Launch, is_served: bool) -> Findings:
        """Containers that start the same code in the same way, as a chart's many releases do, share one reading."""
        earlier = self._read.setdefault((tuple(launch.entries), tuple(launch.args), launch.env.open), [])
        texts = {name.upper(): value.text for name, value in launch.env.values.items()}
        for asked, found in earlier:
            if all(texts.get(name) == text for name, text in asked.items()):
                return found
        found = read_code(launch, is_served)
        if not launch.run.points_at_container and len(earlier) < _MOST_KEPT:
            earlier.append(({name: texts.get(name) for name in launch.run.asked}, found))
        return found


def _has_unknown_entrypoint(process: Process) -> bool:
    """A base image that is not known may start servers of its own before the command, or in its place."""
    if not process.dockerfile or process.dockerfile.final.entrypoint:
        return False
    has_command = process.deployed and process.deployed.container["command"]
    return not has_command and base_image(process.dockerfile.final.base.text) is None
