"""`gate db rehearse`: takes on ever tamer rows, until it is known whose fault a failure is."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from gate.errors import CannotCheck, UsageError
from gate.report.order import in_order
from gate.report.report import Report
from gate.workflows.database.rehearse.place import Place, place_for
from gate.workflows.database.rehearse.preparation import Prepared, Script
from gate.workflows.database.rehearse.request import RehearsalRequest
from gate.workflows.database.rehearse.start import reversible, start_of
from gate.workflows.database.rehearse.take import Take, run_take
from gate.workflows.database.request import DatabaseRequest
from gate.workflows.database.setting import Setting
from migrations_check.address import parse_address
from migrations_check.errors import CannotAsk
from migrations_check.rehearsal.dumps.files import Dump, identify_dump
from migrations_check.signals import stopping_by_exception
from migrations_check.verification import Outcome, outcome_of
from policies.model.database.rehearsal import Content, Stage, StageFailed
from policies.rule import Finding, Gap
from policies.wording import shown, some_of

_LADDER: tuple[Content, ...] = ("awkward", "tame", "sparse", "empty")
_OF_INVENTED_VALUES = " (on generated rows; real ones may differ)"


def rehearse(request: DatabaseRequest, asked: RehearsalRequest) -> Report:
    if request.urls:
        raise UsageError(
            "a rehearsal takes no database's URL, so that it never changes real data; name a server for its "
            "scratch database with `--server`, and real rows with `--dump`"
        )
    setting = Setting(request)
    if not (project := setting.project):
        why = "no Alembic environment was found; name it as `database.alembic` in gate.yaml"
        if setting.spec.database.command:
            why += (
                ". `database.command` is never rehearsed, since nothing keeps it off the database that it is set up for"
            )
        raise CannotCheck(why)
    history, dump = project.history, _dump(asked.dump)
    if history.is_complete and not dump:  # before a container is started for nothing
        start = start_of(asked, setting, history)
        if not history.pending_at(start.stamps):
            return _nothing_pending(setting, start.source, is_expected=asked.base is not None)
    try:
        with stopping_by_exception(), place_for(asked, setting.spec, history, dump) as place:
            expected, gaps = setting.expected(place.server or parse_address("sqlite:///scratch.db"))
            if not (history := expected.history or history).is_complete:
                raise CannotCheck("not every revision's id and parents could be read")
            script = Script(setting, project, history, expected, start_of(asked, setting, history), dump)
            takes = list(_takes(script, place))
    except CannotAsk as error:
        raise CannotCheck(str(error)) from None
    if not takes[0].prepared.pending:
        return _nothing_pending(setting, takes[0].prepared.start.source, is_expected=asked.base is not None)
    return _report(script, place, takes, gaps)


def _dump(path: str | None) -> Dump | None:
    if path is None:
        return None
    if not os.path.exists(path):
        raise UsageError("`--dump` takes a file, never a URL" if "://" in path else f"`--dump`: there is no `{path}`")
    if not (os.path.isfile(path) or os.path.isdir(path)):
        raise UsageError("`--dump` takes a file and not a pipe, since it is read more than once")
    try:
        return identify_dump(path)
    except CannotAsk as error:
        raise CannotCheck(f"`{path}` cannot be restored: {error}") from None


def _nothing_pending(setting: Setting, source: str, is_expected: bool) -> Report:
    """Most changes bring no revision, so with `--base` that is only skipped."""
    gap = Gap("the rehearsal", f"no revision is pending {source}", is_needed=not is_expected)
    return setting.report(outcome_of(gaps=[gap]))


def _takes(script: Script, place: Place) -> Iterator[Take]:
    for content in _LADDER:
        yield (take := run_take(script, place, content))
        has_damage = content == "awkward" and take.verified and take.verified.verdict == "blocked"
        is_in_doubt = take.failure and not take.failure.is_sure
        if take.prepared.content in ("dump", "empty") or not (has_damage or is_in_doubt):
            return


def _report(script: Script, place: Place, takes: Sequence[Take], gaps: Sequence[Gap]) -> Report:
    prepared = takes[0].prepared
    failures = [failure for stage in get_args(Stage) if (failure := _failure_of(stage, takes))]
    not_restored = [take.not_restored for take in takes if take.not_restored][:1]
    verified = [take for take in takes if take.verified]
    after = verified[0].verified if verified and verified[0].verified else Report()
    own_gaps = [*prepared.gaps, *takes[-1].gaps, *(gaps if verified else ()), *_left_out(script, takes)]
    counts = Counter({"pending revisions": len(prepared.pending), "generated rows": prepared.rows})
    outcome = Outcome([*failures, *not_restored], own_gaps, counts)
    own = script.setting.report(outcome, list(_notes(script, place, takes)))
    return own._replace(
        findings=in_order([*own.findings, *_damage(verified)]),
        unverified=list(dict.fromkeys([*own.unverified, *after.unverified])),
        skipped=list(dict.fromkeys([*own.skipped, *after.skipped])),
        checked={**own.checked, **after.checked},
        preexisting=after.preexisting if prepared.content == "dump" else [],
        is_of_migration=True,
        waived=[*own.waived, *after.waived],
    )


def _failure_of(stage: Stage, takes: Sequence[Take]) -> StageFailed | None:
    """The sure one; or else that on the tamest rows with values, which proves the most."""
    failures = [take.failure for take in takes if take.failure and take.failure.stage == stage]
    if not failures or failures[-1].is_sure:
        return failures[-1] if failures else None
    passes_on = next((take.prepared.content for take in takes if stage in take.passed), None)
    return max(failures, key=lambda one: one.content == "tame")._replace(passes_on=passes_on)


def _damage(takes: Sequence[Take]) -> Iterator[Finding]:
    """An error on generated rows stays one if other rows give it too, or if no invented value can be its cause."""
    findings = [(take, finding) for take in takes if take.verified for finding in take.verified.findings]
    times = Counter((finding.rule, finding.subject) for _, finding in findings if finding.severity == "error")
    told = set()
    for take, finding in findings:
        identity, content = (finding.rule, finding.subject), take.prepared.content
        if identity in told and take is not takes[0]:
            continue
        told.add(identity)
        needs_second = (content == "awkward" and len(takes) > 1) or finding.subject in take.unbound
        is_in_doubt = finding.rule == "db/broken-check" or (needs_second and times[identity] < 2)
        if finding.severity == "error" and is_in_doubt and content not in ("dump", "empty"):
            finding = finding._replace(severity="warning", message=finding.message + _OF_INVENTED_VALUES)
        yield finding


def _left_out(script: Script, takes: Sequence[Take]) -> Iterator[Gap]:
    prepared = takes[0].prepared
    upgraded = [take.prepared.content for take in takes if "upgrade" in take.passed]
    if not upgraded:
        return
    if upgraded == ["empty"] and prepared.content != "empty":
        why = "it got through none of the generated rows; pass `--dump` with real ones"
        yield Gap("the upgrade on rows", why, is_needed=True)
    elif prepared.content == "empty":
        why = "no table could be given any" if prepared.gaps else "there is no table before the pending revisions"
        yield Gap("the upgrade on rows", why, is_needed=bool(prepared.gaps))
    if script.expected.spec.assertions and prepared.content != "dump":
        yield Gap("gate.yaml's assertions", "generated rows would prove nothing about them; pass `--dump`")
    if (count := len(reversible(prepared.pending))) < len(prepared.pending):
        staying = prepared.pending[: len(prepared.pending) - count]
        blocking = next((one for one in reversed(staying) if one.operations and not one.has_downgrade), staying[-1])
        names = some_of(revision.id for revision in staying)
        yield Gap(f"the downgrade of {names}", f"`{blocking.id}` has none", blocking.at.path)


def _notes(script: Script, place: Place, takes: Sequence[Take]) -> Iterator[str]:
    prepared = takes[0].prepared
    yield f"Rehearsed in {place.description}, which has been removed."
    yield f"Pending {prepared.start.source}: {some_of(shown(revision.id) for revision in prepared.pending)}."
    yield f"Started from {_origin(script, prepared)}."
    furthest = max(takes, key=lambda take: len(take.passed))
    if furthest.passed:
        where = f" (on {furthest.prepared.content} rows)" if furthest.prepared.content in ("tame", "sparse") else ""
        where = " (with no rows)" if furthest.prepared.content == "empty" else where
        yield f"Ran to the end{where}: {', '.join(furthest.passed)}."
    if script.setting.spec.database.command:
        yield "Alembic was run directly, and not `database.command`, which nothing keeps off its own database."


def _origin(script: Script, prepared: Prepared) -> str:
    if script.dump and prepared.content == "dump":
        return f"the dump `{script.dump.path}`"
    schema = f"the schema in `{script.dump.path}`" if script.dump else "the schema of the old revisions"
    return f"{schema}, with {prepared.rows} generated rows" if prepared.rows else f"{schema}, with no rows"
