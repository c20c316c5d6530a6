"""What the runtime executes for each container: its command, its exec probes and its lifecycle hooks."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from gate.readers.reading import Reading
from gate.readers.shell import read_command, read_script
from policies.model.base_image import base_image
from policies.model.image import Launch
from policies.model.process import PROBES, Process, Startup
from policies.model.repository import Model
from policies.model.shell import Command, Mask, Place, Script
from policies.model.source import UNKNOWN, Value


def read_startups(reading: Reading, model: Model) -> Model:
    return model._replace(startups=[one for process in model.processes for one in _of_process(reading, process)])


def _of_process(reading: Reading, process: Process) -> Iterator[Startup]:
    stage = process.dockerfile.final if process.dockerfile else None
    place = stage.place if stage else Place(None, ())
    if process.deployed:
        container = process.deployed.container
        place = place._replace(cwd=container["workingDir"].text or place.cwd)
    if stage or process.command:
        startup = _main(process)
        yield startup._replace(mask_of=partial(_mask_of, reading, startup, place))
    for hook, words, launch in _hooks(process):
        startup = Startup(process, tuple(words), Script(), hook, shell_form=launch)
        startup = startup._replace(script=_read(reading, startup, place))
        yield startup._replace(mask_of=partial(_mask_of, reading, startup, place))


def _main(process: Process) -> Startup:
    stage = process.dockerfile.final if process.dockerfile else None
    if process.command or not stage:
        return Startup(process, (*process.command, *process.args), process.script, arguments=process.args)
    base, arguments = base_image(stage.base.text), process.args or (stage.cmd.argv if stage.cmd else ())
    launch = stage.entrypoint if stage.entrypoint and stage.entrypoint.script else None if process.args else stage.cmd
    startup = Startup(process, arguments, process.script, arguments=arguments)
    startup = startup._replace(shell_form=launch if launch and launch.script else None)
    if stage.entrypoint:
        return startup._replace(argv=(*stage.entrypoint.argv, *arguments))
    if base and not base.runs_command and arguments:
        return startup._replace(argv=(*(Value(word, stage.base.at) for word in base.entrypoint), *arguments))
    # The entrypoints of node, nginx and php run the command through a shell, and put their program before an option.
    is_handed_on = bool(base and base.entrypoint)
    said = " ".join(word.text for word in arguments)
    completed = r"(-.* )?\S+\.[cm]?js\b|-[epv]\b|--version" if base and "node" in base.programs else "-"
    is_completed = is_handed_on and re.match(completed, said)
    return startup._replace(is_whole=bool(base) and not is_completed, is_direct=not is_handed_on)


def _hooks(process: Process) -> Iterator[tuple[str, Sequence[Value], Launch | None]]:
    if not process.deployed:  # Kubernetes does not run an image's own check
        if check := process.dockerfile and process.dockerfile.final.healthcheck:
            yield "HEALTHCHECK", check.argv, check if check.script else None
        return
    container = process.deployed.container
    for name in (*PROBES, "postStart", "preStop"):
        if name in container or "lifecycle" in container:
            words = (container if name in PROBES else container["lifecycle"])[name]["exec"]["command"]
            filled = (word.as_value() for word in words)
            if argv := [word._replace(text=re.sub(r"\$\(\w+\)", UNKNOWN, word.text)) for word in filled]:
                yield name, argv, None


def _read(reading: Reading, startup: Startup, place: Place, tried: Command | None = None) -> Script:
    """What it cannot read is not reported again, or for an image whose shell is not known."""
    faults, skipped, env, launch = len(reading.faults), len(reading.skipped), startup.process.env, startup.shell_form
    if launch and launch.script and launch.argv == startup.argv[: len(launch.argv)]:
        script = read_script(reading, launch.script, env, place, tried=tried)
    else:
        script = read_command(reading, startup.argv, env, place, tried)
    del reading.faults[faults:], reading.skipped[skipped:]
    return script


def _mask_of(reading: Reading, startup: Startup, place: Place, command: Command) -> Mask | None:
    return _read(reading, startup, place, command).mask_of(command)
