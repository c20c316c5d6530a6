"""The files that containers write as they start, wherever something could stop them."""

from gate.readers.reading import Reading
from policies.model.process import Process
from policies.model.repository import Model
from policies.model.write import Write


def read_writes(reading: Reading, model: Model) -> Model:
    confined = list(filter(_may_be_stopped, model.processes))
    if not confined or not reading.codebase:
        return model
    from gate.readers.serving.launch import Launch
    from gate.readers.writes.programs import of_command, of_public_image

    entries = {(id(one.process), one.command.at): one.entries for one in model.entrances}
    envs = {(id(one.process), one.command.at): one.env for one in model.starts}
    writes: list[Write] = []
    for process in confined:
        with reading.guard(process.dockerfile.path if process.dockerfile else process.subject):
            writes += of_public_image(model, process)
            for command in process.script.commands:
                key = id(process), command.at
                env = envs.get(key, command.env)
                writes += of_command(Launch(reading.codebase, model, process, command, env, entries.get(key, ())))
    return model._replace(writes=writes)


def _may_be_stopped(process: Process) -> bool:
    if process.dockerfile and (process.dockerfile.final.user or any(one.user for one in process.script.commands)):
        return True
    if not process.deployed or not (pod := process.deployed.workload.pod_spec):
        return False
    container = process.deployed.container
    return bool(container["securityContext"] or container["volumeMounts"] or pod["securityContext"]["runAsUser"])
