"""The commands that deploy an environment, and what they say of how it is deployed."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from policies.apiserver.recreation import Replacing
from policies.model.kubectl.applied import Manifests
from policies.model.kubectl.calls import Call, cluster_calls, deployed_environments, job_environment
from policies.model.kubectl.invocation import FALSE
from policies.model.kubernetes import Environment, KubeObject
from policies.model.repository import Model
from policies.model.source import Value
from policies.model.submission import Destination, Submission

_LAX = (*FALSE, "warn", "ignore")
_CLEARING = ("delete", "uninstall", "annotate", "patch")
_HOOKS_OF_A_DEPLOY = ("pre-install", "post-install", "pre-upgrade", "post-upgrade")


class Deploy:
    def __init__(self, model: Model, environment: Environment, typed: Collection[str] = ()) -> None:
        """`typed` holds the paths of pasted text: with any, only its commands count."""
        self._model, self._environment, self._typed = model, environment, typed
        self._manifests = Manifests(model, list(environment.objects))

    @cached_property
    def calls(self) -> list[Call]:
        """A CI job speaks for the deploy. Only where there is none does a script, which a developer may run."""
        runs: dict[int, list[Call]] = {}
        for call in cluster_calls(self._model):
            may_deploy = call.run.kind in ("job", "script") and not call.aim.throwaway
            if may_deploy and call.is_typed(self._typed) == bool(self._typed):
                runs.setdefault(id(call.run.commands[0]), []).append(call)
        own = [call for calls in runs.values() for call in self._own(calls)]
        return [call for call in own if call.run.job] or own

    @property
    def namespace(self) -> Value | None:
        """The one that its objects are applied to, where all commands agree."""
        named = [call.aim.namespace for call in self.calls if self._deploys_it(call)]
        return named[0] if len({one and one.text for one in named}) == 1 else None

    @property
    def is_server_side(self) -> bool:
        return any(call.invocation and call.invocation.is_on("server-side") for call in self.calls)

    @cached_property
    def installs_more(self) -> bool:
        """Whether it also applies what the repository does not hold, such as an operator with its CRDs."""
        applying = (call for call in self.calls if is_applying(call) and not call.command.stdin)
        return any(self._paths(call, call.files) == {None} for call in applying)

    @property
    def release(self) -> str | None:
        """If the environment is one chart and nothing else."""
        sources = self._environment.sources
        is_one_chart = sources and len(sources.charts) == 1 and sources._replace(charts=()).is_empty
        return sources.charts[0].release if sources and is_one_chart else None

    def given_to(self, call: Call) -> list[KubeObject]:
        return self._manifests.given_to(call)

    def sole_call(self, one: KubeObject) -> Call | None:
        """The command that deploys it, if no other may, it is sure to run, and its failure counts."""
        calls = self._calls_for(one)
        if len(calls) != 1 or (call := calls[0]).command.conditional or call.command.mask:
            return None
        is_open = call.invocation and (call.invocation.open or call.invocation.dry_run != "none")
        # A script that no job calls may be for the first install alone.
        return call if (call.run.job or self._typed) and not is_open else None

    def is_lax(self, one: KubeObject) -> bool:
        """Whether every command that deploys it lets the server drop unknown fields."""
        calls = [*self._calls_for(one), *self._applying_rendered]
        return all(map(_is_lax, calls)) and any(call.invocation and call.invocation.dry_run == "none" for call in calls)

    def _calls_for(self, one: KubeObject) -> list[Call]:
        return self._applying.get(id(one.node.value), [])

    @cached_property
    def _applying_rendered(self) -> list[Call]:
        """The commands that are given its overlay or its chart, and not the files of its objects."""
        sources = self._environment.sources
        if not sources or not (sources.overlays or sources.charts):
            return []
        return [call for call in self.calls if self._deploys_it(call) and not self.given_to(call)]

    @cached_property
    def _applying(self) -> dict[int, list[Call]]:
        applying: dict[int, list[Call]] = {}
        for call in filter(self._deploys_it, self.calls):
            is_its_release = not call.invocation and self.release in call.command.args
            for one in self._environment.objects if is_its_release else self.given_to(call):
                applying.setdefault(id(one.node.value), []).append(call)
        return applying

    @cached_property
    def clears_the_way(self) -> bool:
        """Whether any of its commands may remove an object that is there, or hand it to a release."""
        return any(word in _CLEARING for call in self.calls for word in call.command.args)

    def creates(self, destination: Destination, one: Submission) -> bool:
        """Whether the deploy creates it whatever is there, so that no field of it is immutable."""
        lines = (call.invocation for call in self._calls_for(one.source))
        is_created = any(line and (line.name, line.dry_run) == ("create", "none") for line in lines)
        return is_created or self._replacing.is_replaced(destination, one)

    @cached_property
    def _replacing(self) -> Replacing:
        return Replacing(self._model, self.calls)

    def _own(self, calls: list[Call]) -> Iterator[Call]:
        """Of a run that deploys several environments, only the commands that are plainly for this one."""
        spec, sources = self._environment.spec, self._environment.sources
        declared = job_environment(self._model, calls[0])
        if (declared and declared != spec) or not (declared or any(map(self._deploys_it, calls))):
            return
        deployed = {one.name for call in calls if is_applying(call) for one in deployed_environments(self._model, call)}
        context = (sources and sources.context) or (spec and spec.context and spec.context.text)
        is_shared = not declared and len(deployed) > 1
        for call in calls:
            aimed, namespace = (one.text if one and one.known else "" for one in (call.aim.context, call.aim.namespace))
            is_plain = self._deploys_it(call) or aimed == context or namespace == (self._environment.namespace or None)
            if not (aimed and context and aimed != context) and (is_plain or not is_shared):
                yield call

    def _is_elsewhere(self, call: Call) -> bool:
        """Environments may share a chart or a folder, and differ in where it goes or in their values."""
        spec, aim = self._environment.spec, call.aim
        if not spec:
            return False
        pairs = ((aim.namespace, spec.namespace), (aim.context, spec.context))
        is_aimed_away = any(aimed and own and aimed.known and aimed.text != own.text for aimed, own in pairs)
        files = self._paths(call, call.command.options("-f", "--values"))
        has_other_values = spec.helm and None not in files and not files >= {one.text for one in spec.helm.values}
        return bool(has_other_values) or is_aimed_away

    def _deploys_it(self, call: Call) -> bool:
        spec, sources = self._environment.spec, self._environment.sources
        if not is_applying(call) or self._is_elsewhere(call):
            return False
        if spec and spec in deployed_environments(self._model, call):
            return True
        folders = {*sources.overlays, *(chart.chart.text for chart in sources.charts)} if sources else set()
        piped = call.command.piped_from
        words = (*call.files, *(piped.words[1:] if piped else ()))
        return bool(self.given_to(call)) or not folders.isdisjoint(self._paths(call, words))

    def _paths(self, call: Call, words: Iterable[Value]) -> set[str | None]:
        """None stands for a word that names nothing in the repository."""
        return {call.command.place.find(word.text, self._model.files) for word in words}


def _is_lax(call: Call) -> bool:
    """Server-side apply refuses an unknown field, whatever `--validate` says."""
    line = call.invocation
    validate = line.value("validate") if line and line.is_on("server-side") is False else None
    return validate is not None and validate.text in _LAX


def all_manifests(model: Model) -> Manifests:
    return Manifests(model, [one for environment in model.environments for one in environment.objects])


def is_part_of_deploy(one: KubeObject) -> bool:
    """Helm makes a test's Pod, or a hook for a deletion, on other occasions."""
    events = one.node["metadata"]["annotations"]["helm.sh/hook"].text
    return not events or any(event.strip() in _HOOKS_OF_A_DEPLOY for event in events.split(","))


def is_applying(call: Call) -> bool:
    if call.invocation:
        return call.invocation.applies
    return not {"install", "upgrade"}.isdisjoint(call.command.args)
