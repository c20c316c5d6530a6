"""The contexts whose members a workflow's own text settles. A member that one of them lacks is a blank."""

import re
from collections.abc import Mapping, Sequence

from gate.readers.ci.blanks import Blanks
from gate.readers.ci.expressions import Result, Scope, context, evaluate
from gate.readers.ci.runner import Runner
from policies.model.blanks import Blank, Cause
from policies.model.node import Node
from policies.model.pipeline import Job, Step
from policies.model.source import Location, Value


def closed(
    blanks: Blanks, members: Mapping[str, Result], cause: Cause, path: str, owner: str = "", source: Node | None = None
) -> Result:
    def missing(key: str, at: Location) -> Result:
        where = None if source is None else source.key_at
        return Result(blanks.text_for(Blank(cause, f"{path}.{key}", at, owner, where, tuple(members))))

    return context(members)._replace(missing=missing)


def needs_context(blanks: Blanks, needed: Sequence[str], jobs: Node, outputs: Mapping[str, Result]) -> Result:
    """Only the jobs that are needed directly are in it."""

    def missing(name: str, _: Location) -> Result:
        others = (name,) if name in jobs else tuple(jobs.value)

        def blank(member: str, at: Location) -> Result:
            return Result(blanks.text_for(Blank("not-needed", f"needs.{name}.{member}", at, name, others=others)))

        lost = Result({}, missing=lambda key, at: blank(f"outputs.{key}", at))
        return context({"outputs": lost})._replace(missing=blank)

    members = {name: context({"outputs": outputs[name]} if name in outputs else {}) for name in needed}
    return context(members)._replace(missing=missing)


def job_outputs(blanks: Blanks, name: str, job: Node, rows: Sequence[Mapping[str, Result]]) -> Result:
    """`rows` holds the outputs of each combination of its matrix."""
    members = {}
    for key in dict.fromkeys(key for row in rows for key in row):
        results = [row.get(key, Result()) for row in rows]
        agreed = results[0] if len({result.text for result in results}) == 1 else Result()
        secret = next((read for read in agreed.reads if read.text.startswith("secrets.")), None)
        if secret and key in job["outputs"]:  # the runner drops such an output
            blank = Blank("secret-output", f"needs.{name}.outputs.{key}", job["outputs"][key].at, name, secret.at)
            agreed = Result(blanks.text_for(blank))
        members[key] = Result(agreed.text, at=agreed.at)
    return closed(blanks, members, "undeclared-output", f"needs.{name}.outputs", name, job)


def steps_context(blanks: Blanks, steps: Mapping[str, Result]) -> Result:
    def missing(name: str, _: Location) -> Result:
        def blank(key: str, at: Location) -> Result:
            others = tuple(filter(None, steps))
            return Result(blanks.text_for(Blank("no-step", f"steps.{name}.outputs.{key}", at, name, others=others)))

        return context({"outputs": Result({}, missing=blank)})

    return context(steps)._replace(missing=missing)


def env_context(runner: Runner, env: Mapping[str, Result]) -> Result:
    def missing(name: str, at: Location) -> Result | None:
        may_be_set = runner.open or runner.may_have_set(name.upper()) or runner.is_exported_sometimes(name)
        if may_be_set or re.search(r"(?i)^(GITHUB|RUNNER)_|HOME$", name):
            return None
        return Result(runner.blanks.text_for(Blank("unset", f"env.{name}", at, is_optional=True)))

    return context(env)._replace(missing=missing)


def inputs_context(blanks: Blanks, declared: Node, given: Mapping[str, Result], scope: Scope, call: Node) -> Result:
    """Of a called workflow or a composite action. The runner does not enforce an action's `required`."""
    defaults = {name: evaluate(one["default"], scope) for name, one in declared.items() if "default" in one}
    by_name = {name.lower(): one for name, one in declared.items()}
    strays = tuple(name for name in given if name.lower() not in by_name)

    def missing(key: str, at: Location) -> Result | None:
        uses = call["uses"]
        if (one := by_name.get(key.lower())) is None:
            blank = Blank("undeclared-input", f"inputs.{key}", at, others=tuple(by_name))
        elif one["type"].text in ("boolean", "number") or (one["type"] and one["required"].value is True):
            return None  # it has a value by its type, or the call is refused
        else:
            is_optional = one["required"].value is not True and not strays
            blank = Blank("unpassed-input", f"inputs.{key}", at, uses.text, uses.at, strays, is_optional)
        return Result(blanks.text_for(blank))

    return context({**defaults, **given})._replace(missing=missing)


def dispatch_inputs(blanks: Blanks, on: Node, event: str) -> Result:
    """On another `event` than a manual run they are all empty, whatever their defaults."""
    declared = [name.lower() for key in ("workflow_dispatch", "workflow_call") for name, _ in on[key]["inputs"].items()]

    def missing(key: str, at: Location) -> Result | None:
        if key.lower() not in declared:
            return Result(blanks.text_for(Blank("undeclared-input", f"inputs.{key}", at, others=tuple(declared))))
        if not (event and blanks.is_tracing):
            return None
        return Result(blanks.text_for(Blank("dispatch-input", f"inputs.{key}", at, event, on[event].key_at, (), True)))

    return Result({}, missing=missing if "workflow_dispatch" in on else None)


def secrets_context(blanks: Blanks, call: Node, declared: Node, scope: Scope) -> Result | None:
    """What a called workflow has; None for all of the repository's."""
    if call["secrets"].text:  # `inherit`
        return scope.get("secrets")
    given = {name: evaluate(node, scope) for name, node in call["secrets"].items()}
    by_name = {name.lower(): one for name, one in declared.items()}

    def missing(key: str, at: Location) -> Result | None:
        one, uses = by_name.get(key.lower()), call["uses"]
        if key.lower() == "github_token" or (one is not None and one["required"].value is True):
            return None  # it is always there, or the call is refused
        blank = Blank("unpassed-secret", f"secrets.{key}", at, uses.text, uses.at, tuple(given), one is not None)
        return Result(blanks.text_for(blank))

    return context(given)._replace(missing=missing)


def matrix_context(blanks: Blanks, row: Mapping[str, Result], names: Sequence[str]) -> Result:
    """A key that only other combinations have is meant to be empty."""

    def missing(key: str, at: Location) -> Result | None:
        if key.lower() in map(str.lower, names):
            return None
        text = blanks.text_for(Blank("matrix", f"matrix.{key}", at, others=tuple(names)))
        return Result(text) if blanks.is_tracing else None

    return context(row, complete=True)._replace(missing=missing)


def with_origin(blank: Blank, jobs: Sequence[Job], caller_env: Node) -> Blank:
    """For a variable: where it is set, out of its reader's reach."""
    if blank.cause != "unset":
        return blank
    name = re.sub(r"^\$|^env\.", "", blank.name)
    reader, user = blank.arrivals[0].step, blank.arrivals[0].job
    blank = blank._replace(others=tuple(reader.env.values if reader else ()))
    for job in sorted(jobs, key=lambda job: job.id != user.id):
        for step in job.steps:
            if set_at := _sets(step, name):
                is_exported = any(value.text.startswith(f"{name}=") for _, value in step.script.written)
                cause: Cause = "same-step" if is_exported and reader and step.at == reader.at else "other-step"
                if job.id != user.id:
                    cause = "caller" if name in caller_env and "/" in user.id else "other-job"
                # A script that is called from many places may take the variable from only some of them.
                is_optional = blank.is_optional and blank.at.path != set_at.path and cause != "caller"
                return blank._replace(cause=cause, owner=job.id, source=set_at, is_optional=is_optional)
    if name in caller_env:
        return blank._replace(cause="caller", source=caller_env[name].key_at, is_optional=False)
    return blank


def _sets(step: Step, name: str) -> Location | None:
    script = step.script
    written = (value for _, value in script.written if re.search(rf"(?m)^{re.escape(name)}(=|<<)", value.text))
    assigned = (value for key, value in script.assignments if key == name and value.at.path == step.at.path)
    found: Value | None = next(written, None) or next(assigned, None) or step.env.values.get(name)
    return found.at if found else None
