"""The step that migrates, and what can be told of it before it runs."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from gate.errors import UsageError
from gate.workflows.database.setting import Setting
from migrations_check.address import Address
from migrations_check.migrating.baseline import Baseline
from migrations_check.migrating.command import run_command
from migrations_check.project import Ran, run_alembic
from policies.model.database.migration import History

_RUNNER = r"(?:(?:uv|poetry|pdm|pipenv|hatch|rye) run (?:--(?:frozen|locked|no-sync|no-dev) )*)?"
_ALEMBIC = r"(?:\S*/)?(?:python[\d.]* -m )?(?:alembic|flask(?: (?:--app|-A)[ =]\S+)? db)"
_OPTIONS = r"(?: (?:-x ?\S+|-q|--quiet|--raiseerr|(?:-c|--config)[ =](?P<config>\S+)))*"
_COMMAND = rf"{_RUNNER}{_ALEMBIC}{_OPTIONS} (?P<verb>upgrade|downgrade)(?: (?P<target>[\w@+.-]+))?"


class Step(NamedTuple):
    """By default gate.yaml's command, or else Alembic up to its heads."""

    command: Sequence[str] = ()
    run: Callable[[], Ran] | None = None  # runs the pending revisions, or a downgrade, in another way
    name: str = ""  # of `run`
    tests_rows: bool = True
    heeds_halves: bool = True  # it does not start where a half-applied revision would fail
    is_upgrade: bool = True
    timeout: float | None = None
    scans_all: bool = False  # in the baseline
    variables: Sequence[str] = ()  # those that get the URL, beside gate.yaml's
    may_start: Callable[[], bool] = lambda: True
    starting: Callable[[Baseline, bool], None] = lambda baseline, runs_revisions: None


class Migrator(NamedTuple):
    name: str  # for messages: no word of it can be a secret
    run: Callable[[], Ran]
    is_own: bool = False  # the gate runs Alembic itself, and need not if nothing is pending
    is_known: bool = True  # it runs the pending revisions, and nothing else
    is_upgrade: bool = True
    target: str = ""  # the revision that it stops at, short of the heads


def migrator_for(setting: Setting, address: Address, step: Step) -> Migrator:
    spec, project = setting.spec.database, setting.project
    if step.run:
        return Migrator(step.name or "the migration", step.run, False, step.is_upgrade, step.is_upgrade)
    if not step.command and not spec.command:
        if not project or project.history.tool != "alembic":
            raise UsageError("no Alembic environment is here: give the command after `--`, or as `database.command`")
        upgrade = partial(run_alembic, project, address, "upgrade", "heads", step.timeout)
        return Migrator("alembic upgrade heads", upgrade, is_own=True)
    if step.command:
        words, folder, text = step.command, None, shlex.join(step.command)
    else:
        text = spec.command.text.strip() if spec.command else ""
        words, folder = ["sh", "-ec", text], os.path.join(setting.target.root, setting.folder)
    variables = [*step.variables, *([spec.url_env.text] if spec.url_env else [])] or ["DATABASE_URL"]
    migrator = Migrator(
        address.hide(_named(text)), partial(run_command, words, address, variables, folder, step.timeout)
    )
    found = re.fullmatch(_COMMAND, text)
    if not found or not project or (found["config"] and not _is_config(setting, found["config"], folder)):
        return migrator._replace(is_known=False)
    if found["verb"] == "downgrade":
        return migrator._replace(is_known=False, is_upgrade=False)
    return migrator._replace(target="" if found["target"] in (None, "head", "heads") else found["target"])


def history_up_to(history: History, target: str, stamps: Sequence[str]) -> History | None:
    """Without the revisions that an upgrade to `target` leaves pending. None if only Alembic can tell."""
    if target.endswith("@head"):
        label = target.removesuffix("@head")
        marked = {one.id for one in history.revisions.values() if label in (one.id, *one.labels)}
        lineage = history.without_dependencies()
        ends = [head for head in history.heads() if marked & lineage.applied_at([head])]
    elif re.fullmatch(r"\+[0-9]+", target) and len(history.heads()) == 1:
        ends = [one.id for one in history.pending_at(stamps)][int(target) - 1 :][:1]
    else:
        ends = history.ids_for(target)
    if len(ends) != 1:
        return None
    kept = history.applied_at([*ends, *stamps])
    return history._replace(revisions={id: one for id, one in history.revisions.items() if id in kept})


def _is_config(setting: Setting, written: str, folder: str | None) -> bool:
    own = os.path.join(setting.target.root, setting.project.history.config if setting.project else "")
    return os.path.realpath(os.path.join(folder or ".", written)) == os.path.realpath(own)


def _named(text: str) -> str:
    """The program, and the plain words up to the first option or value."""
    program, *words = re.sub(r"^(?:\w+=(?:'[^']*'|\"[^\"]*\"|\S)*\s+)*", "", text).split() or [""]
    plain = re.match(r"(?:[a-z][a-z._/-]{0,30}(?: |$)){0,3}", " ".join(words))
    return f"{os.path.basename(program)} {plain[0] if plain else ''}".strip()
