"""`gate snapshot`: records the clusters of a project's environments."""

import os
import posixpath
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from gate.clients.cluster.facts import Facts
from gate.clients.cluster.options import LiveOptions
from gate.errors import CannotCheck, UsageError
from gate.readers.clusters.seen import snapshot_of
from gate.readers.clusters.snapshots import snapshot_text
from gate.readers.live.session import Session, Visit
from gate.readers.reading import Reading
from gate.readers.snapshot_mark import MARK
from gate.workflows.model import read_until_environments
from gate.workflows.projects import project_of, spec_in, spec_of, spec_path
from gate.workflows.request import Request, locate
from policies.model.kubernetes import Environment, Sources
from policies.model.repository import Model
from policies.model.spec import EnvironmentSpec, Spec

STDOUT = "-"


class Taken(NamedTuple):
    path: str
    text: str
    notes: list[str]


def take_snapshots(request: Request, options: LiveOptions, output: str | None) -> Iterator[Taken]:
    """Each has been written, unless it is for stdout."""
    target = locate(request)
    project = "" if target.config else project_of(target.files, target.folder)
    spec = spec_in(target.config) if target.config else spec_of(target.files, spec_path(target.files, project))
    session, chosen = Session(options), _chosen(spec, request.environment, output)
    for one in chosen:
        reading = Reading(target.files, spec, project)
        reading.root, reading.fetch = target.root, request.fetch
        sharing = [other for other in spec.environments.values() if one and _path(other) == _path(one)]
        # One that is found by default is not thereby said to be for the current context.
        name = request.environment or (one.name if one and one.context and not options.context else None)
        reading.environment = name if len(sharing) <= 1 else None
        model = read_until_environments(reading)
        reading.environment, reading.live = name, session.visit(reading, [project], spec.environments.values())
        facts = _facts(reading, reading.live, model, one, sharing)
        path = output or os.path.relpath(os.path.join(target.root, _path(one, project)))
        text = snapshot_text(facts)
        if path != STDOUT:
            _write(path, text)
        yield Taken(path, text, list(_notes(facts, spec, one)))


def _notes(facts: Facts, spec: Spec, environment: EnvironmentSpec | None) -> Iterator[str]:
    if facts.unknown:
        yield f"Not recorded, since this identity may not list them: {facts.unknown_in_words()}."
    if not (environment and environment.snapshot):
        yield f"Name it as the environment's `snapshot` in {spec.path or 'gate.yaml'}."


def _chosen(spec: Spec, name: str | None, output: str | None) -> list[EnvironmentSpec | None]:
    environments = list(spec.environments.values())
    if name is not None or not environments:
        return [spec.environments.get(name or "")]
    named = list({_path(one): one for one in environments if one.snapshot}.values()) or environments
    if len(named) > 1 and (output or not named[0].snapshot):
        raise UsageError(f"say which environment with `--env`: {', '.join(spec.environments)}")
    return [*named]


def _path(spec: EnvironmentSpec | None, project: str = "") -> str:
    if spec and spec.snapshot:
        return spec.snapshot.text
    return posixpath.join(project, f"{spec.name.replace('/', '-') if spec else 'cluster'}.snapshot.json")


def _facts(
    reading: Reading, visit: Visit, model: Model, spec: EnvironmentSpec | None, sharing: list[EnvironmentSpec]
) -> Facts:
    """It looks into the namespaces of all environments that share the file."""
    environments = [one for one in model.environments if not spec or one.spec in sharing]
    if reading.environment is not None and not environments:
        known = ", ".join(sorted({one.name for one in reading.environments}))
        raise UsageError(
            f"there is no environment `{reading.environment}`" + (f". There are: {known}" if known else "")
        )
    objects = tuple(one for environment in environments for one in environment.objects)
    namespaces = [one.namespace for one in environments]
    if not spec and reading.environment is None:
        site = visit.session.site(visit.session.options.context)
        return site.facts(visit.session.options.namespace or site.namespace, objects, True, namespaces)
    described = Sources(spec.name, spec.namespace.text if spec.namespace else "", spec) if spec else Sources("")
    own = next((one for one in environments if one.spec == spec), None)
    own = (own or Environment(described.name, (), described.namespace, spec, sources=described))._replace(
        objects=objects
    )
    earlier = snapshot_of(reading, spec)
    reading.unverified.clear()
    alone = model._replace(environments=[own])
    if facts := visit.facts_of(alone, own, earlier.facts if earlier else None, [*namespaces, own.namespace]):
        return facts
    raise CannotCheck([*reading.skipped, *reading.unverified][-1].why)


def _holds_something_else(path: str) -> bool:
    """A snapshot may be damaged, or saved as UTF-16."""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        held = file.read().replace(b"\0", b"")
        return bool(held.strip()) and f'"{MARK}"'.encode() not in held
    return False


def _write(path: str, text: str) -> None:
    """A reader sees the old file or the new one, whenever this is stopped."""
    folder, temporary = os.path.dirname(path) or ".", ""
    if os.path.exists(path) and not os.path.isfile(path):
        raise UsageError(f"{path}: it is not a file; `-o -` prints the snapshot")
    try:
        if _holds_something_else(path):
            raise UsageError(f"{path}: it is not a snapshot, so it is left as it is; remove it or name another file")
        os.makedirs(folder, exist_ok=True)
        handle, temporary = tempfile.mkstemp(prefix=".snapshot-", dir=folder)
        with open(handle, "w", encoding="ascii", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(handle)
        os.chmod(temporary, os.stat(path).st_mode if os.path.exists(path) else 0o644)
        os.replace(temporary, path)
    except OSError as error:
        raise CannotCheck(f"{path} cannot be written: {error.strerror}") from error
    finally:
        with suppress(OSError):
            os.remove(temporary)
