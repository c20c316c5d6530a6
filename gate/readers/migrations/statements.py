"""Follows a function statement by statement, through its conditions and loops."""

import ast
from collections.abc import Callable
from typing import Any

from gate.readers.migrations import folding
from gate.readers.migrations.expressions import Circumstances, Expressions
from gate.readers.migrations.scopes import Modules, Scope, assign, scope_of_call
from gate.readers.migrations.values import OPAQUE, Function, Term, negated, truth
from policies.model.database.schema import Dialect

_NOWHERE = Circumstances(is_reached=False)
Branch = tuple[bool | None, Callable[[], None]]  # whether it is taken, if that is known, and its body


class Frame:
    """How a function, and the loop that it is in, were left early."""

    def __init__(self) -> None:
        self.returned: list[Any] = []
        self.jumps: list[type] = []  # of `break` and `continue`


class Statements(Expressions):
    def __init__(self, modules: Modules, dialect: Dialect) -> None:
        super().__init__(modules, dialect)
        self.frame = Frame()
        self.statement: ast.expr | None = None  # an expression that stands by itself, and so is there for its effect
        self._running: list[ast.AST] = []

    def enter(self, items: list[ast.withitem], body: list[ast.stmt], scope: Scope) -> None:
        raise NotImplementedError

    def run_function(self, function: Function, args: list[Any], keywords: dict[str, Any]) -> Any:
        node = function.node
        if node in self._running:
            return OPAQUE
        positional = [*node.args.posonlyargs, *node.args.args]
        with_defaults = [
            *zip(reversed(positional), reversed(node.args.defaults), strict=False),
            *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True),
        ]
        defaults = {one.arg: self.value(default, function.scope) for one, default in with_defaults if default}
        before, outer, self.frame = self.now, self.frame, Frame()
        self._running.append(node)
        body: list[ast.stmt] = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
        self.run(body, scope_of_call(function, args, keywords, defaults))
        self._running.pop()
        results = self.frame.returned + [None] * self.now.is_reached
        self.now, self.frame = before, outer
        return results[0] if results and all(_is_same(one, results[0]) for one in results) else OPAQUE

    def run(self, statements: list[ast.stmt], scope: Scope) -> None:
        for statement in statements:
            if not self.now.is_reached:
                return
            match statement:
                case ast.Expr(value=ast.Await(value=expression) | expression):
                    self.statement = expression
                    self.value(expression, scope)
                case ast.AugAssign():
                    old, more = self.value(statement.target, scope), self.value(statement.value, scope)
                    assign(statement.target, folding.combined(old, statement.op, more), scope)
                case ast.If():
                    self.either(truth(self.value(statement.test, scope)), statement.body, statement.orelse, scope)
                case ast.Match():
                    self._match(self.value(statement.subject, scope), statement.cases, scope)
                case ast.For() | ast.AsyncFor() | ast.While():
                    self._loop(statement, scope)
                case ast.Try() | ast.TryStar():
                    self._try(statement, scope)
                case ast.With() | ast.AsyncWith():
                    self.enter(statement.items, statement.body, scope)
                case ast.Return():
                    result = self.value(statement.value, scope)
                    self.frame.returned.append(result)
                    self.now = _NOWHERE
                case ast.Continue() | ast.Break():
                    self.frame.jumps.append(type(statement))
                    self.now = _NOWHERE
                case ast.Raise():
                    self.now = _NOWHERE
                case _:
                    self.define(statement, scope)

    def either(self, holds: bool | None, body: list[ast.stmt], otherwise: list[ast.stmt], scope: Scope) -> None:
        self._branch([(holds, self._runner(body, scope)), (negated(holds), self._runner(otherwise, scope))], scope)

    def swallowing(self, body: Callable[[], None], handlers: list[list[ast.stmt]], scope: Scope) -> None:
        was_swallowed = self.now.is_swallowed
        self.now = self.now._replace(is_swallowed=was_swallowed or bool(handlers))
        self._branch([(True, body), *((None, self._runner(handler, scope)) for handler in handlers)], scope)
        self.now = self.now._replace(is_swallowed=was_swallowed)

    def _runner(self, body: list[ast.stmt], scope: Scope) -> Callable[[], None]:
        return lambda: self.run(body, scope)

    def _branch(self, branches: list[Branch], scope: Scope) -> None:
        """Afterwards a name has a value only if every branch leaves it the same."""
        before, names, exits = self.now, scope.names, len(self.frame.returned) + len(self.frame.jumps)
        endings = []
        for holds, run in branches:
            self.now, scope.names = before.given(holds), dict(names)
            if self.now.is_reached:
                run()
            if self.now.is_reached:
                endings.append(scope.names)
        # A branch that raises ends the migration, so it makes nothing after it conditional.
        may_have_left = len(self.frame.returned) + len(self.frame.jumps) > exits
        self.now = before.given(False if not endings else None if may_have_left else True)
        scope.names = endings[0] if endings else names
        for name, value in (entry for ending in endings[1:] for entry in ending.items()):
            scope.names[name] = value if _is_same(scope.names.get(name, value), value) else OPAQUE

    def _match(self, subject: Any, cases: list[ast.match_case], scope: Scope) -> None:
        if not cases:
            return
        pattern = cases[0].pattern
        patterns = pattern.patterns if isinstance(pattern, ast.MatchOr) else [pattern]
        values = [self.value(one.value, scope) if isinstance(one, ast.MatchValue) else OPAQUE for one in patterns]
        is_any = isinstance(pattern, ast.MatchAs) and not pattern.pattern
        holds = None if cases[0].guard else is_any or truth(folding.compared(subject, ast.In, values))
        others: Branch = (negated(holds), lambda: self._match(subject, cases[1:], scope))
        self._branch([(holds, self._runner(cases[0].body, scope)), others], scope)

    def _loop(self, loop: ast.For | ast.AsyncFor | ast.While, scope: Scope) -> None:
        source = self.value(loop.test if isinstance(loop, ast.While) else loop.iter, scope)
        items = None if isinstance(loop, ast.While) else folding.items_of(source)
        before, returns, outer, self.frame.jumps = self.now, len(self.frame.returned), self.frame.jumps, []
        for item in [OPAQUE] if items is None else items:
            if not isinstance(loop, ast.While):
                assign(loop.target, item, scope)
            may_be_over = ast.Break in self.frame.jumps or len(self.frame.returned) > returns
            self.now = before
            is_sure = source is True or not (item is OPAQUE or may_be_over)  # `while True` runs at least once
            self.either(is_sure or None, loop.body, [], scope)
        may_have_broken, self.frame.jumps = ast.Break in self.frame.jumps, outer
        self.now = before.given(None if len(self.frame.returned) > returns else True)
        self.either(None if may_have_broken else True, loop.orelse, [], scope)

    def _try(self, statement: ast.Try | ast.TryStar, scope: Scope) -> None:
        before = self.now
        handlers = [handler.body for handler in statement.handlers if not isinstance(handler.body[-1], ast.Raise)]
        self.swallowing(self._runner([*statement.body, *statement.orelse], scope), handlers, scope)
        after, self.now = self.now, before
        self.run(statement.finalbody, scope)
        self.now = after


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, Term) and isinstance(other, Term) and one.path == other.path:
        return one is other or not any(term.args or term.keywords for term in (*one.chain(), *other.chain()))
    return one is other or (isinstance(one, str | int) and one == other)
