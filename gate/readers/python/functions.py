"""What a function calls, and the database errors that it swallows."""

import ast
import re
from collections.abc import Iterator, Sequence

from gate.readers.python.answers import Definition, ending, handles_requests, is_task, says_failure, says_success
from gate.readers.python.database import database_error, is_read, is_write
from gate.readers.python.syntax import Nodes, blocks, caught, collect, dotted, locate, suppressed
from policies.model.code import Call, Function, Import, Swallow
from policies.model.source import Location, Value

Block = list[ast.stmt]
Rest = tuple[Block, int, "Rest | None"]  # a block, where to go on in it, and what follows it

_ERROR_HOOKS = ("errorhandler", "app_errorhandler", "exception_handler")
_TELLS_ONLY_THE_LOG = (
    r"(?i)(?:^|[._])(?:_?log|logger|logging|print|traceback|warnings|sentry\w*|capture|rollback|close|statsd|metrics)"
    r"(?:$|[._])|^\.(?:info|debug|warning|error|exception|inc)$"
)


def read_functions(
    path: str, function: Definition, nodes: Nodes, owner: ast.ClassDef | None, imports: Sequence[Import]
) -> Iterator[Function]:
    """The function, and those inside it, as the routes of an application factory are."""
    reader = _Reader(path, function, nodes, handles_requests(function, nodes, owner), imports)
    reader.read(function.body, None, in_loop=False)
    lines = range(function.lineno, (function.end_lineno or 0) + 1)
    writes = any(map(is_write, nodes[ast.Call]))
    calls, swallows = tuple(reader.calls), tuple(reader.swallows)
    excused = tuple(_answered_as_success(path, function, imports))
    is_handler, swallows = reader.is_handler or bool(excused), (*swallows, *excused)
    yield Function(function.name, lines, is_handler, writes, calls, swallows, bool(owner), is_task=is_task(function))
    for inner in reader.inner:
        yield from read_functions(path, inner, collect(inner.body), None, imports)


def _answered_as_success(path: str, function: Definition, imports: Sequence[Import]) -> Iterator[Swallow]:
    """The application's own handler of a database error, which every failed write comes to."""
    for decorator in function.decorator_list:
        match decorator, function.body[-1]:
            case ast.Call(ast.Attribute(attr=hook), [error]), ast.Return(answer) as end if hook in _ERROR_HOOKS:
                if database_error(name := dotted(error), imports) and says_success(answer):
                    at = locate(path, decorator)
                    yield Swallow(at, name.rpartition(".")[2], locate(path, error), (), locate(path, end))


class _Reader:
    def __init__(self, path: str, function: Definition, nodes: Nodes, is_handler: bool, imports: Sequence[Import]):
        self.path, self.function, self.nodes, self.imports = path, function, nodes, imports
        self.is_handler = is_handler
        self.calls: list[Call] = []
        self.swallows: list[Swallow] = []
        self.inner: list[Definition] = []
        self._endings: dict[int, list[tuple[int, Block]]] = {}  # by block: the statements that end the function

    def read(self, block: Block, outer: Rest | None, in_loop: bool) -> None:
        for number, statement in enumerate(block, 1):
            if isinstance(statement, ast.Expr | ast.Assign | ast.AnnAssign | ast.Return):
                self._read_call(statement, (block, number, outer))
            elif isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
                self.inner.append(statement)
            elif not isinstance(statement, ast.ClassDef):
                rest: Rest = (block, number, outer)
                if isinstance(statement, ast.Try | ast.With | ast.AsyncWith):
                    self._read_catchers(statement, rest, in_loop)
                repeats = in_loop or isinstance(statement, ast.For | ast.AsyncFor | ast.While)
                for inner in blocks(statement):
                    self.read(inner, rest, repeats)

    def _read_call(self, statement: ast.Expr | ast.Assign | ast.AnnAssign | ast.Return, rest: Rest) -> None:
        call = statement.value.value if type(statement.value) is ast.Await else statement.value
        if type(call) is not ast.Call:
            return
        name, at = dotted(call.func), locate(self.path, call)
        if isinstance(statement, ast.Return):
            self.calls.append(Call(name, at, "returned", at))
        else:
            success = self._success(self._next_ending(rest)) if self.is_handler else None
            self.calls.append(Call(name, at, "ignored" if isinstance(statement, ast.Expr) else "kept", success))

    def _next_ending(self, rest: Rest | None) -> Block:
        """Looking through all that follows for each call would take quadratic time in a long handler."""
        if not rest:
            return []
        block, start, outer = rest
        if id(block) not in self._endings:
            self._endings[id(block)] = [(number, [each]) for number, each in enumerate(block) if ending([each])]
        return next((end for number, end in self._endings[id(block)] if number >= start), []) or self._next_ending(
            outer
        )

    def _success(self, after: Block) -> Location | None:
        end = ending(after)
        if end is None:
            return Location(self.path, self.function.end_lineno or 1)
        if isinstance(end, ast.Return) and not (self.is_handler and says_failure(end.value)):
            return locate(self.path, end)
        return None

    def _read_catchers(self, statement: ast.Try | ast.With | ast.AsyncWith, rest: Rest, in_loop: bool) -> None:
        if isinstance(statement, ast.Try) and isinstance(end := ending(statement.finalbody), ast.Return):
            self._read_finally(statement, locate(self.path, end))
            return
        if isinstance(statement, ast.Try):
            catchers = [(caught(each.type), each.body, locate(self.path, each)) for each in statement.handlers]
            on_success = statement.orelse
        else:
            catchers, on_success = [(suppressed(statement), [], locate(self.path, statement))], []
        for errors, body, at in catchers:
            error = next((name for name in errors if database_error(name, self.imports)), "")
            if (error or {"Exception", "BaseException"} & {*errors}) and self._is_silent(body, at):
                attempt = [*statement.body, *on_success]
                after = [*body, *getattr(statement, "finalbody", ()), *_statements(rest)]
                if swallow := self._swallow(at, error.rpartition(".")[2], attempt, body, after, in_loop):
                    self.swallows.append(swallow)

    def _read_finally(self, statement: ast.Try, at: Location) -> None:
        """A `return` in `finally` drops the error, and whatever an `except` raised or returned."""
        reactions = [each for handler in statement.handlers for each in handler.body if type(each) is not ast.Raise]
        attempt = [*statement.body, *statement.orelse]
        if self._is_silent(reactions, at) and (
            swallow := self._swallow(at, "", attempt, [], statement.finalbody, False)
        ):
            self.swallows.append(swallow)

    def _is_silent(self, body: Block, at: Location) -> bool:
        for statement in body:
            match statement:
                case ast.Pass() | ast.Continue() | ast.Expr(ast.Constant()) | ast.Return():
                    pass
                case ast.Expr(ast.Call(target) | ast.Await(ast.Call(target))):
                    if not re.search(_TELLS_ONLY_THE_LOG, dotted(target)):
                        return False
                case ast.If(_, yes, no) if not collect([statement])[ast.Return]:
                    if not self._is_silent(yes + no, at):
                        return False
                case ast.Assign([ast.Name(name)], ast.JoinedStr() | ast.Call(ast.Name("str" | "repr"))):
                    last = body[-1].end_lineno or 0
                    if any(each.id == name and not at.line <= each.lineno <= last for each in self.nodes[ast.Name]):
                        return False
                case _:
                    return False
        return True

    def _swallow(
        self, at: Location, error: str, attempt: Block, body: Block, after: Block, in_loop: bool
    ) -> Swallow | None:
        calls = sorted(collect(attempt)[ast.Call], key=lambda call: (call.lineno, call.col_offset))
        write = next(filter(is_write, calls), None)
        end, success = ending(after), self._success(after)
        if not calls or not success:
            return None
        answer = end.value if isinstance(end, ast.Return) else None
        returns_here = end in body
        leaves = [each for each in attempt if isinstance(each, ast.Return | ast.Break)]
        if in_loop and leaves and not returns_here:
            return None  # it tries again
        later = collect(after[: after.index(end) + 1] if end else after)
        since = write.lineno if write else calls[0].lineno
        if _set_since(attempt, since) & {name.id for name in later[ast.Name]}:
            return None  # what follows can see that the attempt did not finish
        is_conflict = bool(re.search("Integrity|Unique|Duplicate|ForeignKey", error))
        if is_conflict and any(map(is_read, later[ast.Call])):
            return None  # it fetches the row that was there first
        told = bool(returns_here or leaves) and not self._is_usual(answer, end, attempt)
        if self.is_handler and told and not (says_success(answer) or (returns_here and _is_empty(answer))):
            return None
        names = tuple(Value(dotted(call.func), locate(self.path, call)) for call in calls)
        told = told and not says_success(answer)
        return Swallow(at, error, locate(self.path, write) if write else None, names, success, told, is_conflict)

    def _is_usual(self, answer: ast.expr | None, end: ast.stmt | None, attempt: Block) -> bool:
        """Whether the function returns the same when all goes well."""
        others = [each.value for each in collect(attempt)[ast.Return] or self.nodes[ast.Return] if each is not end]
        if answer is None or (isinstance(answer, ast.Constant) and answer.value is None):
            return not any(others)
        return bool(others) and ast.dump(answer) == ast.dump(max(filter(None, others), key=_line, default=ast.Pass()))


def _line(node: ast.expr | ast.stmt) -> int:
    return node.lineno


def _statements(rest: Rest | None) -> Block:
    return [*rest[0][rest[1] :], *_statements(rest[2])] if rest else []


def _set_since(block: Block, line: int) -> set[str]:
    """The variables that a block sets or fills from `line` on."""
    nodes = collect(block)
    targets = [name for name in nodes[ast.Name] if isinstance(name.ctx, ast.Store)]
    targets += [item.value for item in nodes[ast.Subscript] if isinstance(item.ctx, ast.Store)]
    targets += [call.func.value for call in nodes[ast.Call] if dotted(call.func).endswith((".append", ".extend"))]
    starts = [each.lineno for each in nodes[ast.Assign] if each.lineno <= line <= each.end_lineno]
    return {dotted(target).partition(".")[0] for target in targets if target.lineno >= min([line, *starts])}


def _is_empty(answer: ast.expr | None) -> bool:
    """`[]`, `{}`, `jsonify([])` or `{"orders": []}`: to a client, a success with nothing in it."""
    return answer is None or bool(re.fullmatch(r"(\w+\()?(None|\[\]|\{\}|\{'\w+': \[\]\})\)?", ast.unparse(answer)))
