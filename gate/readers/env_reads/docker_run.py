"""What `docker run` starts in one of the repository's own images."""

import re
from collections.abc import Sequence

from gate.readers.env_reads.env_files import variables_in
from gate.readers.processes import run_image
from gate.readers.processes.links import Links
from gate.readers.reading import Reading
from policies.model.image import Dockerfile
from policies.model.shell import Command, Script
from policies.model.source import UNKNOWN, Env, Value
from policies.patterns import lazy_pattern

_SWITCHES = lazy_pattern(
    r"-[ditPq]+|--(?:rm|detach|interactive|tty|init|privileged|read-only|quiet|publish-all)|-.*=.*", re.S
)


def read_docker_run(
    reading: Reading, links: Links, command: Command, before: Sequence[Command]
) -> tuple[Dockerfile, Script] | None:
    if command.program not in ("docker", "podman") or command.args[:1] != ("run",):
        return None
    index = 2
    while index < len(command.words) and command.words[index].text.startswith("-"):
        index += 1 if _SWITCHES.fullmatch(command.words[index].text) else 2
    if index >= len(command.words) or any(word.splits and word.text == UNKNOWN for word in command.words[:index]):
        return None
    link, flags = links.of(command.words[index].text), command._replace(words=command.words[:index])
    if not link.dockerfile or link.inferred or flags.options("-v", "--volume", "--mount"):
        return None
    stage = link.dockerfile.final
    place = stage.place._replace(cwd=next((v.text for v in flags.options("-w", "--workdir")), stage.place.cwd))
    env = _passed(reading, flags, before)
    env = stage.env.plus(env.values, open=env.open)
    return link.dockerfile, run_image(
        reading, link.dockerfile, env, place, flags.options("--entrypoint"), command.words[index + 1 :]
    )


def _passed(reading: Reading, flags: Command, before: Sequence[Command]) -> Env:
    env = Env(open=False)
    for file in flags.options("--env-file"):
        path = flags.place.find(file.text, reading.index)
        is_written = any(written.text == file.text for earlier in before for written in earlier.writes)
        env = env.plus(variables_in(reading.text(path)) if path else {}, open=is_written or not path)
    for given in flags.options("-e", "--env"):
        name, equals, value = given.text.partition("=")
        if equals or name in flags.env.values or flags.env.open:
            env = env.plus({name: Value(value if equals else UNKNOWN, given.at)}, open=UNKNOWN in name)
    return env
