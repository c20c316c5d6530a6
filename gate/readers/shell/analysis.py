"""Surveys a script, then tries what happens when each migration, deploy or wait in it fails."""

from collections.abc import Callable
from functools import partial

from gate.readers.reading import Reading
from gate.readers.shell.interpreter import Interpreter, TooLong
from gate.readers.shell.records import Records, Trial, key_of
from gate.readers.shell.state import Context, Failure, State
from policies.model.roles import is_probe, role_of
from policies.model.shell import Command, Mask, Poll, Script
from policies.model.source import Location, Value

Entry = Callable[[Interpreter, State, Context], State | None]

_MAX_TRIAL_STEPS = 100_000


def analyse(reading: Reading, at: Location, start: State, entry: Entry, tried: Command | None = None) -> Script:
    """`tried` is one more command whose failure is tried."""
    survey = Interpreter(reading, at)
    end = _run(survey, entry, start) or start.opened(at)
    records, steps = survey.records, survey.steps
    if reading.is_symbolic:  # the first reading has made the trials; this one lists every loop that waits
        polls = list(_waiting_loops(records, reading).values())
        return _script(records, polls, end)
    if records.reads_clock:
        start = start.assign("SECONDS", Value("0", at))

    def unnoticed(trial: Trial) -> Failure | None:
        nonlocal steps
        if steps - survey.steps > _MAX_TRIAL_STEPS:
            reading.skip(at, "this script has too many deploy steps to try the failure of each")
            return None
        result = _run(interpreter := Interpreter(reading, at, trial), entry, start)
        steps += interpreter.steps
        return result.failure if result and result.status == 0 else None

    outcomes: dict[object, tuple[State, State | None]] = {}
    failures: dict[object, Failure | None] = {}
    for index, command in enumerate(records.commands):
        if role := ("deploy" if tried and key_of(tried) == key_of(command) else role_of(command, reading.spec)):
            key = key_of(command)
            # Failures that stop the same shell at once all end alike, so one trial serves them.
            if (kind := (role, records.stops.get(key, key))) not in failures:
                failures[kind] = unnoticed(Trial(key, command, role, outcomes))
            if failure := failures[kind]:
                mask = failure.mask or Mask("no-errexit", command.at)
                records.commands[index] = command._replace(mask=mask._replace(written=failure.written))
    polls = [
        poll._replace(written=failure.written)
        for key, poll in _waiting_loops(records, reading).items()
        if (failure := unnoticed(Trial(key)))
    ]
    reading.effort.update({path: share * steps // survey.steps for path, share in records.followed.items()})
    return _script(records, polls, end)


def _script(records: Records, polls: list[Poll], end: State) -> Script:
    return Script(
        tuple(records.commands),
        tuple(polls),
        tuple(records.assignments),
        tuple(records.unset.values()),
        tuple(records.written),
        records.may_exit_badly,
        end.env,
        end.place,
        tuple(records.free.values()),
    )


def _run(interpreter: Interpreter, entry: Entry, start: State) -> State | None:
    at = interpreter.at
    try:
        return interpreter.process(partial(entry, interpreter), start, Context(exits=[]))
    except TooLong:
        interpreter.reading.skip(at, "this script's calls and loops are too many to follow to the end")
        return None


def _waiting_loops(records: Records, reading: Reading) -> dict[tuple[Location, ...], Poll]:
    """Loops that ask and sleep. One that retries a migration or deploy is that command's own trial."""
    return {
        key: Poll(key[-1], probe)
        for key, commands in records.in_loop.items()
        if any(command.program == "sleep" for command in commands)
        and not any(role_of(command, reading.spec) for command in commands)
        and (probe := next(filter(is_probe, commands), None))
    }
