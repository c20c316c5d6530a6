"""Each target of a Makefile, read by itself."""

import posixpath
from functools import partial

from gate.readers.makefile import Makefile, read_makefile
from gate.readers.reading import Reading
from gate.readers.shell.analysis import analyse
from gate.readers.shell.calls import run_in_turn
from gate.readers.shell.interpreter import Interpreter
from gate.readers.shell.make import target_actions
from gate.readers.shell.state import Context, State
from policies.model.shell import CHECKOUT, Command, Place, Script
from policies.model.source import Env, Location, Value


def read_make_targets(reading: Reading, path: str) -> list[Script]:
    place = Place(posixpath.join(CHECKOUT, posixpath.dirname(path)).rstrip("/"))
    makefile = read_makefile(reading, path, Env(), {}, place)
    start = State(Env(), place)
    return [
        analyse(reading, Location(path), start, partial(_make_target, makefile, name))
        for name, target in makefile.targets.items()
        if target.recipe
    ]


def _make_target(
    makefile: Makefile, name: str, interpreter: Interpreter, state: State, context: Context
) -> State | None:
    command = Command((Value("make", makefile.targets[name].recipe[0].at),), state.env, state.place)
    return run_in_turn(list(target_actions(interpreter, command, makefile, name, set(), None)), state, context)
