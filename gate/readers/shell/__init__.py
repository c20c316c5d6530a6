"""The one shell reader, for CI steps, `RUN`, scripts, make recipes and container commands."""

from collections.abc import Sequence

from gate.readers.reading import Reading
from policies.model.shell import Place, Script
from policies.model.source import Env, Text, Value


def read_script(reading: Reading, text: Text, env: Env, place: Place, shell: Sequence[str] = ("sh",)) -> Script:
    """`shell` is the program with its flags, as `bash -eo pipefail`. What is not a POSIX shell is skipped."""
    raise NotImplementedError


def read_command(reading: Reading, words: Sequence[Value], env: Env, place: Place) -> Script:
    """A command that no shell reads first: exec form, or a container's `command` and `args`."""
    raise NotImplementedError
