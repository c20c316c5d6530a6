"""The steps of a GitHub job, with local composite actions in the place of their `uses:`."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from gate.readers.ci.documents import ACTION, Kind, may_be_for_windows
from gate.readers.ci.expressions import (
    Result,
    Scope,
    as_value,
    condition,
    context,
    evaluate,
    fill,
    value_of,
    values_read,
)
from gate.readers.ci.github_contexts import closed, env_context, inputs_context, steps_context
from gate.readers.ci.runner import Runner, names_echoed
from gate.readers.shell import read_script
from policies.model.blanks import Blank
from policies.model.node import Node
from policies.model.pipeline import Step
from policies.model.shell import CHECKOUT, Place, Script
from policies.model.source import UNKNOWN, Env, Location, Value

_MAX_NESTING = 10
# Naming the shell turns pipefail on; leaving it out does not.
_SHELLS = {"bash": "bash -eo pipefail", "sh": "sh -e"}
# Actions that run one of their inputs as a script.
_SCRIPT_INPUTS = {
    "actions/github-script": "script",
    "appleboy/ssh-action": "script",
    "nick-fields/retry": "command",
    "nick-invision/retry": "command",
}

# All the outputs of the actions whose outputs are most often guessed at.
_OUTPUTS = {
    "docker/metadata-action": "version tags tag-names labels annotations json bake-file bake-file-tags "
    "bake-file-labels bake-file-annotations",
    "docker/build-push-action": "digest imageid metadata",
}


class Frame(NamedTuple):
    """What a list of steps inherits from its job, or from the step that uses its action."""

    runner: Runner
    load: Callable[[str, Kind], Node | None]
    root: str  # the folder that the platform takes for the repository
    scope: Scope
    env: Mapping[str, Result]  # the workflow's and the job's: `$GITHUB_ENV` overrides these
    caller_env: Mapping[str, Result] = {}
    defaults: tuple[Node, ...] = ()  # `defaults.run`, nearest first
    via: tuple[Location, ...] = ()
    tolerated: Location | None = None
    caller: Node | None = None  # the outermost step, whose `id` and `if` the job knows
    surely: bool = True


def variables(node: Node, scope: Scope) -> dict[str, Result]:
    """An `env:` or a `with:`. Each result knows a place."""
    results = ((name, child, evaluate(child, scope)) for name, child in node.items())
    return {name: result._replace(at=result.at or child.at) for name, child, result in results}


def tolerance(node: Node, scope: Scope) -> Location | None:
    setting = node["continue-on-error"]
    return setting.key_at._replace(length=len("continue-on-error")) if evaluate(setting, scope).value is True else None


def read_steps(steps: Node, frame: Frame, outputs: Mapping[str, Node]) -> tuple[list[Step], dict[str, Result]]:
    """With the `outputs` of the job or action, which are worked out once the steps have run."""
    ended: dict[str, Result] = {}
    read = list(_steps(steps, frame, ended))
    scope = _scope(frame, _inherited(frame), ended)
    return read, {name: evaluate(node, scope) for name, node in outputs.items()}


def _inherited(frame: Frame) -> dict[str, Result]:
    exported = {name: Result(value.text, at=value.at) for name, value in frame.runner.exported.items()}
    return {**frame.env, **exported, **frame.caller_env}


def _scope(frame: Frame, env: Mapping[str, Result], ended: Mapping[str, Result]) -> Scope:
    return {**frame.scope, "env": env_context(frame.runner, env), "steps": steps_context(frame.runner.blanks, ended)}


def _steps(steps: Node, frame: Frame, ended: dict[str, Result]) -> Iterator[Step]:
    runner = frame.runner
    for node in steps:
        env = _inherited(frame)
        own = variables(node["env"], _scope(frame, env, ended)) if node["env"] else {}
        scope, name = _scope(frame, env | own, ended), node["id"].text
        ended[name] = Result()
        if (runs := condition(node["if"], scope)) is False or not isinstance(node.value, dict):
            if runner.blanks.is_tracing:
                runner.blanks.stopped.append((values_read(node["if"], scope), node.at))
                runner.open |= node["uses"].text.startswith("./")
            runner.after_step(node["run"].text)
            continue
        runner.open |= isinstance(node["env"].value, str)
        inner = frame._replace(
            scope=scope,
            caller_env={**frame.caller_env, **own},
            tolerated=tolerance(node, scope) or frame.tolerated,
            caller=frame.caller or node,
            surely=frame.surely and bool(runs),
        )
        step = _step(node, env | own, inner)
        if "run" in node:
            step = _run(step, node, inner)
            written = runner.after_script(step.script, node["run"].text, inner.surely)
            outputs = {key: Result(value.text, _secrets_in(key, step, env | own)) for key, value in written.items()}
            outputs = dict.fromkeys(names_echoed(node["run"].text, "GITHUB_OUTPUT"), Result()) | outputs
            runner.after_step(node["run"].text)
            is_closed = UNKNOWN not in "".join(outputs) and runner.shows_all_outputs(step.script, node["run"].text)
            yield step
        elif step.uses and (action := _composite(step.uses, inner)):
            inner_steps, outputs = _action_steps(action, node, step.uses, inner)
            is_closed = True
            yield from inner_steps
        else:
            outputs, is_closed = dict.fromkeys(_OUTPUTS.get(step.action, "").split(), Result()), step.action in _OUTPUTS
            if step.uses:
                yield _with_script_input(step, node["with"], inner)
                runner.after_action(step, frame.root)
        known = closed(runner.blanks, outputs, "unwritten-output", f"steps.{name}.outputs", name, node["id"])
        ended[name] = context({"outputs": known if is_closed else context(outputs)})


def _secrets_in(name: str, step: Step, env: Mapping[str, Result]) -> tuple[Value, ...]:
    """The secrets that one `echo` puts into an output as they are."""
    found = re.search(rf"""(?m)^ *echo ["']?{re.escape(name)}=([^(`|\n]*)>> *\S*GITHUB_OUTPUT""", step.reads)
    line = found[1] if found else ""
    reads = [read for pasted in step.interpolations if pasted.expression in line for read in pasted.reads]
    assigned = {key for key, _ in step.script.assignments}
    for variable in {bare or braced for bare, braced in re.findall(r"\$(\w+)|\$\{(\w+)\}", line)} - assigned:
        reads += env[variable].reads if variable in env else ()
    return tuple(read for read in reads if read.text.startswith("secrets."))


def _step(node: Node, env: Mapping[str, Result], frame: Frame) -> Step:
    assert frame.caller
    values = {name: as_value(result, node) for name, result in env.items()}
    settings = (child for key in ("env", "with") for _, child in node[key].items())
    return Step(
        node["name"].text,
        node.at,
        Env(values, frame.runner.open),
        Script(place=frame.runner.workspace),
        node["uses"].optional(),
        {name.lower(): as_value(result, node) for name, result in variables(node["with"], frame.scope).items()},
        frame.caller["id"].text,
        node["if"].optional() or frame.caller["if"].optional(),
        frame.tolerated,
        frame.via,
        reads=" ".join(child.text for child in (node["if"], node["run"], *settings)),
    )


def _run(step: Step, node: Node, frame: Frame) -> Step:
    def setting(key: str) -> str:
        return next((value_of(found[key], frame.scope).text for found in (node, *frame.defaults) if found[key]), "")

    runner, named = frame.runner, setting("shell")
    text, pasted = fill(node["run"].written, frame.scope)
    shell = (_SHELLS.get(named, named) or runner.shell or "bash -e").replace("{0}", "").split()
    place = runner.workspace._replace(cwd=runner.workspace.absolute(setting("working-directory") or "."))
    own = runner.own_variables(step.at)
    if action_path := frame.scope["github"].value.get("action_path"):
        own["GITHUB_ACTION_PATH"] = Value(action_path.text, step.at)
    blanks, key = runner.blanks, (*frame.via, step.at)
    for name, read in blanks.free.get(key, {}).items() if blanks.is_tracing and not runner.open else ():
        if name not in step.env.values and not runner.is_exported_sometimes(name):
            own[name] = Value(blanks.text_for(Blank("unset", f"${name}", read.at, is_optional=True)), read.at)
    is_exact = UNKNOWN not in text.value and (bool(named or runner.shell) or not may_be_for_windows(text.value))
    script = read_script(runner.reading, text, step.env.plus(own), place, shell, is_exact)
    script = script._replace(unset=tuple(name for name in script.unset if not runner.may_have_set(name.text)))
    if script.free and not script.env.open and not blanks.is_tracing:
        told = {name.text for name in script.unset}
        free = (name for name in script.free if name.text not in told and not runner.may_have_set(name.text))
        blanks.free.setdefault(key, {}).update((name.text, name) for name in free)
    return step._replace(script=script, interpolations=tuple(pasted))


def _with_script_input(step: Step, inputs: Node, frame: Frame) -> Step:
    action = step.action
    if action not in _SCRIPT_INPUTS or not (node := inputs[_SCRIPT_INPUTS[action]]).text:
        return step
    text, pasted = fill(node.written, frame.scope)
    step = step._replace(interpolations=tuple(pasted))
    if action == "actions/github-script":  # JavaScript
        return step
    env, place = (Env(), Place(None, ())) if "ssh" in action else (step.env, frame.runner.workspace)
    shell = ("bash", "-e") if inputs["script_stop"].text == "true" else ("bash",)
    return step._replace(script=read_script(frame.runner.reading, text, env, place, shell, exact=False))


def _composite(uses: Value, frame: Frame) -> Node | None:
    if not uses.text.startswith("./") or len(frame.via) >= _MAX_NESTING or uses.at in frame.via:
        return None
    index, workspace = frame.runner.reading.index, frame.runner.workspace
    files = (workspace.find(f"{uses.text}/{name}", index) for name in ("action.yml", "action.yaml"))
    path = next(filter(None, files), None)
    if not path:
        frame.runner.reading.skip(uses.at, "this action is not in the repository, so an earlier step must make it")
    action = frame.load(path, ACTION) if path else None
    return action if action and action["runs"]["using"].text == "composite" else None


def _action_steps(action: Node, node: Node, uses: Value, frame: Frame) -> tuple[list[Step], dict[str, Result]]:
    given = variables(node["with"], frame.scope)
    inputs = inputs_context(frame.runner.blanks, action["inputs"], given, frame.scope, node)
    scope = {**frame.scope, "inputs": inputs, "github": github_context(uses.text)}
    inner = frame._replace(scope=scope, defaults=(), via=(*frame.via, uses.at))
    return read_steps(action["runs"]["steps"], inner, {name: one["value"] for name, one in action["outputs"].items()})


def github_context(action_folder: str | None = None) -> Result:
    known = {"workspace": Result(CHECKOUT)}
    if action_folder is not None:
        known["action_path"] = Result(posixpath.normpath(f"{CHECKOUT}/{action_folder}"))
    return context(known)
