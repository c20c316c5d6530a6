"""What a survey of a script collects, and what a trial supposes."""

from collections import Counter
from typing import NamedTuple

from gate.readers.shell.state import State
from gate.readers.shell.syntax import Function
from policies.model.roles import Role
from policies.model.shell import Command
from policies.model.source import Location, Value

Key = tuple[Location, ...]  # the calls that lead to a command or a loop, then its own place


class Records:
    def __init__(self) -> None:
        self.commands: list[Command] = []
        self.open_loops: list[Key] = []  # through subshells and scripts too, which `break` does not cross
        self.in_loop: dict[Key, list[Command]] = {}
        self.stops: dict[Key, object] = {}  # for a command whose failure ends its shell: which shell, with which traps
        self.followed: Counter[str] = Counter()  # the statements walked in each script file
        self.assignments: list[tuple[str, Value]] = []
        self.unset: dict[str, Value] = {}
        self.free: dict[str, Value] = {}
        self.written: list[tuple[str, Value]] = []
        self.functions: dict[int, Function] = {}  # by the identity of the body
        self.called: set[int] = set()
        self.may_exit_badly = self.reads_clock = False
        self.sets_unseen = False  # code that was not read may have set variables


class Trial(NamedTuple):
    """Either the command at `key` fails each time it is tried, or what the loop at `key` waits for never happens."""

    key: Key
    command: Command | None = None
    role: Role | None = None
    # What calls gave before anything had failed. That is the same in each trial of a script, so they share it.
    outcomes: dict[object, tuple[State, State | None]] | None = None


def key_of(command: Command) -> Key:
    return (*command.via, command.words[0].at)
