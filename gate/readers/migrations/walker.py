"""Follows `upgrade` statement by statement, through its conditions, loops and helpers."""

import ast
import re
from typing import Any

from gate.readers.migrations import folding
from gate.readers.migrations.effects import Effects
from gate.readers.migrations.expressions import ROOT, Circumstances, Expressions, TooLong
from gate.readers.migrations.folding import FilePath, items_of, negated
from gate.readers.migrations.scopes import MUTATORS, Module, Modules, Scope, assign, parse_module, scope_of_call
from gate.readers.migrations.values import DIALECTS, OPAQUE, DialectTest, Function, Term, as_test, as_text, is_call
from gate.readers.python.syntax import locate, suppressed
from policies.model.database.migration import Operation
from policies.model.database.schema import Dialect
from policies.model.files import join, parents
from policies.model.source import Location, Text

_NOWHERE = Circumstances(frozenset())
_MAYBE = as_test(OPAQUE)


def read_upgrade(text: Text, modules: Modules, dialect: Dialect | None) -> list[Operation]:
    if not (module := parse_module(text)):
        return [Operation("unknown", text.at, verb="a file that Python cannot read")]
    walker = Walker(modules, module, dialect)
    try:
        walker.upgrade()
    except (TooLong, RecursionError):
        return [*walker.effects.operations, Operation("unknown", text.at, verb="more code than the gate follows")]
    return walker.effects.operations


class _Exits:
    """How a function or a loop's body was left early."""

    def __init__(self) -> None:
        self.returned: list[tuple[Any, Circumstances]] = []
        self.continued: list[Circumstances] = []
        self.broken: list[Circumstances] = []


class Walker(Expressions):
    def __init__(self, modules: Modules, module: Module, dialect: Dialect | None) -> None:
        super().__init__(modules)
        self.module, self.effects = module, Effects(module.text, dialect)
        self._running: list[ast.AST] = []
        self._exits = _Exits()
        self._at = Location(module.path)  # the innermost call in the revision's own file
        self._statement: ast.expr | None = None  # an expression that stands by itself, and so is there for its effect

    def constant(self, node: ast.expr) -> Any:
        try:
            return self.value(node, self.module.scope)
        except (TooLong, RecursionError):
            return OPAQUE

    def upgrade(self) -> None:
        main = self.lookup("upgrade", self.module.scope)
        engines = [name for name in self.module.bindings if name.startswith("upgrade_")]
        if not isinstance(main, Function):
            self.effects.add([Operation("unknown", self._at, verb="an `upgrade` that is defined elsewhere")], self.now)
        elif engines and re.search(r"globals\(\)[.[]", self.module.text.value):
            # Each engine is a database of its own, and which one is being looked at is unknown.
            for function in (self.lookup(name, self.module.scope) for name in engines):
                with self.given(as_test(len(engines) == 1 or OPAQUE)):
                    if isinstance(function, Function):
                        self.run_function(function, [], {})
        else:
            if statement := self.module.bindings["upgrade"]:
                self._at = Location(self.module.path, statement.lineno)
            self.run_function(main, [], {})

    def call(self, node: ast.Call, scope: Scope) -> Any:
        is_statement = node is self._statement
        owner = self.value(node.func.value, scope) if isinstance(node.func, ast.Attribute) else OPAQUE
        args, keywords = self.values(node.args, scope), self._keywords(node, scope)
        if not isinstance(node.func, ast.Attribute):
            callee = self.value(node.func, scope)
        elif isinstance(owner, Term):
            callee = self.attribute(owner, node.func.attr, scope)
        else:
            return self._method(owner, node.func.attr, args, keywords)
        outer = self._at
        if scope.module is self.module:
            self._at = locate(self.module.path, node)
        try:
            return self._result(callee, args, keywords, node, is_statement)
        finally:
            self._at = outer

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
        scope = scope_of_call(function, args, keywords, defaults)
        before, outer, self._exits = self.now, self._exits, _Exits()
        self._running.append(node)
        self.run([ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body, scope)
        self._running.pop()
        results = [*self._exits.returned, *([(None, self.now)] if self.now.dialects else [])]
        self.now, self._exits = before, outer
        if len(results) == 1:
            return results[0][0]
        if results and all(isinstance(value, bool | DialectTest) for value, _ in results):
            tests = [(as_test(value), when.dialects) for value, when in results]
            holds = frozenset(one for test, dialects in tests for one in test.holds & dialects)
            return DialectTest(holds, frozenset(one for test, dialects in tests for one in test.fails & dialects))
        return OPAQUE

    def run(self, statements: list[ast.stmt], scope: Scope) -> None:
        for statement in statements:
            if not self.now.dialects:
                return
            match statement:
                case ast.Expr(value=ast.Await(value=expression) | expression):
                    self._statement = expression
                    self.value(expression, scope)
                case ast.AugAssign():
                    old, more = self.value(statement.target, scope), self.value(statement.value, scope)
                    assign(statement.target, folding.combined(old, statement.op, more), scope)
                case ast.If():
                    test = as_test(self.value(statement.test, scope))
                    self._branches([(test, statement.body), (negated(test), statement.orelse)], scope)
                case ast.Match():
                    self._match(statement, scope)
                case ast.For() | ast.AsyncFor() | ast.While():
                    self._loop(statement, scope)
                case ast.Try() | ast.TryStar():
                    self._try(statement, scope)
                case ast.With() | ast.AsyncWith():
                    self._with(statement, scope)
                case ast.Return():
                    result = self.value(statement.value, scope)
                    self._exits.returned.append((result, self.now))
                    self.now = _NOWHERE
                case ast.Continue() | ast.Break():
                    (self._exits.broken if type(statement) is ast.Break else self._exits.continued).append(self.now)
                    self.now = _NOWHERE
                case ast.Raise():
                    self.now = _NOWHERE
                case _:
                    self.define(statement, scope)

    def _result(
        self, callee: Any, args: list[Any], keywords: dict[str, Any], node: ast.Call, is_statement: bool
    ) -> Any:
        if isinstance(callee, Function):
            return self.run_function(callee, args, keywords)
        callee = callee if isinstance(callee, Term) else OPAQUE
        if (folded := folding.function_result(callee.path, args, keywords)) is not NotImplemented:
            return folded
        if callee.name in ("f", "conv", "quoted_name") and callee.root in ("alembic", "sqlalchemy") and args:
            return args[0]
        if callee.name == "read" and is_call(callee.of, "open") and callee.of and callee.of.args:
            return self._content(callee.of.args[0])
        called = Term(callee.path + "()", callee.of, tuple(args), keywords, node)
        self.effects.of_call(called, self._at, self.now, is_statement)
        return called

    def _method(self, owner: Any, method: str, args: list[Any], keywords: dict[str, Any]) -> Any:
        if isinstance(owner, FilePath) and method in ("read_text", "open"):
            opened = Term("builtins.open()", args=(owner,), node=ast.Call(ast.Name("open"), [], []))
            return opened if method == "open" else self._content(owner)
        if method in MUTATORS and isinstance(owner, dict):
            is_plain = method == "update" and not self.now.is_conditional and all(type(one) is dict for one in args)
            entries: dict[Any, Any] = (args[0] if args else {}) | keywords if is_plain else {OPAQUE: OPAQUE}
            owner.update(entries)
        elif method in MUTATORS and isinstance(owner, list):
            added = args if method in ("append", "add") else items_of(args[0]) if method == "extend" and args else None
            owner[:] = [OPAQUE] if added is None else [*owner, *([OPAQUE] if self.now.is_conditional else added)]
        return folding.method_result(owner, method, args, keywords)

    def _content(self, written: Any) -> Any:
        reading, path = self.modules.reading, as_text(written)
        starts = [""] if path.startswith(ROOT + "/") else parents(self.module.path)
        paths = (join(start, path.removeprefix(ROOT + "/")) for start in starts)
        text = next((reading.peek(one) for one in paths if one and reading.index.is_file(one)), None)
        return text.value if text else OPAQUE

    def _keywords(self, node: ast.Call, scope: Scope) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.value(keyword.value, scope)
            spread = {keyword.arg: value} if keyword.arg else value if isinstance(value, dict) else {OPAQUE: OPAQUE}
            found |= {key if isinstance(key, str) else "**": one for key, one in spread.items()}
        return found

    def _branches(self, branches: list[tuple[DialectTest, list[ast.stmt]]], scope: Scope) -> None:
        before, names, exits = self.now, scope.names, self._count_exits()
        ends: list[tuple[Circumstances, dict[str, Any]]] = []
        for test, body in branches:
            self.now, scope.names = before.given(test), dict(names)
            self.run(body, scope)
            if self.now.dialects:
                ends.append((self.now, scope.names))
        # A branch that raises ends the migration, so it makes nothing after it conditional.
        left = self._exits_since(exits)
        going_on = frozenset(dialect for end, _ in ends for dialect in end.dialects)
        is_conditional = before.is_conditional or any(one.dialects & going_on for one in left)
        self.now = before._replace(dialects=going_on, is_conditional=is_conditional)
        scope.names = {}
        for _, ending in ends:
            for name, value in ending.items():
                scope.names[name] = value if _is_same(scope.names.get(name, value), value) else OPAQUE
        if not ends:
            scope.names = names

    def _count_exits(self) -> tuple[int, int, int]:
        return len(self._exits.returned), len(self._exits.continued), len(self._exits.broken)

    def _exits_since(self, counts: tuple[int, int, int]) -> list[Circumstances]:
        returned = [when for _, when in self._exits.returned[counts[0] :]]
        return [*returned, *self._exits.continued[counts[1] :], *self._exits.broken[counts[2] :]]

    def _match(self, statement: ast.Match, scope: Scope) -> None:
        subject, unmatched = self.value(statement.subject, scope), DIALECTS
        branches: list[tuple[DialectTest, list[ast.stmt]]] = []
        for case in statement.cases:
            patterns = case.pattern.patterns if isinstance(case.pattern, ast.MatchOr) else [case.pattern]
            values = [self.value(one.value, scope) if isinstance(one, ast.MatchValue) else OPAQUE for one in patterns]
            is_last = isinstance(case.pattern, ast.MatchAs) and not case.pattern.pattern and statement.cases[1:]
            test = _MAYBE if case.guard else as_test(folding.compared(subject, ast.In, values))
            earlier = frozenset(dialect for one, _ in branches for dialect in one.holds)
            test = DialectTest(DIALECTS, frozenset()) if is_last and not case.guard else test
            branches.append((DialectTest(test.holds & unmatched, test.fails | earlier), case.body))
            unmatched &= test.fails
        self._branches([*branches, (DialectTest(unmatched, DIALECTS), [])], scope)

    def _loop(self, loop: ast.For | ast.AsyncFor | ast.While, scope: Scope) -> None:
        source = self.value(loop.test if isinstance(loop, ast.While) else loop.iter, scope)
        items = None if isinstance(loop, ast.While) else items_of(source)
        before, exits, outer = self.now, self._count_exits(), (self._exits.continued, self._exits.broken)
        self._exits.continued, self._exits.broken = [], []
        for item in [OPAQUE] if items is None else items:
            if not isinstance(loop, ast.While):
                assign(loop.target, item, scope)
            may_be_over = bool(self._exits.broken) or len(self._exits.returned) > exits[0]
            self.now = before
            test = as_test(OPAQUE if item is OPAQUE or may_be_over else True)
            self._branches([(test, loop.body), (negated(test), [])], scope)
        self._exits.continued, self._exits.broken = outer
        self.now = before.given(_MAYBE) if len(self._exits.returned) > exits[0] else before
        self._branches([(_MAYBE, loop.orelse), (_MAYBE, [])], scope)

    def _try(self, statement: ast.Try | ast.TryStar, scope: Scope) -> None:
        before = self.now
        swallowing = [handler.body for handler in statement.handlers if not isinstance(handler.body[-1], ast.Raise)]
        self._guarded([*statement.body, *statement.orelse], swallowing, scope)
        after, self.now = self.now, before
        self.run(statement.finalbody, scope)
        self.now = after

    def _with(self, statement: ast.With | ast.AsyncWith, scope: Scope) -> None:
        managers = []
        for item in statement.items:
            managers.append(manager := self.value(item.context_expr, scope))
            if item.optional_vars:
                assign(item.optional_vars, manager, scope)
        with self.effects.within(managers):
            self._guarded(statement.body, [[]] if suppressed(statement) else [], scope)

    def _guarded(self, body: list[ast.stmt], handlers: list[list[ast.stmt]], scope: Scope) -> None:
        was_swallowed = self.now.is_swallowed
        self.now = self.now._replace(is_swallowed=was_swallowed or bool(handlers))
        self._branches([(as_test(True), body), *((_MAYBE, handler) for handler in handlers)], scope)
        self.now = self.now._replace(is_swallowed=was_swallowed)


def _is_same(one: Any, other: Any) -> bool:
    return one is other or (isinstance(one, str | int) and one == other)
