"""Follows each job from its first step to its last."""

import posixpath
import re
from functools import partial

from gate.readers.ci import read_symbolically
from gate.readers.deliveries import rollouts
from gate.readers.deliveries.catalog import Catalog
from gate.readers.deliveries.images import Images
from gate.readers.deliveries.migrations import migrations_of
from gate.readers.deliveries.workspace import Workspace
from gate.readers.reading import Reading
from policies.model.delivery import Deliveries, Mention, Migration, Moment, Rollout, Workload
from policies.model.kubectl.calls import Call, calls_of
from policies.model.pipeline import Job, Pipeline, Step
from policies.model.rehearsal import is_throwaway
from policies.model.repository import Model, Run
from policies.model.roles import role_of
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Env, Location
from policies.model.symbols import plain, spelled

_ANYTHING = Workload("", UNKNOWN, UNKNOWN)
_INFRASTRUCTURE = r"terraform|tofu|terragrunt|pulumi|cdk|aws cloudformation"
_DEPLOY_ACTIONS = (
    r"ecs-deploy|deploy-cloudrun|deploy-appengine|webapps-deploy|container-apps-deploy|heroku-deploy|beanstalk"
)
# Actions that neither edit the checkout nor make an image.
_QUIET_ACTIONS = (
    r"^(?:docker|aws-actions|google-github-actions)/|checkout|"
    r"setup|install|log-?in|auth|context|cache|upload|doctl|slack"
)
_RUNS_CODE = (
    r"python[\d.]*|node|tsx|ruby|perl|pwsh|(ba|z)?sh|g?make|task|just|npm|yarn|pnpm|go|mvnw?|gradlew?|find|ansible.*"
)
_MAY_WAIT = r"wait|verify|rollout|kubectl|k8s"
_FRESH_CONTEXT = ("update-kubeconfig", "get-credentials")
_FRESH_CONTEXT_ACTIONS = ("azure/aks-set-context", "google-github-actions/get-gke-credentials")


def follow_pipelines(reading: Reading, model: Model, paths: list[str]) -> Deliveries:
    catalog, matched = Catalog(reading, model), set[object]()
    own = {_identity(pipeline, job): job for pipeline in model.pipelines for job in pipeline.jobs}
    walks = []
    for pipeline in read_symbolically(reading, paths):
        for job in pipeline.jobs:
            if not is_throwaway(job):
                walks.append(walk := _Walk(reading, catalog, matched, job))
                walk.follow(pipeline, own.get(_identity(pipeline, job)))

    def settled(rollout: Rollout) -> Rollout:
        slips = (slip for slip in rollout.slips if slip.kind != "idle" or (slip.at, slip.text) not in matched)
        return rollout._replace(slips=list(slips))

    return Deliveries(
        [push for walk in walks for push in walk.images.pushes],
        [settled(rollout) for walk in walks for rollout in walk.rollouts],
        [build for walk in walks for build in walk.images.builds],
        [wait for walk in walks for wait in walk.waits],
        [deletion for walk in walks for deletion in walk.deletions],
        [migration for walk in walks for migration in walk.migrations],
    )


def _identity(pipeline: Pipeline, job: Job) -> object:
    return pipeline.path, job.id, *(plain(value.text) for value in job.matrix.values())


def _takes_other_files(checkout: Step) -> bool:
    """A branch may by now hold a commit that an earlier job made."""
    ref = checkout.inputs.get("ref")
    is_foreign = "repository" in checkout.inputs and "path" not in checkout.inputs
    return is_foreign or bool(ref and not re.search("sha|commit", spelled(ref.text)))


class _Walk:
    def __init__(self, reading: Reading, catalog: Catalog, matched: set[object], job: Job) -> None:
        self._reading, self._catalog, self._job = reading, catalog, job
        self._workspace = Workspace(reading, matched)
        self._followed: set[Location] = {at for command in job.commands for at in command.via}
        self._current_namespace = ""
        self.images = Images(reading, catalog)
        self.rollouts: list[Rollout] = []
        self.waits: list[Mention] = []
        self.deletions: list[Mention] = []
        self.migrations: list[Migration] = []

    def follow(self, pipeline: Pipeline, own: Job | None) -> None:
        """`own` is the job as the model has it; None if it is another project's."""
        job, order = self._job, 0
        moment = partial(Moment, pipeline, own or job, frozenset(one.id for one in pipeline.before(job)))
        calls = {id(call.command): call for call in calls_of(Run("job", job.commands, job))}
        if not job.steps:  # it calls a pipeline that is not here
            when = moment(Step(job.id, job.at, Env()))
            self.images.push_unknown(when)
            self.waits.append(Mention(when, _ANYTHING))
        if job.platform == "gitlab" and self._takes_artifacts(pipeline):
            self._workspace.lose()
        for step in job.steps:
            self._workspace.unexported = {name for name, _ in step.script.assignments}
            if step.uses:
                self._use(moment(step, order := order + 1))
            probes = {id(poll.probe) for poll in step.script.polls}
            for command in step.script.commands:
                when = moment(step, order := order + 1, command)
                self._run(when, command, calls.get(id(command)))
                if id(command) in probes:
                    self.waits.append(Mention(when, _ANYTHING))
        if not own:
            self.rollouts.clear()

    def _takes_artifacts(self, pipeline: Pipeline) -> bool:
        """GitLab hands a job the files of earlier ones, which may be edited manifests."""
        programs = (
            {command.program for command in job.commands} for job in pipeline.before(self._job) if job.artifacts
        )
        return any(
            used & {"sed", "envsubst", "yq", "kustomize"} and not used & {"kubectl", "helm"} for used in programs
        )

    def _use(self, when: Moment) -> None:
        action = when.step.action
        if action in _FRESH_CONTEXT_ACTIONS and "namespace" not in when.step.inputs:
            self._current_namespace = "default"
        elif action == "azure/k8s-deploy":
            self.rollouts.append(rollouts.of_k8s_deploy(self._catalog, self._workspace, when))
        elif re.search(_DEPLOY_ACTIONS, action):
            self.rollouts.append(rollouts.of_other(self._catalog, when))
        elif not re.search(_QUIET_ACTIONS, action):
            self._run_unseen(when, action)
        elif action == "actions/checkout" and _takes_other_files(when.step):
            self._workspace.lose()
        elif "cache" in action:
            self.images.may_hold_more = True
        self.images.use(when, self._job.steps)

    def _run_unseen(self, when: Moment, name: str) -> None:
        self._workspace.lose()
        self.images.may_hold_more = True
        if re.search(_MAY_WAIT, name):
            self.waits.append(Mention(when, _ANYTHING))
        if re.search("push|publish|release|docker|image", name) and when.command:
            self.images.push_unknown(when)

    def _run(self, when: Moment, command: Command, call: Call | None) -> None:
        role, line = role_of(command, self._reading.spec), " ".join((command.program, *command.args[:3]))
        if command.at in self._followed or command.words[0].at in self._followed:
            return
        made = len(self.rollouts)
        if call:
            self._call(when, call, role)
        elif role == "deploy" and not re.match(_INFRASTRUCTURE, line):
            self.rollouts.append(rollouts.of_other(self._catalog, when))
        elif role == "await" or (role == "verify" and "db" not in command.args):
            self.waits.append(Mention(when, _ANYTHING))
        elif not role and self._is_unseen_code(command):
            self._run_unseen(when, line)
        if any(word in _FRESH_CONTEXT for word in command.args):
            self._current_namespace = "default"
        self.migrations += migrations_of(self._reading, self._catalog, when, self._job, self.rollouts[made:])
        self.images.run(when, command)
        if role != "migrate":  # the last word of `prisma migrate deploy` is no folder that it edits
            self._workspace.run(when, command, rollouts.rendered_by(self._catalog, self._workspace, when, command))

    def _is_unseen_code(self, command: Command) -> bool:
        if {"pip", "install", "ci", "test", "pytest"} & {*command.args[:2]}:
            return False
        is_local = "/" in command.words[0].text and posixpath.splitext(command.program)[1] != ""
        return is_local or UNKNOWN in command.program or bool(re.fullmatch(_RUNS_CODE, command.program))

    def _call(self, when: Moment, call: Call, role: str | None) -> None:
        line, catalog, workspace = call.invocation, self._catalog, self._workspace
        namespace = call.aim.namespace.text if call.aim.namespace else self._current_namespace
        if call.aim.throwaway or (line and (line.dry_run != "none" or line.is_on("local"))):
            return
        if not line:
            if role == "deploy":
                self.rollouts.append(rollouts.of_helm(catalog, workspace, when, namespace))
            elif "test" in call.command.args[:1]:
                self.waits.append(Mention(when, _ANYTHING))
            elif {"uninstall", "delete"} & {*call.command.args}:
                self.deletions.append(Mention(when, _ANYTHING))
        elif role == "await" or (line.name == "logs" and line.is_on("follow")):
            self.waits += rollouts.mentions(when, line, namespace)
        elif line.name in ("delete", "scale"):
            self.deletions += rollouts.mentions(when, line, namespace)
        elif line.applies and role == "deploy":
            if line.is_on("force"):
                self.deletions.append(Mention(when._replace(order=when.order - 1), _ANYTHING))
            self.rollouts.append(rollouts.of_kubectl(catalog, workspace, when, line, namespace))
        elif role == "deploy" or line.name == "set env":
            self.rollouts.append(rollouts.of_change(catalog, when, line, namespace))
