"""Follows a revision's calls into its helpers, and hands those that reach a library to `Effects`."""

import ast
import re
from collections.abc import Callable
from typing import Any

from gate.readers.migrations import folding
from gate.readers.migrations.effects import Effects
from gate.readers.migrations.expressions import ROOT, TooLong
from gate.readers.migrations.folding import FilePath
from gate.readers.migrations.scopes import MUTATORS, Module, Modules, Scope, assign
from gate.readers.migrations.statements import Statements
from gate.readers.migrations.values import OPAQUE, Function, Term, as_text, is_call, is_known
from gate.readers.python.syntax import locate
from policies.model.database.migration import Operation
from policies.model.database.schema import Dialect
from policies.model.files import join, parents
from policies.model.source import Location


class Walker(Statements):
    def __init__(
        self, modules: Modules, module: Module, usual: Dialect | None, assumed: Dialect = "postgresql"
    ) -> None:
        """SQL is read as the `usual` dialect's, until the code asks which it has and is told the `assumed` one."""
        super().__init__(modules, assumed)
        self.module = module
        self.effects = Effects(module.text, lambda: assumed if self.has_asked_dialect else usual)
        self._at = Location(module.path)  # the innermost call in the revision's own file
        self._entering: tuple[ast.expr, Callable[[Any], None]] | None = None  # a `with`'s expression, and its body
        self._bodies: list[Callable[[Any], None] | None] = []  # for each running function, what its `yield` runs

    def constant(self, node: ast.expr) -> Any:
        try:
            value = self.value(node, self.module.scope)
        except (TooLong, RecursionError):
            return OPAQUE
        return OPAQUE if self.has_asked_dialect else value

    def upgrade(self) -> list[Operation]:
        try:
            self._upgrade()
        except (TooLong, RecursionError):
            self.effects.operations.append(Operation("unknown", self._at, verb="more code than the gate follows"))
        return self.effects.operations

    def call(self, node: ast.Call, scope: Scope) -> Any:
        is_statement = node is self.statement
        body = self._entering[1] if self._entering and self._entering[0] is node else None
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
        if isinstance(callee, Function):
            self._bodies.append(body)
            result = self.run_function(callee, args, keywords)
            self._bodies.pop()
        else:
            callee = callee if isinstance(callee, Term) else OPAQUE
            result = self._library_call(Term(callee.path + "()", callee.of, tuple(args), keywords, node), is_statement)
        self._at = outer
        return result

    def define(self, statement: ast.stmt, scope: Scope) -> None:
        match statement:
            case ast.Assign([ast.Attribute(owner, "autocommit")], ast.Constant(True)):
                if isinstance(connection := self.value(owner, scope), Term):
                    self.effects.start_autocommit(connection)
            case _:
                super().define(statement, scope)

    def yielded(self, value: Any) -> None:
        if self._bodies and (body := self._bodies[-1]):
            body(value)
        else:
            self.frame.returned.append(OPAQUE)  # a generator's items are not followed

    def enter(self, items: list[ast.withitem], body: list[ast.stmt], scope: Scope) -> None:
        """With a `@contextmanager` of the repository's own, the body runs at its `yield`."""
        if not items:
            self.run(body, scope)
            return
        frame, ends = self.frame, []

        def run_body(manager: Any) -> None:
            if items[0].optional_vars:
                assign(items[0].optional_vars, manager, scope)
            before, inner, self.frame = self.now, self.frame, frame
            handlers: list[list[ast.stmt]] = [[]] if is_call(manager, "suppress") else []
            self.swallowing(lambda: self.enter(items[1:], body, scope), handlers, scope)
            ends.append(self.now)
            self.now, self.frame = before, inner

        self._entering = (items[0].context_expr, run_body)
        manager = self.value(items[0].context_expr, scope)
        if not ends:
            with self.effects.within(manager, self.now):
                run_body(manager)
        if len(ends) == 1:
            self.now = ends[0]._replace(is_swallowed=self.now.is_swallowed)

    def _upgrade(self) -> None:
        scope, bindings = self.module.scope, self.module.bindings
        names = ["upgrade"]
        if re.search(r"globals\(\)[.[]", self.module.text.value):  # the template for several databases
            names = [name for name in bindings if name.startswith("upgrade_")] or names
        for name in names:
            self._at = Location(self.module.path, statement.lineno if (statement := bindings.get(name)) else 1)
            with self.given(len(names) == 1 or None):  # which of the databases is being looked at is unknown
                if isinstance(function := self.lookup(name, scope), Function):
                    self.run_function(function, [], {})
                else:
                    self.effects.add([Operation("unknown", self._at, verb="an `upgrade` from elsewhere")], self.now)

    def _library_call(self, call: Term, is_statement: bool) -> Any:
        args = list(call.args)
        if call.path == "builtins.isinstance()" and len(args) == 2 and getattr(args[0], "name", "") == "dialect":
            return folding.is_dialect_class(self.dialect_name(), args[1])
        if call.path == "builtins.getattr()" and len(args) > 1:
            is_plain = isinstance(args[0], Term) and isinstance(args[1], str) and is_known(args[1])
            return self.attribute(args[0], args[1], self.module.scope) if is_plain else OPAQUE
        if call.path == "alembic.context.is_offline_mode()":
            return False
        if (folded := folding.function_result(call.path[:-2], args, dict(call.keywords))) is not NotImplemented:
            return folded
        if call.name in ("f", "conv", "quoted_name") and call.root in ("alembic", "sqlalchemy") and args:
            return args[0]
        if call.name == "read" and call.of and call.of.name == "open" and call.of.args:
            return self._content(call.of.args[0])
        if self.now.is_reached:
            self.effects.of_call(call, self._at, self.now, is_statement)
        return call

    def _method(self, owner: Any, method: str, args: list[Any], keywords: dict[str, Any]) -> Any:
        if isinstance(owner, FilePath) and method in ("read_text", "open"):
            return Term("builtins.open()", args=(owner,)) if method == "open" else self._content(owner)
        if method in MUTATORS and isinstance(owner, list | dict):
            folding.mutate(owner, method, args, keywords, is_sure=not self.now.is_conditional)
        return folding.method_result(owner, method, args, keywords)

    def _content(self, written: Any) -> Any:
        """A relative path starts where Alembic is run, which is some folder above the revision."""
        reading, path = self.modules.reading, as_text(written)
        starts = [""] if path.startswith(ROOT + "/") else parents(self.module.path)
        paths = (join(start, path.removeprefix(ROOT + "/")) for start in starts)
        text = next((reading.peek(one) for one in paths if one and reading.index.is_file(one)), None)
        return text.value if text else OPAQUE

    def _keywords(self, node: ast.Call, scope: Scope) -> dict[str, Any]:
        """With `**` among them if some are unknown."""
        found: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.value(keyword.value, scope)
            spread = {keyword.arg: value} if keyword.arg else value if isinstance(value, dict) else {OPAQUE: OPAQUE}
            found |= {key if isinstance(key, str) else "**": one for key, one in spread.items()}
        return found
