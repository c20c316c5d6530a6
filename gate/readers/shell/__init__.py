"""The one shell reader, for CI steps, `RUN`, scripts, make recipes and container commands."""

from collections.abc import Sequence

from gate.readers.reading import Reading
from gate.readers.shell.analysis import analyse
from gate.readers.shell.calls import new_shell
from gate.readers.shell.commands import run_words
from gate.readers.shell.sources import parsed
from gate.readers.shell.state import State
from policies.model.shell import SHELLS, Command, Place, Script
from policies.model.source import Env, Text, Value


def read_script(
    reading: Reading,
    text: Text,
    env: Env,
    place: Place,
    shell: Sequence[str] = ("sh",),
    exact: bool = True,
    tried: Command | None = None,
) -> Script:
    """`shell` is the program with its flags, as `bash -eo pipefail`. What is not a POSIX shell is skipped."""
    program, *flags = [word for word in shell if not word.endswith("/env")] or ["sh"]
    tree = None
    if program.rpartition("/")[2] in SHELLS:
        tree = parsed(reading, text, exact)
    else:
        reading.skip(text.at, f"only sh and bash are read, and this runs in {program}")
    if not tree:
        return Script(env=env._replace(open=True), place=place, is_unread=True)
    start = new_shell(State(env, place), [Value(flag, text.at) for flag in flags], ())
    return analyse(reading, text.at, start, lambda shell, state, context: shell.run(tree, state, context), tried)


def read_command(
    reading: Reading, words: Sequence[Value], env: Env, place: Place, tried: Command | None = None
) -> Script:
    """A command that no shell reads first: exec form, or a container's `command` and `args`."""
    if not words:
        return Script(env=env, place=place)
    return analyse(
        reading,
        words[0].at,
        State(env, place),
        lambda interpreter, state, context: run_words(interpreter, list(words), {}, state, context),
        tried,
    )
