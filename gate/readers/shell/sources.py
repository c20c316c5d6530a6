"""Finds and parses the text of scripts: files, and strings that a shell is given."""

import re
from functools import lru_cache

from gate.readers.reading import Reading
from gate.readers.shell import syntax as sh
from gate.readers.shell.parser import parse
from gate.readers.shell.scanner import ShellSyntaxError
from policies.model.source import UNKNOWN, Text, Value

MAKEFILE_NAMES = ("GNUmakefile", "makefile", "Makefile")


def parsed(reading: Reading, text: Text, exact: bool = True) -> sh.Block | None:
    """None, with the reason recorded, if it does not parse. Text that is not `exact` may be at fault only here."""
    # A matrix, and each further reading of a pipeline, makes the same text anew.
    tree = _parse(_first_alike(text.value, text.at, text.raw) if type(text) is Text else text)
    if isinstance(tree, sh.Block):
        return tree
    if not exact or re.search(r"(?<!\$)\{\{|\{%|<%", text.value):
        reading.skip(tree.at, "this shell code cannot be read until its template or variables are filled in")
    else:
        reading.refuse("shell", f"the shell stops here: {tree.message}", "Correct the script's syntax.", tree.at)
    return None


def embedded(reading: Reading, value: Value) -> Text:
    """A string that is run as a script, aligned with the file that it stands in."""
    file = reading.texts.get(value.at.path)
    return _embedded(value, file)


def shebang(text: Text) -> list[str]:
    """The interpreter and its flags, or nothing."""
    line = re.match(r"#!(.*)", text.value)
    words = line[1].split() if line else []
    if words and words[0].endswith("/env"):
        words = [word for word in words[1:] if word != "-S"]
    return [words[0].rpartition("/")[2], *words[1:]] if words else []


@lru_cache(maxsize=512)
def _embedded(value: Value, file: Text | None) -> Text:
    if file is None or (value.at.length == 0 and UNKNOWN in value.text):
        return Text(value.text, value.at)
    start = file.offset_of(value.at)
    return Text(value.text, value.at, file.value[start : start + 3 * len(value.text) + 200])


_first_alike = lru_cache(maxsize=4096)(Text)


@lru_cache(maxsize=4096)
def _parse(text: Text) -> sh.Block | ShellSyntaxError:
    try:
        return parse(text)
    except ShellSyntaxError as error:
        return error
