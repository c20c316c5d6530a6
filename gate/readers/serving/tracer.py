"""The walker of `env_reads`, with real values: it takes the branch that a container's variables choose."""

import ast
import re
from collections.abc import Sequence
from copy import copy

from gate.readers.env_reads.frame import PERHAPS
from gate.readers.env_reads.values import Call, Class, Constant, Function, Items, Outside, Table, Thing, entry, truth
from gate.readers.serving.tracing_calls import TracingCalls

_ROUTE_KEYWORDS = ("path", "rule", "methods", "strict_slashes")


class Tracer(TracingCalls):
    is_over = False  # it has surely returned
    results: tuple[Thing, ...] = ()

    def block(self, body: Sequence[ast.stmt]) -> None:
        for index, node in enumerate(body):
            if self.is_over:
                return self._skip(body[index:])
            if self.run.may_go_on():
                self._statement(node)
        return None

    def run_function(self, function: Function, call: Call) -> Thing:
        if "**" in call.keywords:
            names = (one.arg for one in (*function.node.args.args, *function.node.args.kwonlyargs))
            call = call._replace(keywords={**dict.fromkeys(names), **call.keywords})
        if not function.path.endswith((".py", ".go")):
            function, call = _as_in_javascript(function, call)
        with self.run.inside(function, self.is_sure) as may_enter:
            return self.enter(function, call).result if may_enter else None

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()])):
                self._take(self.source.path in self.run.mains, node)
            case ast.AugAssign(op=ast.Add()):
                self.bind(node.target, self.value(ast.copy_location(ast.BinOp(node.target, node.op, node.value), node)))
            case ast.Global() | ast.Nonlocal():
                for name in node.names:
                    self.forget(name)
            case _:
                super()._statement(node)

    def _if(self, node: ast.If) -> None:
        if isinstance(test := truth(self.value(node.test)), bool):
            return self._take(test, node)
        before = set(self.names) if self.names is self.source.names else None
        for body in (node.body, node.orelse):
            with self.under(PERHAPS):
                self.block(body)
            self.may_have_left |= self.is_over
            self.is_over = False
        # A setting that only a branch gives may keep its default, or what `import *` gave it.
        for name in () if before is None else self.names.keys() - before:
            if isinstance(found := self.names[name], Constant | Items):
                self.names[name] = Items((*found.items, None)) if isinstance(found, Items) else None
        return None

    def _take(self, test: bool, node: ast.If) -> None:
        self._skip(node.orelse if test else node.body)
        self.block(node.body if test else node.orelse)

    def _skip(self, body: Sequence[ast.stmt]) -> None:
        for node in (node for node in body if hasattr(node, "lineno")):
            lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
            self.run.dead.setdefault(self.source.path, []).append(lines)

    def _return(self, value: Thing) -> None:
        self.is_over = True
        # `return false` is how a function that checks a port says that it is none.
        if not (isinstance(value, Constant) and value.value is False and self.results):
            self.results += (value,)
        self.scope.result = self.results[0] if all(one is self.results[0] for one in self.results) else None

    def _for(self, node: ast.For) -> None:
        self.depth = 0  # the run has bounds of its own
        super()._for(node)

    def _try(self, body: Sequence[ast.stmt], handlers: Sequence[ast.ExceptHandler]) -> None:
        """A start that goes well returns through no handler, though one may choose a default."""
        self.block(body)
        before = self.is_over, self.may_have_left, self.results, self.scope.result
        for handler in handlers:
            with self.under(PERHAPS):
                self.is_over = False
                self.block(handler.body)
        self.is_over, self.may_have_left, self.results, self.scope.result = before

    def _define(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.bind(ast.Name(node.name), function := self.function(node))
        for decorator in node.decorator_list:
            match decorator:
                case ast.Call(func=ast.Attribute(attr=word)):
                    # Its other arguments lead into every model of the application.
                    kept = [keyword for keyword in decorator.keywords if keyword.arg in _ROUTE_KEYWORDS]
                    self.value(ast.copy_location(ast.Call(decorator.func, decorator.args[:1], kept), decorator))
                    if word == "on_event":
                        self.run_callback(function)

    def _class(self, node: ast.ClassDef) -> None:
        super()._class(node)
        made = self.names[node.name]
        assert isinstance(made, Class)
        if self.source.path.endswith(".go"):  # the values of a struct's fields are their tags
            made.names.maps[0].update(dict.fromkeys(made.names.maps[0]))
        self.fill_fields(made, made.scope.reads)

    def _rebound(self, old: Thing, new: Thing) -> Thing:
        """After a branch that may not be taken, a list has all that it may have."""
        if self.flow is None or old is new:
            return new
        if isinstance(old, Items) and isinstance(new, Items):
            return Items((*old.items, *(item for item in new.items if not any(item is one for one in old.items))))
        is_first = old is None or (isinstance(old, Constant) and old.value is None)
        return new if is_first and isinstance(new, Outside | Table | Class | Function) else None


def _as_in_javascript(function: Function, call: Call) -> tuple[Function, Call]:
    """A parameter such as `{port, host}` takes an object apart, and `undefined` asks for the default."""
    parameters = function.node.args.args[bool(function.owner) :]
    parts: dict[str, Thing] = {}
    for parameter, given in zip(parameters, (*call.args, *[None] * len(parameters)), strict=False):
        for name in re.findall(r"\w+", parameter.arg) if not parameter.arg.isidentifier() else ():
            parts[name] = entry(given, name) if not set(parameter.arg) & set(":=") else None
    (function := copy(function)).names = function.names.new_child(parts)
    is_undefined = call.args and isinstance(call.args[-1], Constant) and call.args[-1].value is None
    return function, call._replace(args=call.args[:-1]) if is_undefined else call
