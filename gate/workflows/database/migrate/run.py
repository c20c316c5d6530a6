"""`gate db migrate`."""

from collections.abc import Sequence
from typing import NamedTuple

from gate.errors import UsageError
from gate.report.report import Report
from gate.workflows.database.fleet import combined, labelled
from gate.workflows.database.migrate.migrator import Migrator, Step, migrator_for
from gate.workflows.database.migrate.retry import migrate_remembering
from gate.workflows.database.migrate.step import Migrated, not_started
from gate.workflows.database.migrate.variables import bad_variables, unmet_reads, unset
from gate.workflows.database.request import DatabaseRequest, addresses_of
from gate.workflows.database.setting import Setting
from gate.workflows.database.showing import say
from migrations_check.address import Address
from migrations_check.errors import CannotAsk
from migrations_check.migrating.lock import lock_of
from migrations_check.signals import stopping_by_exception
from migrations_check.verification import outcome_of
from policies.model.database.migrating import BadVariable
from policies.model.env_read import is_database_url, may_be_database_url
from policies.rule import Gap
from policies.wording import some_of

_OF_THE_GRAPH = ("migration/cycle", "migration/duplicate-id", "migration/missing-parent")
_NO_TENANTS = (
    "`gate db migrate` cannot migrate one schema, since only your command knows how. Run "
    "`gate db migrate --no-project --url-env NAME -- COMMAND`, which checks the rows of every schema, and then "
    "`gate db verify --schema PATTERN` for each tenant's revision"
)


class MigrateRequest(NamedTuple):
    command: Sequence[str] = ()
    lock_wait: float | None = 600  # None takes no lock
    timeout: float | None = None  # of the migration itself
    scans_all: bool = False
    accepts_damage: bool = False  # that of an earlier run


def migrate(request: DatabaseRequest, asked: MigrateRequest) -> Report:
    if request.schemas:
        raise UsageError(_NO_TENANTS)
    setting = Setting(request)
    if refusal := _refusal(setting, bad_variables(setting)):
        return refusal
    addresses = addresses_of(request, setting.spec.database)
    step = Step(asked.command, timeout=asked.timeout, scans_all=asked.scans_all, variables=request.url_envs)
    migrator = migrator_for(setting, addresses[0], step)
    step, lacking = _provided(setting, migrator, step)
    if refusal := _refusal(setting, lacking) or _broken_graph(setting, migrator):
        return refusal
    reports = []
    for number, address in enumerate(addresses, 1):
        with stopping_by_exception():
            migrated = _migrate_locked(setting, address, step, asked)
        reports.append(labelled(migrated.report, repr(address) if len(addresses) > 1 else ""))
        is_stopped = migrated.ran and migrated.ran.stopped_by
        if (left := addresses[number:]) and (migrated.report.verdict != "pass" or is_stopped):
            why = f"the run stopped at {address!r}, so nothing was migrated there"
            reports.append(Report(unverified=[Gap(some_of(map(repr, left)), why)]))
            break
    return combined(reports)


def _refusal(setting: Setting, bad: Sequence[BadVariable]) -> Report | None:
    report = setting.report(outcome_of(bad), ["nothing was run"]) if bad else None
    return report if report and report.verdict != "pass" else None


def _provided(setting: Setting, migrator: Migrator, step: Step) -> tuple[Step, list[BadVariable]]:
    """The step, with the variable that env.py takes its URL from, and the others that env.py needs and lacks."""
    spec = setting.spec
    if not migrator.is_known:  # a script may well set them itself
        return step, []
    given = {*step.variables, *([spec.database.url_env.text] if spec.database.url_env else [])}
    reads = [read for read in unmet_reads(setting) if not given & {read.name, *read.aliases}]
    urls = [read.name for read in reads if is_database_url(spec, read.name)]
    urls = urls or [read.name for read in reads if may_be_database_url(spec, read.name) and not given]
    # Alembic, when the gate runs it, gets the URL by whichever name it asks.
    offered = urls[:1] if migrator.is_own or not spec.database.url_env else []
    lacking = [unset(setting, read.name, read.at) for read in reads if read.name not in offered]
    return step._replace(variables=[*step.variables, *offered]), lacking


def _broken_graph(setting: Setting, migrator: Migrator) -> Report | None:
    """A fork that nobody meant is refused as `upgrade head` would. The user's own command may well take both."""
    history = setting.project.history if setting.project else None
    if not history or history.tool != "alembic":
        return None
    rules = [*_OF_THE_GRAPH, *(["migration/multiple-heads"] if migrator.is_own else [])]
    rules += ["migration/unloadable-revision"] if any(one.cause != "no upgrade" for one in history.unloadable) else []
    report = setting.report(outcome_of(), ["nothing was run"], rules)
    return report if report.verdict != "pass" else None


def _migrate_locked(setting: Setting, address: Address, step: Step, asked: MigrateRequest) -> Migrated:
    if (lock_wait := asked.lock_wait) is None:
        return migrate_remembering(setting, address, step, asked.accepts_damage)
    what = f"the migration lock of {address!r}"
    try:
        lock = lock_of(address).acquire(lock_wait, lambda: say(f"waiting for {what}, which another migrator holds"))
    except CannotAsk as error:
        return not_started(what if error.cause == "lock" else f"the database {address!r}", error)
    with lock:
        migrated = migrate_remembering(setting, address, step._replace(may_start=lock.has_held), asked.accepts_damage)
        if lock.has_held():
            return migrated
    lost = Gap(what, "it was lost on the way, so a second migrator may have run meanwhile")
    return migrated._replace(report=migrated.report._replace(unverified=[*migrated.report.unverified, lost]))
