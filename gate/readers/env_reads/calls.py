"""Follows calls and assignments."""

import ast
import re
from abc import abstractmethod
from collections.abc import Sequence

from gate.readers.env_reads import libraries
from gate.readers.env_reads.expressions import Expressions, loop_items
from gate.readers.env_reads.frame import PERHAPS
from gate.readers.env_reads.values import (
    Call,
    Class,
    Constant,
    Function,
    Got,
    Imported,
    Items,
    Outside,
    Scope,
    Table,
    Test,
    Thing,
    any_of,
    fall_back,
    items_of,
    text_of,
    truth,
)
from policies.patterns import lazy_pattern

_LOOKS_LIKE_VARIABLE = lazy_pattern(r"[A-Z][A-Z\d_]+")
_CLEANS = lazy_pattern(r"[lr]?strip|[tT]rim\w*|replace\w*|removesuffix")
EXITS = re.compile(r"_?[Ee]xit|quit|abort|panic|(?:Fatal|Panic)(?:f|ln|w)?")
ROUTES = re.compile(r"route|get|post|put|patch|delete|websocket|api_route|Handle(?:Func)?", re.I)
DEEPEST_WRAPPER = 3


class Calls(Expressions):
    depth = 0  # of wrapper functions
    exits = 0  # how many `return`, `break`, `continue` and clean exits it has passed

    @abstractmethod
    def enter(self, function: Function, call: Call | None = None) -> Scope: ...

    def call(self, node: ast.Call) -> Thing:
        owner, word = None, last_word(node.func)
        if isinstance(node.func, ast.Attribute):
            owner = self.value(node.func.value)
            callee = self.member(owner, word, node.func)
        else:
            callee = self.value(node.func)
        keywords = {keyword.arg or "**": self.value(keyword.value) for keyword in node.keywords}
        call = Call(self.at(node), tuple(map(self.value, node.args)), keywords)
        if _is_clean_exit(node):
            self.flow, self.exits = PERHAPS, self.exits + 1
        elif EXITS.fullmatch(word):
            self.fail()
        libraries.note_any_call(self, word, call)
        if ROUTES.fullmatch(word):
            for handler in call.args:
                self.note_handler(handler)
        if word in ("forEach", "filter", "some", "map") and call.args and (items := loop_items(owner)):
            tests = [truth(self._inline(call.args[0], Call(call.at, (item,)))) for item in items]
            return self.as_thing(any_of(tests), node)
        if word in ("append", "push") and self.flow and isinstance(node.func, ast.Attribute):
            self.bind(node.func.value, self.grown(owner))
        for cleaned in (owner, *call.args[:1]) if _CLEANS.fullmatch(word) else ():
            for read in cleaned.reads if isinstance(cleaned, Got) else ():
                read.cleaned = True
        if isinstance(owner, Got) and word in ("strip", "lower", "upper", "trim"):
            return owner if owner.unset != "none" else None
        if word == "items" and isinstance(owner, Table):
            return Items(tuple(Items((Constant(key, at, at), value)) for key, (value, at) in owner.entries.items()))
        return self._apply(callee, call, node)

    def _apply(self, callee: Thing, call: Call, node: ast.Call) -> Thing:
        names_variable = any(
            _LOOKS_LIKE_VARIABLE.fullmatch(text_of(item) or "")
            for argument in (*call.args, *call.keywords.values())
            for item in items_of(argument)
        )
        if isinstance(callee, Imported) and not callee.names:
            callee = callee._replace(names=("default",))  # `module.exports = function`
        if names_variable:
            callee = self.code.follow(callee)
        match callee:
            case Outside(name="append") if self.flow and call.args:
                return self.grown(call.args[0])
            case Outside():
                return libraries.call_library(self, callee, call, node)
            case Function() if names_variable and self.depth < DEEPEST_WRAPPER:
                return self._inline(callee, call)
            case Class() if call.args or call.keywords:
                self.note_call(callee.member("__init__"))  # the arguments may stand in for any setting
                for factory in () if call.args else callee.factories(call.keywords):
                    self.note_call(factory)
                return callee
        self.note_call(callee)
        if isinstance(callee, Function) and self.code.touches_env(callee):
            return self.code.scope_of(callee).result
        return callee if isinstance(callee, Class | Imported) else None

    def _inline(self, function: Thing, call: Call) -> Thing:
        if not isinstance(function, Function) or self.depth > DEEPEST_WRAPPER:
            return None

        def passed(thing: Thing) -> Thing:
            return thing._replace(passed=thing.passed or call.at) if isinstance(thing, Constant) else thing

        keywords = {name: passed(value) for name, value in call.keywords.items()}
        scope = self.enter(function, Call(call.at, tuple(map(passed, call.args)), keywords))
        self.merge(scope)
        return scope.result

    def grown(self, collection: Thing) -> Test:
        """A list that is added to when a variable is missing is not empty when it is."""
        return Test(true=(self.flow or PERHAPS) | (collection.true if isinstance(collection, Test) else PERHAPS))

    def bind(self, target: ast.expr, value: Thing) -> None:
        match target:
            case ast.Name():
                self.names[target.id] = self._rebound(self.names.maps[0].get(target.id, value), value)
            case ast.Tuple() | ast.List():
                values = items_of(value)
                for index, part in enumerate(target.elts):
                    self.bind(part, values[index] if index < len(values) else None)
            case ast.Attribute() | ast.Subscript():
                owner = self.value(target.value)
                key = (
                    Constant(target.attr, self.at(target))
                    if isinstance(target, ast.Attribute)
                    else self.value(target.slice)
                )
                libraries.note_store(self, owner, key, value, self.at(target))
                if (name := text_of(key)) and isinstance(owner, Class):
                    owner.names[name] = self._rebound(owner.member(name) or value, value)
                elif isinstance(owner, Table) and isinstance(entries := owner.entries, dict):
                    if name:
                        entries[name] = self._rebound(entries.get(name, (value,))[0], value), self.at(target)
                    else:
                        entries.clear()  # it may have replaced any of them

    def _rebound(self, old: Thing, new: Thing) -> Thing:
        if self.flow is None or old is new or isinstance(new, Test | Outside | Imported):
            return new
        return fall_back(old.reads, new) if isinstance(old, Got) and self.flow.issuperset(old.reads) else None

    def fail(self) -> None:
        self.demand(reads := sorted(self.flow or (), key=lambda read: read.at))
        for read in (read for read in reads if not (read.takes_empty or read.aliases)):
            read.parsed.add("filled")
            self.scope.parses.append((read, "filled"))


def _is_clean_exit(node: ast.Call) -> bool:
    """`sys.exit()`, `process.exit(0)` and `SystemExit(0)` end a program that has nothing to do."""
    is_zero = all(isinstance(arg, ast.Constant) and not arg.value for arg in node.args) and not node.keywords
    return is_zero and last_word(node) in ("exit", "_exit", "Exit", "quit", "SystemExit")


def is_caught(node: ast.stmt) -> bool:
    """JavaScript's `connect().catch(log)`, after which the program goes on."""
    call = node.value if isinstance(node, ast.Expr) else None
    call = call.value if isinstance(call, ast.Await) else call
    if not isinstance(call, ast.Call) or last_word(call) not in ("catch", "allSettled"):
        return False
    parts = (part for handler in call.args for part in ast.walk(handler))
    return not any(isinstance(part, ast.Raise) or last_word(part) in ("exit", "exitCode") for part in parts)


def only_fails(body: Sequence[ast.stmt]) -> bool:
    if not body or any(isinstance(statement, ast.If) for statement in body):
        return False
    last = body[-1]
    ending = last.exc if isinstance(last, ast.Raise) else last.value if isinstance(last, ast.Expr) else None
    if isinstance(ending, ast.Call) and _is_clean_exit(ending):
        return False
    return isinstance(last, ast.Raise) or bool(ending and EXITS.fullmatch(last_word(ending)))


def last_word(node: ast.AST) -> str:
    """`c` for `a.b.c` and for `a.b.c()`."""
    if isinstance(node, ast.Call):
        node = node.func
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
