"""Works out the expressions of a revision. None of its code is run."""

import ast
import builtins
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from gate.readers.migrations import folding
from gate.readers.migrations.folding import FilePath, items_of
from gate.readers.migrations.scopes import LIBRARIES, Module, Modules, Scope, assign, imported
from gate.readers.migrations.values import OPAQUE, DialectName, Function, Term, as_text, is_known, truth
from policies.model.database.schema import Dialect
from policies.model.source import UNKNOWN

_MOST_STEPS = 100_000
_HAVE_A_DIALECTS_NAME = ("dialect", "engine", "bind")
_BUILTINS = frozenset(dir(builtins))
ROOT = "/repository"  # stands for the checkout in `__file__`


class TooLong(Exception):
    """Loops or helpers multiply beyond what is worth following."""


class Circumstances(NamedTuple):
    is_reached: bool = True
    is_conditional: bool = False
    is_swallowed: bool = False  # a failure here is caught, and the revision goes on

    def given(self, holds: bool | None) -> "Circumstances":
        if holds is None:
            return self._replace(is_conditional=True)
        return self._replace(is_reached=self.is_reached and holds)


class Expressions:
    def __init__(self, modules: Modules, dialect: Dialect) -> None:
        self.modules, self.now, self.steps = modules, Circumstances(), 0
        self.has_asked_dialect = False
        self._dialect = dialect

    def yielded(self, value: Any) -> None:
        raise NotImplementedError

    def dialect_name(self) -> DialectName:
        self.has_asked_dialect = True
        return DialectName(self._dialect)

    def call(self, node: ast.Call, scope: Scope) -> Any:
        raise NotImplementedError

    def value(self, node: ast.expr | None, scope: Scope) -> Any:
        self.steps += 1
        if self.steps > _MOST_STEPS:
            raise TooLong
        match node:
            case None:
                return None
            case ast.Constant():
                return node.value if isinstance(node.value, str | int | float | None) else OPAQUE
            case ast.Name():
                return self.lookup(node.id, scope)
            case ast.Call():
                return self.call(node, scope)
            case ast.Attribute():
                return self.attribute(self.value(node.value, scope), node.attr, scope)
            case ast.List() | ast.Set():
                return self.values(node.elts, scope)
            case ast.Tuple():
                return tuple(self.values(node.elts, scope))
            case ast.Dict():
                return self._dictionary(node, scope)
            case ast.JoinedStr():
                return "".join(as_text(self.value(part, scope)) for part in node.values)
            case ast.FormattedValue():
                inner = self.value(node.value, scope)
                text = repr(inner) if node.conversion == ord("r") and is_known(inner) else inner
                return UNKNOWN if node.format_spec else text
            case ast.BinOp():
                return folding.combined(self.value(node.left, scope), node.op, self.value(node.right, scope))
            case ast.UnaryOp():
                operand = self.value(node.operand, scope)
                if isinstance(node.op, ast.Not):
                    return OPAQUE if truth(operand) is None else not operand
                return -operand if isinstance(node.op, ast.USub) and isinstance(operand, int | float) else OPAQUE
            case ast.Compare(ops=[how], comparators=[right]):
                return folding.compared(self.value(node.left, scope), type(how), self.value(right, scope))
            case ast.BoolOp():
                return self._either_or_both(node, scope)
            case ast.IfExp():
                return self._choice(node, scope)
            case ast.Subscript():
                return self._item(self.value(node.value, scope), self.value(node.slice, scope))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                return list(self._comprehended(node.elt, node.generators, Scope(scope.module, scope)))
            case ast.Lambda():
                return Function(node, scope)
            case ast.NamedExpr():
                assign(node.target, named := self.value(node.value, scope), scope)
                return named
            case ast.Yield() | ast.YieldFrom():
                self.yielded(self.value(node.value, scope))
                return OPAQUE
            case ast.Await():
                return self.value(node.value, scope)
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.value(child, scope)
        return OPAQUE

    def values(self, nodes: list[ast.expr], scope: Scope) -> list[Any]:
        found: list[Any] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                items = items_of(self.value(node.value, scope))
                found += [OPAQUE] if items is None else items
            else:
                found.append(self.value(node, scope))
        return found

    def lookup(self, name: str, scope: Scope) -> Any:
        around: Scope | None = scope
        while around:
            if name in around.names:
                return around.names[name]
            around = around.outer
        module = scope.module
        if name in module.bindings:
            return self._global(name, module)
        if name == "__file__":
            return f"{ROOT}/{module.path}"
        return Term("alembic.op" if name == "op" else f"builtins.{name}" if name in _BUILTINS else f"?.{name}")

    def attribute(self, owner: Any, name: str, scope: Scope) -> Any:
        if isinstance(owner, FilePath):
            file = posixpath.basename(owner)
            parts = {"parent": FilePath(posixpath.dirname(owner)), "name": file, "stem": posixpath.splitext(file)[0]}
            return parts.get(name, OPAQUE)
        if isinstance(owner, DialectName) and name == "drivername":
            return owner
        if not isinstance(owner, Term):
            return OPAQUE.attribute(name)
        if (name in ("name", "url") and owner.name in _HAVE_A_DIALECTS_NAME) or name == "__dialect__":
            return self.dialect_name()
        if name == "name" and owner.node and owner.name in ("Table", "table", "Column", "column") and owner.args:
            return owner.args[0]
        return self.followed(owner.attribute(name), scope.module)

    def followed(self, term: Term, importer: Module) -> Any:
        """What an imported name stands for, if the repository defines it."""
        package, _, name = term.path.rpartition(".")
        if not package or term.root in LIBRARIES or term.root == "?" or "(" in term.path:
            return term
        module = self.modules.named(package, importer.path)
        found = self._global(name, module) if module and name in module.bindings else OPAQUE
        return term if found is OPAQUE else found

    @contextmanager
    def given(self, holds: bool | None) -> Iterator[None]:
        before, self.now = self.now, self.now.given(holds)
        yield
        self.now = before

    def define(self, statement: ast.stmt, scope: Scope) -> None:
        """Binds the names of an import, a definition or an assignment."""
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for name, term in imported(statement, scope.module.path):
                scope.names[name] = self.followed(term, scope.module)
        elif isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            scope.names[statement.name] = Function(statement, scope)
        elif isinstance(statement, ast.ClassDef):
            scope.names[statement.name] = self._class(statement, scope)
        elif isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            value = self.value(statement.value, scope)
            for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                if isinstance(target, ast.Subscript) and isinstance(owner := self.value(target.value, scope), dict):
                    key = self.value(target.slice, scope)
                    owner[key if isinstance(key, str) else OPAQUE] = OPAQUE if self.now.is_conditional else value
                assign(target, value, scope)

    def _global(self, name: str, module: Module) -> Any:
        names, statement = module.scope.names, module.bindings[name]
        if name not in names:
            names[name] = OPAQUE  # also ends a definition that needs itself
            if isinstance(statement, ast.Import | ast.ImportFrom):
                names[name] = self.followed(dict(imported(statement, module.path))[name], module)
            elif statement:
                before, self.now = self.now, Circumstances()
                self.define(statement, own := Scope(module, module.scope))
                self.now, names[name] = before, own.names[name]
        return names[name]

    def _class(self, node: ast.ClassDef, scope: Scope) -> Term:
        """A mapped class keeps its table's name."""
        assignments = (one for one in node.body if isinstance(one, ast.Assign))
        for one in assignments:
            if isinstance(one.targets[0], ast.Name) and one.targets[0].id == "__tablename__":
                return Term("sqlalchemy.mapped", args=(self.value(one.value, scope),))
        return Term(f"?.{node.name}")

    def _dictionary(self, node: ast.Dict, scope: Scope) -> dict[Any, Any]:
        found: dict[Any, Any] = {}
        for key_node, value_node in zip(node.keys, node.values, strict=True):
            key, value = self.value(key_node, scope), self.value(value_node, scope)
            if key_node is None:
                found |= value if isinstance(value, dict) else {OPAQUE: OPAQUE}
            else:
                found[key if isinstance(key, str | int | Term) else OPAQUE] = value
        return found

    def _item(self, owner: Any, key: Any) -> Any:
        if isinstance(owner, Term):
            if owner.name == "tables" and isinstance(key, str):  # of a reflected `MetaData`
                schema, _, table = key.rpartition(".")
                return Term("sqlalchemy.mapped", args=(table,), keywords={"schema": schema or None})
            return owner.attribute(key) if isinstance(key, str) and owner.name in ("c", "columns") else OPAQUE
        if isinstance(owner, list | tuple | dict) and isinstance(key, str | int):
            try:
                return owner[key]  # type: ignore[index]
            except (LookupError, TypeError):
                pass
        return OPAQUE

    def _either_or_both(self, node: ast.BoolOp, scope: Scope) -> Any:
        decisive, is_sure = isinstance(node.op, ast.Or), True
        for operand in node.values:
            with self.given(is_sure or None):
                value = self.value(operand, scope)
            if truth(value) is decisive:
                return value if is_sure or isinstance(value, bool) else OPAQUE
            is_sure &= truth(value) is not None
        return value if is_sure else OPAQUE

    def _choice(self, node: ast.IfExp, scope: Scope) -> Any:
        if (holds := truth(self.value(node.test, scope))) is not None:
            return self.value(node.body if holds else node.orelse, scope)
        with self.given(None):
            self.values([node.body, node.orelse], scope)
        return OPAQUE

    def _comprehended(self, element: ast.expr, loops: list[ast.comprehension], scope: Scope) -> Iterator[Any]:
        if not loops:
            yield self.value(element, scope)
            return
        items = items_of(self.value(loops[0].iter, scope))
        for item in [OPAQUE] if items is None else items:
            assign(loops[0].target, item, scope)
            tests = [truth(self.value(condition, scope)) for condition in loops[0].ifs]
            if False not in tests:
                is_sure = item is not OPAQUE and None not in tests
                with self.given(is_sure or None):
                    inner = list(self._comprehended(element, loops[1:], scope))
                yield from inner if is_sure else [OPAQUE]
