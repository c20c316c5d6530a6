import re
from collections.abc import Iterator, Sequence

from assertions.env_names import near_miss
from policies.model.env_read import Start
from policies.model.process import Process, Unexpanded
from policies.model.repository import Model
from policies.model.shell import Command
from policies.model.source import Location
from policies.rule import Example, Finding, Rule, example_pod
from policies.rules.env import _gaps as gaps
from policies.rules.env._deployed import breaks_shape, is_bound, starts_by_process

_FILLS_IN = ("envsubst", "sed", "perl", "eval", "gomplate", "envtpl")


def check(model: Model) -> Iterator[Finding]:
    starts = starts_by_process(model)
    fillers = [command for run in model.runs() for command in run.commands if command.program in _FILLS_IN]
    fills_in = _may_fill_in(model, fillers)
    replaced = " ".join(word for command in fillers for word in command.args).replace("\\", "")
    # Azure Pipelines writes its own variables in the same way.
    is_azure = any("azure-pipeline" in path for path in model.files.paths)
    fragments = {id(one.source) for each in model.destinations for one in each.submissions if one.is_fragment}
    for process in (one for one in model.processes if one.unexpanded and one.deployed and is_bound(model, one)):
        assert process.deployed
        for left in (one for one in process.unexpanded if one.written not in replaced):
            if left.why in ("syntax", "fetched"):
                finding = None if fills_in else _never_expanded(process, left, starts.get(id(process), ()))
            elif left.why == "later":
                finding = _set_later(process, left)
            else:
                is_whole = not is_azure and id(process.deployed.workload) not in fragments
                finding = _unset(process, left, starts.get(id(process), ())) if is_whole else None
            value = process.env.values.get(left.holder)
            if finding and not (value and breaks_shape(model.spec, left.holder, value, process)):
                yield finding


def _set_later(process: Process, left: Unexpanded) -> Finding:
    other = gaps.given_at(process, left.name, process.env.values[left.name].at)
    why, fix = f"`{left.name}` is only set further down", f"Move `{left.name}` above `{left.holder}` in `env`."
    return _finding(process, left, why, fix, left.is_sure, other)


def _unset(process: Process, left: Unexpanded, starts: Sequence[Start]) -> Finding | None:
    name, given = left.name, process.env.values
    if name != left.holder and name in given:
        why = f"Kubernetes does not look at the image's `ENV` for `{name}`"
        fix = f"Set `{name}` in the container's `env`."
        return _finding(process, left, why, fix, not process.inferred, given[name].at.labelled("only the image has it"))
    if name == left.holder:  # a list of folders is no worse for one that does not exist
        why = "Kubernetes does not know the value that the image gives it"
        fix = "Write the whole value, or extend it in a shell."
        return None if name.endswith("_PATH") else _finding(process, left, why, fix, False)
    if name.startswith(("AWS_", "AZURE_")) and gaps.is_ambient(name, process):
        return None  # the webhook of a workload identity adds it
    if near := near_miss(name, given.keys() - {left.holder}):
        other = gaps.given_at(process, near, given[near].at)
        return _finding(process, left, f"it has `{near}` and no `{name}`", f"Write `$({near})`.", True, other)
    if re.search(r"\s", left.value.text.strip()):
        return None  # in a script it may be a command
    sure = bool(process.dockerfile) and not process.inferred and (not left.holder or bool(_reads(left, starts)))
    return _finding(process, left, f"its `env` has no `{name}`", f"Add `{name}` to its `env`, above this use.", sure)


def _may_fill_in(model: Model, fillers: list[Command]) -> bool:
    """Whether a pipeline or a script may expand `${NAME}` before the manifest is applied."""
    actions = (step.action for job in model.jobs() for step in job.steps)
    by_action = any(re.search("(?i)subst|token|render", action) for action in actions)
    return by_action or any(command.program != "sed" or "$" in "".join(command.args) for command in fillers)


def _never_expanded(process: Process, left: Unexpanded, starts: Sequence[Start]) -> Finding | None:
    """Many programs expand such text by themselves, so only the repository's own code is judged."""
    reads = _reads(left, starts)
    if not reads or any(start.expands for start in starts) or left.value.text.startswith("$"):
        return None
    if left.why == "syntax":
        why, fix = "Kubernetes only expands `$(NAME)`", f"Write `$({left.name})`, and set `{left.name}` above it."
    else:
        why = "Kubernetes expands nothing in a ConfigMap or a Secret"
        fix = f"Set `{left.holder}` in the container's `env`, with `$({left.name})`."
    return _finding(process, left, why, fix, not process.inferred, reads[0].labelled("used as it is"))


def _reads(left: Unexpanded, starts: Sequence[Start]) -> list[Location]:
    return [read.at for start in starts for read in start.reads if read.found_in({left.holder: left.value})]


def _finding(process: Process, left: Unexpanded, why: str, fix: str, sure: bool, *sides: Location) -> Finding:
    where = f"`{left.holder}`" if left.holder else "its command"
    return Finding(
        f"{gaps.receiver(process)} gets the text `{left.written}` in {where}, and not a value, since {why}",
        fix,
        process.subject,
        gaps.distinct((left.value.at.labelled(f"refers to `{left.name}`"), *sides), None),
        "error" if sure else "warning",
    )


_HOST, _URL = "{name: MQ_HOST, value: mq}", '{name: MQ_URL, value: "amqp://$(MQ_HOST)"}'

RULE = Rule(
    "env/unexpanded-reference",
    "error",
    "A reference to a variable reaches the process as text.",
    "Kubernetes expands `$(NAME)` in `env`, `command` and `args`, from `envFrom` and from the entries of `env` above "
    "it. Anything else stays as it is written, with no complaint: a name that is set further down, only in the image "
    "or nowhere, `${NAME}`, and any reference in a ConfigMap or a Secret.",
    Example(
        "k8s/pod.yaml",
        example_pod(f"image: shop/web, env: [{_URL}, {_HOST}]"),
        example_pod(f"image: shop/web, env: [{_HOST}, {_URL}]"),
    ),
    check,
)
