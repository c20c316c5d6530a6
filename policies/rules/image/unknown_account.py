from collections.abc import Iterator, Sequence

from assertions.names import nearest
from policies.model.accounts import Accounts, account_arguments
from policies.model.building.acts import Act, built_stages, history_of
from policies.model.building.names import lacks
from policies.model.image import Copy, Dockerfile, Stage
from policies.model.repository import Model
from policies.model.shell import Command
from policies.rule import Example, Finding, Rule
from policies.rules.image._building import failing, fails, first_failures


def check(model: Model) -> Iterator[Finding]:
    """One finding for each Dockerfile: a name that was never made is used again and again."""
    in_commands = {finding.subject: finding for finding in first_failures(model, _judge)}
    for dockerfile in model.dockerfiles:
        found = [in_commands.get(f"image {dockerfile.path}"), _at_start(model, dockerfile), *_owners(dockerfile)]
        yield from sorted(filter(None, found), key=lambda finding: finding.severity)[:1]


def _missing(owner: str, accounts: Accounts, stage: Stage, history: Sequence[Copy | Command]) -> tuple[str, str] | None:
    """For `user` or `user:group`: what is not there, and a fix."""
    user, group, *_ = *owner.split(":"), ""
    if lacks("user", user, accounts, stage, history):
        near = nearest(user, (one.name for one in accounts.listed), 0.6)
        return f"no user `{user}`", f"Did you mean `{near}`?" if near else "Add it earlier in this stage, or use an id."
    if lacks("group", group, accounts, stage, history):
        return f"no group `{group}`", "Add it earlier in this stage. `adduser -S` and `adduser --system` make none."
    return None


def _judge(act: Act) -> Finding | None:
    command, stage, history = act.command, act.stage, act.history[: act.position]
    base = stage.base.at.labelled("the base image")
    is_first = command is act.run.commands[0]
    if is_first and act.run.user and (found := _missing(act.run.user.text, act.accounts, stage, history)):
        cause = f"the stage has {found[0]} to run its next `RUN` as"
        return failing(act.dockerfile, cause, found[1], act.run.user.at, act.run.at.labelled("this fails"), base)
    given = account_arguments(command)
    if command.program == "chown" and not given.has("--reference"):
        owners = [owner for owner in given.operands[:1] if "." not in owner]
    elif command.program in ("useradd", "adduser"):
        flags = ("-g", "--gid", "-G", "--groups") if command.program == "useradd" else ("-G", "--ingroup")
        owners = [f":{group}" for groups in given.values(*flags) for group in groups.split(",")]
    else:
        return None
    found = next(filter(None, (_missing(owner, act.accounts, stage, history) for owner in owners)), None)
    return found and fails(act, f"the stage has {found[0]} when `{command.program}` names it", found[1], base)


def _at_start(model: Model, dockerfile: Dockerfile) -> Finding | None:
    stage = dockerfile.final
    if not stage.user or not (found := _missing(stage.user.text, stage.accounts, stage, history_of(dockerfile, stage))):
        return None
    pods = [one.deployed for one in model.processes if one.dockerfile is dockerfile and one.deployed]
    if pods and all(pod.run_as_user for pod in pods):
        return None
    places = (stage.user.at, stage.base.at.labelled("the base image"))
    return Finding(
        f"the container will not start: the image has {found[0]}", found[1], f"image {dockerfile.path}", places
    )


def _owners(dockerfile: Dockerfile) -> Iterator[Finding]:
    """BuildKit does not refuse these."""
    for stage in built_stages(dockerfile):
        history = history_of(dockerfile, stage)
        owned = ((position, one) for position, one in enumerate(history) if isinstance(one, Copy) and one.owner)
        for position, copy in owned:
            if found := _missing(copy.owner.partition(":")[0], copy.accounts, stage, history[:position]):
                message = f"the stage has {found[0]} yet, so BuildKit gives these files to root"
                yield Finding(message, found[1], f"image {dockerfile.path}", (copy.at,), "warning")


_DOCKERFILE = "FROM python:3.12 AS build\nRUN useradd app\n\nFROM python:3.12-slim\n%sUSER app\n"

RULE = Rule(
    "image/unknown-account",
    "error",
    "`USER`, `chown` or `--chown` names a user or a group that the stage does not have",
    "Accounts do not carry over from one stage to the next. A `RUN` as an unknown name fails the build, and a last "
    "`USER` fails each start, unless the pod sets `runAsUser`. `COPY --chown` is a warning, since BuildKit then gives "
    "the files to root without a word. An id needs no account.",
    Example("Dockerfile", _DOCKERFILE % "", _DOCKERFILE % "RUN useradd app\n"),
    check,
)
