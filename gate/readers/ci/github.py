"""GitHub workflows and their jobs, with local reusable workflows in the place of their `uses:`."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from gate.readers.ci.documents import ACTION, WORKFLOW, Kind, load_pipeline_file
from gate.readers.ci.expressions import Result, Scope, as_value, condition, context, evaluate, value_of
from gate.readers.ci.github_steps import Frame, github_context, inputs_of, read_steps, tolerance, variables
from gate.readers.ci.matrix import github_combinations, representative
from gate.readers.ci.references import refuse_misfit_call, refuse_unknown
from gate.readers.ci.runner import Runner
from gate.readers.reading import Reading
from policies.model.base_image import base_image
from policies.model.files import join
from policies.model.node import Node
from policies.model.pipeline import Container, Job, Pipeline
from policies.model.shell import CHECKOUT, Place
from policies.model.source import UNKNOWN, Value

_HOSTED = r"(ubuntu|macos|windows)-(latest|slim|[\d.]+)(-\w+)?"


def read_github(reading: Reading, root: str, workflows: Sequence[str], actions: Sequence[str]) -> list[Pipeline]:
    """A reusable workflow or an action that nothing here uses is read by itself, with unknown inputs."""
    reader = _Reader(reading, root)
    pipelines = []
    triggers: dict[str, tuple[str, ...]] = {}
    for path in workflows:
        with reading.guard(path):
            if workflow := reader.load(path, WORKFLOW):
                on = workflow["on"]
                triggers[path] = tuple(on.value if isinstance(on.value, dict) else (n.text for n in on.one_or_many()))
    for path in sorted(triggers, key=lambda path: triggers[path] == ("workflow_call",)):
        if triggers[path] != ("workflow_call",) or path not in reader.called:
            with reading.guard(path):
                pipelines.append(Pipeline(path, tuple(reader.jobs(path, Result(), ())), triggers[path]))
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

    def load(self, path: str, kind: Kind) -> Node | None:
        if path not in self.loaded:
            text = self._reading.source(path)
            self.loaded[path] = load_pipeline_file(self._reading, text, kind) if text else None
        return self.loaded[path]

    def action_alone(self, path: str) -> list[Pipeline]:
        if not (action := self.load(path, ACTION)):
            return []
        folder = posixpath.relpath(posixpath.dirname(path) or ".", self._root or ".")
        runner = Runner(self._reading, Place(mounts=((CHECKOUT, self._root),)), "", is_open=True)
        if folder == ".":  # a published action works on its caller's repository
            runner.workspace, folder = Place(None, ((f"{CHECKOUT}/action", self._root),)), "action"
        frame = Frame(runner, self.load, self._root, {"github": github_context(folder)}, {})
        job = Job(action["name"].text, action.at, "github", tuple(read_steps(action["runs"]["steps"], frame)))
        return [Pipeline(path, (job,))]

    def jobs(self, path: str, inputs: Result, callers: tuple[str, ...]) -> Iterator[Job]:
        if not (workflow := self.load(path, WORKFLOW)):
            return
        needs = (need for _, node in workflow["jobs"].items() for need in node["needs"].one_or_many())
        refuse_unknown(self._reading, "GitHub", "job", needs, dict(workflow["jobs"].items()))
        jobs: list[Job] = []
        for name, node in workflow["jobs"].items():
            matrix = node["strategy"]["matrix"]
            complete = not isinstance(matrix.value, str) and not isinstance(matrix["include"].value, str)
            for combination in representative(github_combinations(matrix)):
                scope = {"github": github_context(), **({"inputs": inputs} if callers else {})}
                row = {key: evaluate(value, scope) for key, value in combination.items()}
                scope["matrix"] = context(row, complete and not isinstance(node["strategy"].value, str))
                if condition(node["if"], scope) is False:
                    continue
                job = Job(
                    name,
                    node.key_at,
                    "github",
                    needs=tuple(need.text for need in node["needs"].one_or_many()),
                    matrix={key: as_value(row[key], value) for key, value in combination.items()},
                    condition=node["if"].optional(),
                    tolerated=tolerance(node, scope),
                    reads=" ".join(output.text for _, output in node["outputs"].items()),
                )
                if "uses" in node:
                    jobs += self._called(job, node, scope, (*callers, path))
                else:
                    jobs.append(self._with_steps(job, node, workflow, scope))
        for job in jobs:  # to wait for a caller is to wait for all that it calls
            inner = (other.id for other in jobs for need in job.needs if other.id.startswith(need + "/"))
            yield job._replace(needs=tuple(dict.fromkeys((*job.needs, *inner))))

    def _called(self, caller: Job, node: Node, scope: Scope, callers: tuple[str, ...]) -> Iterator[Job]:
        uses = node["uses"].as_value()
        path = join(self._root, uses.text) if uses.text.startswith("./") else None
        if not path or path in callers or not self._reading.index.is_file(path):
            if path and path not in callers:
                message = f"GitHub refuses this file: the workflow `{uses.text}` does not exist"
                self._reading.refuse("workflow", message, "Correct the path.", uses.at)
            else:
                self._reading.skip(uses.at, "the workflow that this job calls is not followed")
            yield caller
            return
        self.called.add(path)
        if not (workflow := self.load(path, WORKFLOW)):
            return
        refuse_misfit_call(self._reading, node, workflow["on"]["workflow_call"])
        declared = workflow["on"]["workflow_call"]["inputs"]
        for job in self.jobs(path, inputs_of(declared, variables(node["with"], scope), scope), callers):
            yield job._replace(
                id=f"{caller.id}/{job.id}",
                needs=(*caller.needs, *(f"{caller.id}/{need}" for need in job.needs)),
                matrix={**caller.matrix, **job.matrix},
                condition=job.condition or caller.condition,
            )

    def _with_steps(self, job: Job, node: Node, workflow: Node, scope: Scope) -> Job:
        env = variables(workflow["env"], scope) | variables(node["env"], scope)
        scope = {**scope, "env": context(env)}
        container = _container("", node["container"], scope) if node["container"] else None
        runner = self._runner(node, container, scope)
        runner.open |= any(isinstance(owner["env"].value, str) for owner in (workflow, node, node["container"]))
        given = {name: Value(UNKNOWN, at) for name, at in (self._reading.spec.ci_variables or {}).items()}
        given |= container.env if container else {}
        env = {name: Result(value.text, at=value.at) for name, value in given.items()} | env
        defaults = (node["defaults"]["run"], workflow["defaults"]["run"])
        environment = node["environment"]["name"] or node["environment"]
        return job._replace(
            steps=tuple(read_steps(node["steps"], Frame(runner, self.load, self._root, scope, env, defaults=defaults))),
            environment=value_of(environment, scope) if environment.text else None,
            container=container,
            services=tuple(_container(name, service, scope) for name, service in node["services"].items()),
        )

    def _runner(self, node: Node, container: Container | None, scope: Scope) -> Runner:
        labels = (node["runs-on"]["labels"] or node["runs-on"]).one_or_many()
        system = " ".join(value_of(label, scope).text for label in labels).lower()
        if container:
            shell, is_known = "sh -e", bool((base := base_image(container.image.text)) and base.is_exact)
        else:
            shell = "pwsh" if "windows" in system else "bash -e" if re.search("ubuntu|linux|mac", system) else ""
            is_known = bool(re.fullmatch(_HOSTED, system))
        is_open = not is_known and self._reading.spec.ci_variables is None
        return Runner(self._reading, Place(mounts=((CHECKOUT, self._root),)), shell, is_open)


def _container(name: str, node: Node, scope: Scope) -> Container:
    env = {key: as_value(result, node) for key, result in variables(node["env"], scope).items()}
    return Container(value_of(node["image"] or node, scope), env, name)
