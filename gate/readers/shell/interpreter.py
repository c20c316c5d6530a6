"""Walks a script's control flow without running anything.

Where a condition cannot be known, both branches are walked and their states joined. `run` gives None when control
does not reach the next statement. A survey records the commands; a trial supposes that one of them fails.
"""

from collections.abc import Callable

from gate.readers.reading import Reading
from gate.readers.shell import syntax as sh
from gate.readers.shell.commands import run_redirected, run_simple
from gate.readers.shell.conditions import as_status, matches, test
from gate.readers.shell.expansion import Expander
from gate.readers.shell.loops import has_way_out, run_loop
from gate.readers.shell.records import Records, Trial
from gate.readers.shell.sources import embedded, parsed
from gate.readers.shell.state import Context, Escape, State, join
from policies.model.shell import Command, Mask
from policies.model.source import UNKNOWN, Location, Text, Value

_MAX_STEPS = 100_000
Action = Callable[[State, Context], State | None]


class TooLong(Exception):
    pass


class Interpreter:
    def __init__(self, reading: Reading, at: Location, trial: Trial | None = None) -> None:
        self.reading, self.trial, self.records = reading, trial, Records()
        self.at = at  # of the command being read
        self.last: Command | None = None
        self.active: list[object] = []  # the functions and scripts being followed, against recursion
        self.steps = 0

    def run(self, node: sh.Node, state: State, context: Context) -> State | None:
        self.steps += 1
        if self.steps > _MAX_STEPS:
            raise TooLong
        match node:
            case sh.Simple():
                return self.settle(run_simple(self, node, state, context), context)
            case sh.Block():
                return self._block(node, state, context)
            case sh.Redirected():
                return run_redirected(self, node, state, context)
            case sh.AndOr():
                return self._and_or(node, state, context)
            case sh.If():
                return self._if(node, state, context)
            case sh.Pipe():
                return self.settle(self._pipe(node, state, context), context)
            case sh.While() | sh.For():
                return run_loop(self, node, state, context)
            case sh.Case():
                return self._case(node, state, context)
            case sh.Subshell():
                return self.settle(self._subshell(node.body, state, context), context)
            case sh.Function():
                self.records.functions[id(node.body)] = node
                return state._replace(functions={**state.functions, node.name: node.body}, status=0)
            case sh.Not():
                after = self.test(node.body, node.at, state, context)
                return after and after.ended(None if after.status is None else int(not after.status))
            case sh.Background():
                after = self._subshell(node.body, state, context) or state
                if after.failure and after.failure != state.failure:
                    after = after._replace(failure=after.failure._replace(in_background=True))
                return after.masked("background", node.at).ended(0)
        expander = Expander(self, state, context)
        truth = (
            expander.number(node) if isinstance(node, sh.Arithmetic) else test([*map(expander.value, node.words)], True)
        )
        return self.settle(expander.state.ended(as_status(truth)), context)

    def test(self, node: sh.Node, at: Location, state: State, context: Context, by_or: bool = False) -> State | None:
        """Runs a command whose status is looked at, and so does not stop the script."""
        mask = Mask("or" if by_or else "condition", at)
        after = self.run(node, state, context._replace(tested=mask))
        return after.masked(*mask[:2]) if after and after.status else after

    def settle(self, state: State | None, context: Context) -> State | None:
        """Applies `set -e` and `trap ERR` to a command's status."""
        if state is None or state.status == 0 or context.tested:
            return state
        if self.trial is None:
            return state  # whatever follows is still worth reading
        failed: State | None = state.ended(state.status or 1)
        if failed and "ERR" in state.traps:
            failed = self._trap("ERR", failed, context)
        if failed and "errexit" in state.options:
            context.exits.append(Escape(failed, None))
            failed = None
        return join(failed, state.ended(0) if state.status is None else None)

    def process(self, action: Action, state: State, context: Context) -> State | None:
        """Runs something that has its own `exit` and traps: a script, or a subshell."""
        inner = context._replace(exits=[], returns=None, loops=(), shadowed=None, process=self.steps)
        end = join(action(state._replace(traps={}), inner), *(escape.state for escape in inner.exits))
        if end and "EXIT" in end.traps:
            inner = inner._replace(exits=[], conditional=True)
            end = join(self._trap("EXIT", end, inner), *(escape.state for escape in inner.exits))
        if end and end.status and end.failure:
            end = end._replace(failure=end.failure._replace(mask=None))
        return end

    def substitute(self, part: sh.Substitution, state: State, context: Context) -> tuple[State, str]:
        options = state.options if "inherit_errexit" in state.options else state.options - {"errexit"}
        inner = context._replace(capturing=True, writes=(), stdin=None, piped_from=None)
        end = self._subshell(part.body, state._replace(output=(), options=options), inner)
        if end is None:
            return state, UNKNOWN
        return state.after_child(end)._replace(output=state.output), "".join(text.value for text in end.output)

    def note_unset(self, name: Value, context: Context) -> None:
        if not context.conditional and not context.silent and name.text.isidentifier():
            self.records.unset.setdefault(name.text, name)

    def notice_clock(self, text: str) -> None:
        self.records.reads_clock |= "SECONDS" in text

    def _trap(self, signal: str, state: State, context: Context) -> State | None:
        others = {name: handler for name, handler in state.traps.items() if name != signal}
        if not (handler := parsed(self.reading, embedded(self.reading, state.traps[signal]))):
            return state.ended(None)
        after = self.run(handler, state._replace(traps=others), context)
        return after and after._replace(traps=state.traps, status=state.status)

    def _subshell(self, body: sh.Node, state: State, context: Context) -> State | None:
        end = self.process(lambda state, context: self.run(body, state, context), state, context)
        return end and state.after_child(end)

    def _block(self, node: sh.Block, state: State, context: Context) -> State | None:
        current: State | None = state if node.statements else state.ended(0)
        for index, statement in enumerate(node.statements):
            if current is None:
                break
            if index and current.status and current.failure:
                unheeded = context.tested if "errexit" in current.options else None
                turned_off = current.errexit_off_at and Mask("errexit-off", current.errexit_off_at)
                current = current.masked(*(unheeded or turned_off or Mask("no-errexit", self.at))[:2])
            current = self.run(statement, current, context)
        return current

    def _branch(self, node: sh.Node, before: State, tested: State, status: int, context: Context) -> State | None:
        """Runs `node` if the tested status may be `status`, which is 0 or 1."""
        if tested.status is None:
            return self.run(node, tested.ended(status), context._replace(conditional=True))
        if bool(tested.status) != bool(status):
            return None
        return self.run(node, tested, context._replace(handling=context.handling or tested.failure != before.failure))

    def _and_or(self, node: sh.AndOr, state: State, context: Context) -> State | None:
        chain = [node]
        while isinstance(chain[-1].left, sh.AndOr):
            chain.append(chain[-1].left)
        last_or = next((link for link in chain if link.operator == "||"), None)
        tested = context._replace(tested=Mask("or", last_or.at) if last_or else Mask("condition", chain[-1].at))
        current = self.run(chain[-1].left, state, tested)
        for link in reversed(chain):
            if current is None:
                break
            on_failure = link.operator == "||"
            if current.status and (on_failure or not last_or):
                current = current.masked("or" if on_failure else "condition", link.at)
            inner = context if link is node else tested
            # In a survey `a && b` is how steps are written, and b is as sure to run as a next line is.
            if self.trial is None and not last_or and current.status is None and not _is_test(link.left):
                current = current if context.tested or has_way_out(node) else current.ended(0)
            skipped = current.status is None or bool(current.status) != on_failure
            passed_by = current.ended(0 if on_failure else current.status or 1) if skipped else None
            current = join(self._branch(link.right, state, current, int(on_failure), inner), passed_by)
        return current

    def _if(self, node: sh.If, state: State, context: Context) -> State | None:
        if not (tested := self.test(node.condition, node.at, state, context)):
            return None
        branches = (node.then, 0), (node.otherwise or sh.Block(()), 1)
        return join(*(self._branch(body, state, tested, status, context) for body, status in branches))

    def _case(self, node: sh.Case, state: State, context: Context) -> State | None:
        expander = Expander(self, state, context)
        subject, ends = expander.value(node.subject).text, []
        for patterns, body in node.branches:
            fits = [matches(subject, expander.value(pattern).text) for pattern in patterns]
            context = context._replace(conditional=context.conditional or (None in fits and True not in fits))
            if True in fits or None in fits:
                ends.append(self.run(body, expander.state, context))
            if True in fits:
                return join(*ends)
        return join(*ends, expander.state.ended(0))

    def _pipe(self, node: sh.Pipe, state: State, context: Context) -> State | None:
        statuses: list[int | None] = []
        output, inner = state.output, context
        for stage in node.stages:
            is_last = stage is node.stages[-1]
            inner = inner._replace(capturing=context.capturing or not is_last, writes=context.writes if is_last else ())
            self.last = None
            if not (end := self._subshell(stage, state._replace(output=output if is_last else ()), inner)):
                return None
            statuses.append(end.status)
            if end.status and not is_last and "pipefail" not in state.options:
                end = end.masked("pipe", node.at)
            state = end
            inner = inner._replace(stdin=_piped_text(end.output), piped_from=self.last)
        status = statuses[-1]
        if "pipefail" in state.options:
            status = next((code for code in reversed(statuses) if code), None if None in statuses else 0)
        codes = (Value(UNKNOWN if code is None else str(code), node.at) for code in statuses)
        return state.with_array("PIPESTATUS", codes).ended(status)


def _piped_text(output: tuple[Text, ...]) -> Text | None:
    text = "".join(piece.value for piece in output)
    return None if not text.strip(UNKNOWN) else output[0] if len(output) == 1 else Text(text, output[0].at)


def _is_test(node: sh.Node) -> bool:
    node = node.right if isinstance(node, sh.AndOr) else node
    node = node.body if isinstance(node, sh.Redirected) else node
    first = node.words[0] if isinstance(node, sh.Simple) and node.words else None
    if isinstance(first, sh.Word):
        return first.plain in ("[", "test", "grep", "command", "which", "type", "diff", "cmp")
    return isinstance(node, sh.Test | sh.Arithmetic | sh.Not | sh.Pipe)
