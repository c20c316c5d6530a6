"""The variables that a migration needs, against this process's environment."""

import os
from collections.abc import Collection, Iterator

from assertions.shapes import misfit
from gate.readers.env_reads.codebase import Codebase
from gate.readers.env_reads.env_files import variables_in
from gate.readers.env_reads.program import Program
from gate.readers.python.modules import read_code
from gate.workflows.database.setting import Setting
from policies.model.database.migrating import BadVariable
from policies.model.env_read import Entry, EnvRead, near_name
from policies.model.files import parents
from policies.model.repository import Model
from policies.model.source import Location, Text, Value


def bad_variables(setting: Setting) -> list[BadVariable]:
    """Those that gate.yaml and the command line name."""
    spec, request = setting.spec, setting.request
    url_env = spec.database.url_env
    urls: dict[str, Location | None] = dict.fromkeys(request.url_envs)
    if url_env and not (request.urls or request.url_envs):
        urls[url_env.text] = url_env.at
    others = {one.text: one.at for one in spec.database.env if not (url_env and one.text == url_env.text)}
    bad = []
    for name, at in (urls | others).items():
        value = os.environ.get(name, "")
        if not value.strip():
            bad.append(unset(setting, name, at, {*urls, *others}))
        elif name in spec.env:
            parts = filter(None, map(str.strip, value.splitlines())) if name in urls else [value]
            if must_be := next(filter(None, (misfit(spec.env[name].shape, part) for part in parts)), None):
                bad.append(BadVariable(name, spec.env[name].at, must_be=must_be))
    return bad


def unset(setting: Setting, name: str, at: Location | None, taken: Collection[str] = ()) -> BadVariable:
    candidates = [other for other, value in os.environ.items() if value and other not in taken]
    return BadVariable(name, at, near_name(setting.spec, name, candidates) or "", is_empty=name in os.environ)


def unmet_reads(setting: Setting) -> Iterator[EnvRead]:
    """What env.py, or a module that it imports, surely fails without."""
    reading = setting.reading()
    env_py = f"{setting.project.history.folder}/env.py".removeprefix("/") if setting.project else ""
    if not reading.index.is_file(env_py):
        return
    needs = []
    with reading.guard(env_py):
        code = Codebase(reading, read_code(reading, Model(reading.index, setting.spec), [env_py]))
        program = Program(code, [Entry(env_py)])
        values = {name: Value(value, Location("")) for name, value in os.environ.items()}
        for source in program.sources:
            values = source.sets | values
            for name, loaded_by in source.env_files:
                if name is None:
                    return
                values = _loaded(setting, name, loaded_by) | values
        if any(not read.found_in(values) for read in program.reads):
            needs = [need for need in program.needs(values) if not need.read.found_in(values)]
    yield from {read.name: read for read, when in reversed(needs) if read.required and when == "start"}.values()


def _loaded(setting: Setting, name: str, loaded_by: str) -> dict[str, Value]:
    """From the disk, since git ignores such a file. Libraries differ in where they look."""
    root = setting.target.root
    values: dict[str, Value] = {}
    folders = (os.path.join(root, folder) for folder in (*parents(loaded_by), setting.folder, ""))
    for path in (os.path.join(folder, one) for folder in (".", *folders) for one in (name, os.path.basename(name))):
        if os.path.isfile(path):
            with open(path, errors="replace") as file:
                values |= variables_in(Text(file.read(), Location(name)))
    return values
