"""GitHub workflows and their jobs, with local reusable workflows in the place of their `uses:`."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gate.readers.ci.blanks import Blanks
from gate.readers.ci.documents import ACTION, WORKFLOW, Kind, load_pipeline_file
from gate.readers.ci.expressions import (
    SYMBOLIC,
    Result,
    Scope,
    as_value,
    condition,
    context,
    evaluate,
    value_of,
    values_read,
)
from gate.readers.ci.github_contexts import (
    dispatch_inputs,
    inputs_context,
    job_outputs,
    matrix_context,
    needs_context,
    secrets_context,
    with_origin,
)
from gate.readers.ci.github_occasions import facts_of, occasions_of, runs_on, triggers_of
from gate.readers.ci.github_settings import cancelled_by, locks_of, permissions_of, refuse_deadlock, refuse_escalation
from gate.readers.ci.github_steps import Frame, github_context, read_steps, tolerance, variables
from gate.readers.ci.matrix import github_combinations, representative
from gate.readers.ci.references import in_order, refuse_misfit_call, refuse_unknown
from gate.readers.ci.runner import Runner
from gate.readers.reading import Reading
from policies.model.base_image import base_image
from policies.model.files import join
from policies.model.node import Node
from policies.model.pipeline import Container, Job, Occasion, Permissions, Pipeline
from policies.model.shell import CHECKOUT, Place
from policies.model.source import UNKNOWN, Value

_HOSTED = r"(ubuntu|macos|windows)-(latest|slim|[\d.]+)(-\w+)?"
_ANY = Occasion("")
_AUTOMATIC = ("push", "release", "schedule", "workflow_run")

_Outcome = tuple[list[Job], Mapping[str, Result] | None]  # the jobs that one entry comes to, and its outputs if known


class _Call(NamedTuple):
    """What a workflow's jobs have from whatever started it."""

    scope: Scope
    paths: tuple[str, ...]
    permissions: Permissions | None
    locks: tuple[Node, ...] = ()
    occasions: tuple[Occasion, ...] = ()


def read_github(reading: Reading, root: str, workflows: Sequence[str], actions: Sequence[str]) -> list[Pipeline]:
    """A reusable workflow or an action that nothing here uses is read by itself, with unknown inputs."""
    reader = _Reader(reading, root)
    pipelines = []
    loaded: dict[str, Node] = {}
    for path in workflows:
        with reading.guard(path):
            if workflow := reader.load(path, WORKFLOW):
                loaded[path] = workflow
    only_called = {path for path, workflow in loaded.items() if triggers_of(workflow) == ("workflow_call",)}
    for path in sorted(loaded, key=only_called.__contains__):
        if path not in only_called or path not in reader.called:
            with reading.guard(path):
                pipelines.append(reader.pipeline(path, loaded[path]))
    for path in actions:
        if path not in reader.loaded:
            with reading.guard(path):
                pipelines += reader.action_alone(path)
    return pipelines


class _Reader:
    def __init__(self, reading: Reading, root: str) -> None:
        self._reading, self._root = reading, root
        self.loaded: dict[str, Node | None] = {}
        self.called: set[str] = set()
        self._blanks = Blanks()

    def load(self, path: str, kind: Kind) -> Node | None:
        if path not in self.loaded:
            text = self._reading.source(path)
            self.loaded[path] = load_pipeline_file(self._reading, text, kind) if text else None
        return self.loaded[path]

    def action_alone(self, path: str) -> list[Pipeline]:
        if not (action := self.load(path, ACTION)):
            return []
        folder = posixpath.relpath(posixpath.dirname(path) or ".", self._root or ".")
        runner = Runner(self._reading, Place(mounts=((CHECKOUT, self._root),)), "", True, Blanks())
        if folder == ".":  # a published action works on its caller's repository
            runner.workspace, folder = Place(None, ((f"{CHECKOUT}/action", self._root),)), "action"
        frame = Frame(runner, self.load, self._root, {"github": github_context(folder)}, {})
        job = Job(action["name"].text, action.at, "github", tuple(read_steps(action["runs"]["steps"], frame, {})[0]))
        return [Pipeline(path, (job,))]

    def pipeline(self, path: str, workflow: Node) -> Pipeline:
        triggers, occasions = triggers_of(workflow), occasions_of(workflow)
        blanks = self._blanks = Blanks()

        def read(occasion: Occasion = _ANY) -> list[Job]:
            inputs = dispatch_inputs(blanks, workflow["on"], occasion.event)
            known = {"event": context({"inputs": inputs}), **facts_of(occasion)}
            scope = {"github": context({**github_context().value, **known}), "inputs": inputs}
            scope |= {SYMBOLIC: Result()} if self._reading.is_symbolic else {}
            granted = None if "workflow_call" in triggers else Permissions()
            return self._jobs(workflow, _Call(scope, (path,), granted, occasions=occasions))[0]

        jobs = read()
        found = blanks.traced(self._reading, jobs, read) if blanks.has_any else []
        automatic = [one for event in _AUTOMATIC for one in occasions if one.event == event]
        if workflow["on"]["workflow_dispatch"]["inputs"] and automatic:
            traced = blanks.traced(self._reading, jobs, lambda: _started(read(automatic[0])))
            found += (blank for blank in traced if blank.cause == "dispatch-input")
        found = [with_origin(blank, jobs, workflow["env"]) for blank in found]
        return Pipeline(path, tuple(jobs), triggers, occasions, tuple(found))

    def _jobs(self, workflow: Node, call: _Call) -> tuple[list[Job], dict[str, Result]]:
        """With each one's outputs. A job is read after those that it needs."""
        nodes = dict(workflow["jobs"].items())
        ids = {name.lower(): name for name in nodes}  # GitHub ignores their case
        needs = {
            name: [
                Node(ids.get(one.text.lower(), one.text), one.document, one.path) for one in node["needs"].one_or_many()
            ]
            for name, node in nodes.items()
        }
        refuse_unknown(self._reading, "GitHub", "job", (need for named in needs.values() for need in named), nodes)
        read: dict[str, list[Job]] = {}
        outputs: dict[str, Result] = {}
        for name in in_order(self._reading, "GitHub", needs):
            needed = tuple(need.text for need in needs[name])
            scope = {**call.scope, "needs": needs_context(self._blanks, needed, workflow["jobs"], outputs)}
            job = Job(name, nodes[name].key_at, "github", needs=needed, condition=nodes[name]["if"].optional())
            rows = list(self._combinations(job, nodes[name], workflow, call._replace(scope=scope)))
            read[name] = [job for jobs, _ in rows for job in jobs]
            if (given := [row for _, row in rows if row is not None]) and len(given) == len(rows):
                outputs[name] = job_outputs(self._blanks, name, nodes[name], given)
        jobs = [job for name in nodes for job in read[name]]
        for index, job in enumerate(jobs):  # to wait for a caller is to wait for all that it calls
            inner = (other.id for need in job.needs for other in read.get(need, ()))
            jobs[index] = job._replace(needs=tuple(dict.fromkeys((*job.needs, *inner))))
        return jobs, outputs

    def _combinations(self, job: Job, node: Node, workflow: Node, call: _Call) -> Iterator[_Outcome]:
        matrix, blanks = node["strategy"]["matrix"], self._blanks
        complete = not any(isinstance(part.value, str) for part in (node["strategy"], matrix, matrix["include"]))
        complete &= not any(isinstance(entry.value, str) for entry in matrix["include"])
        combinations = github_combinations(matrix)
        names = list(dict.fromkeys(name for combination in combinations for name in combination))
        locks = (*call.locks, workflow["concurrency"], node["concurrency"])
        refuse_deadlock(self._reading, locks)
        job = job._replace(
            reads=" ".join(output.text for _, output in node["outputs"].items()),
            runs=runs_on(node["if"], call.scope, call.occasions),
            permissions=permissions_of(node, workflow, call.permissions),
            locks=locks_of(locks),
        )
        if blanks.is_tracing:  # a matrix that comes out empty fails the job
            blanks.stopped += (
                (evaluate(part, call.scope).text, job.at) for part in (matrix, *dict(matrix.items()).values())
            )
        for combination in representative(combinations):
            row = {key: evaluate(value, call.scope) for key, value in combination.items()}
            scope = {**call.scope, "matrix": matrix_context(blanks, row, names) if complete else context(row)}
            if condition(node["if"], scope) is False:
                if blanks.is_tracing:
                    blanks.stopped.append((values_read(node["if"], scope), job.at))
                continue
            one = job._replace(
                matrix={key: as_value(row[key], value) for key, value in combination.items()},
                tolerated=tolerance(node, scope),
                cancelled_by=cancelled_by(locks, scope, call.occasions),
            )
            if "uses" in node:
                yield self._called(one, node, _Call(scope, call.paths, one.permissions, locks))
            else:
                yield self._with_steps(one, node, workflow, scope)

    def _called(self, caller: Job, node: Node, call: _Call) -> _Outcome:
        uses = node["uses"].as_value()
        path = join(self._root, uses.text) if uses.text.startswith("./") else None
        if not path or path in call.paths or not self._reading.index.is_file(path):
            if path and path not in call.paths:
                message = f"GitHub refuses this file: the workflow `{uses.text}` does not exist"
                self._reading.refuse("workflow", message, "Correct the path.", uses.at)
            else:
                self._reading.skip(uses.at, "the workflow that this job calls is not followed")
            return [caller], None
        self.called.add(path)
        if not (workflow := self.load(path, WORKFLOW)):
            return [], None
        declared = workflow["on"]["workflow_call"]
        if "workflow_call" not in triggers_of(workflow):
            message = f"GitHub refuses this file: `{uses.text}` has no `workflow_call` trigger"
            self._reading.refuse("workflow", message, "Add `workflow_call` under its `on`.", uses.at)
        else:
            refuse_misfit_call(self._reading, node, declared)
        scope = {key: value for key, value in call.scope.items() if key in ("github", SYMBOLIC)}
        given = variables(node["with"], call.scope)
        scope["inputs"] = inputs_context(self._blanks, declared["inputs"], given, call.scope, node)
        if secrets := secrets_context(self._blanks, node, declared["secrets"], call.scope):
            scope["secrets"] = secrets
        jobs, outputs = self._jobs(workflow, call._replace(scope=scope, paths=(*call.paths, path)))
        for job in jobs:
            refuse_escalation(self._reading, job.permissions, call.permissions, node)
        scope["jobs"] = context({name: context({"outputs": one}) for name, one in outputs.items()})
        return [
            job._replace(
                id=f"{caller.id}/{job.id}",
                needs=(*caller.needs, *(f"{caller.id}/{need}" for need in job.needs)),
                matrix={**caller.matrix, **job.matrix},
                condition=job.condition or caller.condition,
                runs=caller.runs,
            )
            for job in jobs
        ], {name: evaluate(one["value"], scope) for name, one in declared["outputs"].items()}

    def _with_steps(self, job: Job, node: Node, workflow: Node, scope: Scope) -> _Outcome:
        if node["environment"] and "secrets" in scope:  # the environment may hold those that were not passed
            scope = {**scope, "secrets": scope["secrets"]._replace(missing=None)}
        env = variables(workflow["env"], scope) | variables(node["env"], scope)
        scope = {**scope, "env": context(env)}
        container = _container("", node["container"], scope) if node["container"] else None
        labels = (node["runs-on"]["labels"] or node["runs-on"]).one_or_many()
        system = " ".join(value_of(label, scope).text for label in labels).lower()
        runner = self._runner(system, container)
        runner.open |= any(isinstance(owner["env"].value, str) for owner in (workflow, node, node["container"]))
        given = {name: Value(UNKNOWN, at) for name, at in (self._reading.spec.ci_variables or {}).items()}
        given |= container.env if container else {}
        env = {name: Result(value.text, at=value.at) for name, value in given.items()} | env
        defaults = (node["defaults"]["run"], workflow["defaults"]["run"])
        environment = node["environment"]["name"] or node["environment"]
        frame = Frame(runner, self.load, self._root, scope, env, defaults=defaults)
        steps, outputs = read_steps(node["steps"], frame, dict(node["outputs"].items()))
        job = job._replace(
            steps=tuple(steps),
            runner=system if re.fullmatch(_HOSTED, system) else "",
            environment=value_of(environment, scope) if environment.text else None,
            container=container,
            services=tuple(_container(name, service, scope) for name, service in node["services"].items()),
        )
        return [job], outputs

    def _runner(self, system: str, container: Container | None) -> Runner:
        if container:
            shell, is_known = "sh -e", bool((base := base_image(container.image.text)) and base.is_exact)
        else:
            shell = "pwsh" if "windows" in system else "bash -e" if re.search("ubuntu|linux|mac", system) else ""
            is_known = bool(re.fullmatch(_HOSTED, system))
        is_open = not is_known and self._reading.spec.ci_variables is None
        return Runner(self._reading, Place(mounts=((CHECKOUT, self._root),)), shell, is_open, self._blanks)


def _started(jobs: Sequence[Job]) -> list[Job]:
    """Without those that wait for a job which was left out."""
    ids = {part for job in jobs for part in (job.id, job.id.partition("/")[0])}
    kept = [job for job in jobs if ids.issuperset(job.needs) or job.outlives_needs]
    return kept if len(kept) == len(jobs) else _started(kept)


def _container(name: str, node: Node, scope: Scope) -> Container:
    env = {key: as_value(result, node) for key, result in variables(node["env"], scope).items()}
    return Container(value_of(node["image"] or node, scope), env, name)
