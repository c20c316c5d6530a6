from collections.abc import Iterator
from typing import NamedTuple

from policies.model.env_read import EnvRead, Need, Start
from policies.model.process import Process
from policies.model.repository import Model
from policies.model.roles import named
from policies.model.serving import Serving
from policies.model.source import Value
from policies.model.topology import grouped
from policies.rule import Example, Finding, Rule
from policies.rules.env import _gaps as gaps
from policies.rules.env.service_variable import lacking
from policies.wording import listed


class _Lack(NamedTuple):
    read: EnvRead
    outcome: str
    is_sure: bool
    instead: str | None = None  # the variable that it receives in this one's place


def check(model: Model) -> Iterator[Finding]:
    servings = {id(one.process): one for one in model.servings}
    for start in model.starts:
        lacks = _lacks(model, start, servings.get(id(start.process)))
        # A lost `envFrom` or `env` takes many variables with it.
        for alike in grouped((lack[1:], lack) for lack in lacks).values():
            yield _finding(start, alike)
    for process in model.processes:
        yield from _demanded_by_shell(process.script.unset, process, process.subject if process.script.unset else "")
    for job in model.jobs():
        for step in job.steps:
            yield from _demanded_by_shell(step.script.unset, None, f"job {job.id}")


def _lacks(model: Model, start: Start, serving: Serving | None) -> Iterator[_Lack]:
    told = {name.text for name in lacking(model, start.process)} if start.unmet and start.process else set()
    script = start.process.script if start.process else start.step.script if start.step else None
    told.update(name.text for name in (script.unset if script else ()))
    ports = {one.unset for one in serving.listeners} if serving and len(serving.listeners) == 1 else set()
    for need in sorted(start.unmet, key=lambda need: (need.when != "start", not need.read.required)):
        if need.read.name not in told and (lack := _judge(model, start, need, need.read.name in ports)):
            told.update((need.read.name, *need.read.aliases))
            if gaps.has_no_database(model, start, need.read):  # its other addresses are the same cause
                told.update(read.name for read, _ in start.unmet if gaps.has_no_database(model, start, read))
            yield lack


def _judge(model: Model, start: Start, need: Need, is_port: bool) -> _Lack | None:
    read, process = need.read, start.process
    if gaps.is_ambient(read.name, process) or gaps.is_assumed(model, read):
        return None
    instead = gaps.given_instead(model, start, read)
    is_stray = instead in start.unread
    if read.required and need.when == "start":
        outcome, sure = "fails at start", True
    elif is_port and process and process.deployed:
        outcome, sure = "has no port to listen on", bool(process.deployed.container["ports"])
    elif gaps.has_no_database(model, start, read) and gaps.migrates(model, start) and gaps.is_for_real(model, start):
        outcome = "does not reach the real database" if read.falls_back else "has no database to migrate"
        sure = need.when == "start" and (is_stray or gaps.expects_database(model, start))
    elif read.required and need.when == "request" and process and process.own_command:
        outcome, sure = "fails on each request that needs it", is_stray
    elif read.required and is_stray:
        outcome, sure = "fails when it comes to need it", gaps.has_no_database(model, start, read)
    else:
        return None
    if start.env.open and not is_stray and not gaps.is_another_jobs(model, start, read):
        return None
    sure &= not (start.env.open or start.command.conditional) and gaps.is_surely_linked(start)
    sure &= is_stray or not gaps.base_may_set_it(start)
    return _Lack(read, outcome, sure, instead)


def _finding(start: Start, alike: list[_Lack]) -> Finding:
    (first, outcome, is_sure, instead), process = alike[0], start.process
    names, is_stray = listed([lack.read.name for lack in alike], "and"), instead in start.unread
    given = [gaps.given_at(process, instead, start.command.env.values[instead].at)] if instead else []
    reads = (lack.read.at.labelled(f"reads `{lack.read.name}`") for lack in alike)
    but = f"receives `{instead}` but not" if instead else "does not receive"
    fix = f"Rename `{instead}` to {names}." if is_stray else f"Add {names} to its `env`."
    sources = process.deployed.container["envFrom"] if process and process.deployed and is_stray else ()
    if any(source["prefix"].text + first.name == instead for source in sources):
        fix = "Take the `prefix` off its `envFrom`, or off the key."
    return Finding(
        f"{gaps.receiver(process)} {but} {names}, so `{named(start.command)}` {outcome}"
        + ", unless a source out of sight sets it" * start.env.open,
        fix,
        gaps.subject_of(start),
        gaps.distinct((*given[:is_stray], *gaps.receiver_at(start, first.name), *reads, *given), process),
        "error" if is_sure else "warning",
    )


def _demanded_by_shell(names: tuple[Value, ...], process: Process | None, subject: str) -> Iterator[Finding]:
    for name in names:
        if not gaps.is_ambient(name.text, process):
            receiver = (process.at.labelled(f"receives no `{name.text}`"),) if process else ()
            yield Finding(
                f"{gaps.receiver(process)} does not receive `{name.text}`, so the shell stops here",
                f"Add `{name.text}` to its `env`, or give it a default with `${{{name.text}:-...}}`.",
                subject,
                (*receiver, name.at.labelled(f"demands `{name.text}`")),
                "warning" if process and process.inferred else "error",
            )


_STEPS = "on: push\njobs:\n  migrate:\n    runs-on: ubuntu-latest\n    steps:\n      - run: alembic upgrade head\n"

RULE = Rule(
    "env/missing-variable",
    "error",
    "A container or a CI step starts code that needs a variable which it does not receive.",
    "The command is followed to its entry file, and from there through imports and calls. It is an error when the "
    "code surely fails without the variable, or when a migration is left without its database. A variable that is "
    "defined for another step or container does not count. Where variables may come from out of sight, only a near "
    "miss is reported, as a warning.",
    Example(
        ".github/workflows/deploy.yml",
        _STEPS,
        _STEPS + "        env:\n          PG_DSN: ${{ secrets.PG_DSN }}\n",
        {
            "alembic.ini": "[alembic]\nscript_location = migrations\n",
            "migrations/env.py": 'import os\n\ndsn = os.environ["PG_DSN"]\n',
        },
    ),
    check,
)
