"""The chart and the values that a helm command is given."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice, product

from gate.readers.reading import Reading
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Value
from policies.model.spec import HelmSpec

_SETTINGS = ("--set", "--set-string", "--set-literal")
_MAX_VARIANTS = 16


def charts_of(reading: Reading, command: Command) -> Iterator[HelmSpec]:
    """One for each file that a name such as `values-$ENV.yaml` may stand for."""
    index = reading.index
    for before, word in zip(command.words, command.words[1:], strict=False):
        folder = command.place.find(word.text, index) if not word.text.startswith("-") else None
        if folder is not None and index.is_file(posixpath.join(folder, "Chart.yaml")):
            release = before.text if re.fullmatch(r"(?!template$)[a-z0-9][a-z0-9.-]*", before.text) else ""
            yield from _with_values(reading, command, HelmSpec(word._replace(text=folder), release))
            return


def _with_values(reading: Reading, command: Command, chart: HelmSpec) -> Iterator[HelmSpec]:
    """A value that cannot be known is given to Helm as UNKNOWN, and comes out as that."""
    given = [Value(path, file.at) for file in command.options("-f", "--values") for path in file.text.split(",")]
    choices = [[file._replace(text=path) for path in _files_named(reading, command, file.text)] for file in given]
    settings = [(flag, value) for flag in _SETTINGS for value in command.options(flag)]
    settings += [("--set-json", value) for value in command.options("--set-json") if value.known]
    from_files = (
        value._replace(text=value.text.partition("=")[0] + "=" + UNKNOWN) for value in command.options("--set-file")
    )
    settings += [("--set", value) for value in from_files]
    unread = [file for file, found in zip(given, choices, strict=True) if not found]
    unread += [value for _, value in settings if UNKNOWN in value.text.partition("=")[0]]
    for value in unread:
        reading.skip(value.at, "these Helm values cannot be read, so the chart is rendered without them")
    usable = tuple((flag, value.text) for flag, value in settings if value not in unread)
    # An unknown value may stand where the chart wants a number or a choice.
    complete = not unread and not any(word.splits and word.text == UNKNOWN for word in command.words)
    for values in islice(product(*filter(None, choices)), _MAX_VARIANTS):
        yield chart._replace(values=values, set=usable, complete=complete and all(value.known for _, value in settings))


def _files_named(reading: Reading, command: Command, name: str) -> list[str]:
    if UNKNOWN not in name:
        return [path for path in [command.place.find(name, reading.index)] if path]
    if name.startswith(UNKNOWN):
        return []
    patterns = (
        re.escape(path).replace(r"\*", "[^/]+") for path in command.place.candidates(name.replace(UNKNOWN, "*"))
    )
    return [path for pattern in patterns for path in reading.index.paths if re.fullmatch(pattern, path)]
