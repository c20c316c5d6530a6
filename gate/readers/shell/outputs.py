"""What a few simple programs print, so that `$(dirname "$0")` and `echo ... | kubectl apply -f -` can be known."""

import posixpath
import re

from gate.readers.shell.arithmetic import as_number
from gate.readers.shell.expansion import sequence
from gate.readers.shell.scanner import unescape
from policies.model.shell import CHECKOUT, Command
from policies.model.source import UNKNOWN, Text, Value
from policies.model.symbols import shortened, symbol


def output_of(command: Command, clock: Value | None) -> Text:
    if command.stdin and (command.program == "tee" or (command.program == "cat" and command.args in ((), ("-",)))):
        return command.stdin
    return Text(_printed(command, clock), command.words[-1].at)


def symbol_printed(command: Command) -> Text | None:
    """The commit's id or its start, or the time to the second, which differs wherever it is asked for."""
    line, given = " ".join((command.program, *command.args)), command.stdin.value.strip() if command.stdin else ""
    if re.fullmatch(r"date( -u)? \+\S*%[Ss]\S*", line):
        return Text(symbol(f"time@{command.at.line}"), command.at)
    if found := re.fullmatch(r"git rev-parse(?: --verify)?( --short(?:=(\d\d?))?)? (\S+)", line):
        name = f"commit:{found[2] or 'short'}" if found[1] else "commit"
        return Text(symbol(name), command.at) if found[3] in ("HEAD", symbol("commit")) else None
    found = re.fullmatch(r"cut -[cb] ?1?-(\d\d?)|head -c ?(\d\d?)", line)
    return Text(shortened(given, int(found[1] or found[2])), command.at) if found else None


def _printed(command: Command, clock: Value | None) -> str:
    operands = [arg for arg in command.args if not arg.startswith("-")]
    known = UNKNOWN not in "".join(command.args)
    match command.program, *operands:
        case "echo", *_:
            flags = command.args[0] if command.args and re.fullmatch("-[neE]+", command.args[0]) else ""
            text = " ".join(command.args[bool(flags) :])
            return (unescape(text) if "e" in flags else text) + ("" if "n" in flags else "\n")
        case "printf", template, *values if "-v" not in command.args and template.count("%") == template.count("%s"):
            pieces = unescape(template).split("%s")
            slots = len(pieces) - 1
            rounds = [values[start : start + slots] for start in range(0, len(values), slots)] if slots else []
            return "".join("%s".join(pieces) % (*row, *[""] * (slots - len(row))) for row in rounds or [[]])
        case ("pwd",):
            return command.place.cwd or UNKNOWN
        case "dirname", path if known:
            return posixpath.dirname(path.rstrip("/")) or "."
        case "basename", path if known:
            return posixpath.basename(path.rstrip("/"))
        case "realpath" | "readlink", path if command.args[0] in (path, "-f", "-e", "-m"):
            return command.place.absolute(path) or UNKNOWN
        case "git", "rev-parse" if "--show-toplevel" in command.args:
            return CHECKOUT
        case "which" | "command", program:
            return program
        case "date", "+%s" if clock and len(command.args) == 1:
            return clock.text
        case "seq", *bounds if 0 < len(bounds) == len(command.args) and None not in map(as_number, bounds):
            first, *step, last = [1, *map(int, bounds)] if len(bounds) == 1 else map(int, bounds)
            return " ".join(sequence(first, last, step[0] if step else 1))
    return UNKNOWN
