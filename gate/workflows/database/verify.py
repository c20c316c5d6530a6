"""`gate db verify`."""

import time
from collections import Counter
from collections.abc import Iterator

from gate.report.report import Report
from gate.workflows.database.fleet import Shard, combined, labelled, tenants_of
from gate.workflows.database.request import DatabaseRequest, addresses_of
from gate.workflows.database.setting import Setting
from gate.workflows.database.showing import run_shown
from migrations_check.address import Address
from migrations_check.database import Database, open_database
from migrations_check.errors import CannotAsk
from migrations_check.inspection import inspection_of
from migrations_check.verification import Outcome, emptiness, outcome_of, plan
from policies.rule import Gap


def verify(request: DatabaseRequest, shard: Shard) -> Report:
    deadline = time.monotonic() + request.limits.overall
    setting = Setting(request, may_lack_project=True)
    addresses = addresses_of(request, setting.spec.database)
    own, part = shard.divide(addresses)
    reports: list[Report] = []
    for address in own:
        setting.ask_ahead(address)
        reports += _verify_database(setting, address, repr(address) if len(addresses) > 1 else "", part, deadline)
    if shard.total > 1:
        reports.append(Report(notes=[f"this is shard {shard.number}/{shard.total}; the whole passes if each does"]))
    return combined(reports)


def _verify_database(setting: Setting, address: Address, label: str, part: Shard, deadline: float) -> Iterator[Report]:
    """A report for each tenant. A database that cannot be asked leaves the others to be checked."""
    try:
        with open_database(address, setting.request.limits, deadline) as database:
            database.rows("SELECT 1")  # before env.py is waited for, so that a server that is down is told at once
            tenants, absent = tenants_of(database, setting.request.schemas)
            yield labelled(Report(unverified=absent), label)
            for tenant in tenants:
                title = " ".join(filter(None, (label, tenant)))
                yield labelled(setting.report(_verify_tenant(setting, database, tenant, title, part)), title)
        yield setting.report(Outcome([], setting.expected(address)[1], Counter(databases=1)))
    except CannotAsk as error:
        yield Report(unverified=[Gap(f"the database {address!r}", str(error))])


def _verify_tenant(setting: Setting, database: Database, tenant: str, title: str, part: Shard) -> Outcome:
    try:
        inspection = inspection_of(database, setting.expected(database.address)[0], tenant)
    except CannotAsk as error:
        if not tenant or error.cause == "connection":
            raise
        return outcome_of(gaps=[Gap(f"the schema {tenant}", str(error), is_needed=True)])
    outcome = run_shown(title, (check for check in plan(inspection) if part.takes(tenant, check.name)))
    outcome.gaps.extend(emptiness(inspection))
    outcome.checked.update(tenants=bool(tenant))
    return outcome
