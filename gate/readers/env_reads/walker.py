"""Walks statements, to learn which variables code fails without."""

import ast
from collections.abc import Sequence

from gate.readers.env_reads.calls import DEEPEST_WRAPPER, ROUTES, Calls, is_caught, last_word, only_fails
from gate.readers.env_reads.expressions import loop_items
from gate.readers.env_reads.frame import PERHAPS, Flow
from gate.readers.env_reads.settings import read_settings
from gate.readers.env_reads.values import (
    Call,
    Class,
    Function,
    Got,
    Items,
    Outside,
    Scope,
    Table,
    Test,
    Thing,
    fall_back,
    negated,
    text_of,
    truth,
)
from policies.patterns import lazy_pattern

_CATCHES = lazy_pattern(
    r"(?:Base)?Exception|(?:Key|Lookup|Value|Type|Runtime|Validation|Env\w*|OS|\w*Decode|Argument)Error"
    r"|.*(?:Config|Undefined|Setting).*"
)


class Walker(Calls):
    returned = False

    def block(self, body: Sequence[ast.stmt]) -> None:
        for node in body:
            # After a last `main().catch(log)`, nothing is left to go on with.
            if node is not body[-1] and is_caught(node):
                self._perhaps([node])
            else:
                self._statement(node)

    def enter(self, function: Function, call: Call | None = None) -> Scope:
        """Runs a function's body: with a call's arguments, or else with any."""
        walker = type(self)(self.code, self.code.source(function.path), function.names.new_child(), Scope())
        walker.depth = self.depth + bool(call)
        node, spec = function.node, function.node.args
        positional = [*spec.posonlyargs, *spec.args]
        defaults = [*[None] * (len(positional) - len(spec.defaults)), *spec.defaults, *spec.kw_defaults]
        given = [*([function.owner] if function.owner else []), *(call.args if call else ())]
        for index, (parameter, default) in enumerate(zip([*positional, *spec.kwonlyargs], defaults, strict=True)):
            value = walker.value(default) if default else None
            if index < min(len(given), len(positional)):
                value = given[index]
            elif not call or parameter.arg in call.keywords:
                value = call and call.keywords[parameter.arg]
            walker.names[parameter.arg] = value
        if spec.vararg:
            walker.names[spec.vararg.arg] = call and Items(tuple(given[len(positional) :]))
        walker.block(node.body if isinstance(node.body, list) else [ast.Return(node.body)])
        return walker.scope

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign():
                value = self.value(node.value)
                for target in node.targets:
                    self.bind(target, value)
            case ast.AnnAssign(value=ast.expr() as given):
                self.bind(node.target, self.value(given))
            case ast.AugAssign(op=ast.BitOr()) if last_word(node.target) == "environ":
                self.load(None)
            case ast.AugAssign():
                self.value(node.value)
                self.bind(node.target, None)
            case ast.Expr():
                self.value(node.value)
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._define(node)
            case ast.ClassDef():
                self._class(node)
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()])):
                with self.under(self.flow, self.source.as_main):
                    self.block(node.body)
                self._perhaps(node.orelse)
            case ast.If():
                self._if(node)
            case ast.For():
                self._for(node)
            case ast.Try():
                self._try(node.body, node.handlers)
                self.block([*node.orelse, *node.finalbody])
            case ast.With() | ast.AsyncWith():
                self._with(node)
            case ast.Assert():
                with self.under(self.flow_if(negated(truth(self.value(node.test))))):
                    self.fail()
            case ast.Raise(exc=ast.expr() as error) if last_word(error) in ("SystemExit", "Exit"):
                self.value(error if isinstance(error, ast.Call) else ast.copy_location(ast.Call(error, [], []), error))
                self.fail()
            case ast.Raise():
                self.fail()
            case ast.Return():
                self._return(self.value(node.value) if node.value else None)
            case ast.Break() | ast.Continue():
                self.flow, self.exits = PERHAPS, self.exits + 1
            case ast.While():
                self.value(node.test)
                self._perhaps([*node.body, *node.orelse])
            case ast.AsyncFor():
                self._perhaps(node.body)
            case ast.Match():
                self.value(node.subject)
                self._perhaps([statement for case in node.cases for statement in case.body])

    def _return(self, value: Thing) -> None:
        if self.flow:
            got = fall_back(self.flow, value)
            self.scope.result = got if isinstance(self.scope.result, Got) or not self.returned else None
        elif not self.returned:
            self.scope.result = value if self.flow is None or isinstance(value, Got) else None
            if isinstance(value, Got) and self.flow is not None:
                self.scope.result = Got(value.reads, "other")
        self.flow, self.exits, self.returned = (
            PERHAPS,
            self.exits + 1,
            self.returned or self.flow != PERHAPS or bool(value),
        )

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                name = "." * node.level + (node.module or "") + ":" + alias.name
                self.names[alias.asname or alias.name] = self.imported(name)
                continue
            first, *rest = alias.name.split(".")
            found = self.imported(alias.name)
            for part in () if alias.asname else reversed(rest):
                found = Outside(first) if isinstance(found, Outside) else Table({part: (found, self.at(node))})
            self.names[alias.asname or first] = found

    def _define(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        function = self.function(node)
        # The repository's own decorator may catch what the function raises.
        own = (self.code.follow(self.value(one)) for one in node.decorator_list if isinstance(one, ast.Name))
        parts = (part for one in own if isinstance(one, Function) for part in ast.walk(one.node))
        self.bind(ast.Name(node.name), None if any(isinstance(part, ast.Try) for part in parts) else function)
        for word in map(last_word, node.decorator_list):
            if ROUTES.fullmatch(word):
                self.note_handler(function)
        if any(
            text_of(self.value(d.args[0])) == "startup"
            for d in node.decorator_list
            if isinstance(d, ast.Call) and last_word(d) == "on_event" and d.args
        ):
            self.note_call(function)

    def _class(self, node: ast.ClassDef) -> None:
        bases = [self.code.follow(self.value(base)) for base in node.bases]
        outer, self.names = self.names, self.names.new_child()
        made = Class(self.source.path, node, bases, self.names)
        made.keywords = {keyword.arg or "": self.value(keyword.value) for keyword in node.keywords}
        self.block(node.body)
        self.names = outer
        for method in made.names.maps[0].values():
            if isinstance(method, Function) and method.names is made.names:
                method.names = outer
                is_static = "staticmethod" in map(last_word, getattr(method.node, "decorator_list", ()))
                method.owner = None if is_static else made
        made.scope.calls += [made.member("__init__"), made.member("__post_init__"), *made.factories()]
        read_settings(self, made)
        self.names[node.name] = made

    def _if(self, node: ast.If) -> None:
        # Alembic's env.py has this branch for `--sql`.
        test = last_word(node.test) != "is_offline_mode" and truth(self.value(node.test))
        self._note_branches(node, test)
        exits, ends = self.exits, list[Flow]()
        for flow, body in ((self.flow_if(test), node.body), (self.flow_if(negated(test)), node.orelse)):
            with self.under(flow):
                self.block(body)
                ends.append(self.flow)
        if self.exits != exits:
            self.flow = None if ends[0] is None or ends[1] is None else ends[0] | ends[1]

    def _note_branches(self, node: ast.If, test: Test | bool) -> None:
        """Walks a branch once more, as it runs in a container whose variable settles the condition."""
        if self.flow is not None or self.depth > DEEPEST_WRAPPER:
            return
        branches = [(test, node.body), (negated(test), node.orelse)]
        match node.test:
            case ast.BoolOp(ast.And(), [first, second]):
                with self.under(PERHAPS, Scope()):
                    pairs = ((first, second), (second, first))
                    branches = [(truth(self.value(one)), [ast.If(other, node.body, [])]) for one, other in pairs]
        for condition, body in branches:
            if body and isinstance(condition, Test) and condition.comparison:
                walker = Walker(self.code, self.source, self.names.new_child(), Scope())
                walker.depth, walker.prefix = self.depth + 1, self.prefix
                walker.block(body)
                self.scope.branches.append((condition.comparison, walker.scope))

    def _for(self, node: ast.For) -> None:
        items = loop_items(self.code.follow(self.value(node.iter)))
        if not items or self.depth > DEEPEST_WRAPPER:
            self.bind(node.target, None)
            self._perhaps([*node.body, *node.orelse])
            return
        stops = any(isinstance(part, ast.Break | ast.Return) for statement in node.body for part in ast.walk(statement))
        self.depth += 1
        for item in items:
            with self.under(None):
                self.bind(node.target, item)
            with self.under(PERHAPS if stops else self.flow):
                self.block(node.body)
        self.depth -= 1
        self.flow = PERHAPS if stops else self.flow

    def _perhaps(self, body: Sequence[ast.stmt]) -> None:
        self._if(ast.If(ast.Tuple([]), list(body), []))

    def _try(self, body: Sequence[ast.stmt], handlers: Sequence[ast.ExceptHandler]) -> None:
        catching = next((h for h in handlers if not h.type or any(map(_catches, ast.walk(h.type)))), None)
        if catching is None or (only_fails(catching.body) and len(catching.body) == 1):
            self.block(body)
        else:
            self._caught(body, catching.body)
        with self.under(PERHAPS):
            self.block([statement for handler in handlers if handler is not catching for statement in handler.body])

    def _caught(self, body: Sequence[ast.stmt], handler: Sequence[ast.stmt]) -> None:
        """The handler is where a variable's absence leads, so it says whether the variable is required."""
        with self.under(self.flow, tried := Scope()):
            self.block(body)
            end = self.flow
        missing = frozenset(read for read, surely in tried.demands if surely)
        self.presence(Got(tuple(missing), "none"))
        self.scope.result = self.scope.result or tried.result
        if not only_fails(handler):
            tried.calls, tried.demands, tried.branches, tried.parses = [], [], [], []
        self.merge(tried)
        with self.under(missing):
            self.block(handler)
        self.flow = end

    def _with(self, node: ast.With | ast.AsyncWith) -> None:
        prefix = self.prefix
        for item in node.items:
            value = self.value(item.context_expr)
            if isinstance(value, Outside) and value.name.endswith(".prefixed()"):
                self.prefix += text_of(value.calls[-1].get(0, "prefix")) or ""
            if item.optional_vars:
                self.bind(item.optional_vars, None)
        if any(last_word(item.context_expr) == "suppress" for item in node.items):
            self._caught(node.body, [])
        else:
            self.block(node.body)
        self.prefix = prefix


def _catches(node: ast.AST) -> bool:
    return bool(_CATCHES.fullmatch(last_word(node)))
