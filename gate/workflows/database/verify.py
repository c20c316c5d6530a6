"""`gate db verify`."""

from gate.report.report import Report
from gate.workflows.database.request import DatabaseRequest, addresses_of
from gate.workflows.database.setting import Setting
from migrations_check.database import open_database
from migrations_check.errors import CannotAsk
from migrations_check.inspection import Inspection
from migrations_check.verification import plan, run_checks
from policies.rule import Gap


def verify(request: DatabaseRequest, shard: tuple[int, int] = (0, 1)) -> Report:
    setting = Setting(request)
    address = addresses_of(request, setting.spec.database)[0]
    expected, gaps = setting.expected(address)
    try:
        with open_database(address, request.limits) as database:
            tenant = request.schemas[0] if request.schemas else ""
            outcome = run_checks(plan(Inspection(database, database.catalog(tenant or expected.schema), expected, tenant)))
    except CannotAsk as error:
        return Report(unverified=[Gap(repr(address), str(error))])
    outcome.gaps.extend(gaps)
    return setting.report(outcome)
