"""Script files and Makefiles, each read by itself: with no caller, its folder, arguments and variables are unknown."""

import posixpath
import re
from functools import partial

from gate.readers.reading import Reading
from gate.readers.shell import read_script
from gate.readers.shell import syntax as sh
from gate.readers.shell.analysis import analyse
from gate.readers.shell.calls import call_function, new_shell
from gate.readers.shell.interpreter import Interpreter
from gate.readers.shell.sources import MAKEFILE_NAMES, parsed, shebang
from gate.readers.shell.state import Context, State, any_words, join
from policies.model.repository import Model
from policies.model.shell import CHECKOUT, SHELLS, Place, Script
from policies.model.source import UNKNOWN, Env, Text, Value


def read_script_files(reading: Reading, model: Model) -> Model:
    scripts = list(model.scripts)
    for path in reading.find("deployed", "example"):
        name = posixpath.basename(path)
        with reading.guard(path):
            if name in MAKEFILE_NAMES or (name.endswith(".mk") and path in reading.named):
                from gate.readers.shell.make_targets import read_make_targets

                scripts += read_make_targets(reading, path)
            elif name.endswith((".sh", ".bash")) or ("." not in name and _starts_with_shebang(reading, path)):
                scripts += _script_file(reading, path)
    for text, place in reading.typed:
        with reading.guard(text.at.path):
            scripts.append(_typed(reading, text, place))
    return model._replace(scripts=scripts)


def _typed(reading: Reading, text: Text, place: Place) -> Script:
    script = read_script(reading, text, Env(), place, ("bash",))
    if re.search(r"(?m)^\s*[^\s#]", text.value):
        reading.checked["commands", text.at.path] += 1
    for command in script.commands:
        if UNKNOWN in command.program and not command.via:
            reading.skip(command.at, "which program this runs cannot be known")
    return script


def _starts_with_shebang(reading: Reading, path: str) -> bool:
    text = reading.peek(path)
    return text is not None and shebang(text)[:1] in [[shell] for shell in SHELLS]


def _script_file(reading: Reading, path: str) -> list[Script]:
    if not (text := reading.source(path)):
        return []
    program, *flags = shebang(text) or ["sh"]
    if program not in SHELLS:
        reading.skip_file(path, f"only sh and bash are read, and this runs in {program}")
        return []
    reading.count("scripts", path)
    if not (tree := parsed(reading, text)):
        return []
    arguments = (Value(f"{CHECKOUT}/{path}", text.at), *any_words(text.at))
    start = new_shell(State(Env(), Place(cwd=None)), [Value(flag, text.at) for flag in flags], arguments)
    return [analyse(reading, text.at, start, partial(_with_uncalled_functions, tree))]


def _with_uncalled_functions(tree: sh.Block, interpreter: Interpreter, state: State, context: Context) -> State | None:
    """A library's functions are called from elsewhere, or by a name in `$1`."""
    end = interpreter.run(tree, state, context)
    last = join(end, *(escape.state for escape in context.exits)) or state
    records = interpreter.records
    for key, function in () if interpreter.trial else list(records.functions.items()):
        if key not in records.called and function.at.path == state.variables["0"].at.path:
            words = [Value(function.name, function.at), *any_words(function.at)]
            anywhere = last.opened(function.at)._replace(functions={**last.functions, function.name: function.body})
            call_function(interpreter, words, {}, anywhere, Context(exits=[], conditional=True))
    return end
