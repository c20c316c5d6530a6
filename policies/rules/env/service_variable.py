from collections.abc import Iterator

from policies.model.env_read import near_name
from policies.model.process import Process
from policies.model.repository import Model
from policies.model.source import Value
from policies.rule import Example, Finding, Rule
from policies.rules.env import _gaps as gaps
from policies.rules.env._deployed import is_bound


def lacking(model: Model, process: Process) -> list[Value]:
    """The variables of its service that a container surely does not receive."""
    if not (process.deployed and process.service and process.own_command):
        return []
    names = [name for name in process.service.env if name.text not in process.env.values]
    if not names or not is_bound(model, process):
        return []
    envs = [process.env, *(command.env for command in process.script.commands)]
    envs += [start.env for start in model.starts if start.process is process]
    if any(env.open for env in envs):
        return []
    return [
        name
        for name in names
        if not gaps.is_ambient(name.text, process) and not any(name.text in env.values for env in envs)
    ]


def check(model: Model) -> Iterator[Finding]:
    pinned = gaps.pinned_names(model.spec)
    for process in model.processes:
        for name in lacking(model, process):
            instead = near_name(model.spec, name.text, process.env.values.keys() - pinned.keys())
            given = [gaps.given_at(process, instead, process.env.values[instead].at)] if instead else []
            starts = (start for start in model.starts if start.process is process)
            reads = [read for start in starts for read in start.reads if read.name == name.text]
            reads.sort(key=lambda read: not read.required)
            but = f"receives `{instead}` but not" if instead else "does not receive"
            outcome = " and its code fails without" if reads and reads[0].required else ""
            sides = (
                *(given or [process.at.labelled(f"receives no `{name.text}`")]),
                name.at.labelled("required here"),
                *(read.at.labelled(f"reads `{name.text}`") for read in reads[:1]),
            )
            yield Finding(
                f"{gaps.receiver(process)} {but} `{name.text}`, which gate.yaml requires{outcome}",
                f"Rename `{instead}` to `{name.text}`." if instead else f"Add `{name.text}` to its `env`.",
                process.subject,
                gaps.distinct(sides, process),
                # An image that is built elsewhere may set the variable itself.
                "error" if instead or process.dockerfile else "warning",
            )


_POD = (
    "apiVersion: v1\nkind: Pod\nmetadata: {name: orders}\nspec:\n  containers:\n    - name: api\n"
    "      image: shop/orders:1.0\n      env:\n        - name: %s\n"
    "          valueFrom: {secretKeyRef: {name: orders, key: dsn}}\n"
)

RULE = Rule(
    "env/service-variable",
    "error",
    "A container lacks a variable that gate.yaml lists for its service.",
    "A service's `env` binds each container that runs the image's own command. A Job that shares the image and runs "
    "another command needs only what that command reads. The image's `ENV`, `envFrom` and what the entrypoint "
    "exports all count.",
    Example(
        "k8s/pod.yaml",
        _POD % "DATABASE_URL",
        _POD % "PG_DSN",
        {"gate.yaml": "services:\n  orders: {image: shop/orders, env: [PG_DSN]}\n"},
    ),
    check,
)
