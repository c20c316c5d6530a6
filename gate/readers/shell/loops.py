"""Loops: counted through where a retry or a wait depends on it, and otherwise read once for any pass."""

import posixpath
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from gate.readers.shell import syntax as sh
from gate.readers.shell.expansion import Expander
from gate.readers.shell.state import Context, Escape, Failure, LoopFrame, State, join
from policies.model.files import FileIndex
from policies.model.shell import Mask
from policies.model.source import UNKNOWN, Location, Value

if TYPE_CHECKING:
    from gate.readers.shell.interpreter import Interpreter

_MAX_UNROLLED = 16
_MAX_COUNTED = 400


def run_loop(interpreter: "Interpreter", node: sh.While | sh.For, state: State, context: Context) -> State | None:
    loop = _Loop(interpreter, node, state, context)
    if interpreter.trial and interpreter.trial.key == loop.key:
        return loop.wait_in_vain()
    interpreter.records.open_loops.append(loop.key)
    end = loop.run()
    interpreter.records.open_loops.pop()
    retried = end and end.failure and end.failure.times - (state.failure.times if state.failure else 0) > 1
    if end and end.failure and end.failure.mask and retried and has_way_out(node):
        return end._replace(failure=end.failure._replace(mask=Mask("loop", node.at)))
    return end


class _Loop:
    def __init__(self, interpreter: "Interpreter", node: sh.While | sh.For, state: State, context: Context) -> None:
        self._interpreter, self._node, self._context = interpreter, node, context
        self.key = (*context.via, node.at)
        self._items: list[Value] | None = None
        if isinstance(node, sh.For):
            expander = Expander(interpreter, state, context)
            items = [item for word in node.words for item in expander.fields(word)]
            state = expander.state
            if interpreter.reading.is_symbolic and not _has_branches(node.body):  # to follow each manifest
                items = [file for item in items for file in _matches(item, state, interpreter.reading.index)]
            if not any(item.splits or "*" in item.text or "?" in item.text for item in items):
                self._items = items
        self._start = state.ended(0)

    def run(self) -> State | None:
        state: State | None = self._start
        ends: list[State | None] = []
        unrolled = self._items is not None and len(self._items) <= _MAX_UNROLLED
        if unrolled or (self._interpreter.trial and self._is_countable):
            for index in range(_MAX_COUNTED):
                assert state
                before, frame = state, LoopFrame([], [])
                state, finished = self._pass(state, index, frame, self._context)
                ends += (finished, *(escape.state for escape in frame.breaks))
                if state is None or not (unrolled or (state.failure != before.failure and not finished)):
                    break
                if not unrolled and index and _same_variables(state, before):
                    return join(*ends)  # it never ends
        if state:
            frame = LoopFrame([], [])
            ends += (self._any_pass(state, frame, self._context), *(escape.state for escape in frame.breaks))
        return join(*ends)

    def wait_in_vain(self) -> State | None:
        """A way out that is open on a pass after which the loop can go on is the success that never comes."""
        state, successes, waits = self._start, set[Location | None](), False
        for index in range(_MAX_COUNTED if self._is_countable else 0):
            frame, context = self._isolated()
            after, finished = self._pass(state, index, frame, context)
            escapes = [*frame.breaks, *context.exits, *(context.returns or ())]
            if after is None:
                if not waits:
                    return finished
                return self._run_out(finished, frame, context, lambda escape: escape.at not in successes)
            successes.update(escape.at for escape in escapes)
            waits = waits or bool(finished) or any(escape.state.status == 0 for escape in escapes)
            if index and _same_variables(after, state):
                break
            state = after
        frame, context = self._isolated()
        finished = self._any_pass(self._start, frame, context)
        if isinstance(self._node, sh.While) and not (_counts(self._node.condition) or _counts(self._node.body)):
            return finished  # it ends on an answer, and not after some tries
        if any(escape.state.status == 0 for escape in (*frame.breaks, *context.exits, *(context.returns or ()))):
            return self._run_out(finished, frame, context, lambda escape: escape.at and escape.state.status != 0)
        return finished

    @property
    def _is_countable(self) -> bool:
        return self._items is not None or isinstance(self._node, sh.While)

    def _isolated(self) -> tuple[LoopFrame, Context]:
        returns: list[Escape] | None = None if self._context.returns is None else []
        return LoopFrame([], []), self._context._replace(exits=[], returns=returns, loops=())

    def _run_out(
        self, finished: State | None, frame: LoopFrame, inner: Context, taken: Callable[[Escape], object]
    ) -> State | None:
        failure = Failure(mask=Mask("loop", self._node.at))
        for own, outer in ((inner.exits, self._context.exits), (inner.returns, self._context.returns)):
            if own and outer is not None:
                outer += [Escape(escape.state._replace(failure=failure), escape.at) for escape in own if taken(escape)]
        end = join(finished, *(escape.state for escape in frame.breaks if taken(escape)))
        return end and end._replace(failure=failure)

    def _any_pass(self, state: State, frame: LoopFrame, context: Context) -> State | None:
        """A silent pass first shows which variables the loop changes."""
        if not context.silent:
            scratch = context._replace(silent=True, exits=[], returns=[], loops=())
            state = join(state, self._pass(state, None, LoopFrame([], []), scratch)[0]) or state
        after, finished = self._pass(state, None, frame, context._replace(conditional=True))
        return join(finished, after) if finished else None

    def _pass(
        self, state: State, index: int | None, frame: LoopFrame, context: Context
    ) -> tuple[State | None, State | None]:
        """The state at the start of the next pass, and the state if the loop ends here instead."""
        node, interpreter = self._node, self._interpreter
        context = context._replace(loops=(*context.loops, frame))
        entered: State | None
        finished: State | None
        if isinstance(node, sh.While):
            asked = context._replace(awaited_in=None if self._context.conditional else context.via)
            if not (tested := interpreter.test(node.condition, node.at, state, asked)):
                return None, None
            goes_on = None if tested.status is None else bool(tested.status) == node.until
            entered = None if goes_on is False else tested
            finished = None if goes_on else tested.ended(state.status)
        elif index is None or self._items is None:
            entered, finished = state.assign(node.name, Value(UNKNOWN, node.at)), state
        elif index < len(self._items):
            entered, finished = state.assign(node.name, self._items[index]._replace(splits=False)), None
        else:
            entered, finished = None, state
        after = join(entered and interpreter.run(node.body, entered, context), *(e.state for e in frame.continues))
        if after and isinstance(node, sh.While) and node.step:
            expander = Expander(interpreter, after, context)
            expander.number(node.step)
            after = expander.state
        return after, finished


def _matches(item: Value, state: State, files: FileIndex) -> list[Value]:
    """The repository's files that `folder/*.yaml` names."""
    written, pattern = posixpath.split(item.text)
    folder = state.place.find(written or ".", files) if "*" in pattern and not item.splits else None
    names = () if folder is None else (path[len(folder) :].lstrip("/") for path in files.under(folder))
    found = sorted(name for name in names if "/" not in name and fnmatchcase(name, pattern))
    return [item._replace(text=posixpath.join(written, name)) for name in found] or [item]


def _has_branches(node: object) -> bool:
    if isinstance(node, sh.AndOr):  # `|| exit 1` picks no files
        return node.operator == "&&" or _has_branches(node.right)
    is_branch = isinstance(node, sh.If | sh.Case) or node in ("continue", "break")
    return is_branch or (isinstance(node, tuple) and any(map(_has_branches, node)))


def _same_variables(a: State, b: State) -> bool:
    return a.variables == b.variables and a.env == b.env and a.arrays == b.arrays


def _counts(node: object) -> bool:
    if isinstance(node, sh.Word) and node.plain:
        return node.plain in ("-lt", "-le", "-gt", "-ge", "let", "expr")
    return isinstance(node, sh.Arithmetic) or (isinstance(node, tuple) and any(map(_counts, node)))


def has_way_out(node: object) -> bool:
    """Tells a loop that retries from one that goes through a list."""
    if isinstance(node, sh.Word):
        return node.plain in ("break", "exit", "return")
    return isinstance(node, sh.While) or (isinstance(node, tuple) and any(map(has_way_out, node)))
