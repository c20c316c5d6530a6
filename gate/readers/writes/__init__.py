"""The files that containers write as they start, wherever something could stop them."""

from gate.readers.reading import Reading
from policies.model.process import Process
from policies.model.repository import Model
from policies.model.write import Write


def read_writes(reading: Reading, model: Model) -> Model:
    confined = list(filter(_may_be_stopped, model.processes))
    if not confined or not reading.codebase:
        return model
    from gate.readers.serving.launch import Launch, Launches
    from gate.readers.writes.programs import mentions_writes, of_command, of_public_image

    launches = Launches(reading.codebase, model)
    writes: list[Write] = []
    mentioned: dict[object, bool] = {}
    traced: dict[object, list[Write]] = {}

    def of_code(launch: Launch, write: Write) -> list[Write]:
        """Containers that start the same code in the same way share one reading."""
        if (start := tuple(launch.entries)) not in mentioned:
            mentioned[start] = mentions_writes(launch)
        if not mentioned[start]:
            return []
        from gate.readers.writes.code import written_by_code

        given = tuple((name, value.text) for name, value in launch.env.values.items())
        if (key := (start, write.at, given, launch.env.open, not write.process.deployed)) not in traced:
            traced[key] = list(written_by_code(launch, write))
        return [one._replace(process=write.process, command=write.command) for one in traced[key]]

    for process in confined:
        with reading.guard(process.dockerfile.path if process.dockerfile else process.subject):
            writes += of_public_image(model, process)
            for command in process.script.commands:
                writes += of_command(launches.of(process, command), of_code)
    return model._replace(writes=writes)


def _may_be_stopped(process: Process) -> bool:
    if process.user or (process.dockerfile and any(one.user for one in process.script.commands)):
        return True
    deployed = process.deployed
    return bool(deployed and (deployed.container["securityContext"] or deployed.container["volumeMounts"]))
