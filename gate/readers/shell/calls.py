"""Follows a call into a function, a sourced file, `sh -c`, or one of the repository's own scripts."""

import posixpath
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gate.readers.reading import Reading
from gate.readers.shell.builtins import set_options
from gate.readers.shell.sources import embedded, parsed, shebang
from gate.readers.shell.state import Context, State, join
from gate.readers.shell.syntax import Node
from gate.readers.shell.wrappers import split_flags
from policies.model.carriers import carried_shell
from policies.model.shell import CHECKOUT, SHELLS, Command, Place
from policies.model.source import UNKNOWN, Env, Text, Value

if TYPE_CHECKING:
    from gate.readers.shell.interpreter import Action, Interpreter

_ELSEWHERE = Env()  # on another machine, whose shell may be any
_MAX_CALL_DEPTH = 20
_MAX_EFFORT = 30_000  # statements walked for one script file, after which further callers do not follow it
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/bin:/bin"


def call_function(
    interpreter: "Interpreter", words: Sequence[Value], prefix: dict[str, Value], state: State, context: Context
) -> State | None:
    body = state.functions[words[0].text]
    interpreter.records.called.add(id(body))
    shadowed = dict.fromkeys(prefix, state)
    inner = state.with_array("@", words[1:])
    for name, value in prefix.items():
        inner = inner.assign(name, value, export=True)
    end = _run_body(interpreter, body, words[0], inner, context._replace(shadowed=shadowed))
    if end is None:
        return None
    for name, before in shadowed.items():
        end = end.without(name)
        if outer := before.lookup(name):
            end = end.assign(name, outer, export=name in before.env.values)
    return end.with_array("@", state.arrays.get("@", ()))


def source(interpreter: "Interpreter", words: Sequence[Value], state: State, context: Context) -> State | None:
    reading = interpreter.reading
    name = words[1].text if words[1:] else UNKNOWN
    if name.endswith("/activate"):
        home = state.place.absolute(posixpath.dirname(posixpath.dirname(name)) or ".") or UNKNOWN
        path = f"{home}/bin:{(state.lookup('PATH') or Value(UNKNOWN, words[1].at)).text}"
        return (
            state.assign("VIRTUAL_ENV", Value(home, words[1].at), True)
            .assign("PATH", Value(path, words[1].at))
            .ended(0)
        )
    found = _find_file(reading, name, state.place, words[0], state.lookup("PATH"))
    rewritten = any(posixpath.basename(file) == posixpath.basename(name) for file, _ in interpreter.records.written)
    text = reading.source(found[0]) if found and not rewritten else None
    # A file of settings need not be valid shell to the end, and then what it sets is unknown.
    if not found or not text or not (tree := parsed(reading, text, exact=bool(shebang(text)) or ".env" not in name)):
        interpreter.records.sets_unseen = True
        return state.opened(words[0].at)._replace(options=state.options | {"errexit", "pipefail"}, status=0)
    inner = state.with_array("BASH_SOURCE", [Value(found[1], words[1].at)])
    end = _run_body(interpreter, tree, words[0], inner.with_array("@", words[2:]) if words[2:] else inner, context)
    return end and end.with_array("BASH_SOURCE", state.arrays.get("BASH_SOURCE", ()))


def evaluate(interpreter: "Interpreter", words: Sequence[Value], state: State, context: Context) -> State | None:
    code = Value(" ".join(word.text for word in words[1:]), words[-1].at if len(words) < 3 else words[1].at)
    if not code.known:
        state, interpreter.records.sets_unseen = state.opened(words[0].at), True
    if code.text.lstrip().startswith(UNKNOWN):
        return state.ended(None if context.tested else 0)
    tree = parsed(interpreter.reading, embedded(interpreter.reading, code), exact=False)
    return _run_once(interpreter, tree, state, context) if tree else state.ended(None)


def follow(interpreter: "Interpreter", command: Command) -> "Action | None":
    """How to run the command, if it is shell code that the repository holds."""
    reading, words = interpreter.reading, command.words
    if command.program in ("make", "gmake"):
        from gate.readers.shell import make

        return make.follow(interpreter, command)
    if command.program in ("npm", "yarn", "pnpm", "bun"):
        from gate.readers.shell import package_scripts

        return package_scripts.follow(interpreter, command)
    if command.program == "su":
        rest = split_flags([word for word in words[1:] if word.text != "-"], "-c -s")[1]
        scripts = command.options("-c", "--command")
        as_user = command._replace(user=rest[0].text if rest else "root")
        return shell_action(interpreter, as_user, embedded(reading, scripts[0]), (), exact=False) if scripts else None
    if carried := carried_shell(command):
        return follow(interpreter, command._replace(words=carried, env=_ELSEWHERE, place=Place(None, ())))
    if command.program in SHELLS:
        options, rest = set_options(State(command.env, command.place), words[1:])
        flags_given, rest = words[1 : len(words) - len(rest)], rest[1:] if rest and rest[0].text == "--" else rest
        if "n" in options.options:
            return None
        if "c" in options.options and rest:
            script = embedded(reading, rest[0])
            return shell_action(
                interpreter,
                command,
                script,
                flags_given,
                rest[1:],
                exact=rest[0].known and command.env is not _ELSEWHERE,
            )
        if command.stdin and (not rest or "s" in options.options):
            return shell_action(interpreter, command, command.stdin, flags_given, (words[0], *rest), exact=False)
        return _script_action(interpreter, command, rest, flags_given) if rest else None
    return _script_action(interpreter, command, words, None)


def shell_action(
    interpreter: "Interpreter",
    command: Command,
    text: Text,
    flags: Sequence[Value],
    arguments: Sequence[Value] = (),
    exact: bool = True,
) -> "Action":
    """A new shell that runs `text`. `arguments` start with its `$0`."""

    def run(state: State, context: Context) -> State | None:
        if not (tree := parsed(interpreter.reading, text, exact)):
            return state.ended(None)
        start = new_shell(State(command.env, command.place), flags, arguments).after_child(state).ended(0)
        if clock := state.variables.get("SECONDS"):
            start = start.assign("SECONDS", clock)
        is_call = text.at.path != command.at.path or not 0 <= text.at.line - command.at.line <= 1
        via = (*context.via, command.at) if is_call else context.via
        inner = context._replace(via=via, wrappers=command.wrappers, user=command.user, tested=None, stdin=None)
        # The new shell knows nothing of the test around it, but its commands may still fail.
        end = interpreter.process(lambda state, context: _run_once(interpreter, tree, state, context), start, inner)
        if end and context.tested and end.status == 0 and end.failure == state.failure:
            end = end.ended(None)
        # A survey goes on past a script that never returns, or that it takes to fail.
        return end and state.after_child(end) if interpreter.trial else state.after_child(end or start).ended(None)

    return run


def run_in_turn(actions: "list[Action]", state: State, context: Context) -> State | None:
    """Until one fails."""
    current: State | None = state.ended(0)
    for action in actions:
        if current is None or current.status or (current.status is None and current.failure):
            break
        current = action(current, context)
    return current


def new_shell(state: State, flags: Sequence[Value], arguments: Sequence[Value]) -> State:
    if inherited := state.env.values.get("SHELLOPTS"):
        state = state._replace(options=frozenset(inherited.text.split(":")))
    state = set_options(state, flags)[0].with_array("@", arguments[1:]).with_array("BASH_SOURCE", arguments[:1])
    return state._replace(variables={"0": arguments[0]}) if arguments else state


def _script_action(
    interpreter: "Interpreter", command: Command, words: Sequence[Value], flags: Sequence[Value] | None
) -> "Action | None":
    """`bash script` ignores the flags on the script's first line; `./script` takes them."""
    reading, name = interpreter.reading, words[0].text
    if flags is None and "/" not in name and any(mount == CHECKOUT for mount, _ in command.place.mounts):
        return None  # a program on the runner's PATH
    place = command.place if flags is not None or "/" in name else command.place._replace(cwd="/nowhere")
    found = _find_file(reading, name, place, words[0], command.env.values.get("PATH"))
    if not found or not (text := reading.text(found[0])):
        return None
    if flags is None:
        program, *own_flags = shebang(text) or ["sh" if re.search(r"\.(ba)?sh$", found[0]) else ""]
        if program not in SHELLS:
            return None
        flags = [Value(flag, text.at) for flag in own_flags]
    if not reading.source(found[0]):
        return None
    if reading.effort[found[0]] > _MAX_EFFORT:
        reading.skip(command.at, f"`{found[0]}` is long, and was followed for its first callers only")
        return None
    reading.count("scripts", found[0])
    action = shell_action(interpreter, command, text, flags, (words[0]._replace(text=found[1]), *words[1:]))

    def run(state: State, context: Context) -> State | None:
        before, end = interpreter.steps, action(state, context)
        interpreter.records.followed[text.at.path] += interpreter.steps - before
        return end

    return run


def _find_file(reading: Reading, name: str, place: Place, caller: Value, path: Value | None) -> tuple[str, str] | None:
    """The repository's file, and its absolute path as the caller sees it."""
    # A script that is read by itself was most likely started from the repository's root or from its own folder.
    folders = [place.cwd] if place.cwd else [CHECKOUT, posixpath.join(CHECKOUT, posixpath.dirname(caller.at.path))]
    if "/" not in name:
        folders += f"{path.text if path else ''}:{_SYSTEM_PATH}".split(":")
    for folder in folders:
        absolute = place._replace(cwd=folder).absolute(name) if folder.startswith("/") else None
        found = absolute and place.find(absolute, reading.index)
        if absolute and found and reading.index.is_file(found):
            return found, absolute
    return None


def _run_body(interpreter: "Interpreter", body: Node, call: Value, state: State, context: Context) -> State | None:
    inner = context._replace(returns=[], via=(*context.via, call.at))
    trial = interpreter.trial
    outcomes = trial.outcomes if trial and not state.failure and trial.key[: len(inner.via)] != inner.via else None
    key = (id(body), inner.via, context.tested, context.capturing, context.stdin)
    if outcomes and key in outcomes and outcomes[key][0] == state:
        return outcomes[key][1]
    end = join(_run_once(interpreter, body, state, inner), *(escape.state for escape in inner.returns or ()))
    if outcomes is not None:
        outcomes[key] = state, end
    return end


def _run_once(interpreter: "Interpreter", body: Node, state: State, context: Context) -> State | None:
    active = interpreter.active
    if len(active) > _MAX_CALL_DEPTH or sum(entered is body for entered in active) > 1:
        return state.ended(None)
    active.append(body)
    try:
        return interpreter.run(body, state, context)
    finally:
        active.pop()
