"""Follows `make TARGET` into the recipes of a Makefile."""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gate.readers.makefile import Makefile, read_makefile
from gate.readers.shell.calls import run_in_turn, shell_action
from gate.readers.shell.sources import MAKEFILE_NAMES
from gate.readers.shell.state import Context, State
from policies.model.shell import SHELLS, Command
from policies.model.source import Location, Text, Value

if TYPE_CHECKING:
    from gate.readers.shell.interpreter import Action, Interpreter

_VALUED = ("-C", "--directory", "-f", "--file", "--makefile", "-I", "-o", "-W")
_MAX_DEPTH = 12


def follow(interpreter: "Interpreter", command: Command) -> "Action | None":
    place, reading = command.place, interpreter.reading
    for folder in command.options("-C", "--directory"):
        place = place._replace(cwd=place.absolute(folder.text))
    names = [file.text for file in command.options("-f", "--file", "--makefile")] or MAKEFILE_NAMES
    path = next(filter(None, (place.find(name, reading.index) for name in names)), None)
    if not path or {"-n", "--dry-run"} & set(command.args) or len(command.via) > _MAX_DEPTH:
        return None
    operands = [
        word
        for before, word in zip(command.words, command.words[1:], strict=False)
        if not word.text.startswith("-") and before.text not in _VALUED and not word.text.isdigit()
    ]
    overrides = {
        name: Value(text, word.at) for word in operands for name, is_set, text in [word.text.partition("=")] if is_set
    }
    makefile = read_makefile(reading, path, command.env, overrides, place)
    goals = [word.text for word in operands if "=" not in word.text] or [makefile.default_goal]
    ignoring = next((word.at for word in command.words if word.text in ("-i", "--ignore-errors")), None)
    done: set[str] = set()
    own = command._replace(place=place)
    actions = [action for goal in goals for action in target_actions(interpreter, own, makefile, goal, done, ignoring)]
    return (lambda state, context: run_in_turn(actions, state, context)) if actions else None


def target_actions(
    interpreter: "Interpreter",
    command: Command,
    makefile: Makefile,
    name: str,
    done: set[str],
    ignoring: Location | None,
) -> Iterator["Action"]:
    """Each line of the recipes of a target and of its prerequisites, in a shell of its own."""
    if name in done or not (target := makefile.target(name)):
        return
    done.add(name)
    for prerequisite in target.prerequisites:
        yield from target_actions(interpreter, command, makefile, prerequisite, done, ignoring)
    shell, *flags = makefile.shell()
    if posixpath.basename(shell) not in SHELLS:
        if target.recipe:
            interpreter.reading.skip(target.recipe[0].at, "make runs this recipe with a SHELL that is not sh or bash")
        return
    own = command._replace(env=makefile.environment(target))
    for line in makefile.commands(name, target):
        prefix = re.match(r"[\s@+-]*", line.value)[0]  # type: ignore[index]
        script: Text = line.rewritten(line.value[len(prefix) :])
        action = shell_action(interpreter, own, script, [Value(flag, line.at) for flag in flags], exact=False)
        ignored = line.at._replace(length=1) if "-" in prefix else ignoring
        yield _ignoring_failure(action, ignored) if ignored else action


def _ignoring_failure(action: "Action", at: Location) -> "Action":
    def run(state: State, context: Context) -> State | None:
        end = action(state, context)
        return end and (end.masked("make", at) if end.status else end).ended(0)

    return run
