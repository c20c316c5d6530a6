"""The steps of a GitHub job, with local composite actions in the place of their `uses:`."""

import posixpath
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from gate.readers.ci.documents import ACTION, Kind, may_be_for_windows
from gate.readers.ci.expressions import Result, Scope, as_value, condition, context, evaluate, fill, value_of
from gate.readers.ci.runner import Runner
from gate.readers.shell import read_script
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


def inputs_of(declared: Node, given: Mapping[str, Result], scope: Scope) -> Result:
    defaults = {name: evaluate(one["default"], scope) for name, one in declared.items() if "default" in one}
    return context({**defaults, **given})


def tolerance(node: Node, scope: Scope) -> Location | None:
    setting = node["continue-on-error"]
    return setting.key_at._replace(length=len("continue-on-error")) if evaluate(setting, scope).value is True else None


def read_steps(steps: Node, frame: Frame) -> Iterator[Step]:
    runner = frame.runner
    outputs: dict[str, Result] = {}
    for node in steps:
        exported = {name: Result(value.text, at=value.at) for name, value in runner.exported.items()}
        env = {**frame.env, **exported, **frame.caller_env}
        scope = {**frame.scope, "env": context(env), "steps": context(outputs)}
        own = variables(node["env"], scope)
        scope["env"] = context(env | own)
        if (runs := condition(node["if"], scope)) is False or not isinstance(node.value, dict):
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
            outputs[node["id"].text] = runner.after_script(step.script, node["run"].text, inner.surely)
            yield step
        elif step.uses and (action := _composite(step.uses, inner)):
            yield from _action_steps(action, node, step.uses, inner)
        elif step.uses:
            yield _with_script_input(step, node["with"], inner)
            runner.after_action(step, frame.root)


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
    is_exact = UNKNOWN not in text.value and (bool(named or runner.shell) or not may_be_for_windows(text.value))
    script = read_script(runner.reading, text, step.env.plus(own), place, shell, is_exact)
    script = script._replace(unset=tuple(name for name in script.unset if not runner.may_have_set(name.text)))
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


def _action_steps(action: Node, node: Node, uses: Value, frame: Frame) -> Iterator[Step]:
    inputs = inputs_of(action["inputs"], variables(node["with"], frame.scope), frame.scope)
    scope = {**frame.scope, "inputs": inputs, "github": github_context(uses.text)}
    return read_steps(action["runs"]["steps"], frame._replace(scope=scope, defaults=(), via=(*frame.via, uses.at)))


def github_context(action_folder: str | None = None) -> Result:
    known = {"workspace": Result(CHECKOUT)}
    if action_folder is not None:
        known["action_path"] = Result(posixpath.normpath(f"{CHECKOUT}/{action_folder}"))
    return context(known)
