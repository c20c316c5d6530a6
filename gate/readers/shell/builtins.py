"""The builtins that change the shell's own state or leave a block."""

import re
from collections.abc import Callable, Sequence

from gate.readers.shell.arithmetic import as_number, calculate
from gate.readers.shell.conditions import as_status, test
from gate.readers.shell.state import Context, Escape, State, any_words
from policies.model.source import UNKNOWN, Value

_SHORT_OPTIONS = {"e": "errexit", "u": "nounset", "a": "allexport"}
Words = Sequence[Value]


def set_options(state: State, words: Words) -> tuple[State, list[Value]]:
    """Reads the flags of `set` or of a shell's command line. Gives the words after them."""
    options, rest = set(state.options), list(words)
    while rest and rest[0].text[:1] in ("-", "+") and rest[0].text != "--":
        word = rest.pop(0)
        letters = "" if word.text.startswith("--") else word.text[1:]
        names = [_SHORT_OPTIONS.get(letter, letter) for letter in letters]
        if {"o", "O"} & set(letters) and rest:
            names.append(rest.pop(0).text)
        if UNKNOWN in word.text + "".join(names):
            options |= {"errexit", "pipefail"}  # whichever they are, they are no proof of a masked failure
        elif word.text[0] == "-":
            options.update(names)
        else:
            options.difference_update(names)
            state = state._replace(errexit_off_at=word.at) if "errexit" in names else state
    return state._replace(options=frozenset(options)), rest


def _set(words: Words, state: State, context: Context) -> State:
    state, rest = set_options(state, words[1:])
    return state.with_array("@", rest[rest[0].text == "--" :]).ended(0) if rest else state.ended(0)


def _shopt(words: Words, state: State, context: Context) -> State:
    names = {word.text for word in words[2:]} if words[1:] and words[1].text in ("-s", "-so", "-os") else set()
    return state._replace(options=state.options | names, status=0)


def _shift(words: Words, state: State, context: Context) -> State:
    count = as_number(words[1].text) if words[1:] else 1
    arguments = state.arrays.get("@", ())
    if count is None or any(argument.splits for argument in arguments[:count]):
        return state.with_array("@", any_words(words[0].at)).ended(0)
    return state.with_array("@", arguments[count:]).ended(0)


def _cd(words: Words, state: State, context: Context) -> State:
    operands = [word.text for word in words[1:] if word.text not in ("-P", "-L", "--")]
    stack = state.arrays.get("DIRSTACK", ())
    previous = Value(state.place.cwd or UNKNOWN, words[0].at)
    target = operands[0] if operands else UNKNOWN
    if words[0].text == "pushd":
        state = state.with_array("DIRSTACK", (*stack, previous))
    elif words[0].text == "popd":
        target, state = stack[-1].text if stack else UNKNOWN, state.with_array("DIRSTACK", stack[:-1])
    elif target == "-":
        target = state.variables["OLDPWD"].text if "OLDPWD" in state.variables else UNKNOWN
    place = state.place._replace(cwd=state.place.absolute(target))
    return state._replace(place=place, variables={**state.variables, "OLDPWD": previous}, status=0)


def _unset(words: Words, state: State, context: Context) -> State:
    for word in words[1:]:
        state = state.without(word.text)
    return state.ended(0)


def _read(words: Words, state: State, context: Context) -> State:
    """`read`, `mapfile`, `getopts`: any name among the arguments now holds something unknown."""
    for word in words[1:]:
        if word.text.isidentifier():
            state = state.assign(word.text, Value(UNKNOWN, word.at))
    return state.ended(None if context.tested else 0)


def _let(words: Words, state: State, context: Context) -> State:
    number, state = calculate(",".join(word.text for word in words[1:]), state, words[0].at)
    return state.ended(as_status(number) if context.tested else 0)


def _trap(words: Words, state: State, context: Context) -> State:
    signals = {"EXIT" if word.text == "0" else word.text.upper() for word in words[2:]} & {"ERR", "EXIT"}
    kept = {signal: handler for signal, handler in state.traps.items() if signal not in signals}
    added = dict.fromkeys(signals, words[1]) if signals and words[1].text not in ("", "-") else {}
    return state._replace(traps=kept | added, status=0)


def _alias(words: Words, state: State, context: Context) -> State:
    named = (re.fullmatch(r"(\w+)=([\w ./=-]+)", word.text) for word in words[1:])
    aliases = {alias[1]: Value(alias[2], words[0].at) for alias in named if alias}
    return state._replace(aliases={**state.aliases, **aliases}, status=0)


def _test(words: Words, state: State, context: Context) -> State:
    return state.ended(as_status(test(words[1:-1] if words[0].text == "[" else words[1:])))


def _wait(words: Words, state: State, context: Context) -> State:
    """Only `wait PID` and `wait -n` hand on a job's status."""
    if words[1:] and state.failure and state.failure.in_background:
        return state._replace(status=1, failure=state.failure._replace(mask=None))
    return state.ended(None if words[1:] and context.tested else 0)


def _leave(words: Words, state: State, context: Context) -> None:
    state = state.ended(as_number(words[1].text)) if words[1:] else state
    if state.status and state.failure:
        state = state._replace(failure=state.failure._replace(mask=None))
    escapes = context.returns if words[0].text == "return" and context.returns is not None else context.exits
    escapes.append(Escape(state, words[0].at))


def _leave_loop(words: Words, state: State, context: Context) -> State | None:
    if not context.loops:
        return state.ended(0)
    levels = (as_number(words[1].text) if words[1:] else 1) or 1
    loop = context.loops[-min(abs(levels), len(context.loops))]
    (loop.breaks if words[0].text == "break" else loop.continues).append(Escape(state.ended(0), words[0].at))
    return None


BUILTINS: dict[str, Callable[[Words, State, Context], State | None]] = {
    **dict.fromkeys(("cd", "pushd", "popd"), _cd),
    **dict.fromkeys(("read", "mapfile", "readarray", "getopts"), _read),
    **dict.fromkeys(("test", "["), _test),
    **dict.fromkeys(("exit", "return"), _leave),
    **dict.fromkeys(("break", "continue"), _leave_loop),
    **dict.fromkeys((":", "true"), lambda words, state, context: state.ended(0)),
    "false": lambda words, state, context: state.ended(1),
    "set": _set,
    "shopt": _shopt,
    "shift": _shift,
    "unset": _unset,
    "let": _let,
    "trap": _trap,
    "alias": _alias,
    "wait": _wait,
}
