"""Expressions and calls with real values. The repository's functions are entered, and a library's are noted."""

import ast
import re
from abc import abstractmethod
from collections import ChainMap
from collections.abc import Iterable, Sequence
from copy import copy
from functools import lru_cache
from typing import TYPE_CHECKING, cast

from gate.readers.env_reads import libraries
from gate.readers.env_reads.calls import last_word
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
    Read,
    Scope,
    Table,
    Thing,
    entry,
    items_of,
    text_of,
)
from gate.readers.env_reads.walker import Walker
from gate.readers.serving.folding import folded_function, folded_method, formatted, joined
from policies.model.source import UNKNOWN, Location
from policies.patterns import lazy_pattern

if TYPE_CHECKING:
    from gate.readers.serving.run import Run

_GIVE_A_ROUTER = ("Route", "Group", "register")  # to the function that they are handed
_CALL_BACK = ("then", "finally", "on", "once", "ready", "after", "connect", "Go", "Thread", "FastAPI", "forEach")
_FILLS_ITS_ARGUMENT = lazy_pattern(r"Unmarshal\w*|Decode|Parse\w*|(?:Must)?Process|Read\w*|Load\w*|assign|merge")


class TracingCalls(Walker):
    may_have_left = False  # an earlier `return` may have been reached

    @property
    def run(self) -> "Run":
        return cast("Run", self.code)

    @property
    def is_sure(self) -> bool:
        return self.flow is None and not self.may_have_left

    @abstractmethod
    def run_function(self, function: Function, call: Call) -> Thing: ...

    def run_callback(self, function: Thing, *args: Thing) -> None:
        if isinstance(function, Function):
            with self.under(PERHAPS):
                self.run_function(function, Call(self.at(function.node), args, {"**": None}))

    def value(self, node: ast.expr) -> Thing:
        match node:
            case ast.BinOp(op=ast.Add()):
                return self._joined(node, [self.value(node.left), self.value(node.right)])
            case ast.BinOp(op=ast.Mod()):
                return formatted(self.value(node.left), items_of(self.value(node.right)), r"%[sd]", self.at(node))
            case ast.Dict() if None in node.keys:
                return self._spread(node)
        thing = self.code.follow(super().value(node))
        if isinstance(thing, Table) and hasattr(node, "struct"):
            return Table({**thing.entries, "<type>": (self.value(node.struct), self.at(node))})
        return self.run.settled(thing) if isinstance(thing, Got) else thing

    def _spread(self, node: ast.Dict) -> Thing:
        entries: dict[str, tuple[Thing, Location]] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            if not isinstance(part := self.value(ast.Dict([key], [value]) if key else value), Table):
                return None
            entries.update(part.entries)
        return Table(entries)

    def _joined(self, node: ast.expr, parts: Sequence[Thing]) -> Thing:
        if any(isinstance(part, Items) for part in parts):
            return Items(tuple(item for part in parts for item in items_of(part)))
        is_sum = len(parts) == 2 and all(isinstance(p, Constant) and str(p.value).isdigit() for p in parts)
        return None if is_sum else joined(parts, self.at(node))

    def _compare(self, node: ast.Compare, left: Thing, operator: ast.cmpop, right: Thing) -> Thing:
        is_partial = any(UNKNOWN in (text_of(side) or "") for side in (left, right))
        return None if is_partial else super()._compare(node, left, operator, right)

    def member(self, owner: Thing, name: str, node: ast.expr) -> Thing:
        if isinstance(owner, Outside) and not owner.calls and name == "default":
            return owner
        found = super().member(owner, name, node)
        if isinstance(found, Function) and found.owner and isinstance(owner, Class):
            (found := copy(found)).owner = owner
            is_property = any("property" in last_word(one) for one in getattr(found.node, "decorator_list", ()))
            return self.run_function(found, Call(self.at(node))) if is_property else found
        return found

    def bind(self, target: ast.expr, value: Thing) -> None:
        if isinstance(target, ast.Name):
            # JavaScript and Go assign to an outer name just as they declare an inner one.
            if not self.source.path.endswith(".py") and target.id not in self.names.maps[0]:
                self.forget(target.id)
        elif isinstance(target, ast.Attribute) and isinstance(owner := self.value(target.value), Outside):
            self.run.note(f"{owner.name}.{target.attr}=", Call(self.at(target), (value,)), owner, False, 0)
        is_shared = isinstance(target, ast.Attribute | ast.Subscript)
        with self.under(PERHAPS if is_shared and (self.run.doubt or self.may_have_left) else self.flow):
            super().bind(target, value)

    def forget(self, name: str) -> None:
        package = self.run.go.shares_names_with(self.source.path) if self.source.path.endswith(".go") else ()
        others = (self.run.source(path).names for path in package if name in _go_variables(self.run.text(path)))
        for names in (*self.names.maps, *others):
            if isinstance(names.get(name), Constant | Table):
                names[name] = None

    def fill_fields(self, made: Class, reads: Iterable[Read]) -> None:
        """Gives each field of a class of settings what the read that stands on it finds."""
        by_line = {(read.at.path, read.at.line): read for read in reads}
        for owner in made.lineage():
            for field in (one for one in owner.node.body if isinstance(one, ast.AnnAssign)):
                if read := by_line.get((owner.path, field.lineno)):
                    made.names[ast.unparse(field.target)] = self.run.settled(Got((read,), "other"), is_typed=True)
                elif isinstance(field.value, ast.Call) or (by_line and field.value):
                    found = made.member(name := ast.unparse(field.target))
                    made.names[name] = None if isinstance(found, Outside) or by_line else found

    def call(self, node: ast.Call) -> Thing:
        word = last_word(node.func)
        owner = self.value(node.func.value) if isinstance(node.func, ast.Attribute) else None
        if isinstance(owner, Imported) and isinstance(exported := self._exported(owner), Outside):
            owner = exported
        if isinstance(node.func, ast.Attribute):
            callee = self.code.follow(self.member(owner, word, node.func)) or self._go_method(owner, word)
        else:
            callee = self.value(node.func)
        keywords = {keyword.arg or "**": self.value(keyword.value) for keyword in node.keywords}
        call = Call(self.at(node), tuple(self._exported(self.value(one)) for one in node.args), keywords)
        for written, thing in zip(node.args, call.args, strict=True):
            if (thing is None or isinstance(thing, Constant)) and self._is_by_address(written):
                self.bind(written, None)
        if isinstance(callee, Imported):
            callee = self.run.named(callee.path, "default")
        if isinstance(callee, Function):
            return self.run_function(callee, call)
        if isinstance(callee, Class):
            return self._instance(callee, call)
        if isinstance(node.func, ast.Attribute) and isinstance(owner, Items):
            return self._on_list(owner, node.func, call)
        if isinstance(owner, Table) and word in ("update", "setdefault", "pop"):
            cast("dict[str, object]", owner.entries).clear()
        return self._call_outside(node, callee, owner, call)

    def _call_outside(self, node: ast.Call, callee: Thing, owner: Thing, call: Call) -> Thing:
        """A call of what the repository does not define."""
        word = last_word(node.func)
        if isinstance(callee, Outside):
            name = callee.name
        else:
            name = word if owner is None and isinstance(node.func, ast.Name) else "." + word
        if folded := folded_method(owner, word, call) or folded_function(name, call):
            return folded
        if word == "from_object" and (module := text_of(call.get(0, "obj"))):  # Flask imports it
            for path in self.source.language.module(self.source.path, module)[1]:
                self.run.source(path)
        if name != "require":
            self.run.note(name, call, owner, self.is_sure, node.end_lineno or 0)
        made = self._of_library(callee, call, node) if isinstance(callee, Outside) else None
        for argument in (*call.args, *call.keywords.values()) if word in (*_GIVE_A_ROUTER, *_CALL_BACK) else ():
            self.run_callback(argument, *([made] if word in _GIVE_A_ROUTER else ()))
        return made

    def _is_by_address(self, node: ast.expr) -> bool:
        """Go's `&name`, which the callee may set."""
        if not self.source.path.endswith(".go") or not isinstance(node, ast.Name | ast.Attribute):
            return False
        return self.run.line(self.source.path, node.lineno)[: node.col_offset].endswith("&")

    def _exported(self, thing: Thing) -> Thing:
        """A module of JavaScript stands for what it exports."""
        is_module = isinstance(thing, Imported) and not thing.path.endswith((".py", ".go"))
        return (self.run.named(thing.path, "default") or thing) if is_module and isinstance(thing, Imported) else thing

    def _of_library(self, callee: Outside, call: Call, node: ast.Call) -> Thing:
        name = callee.name
        if name == "fastify-plugin":
            return call.get(0, "")
        if re.fullmatch(r"(?:.*/p)?flag\.(?:String|Int|Uint)(?:Var)?", name) and len(call.args) > 2:
            flag = self._flag(*call.args[-3:-1])
            if name.endswith("Var"):
                self.bind(node.args[0], flag)
            return flag
        if name == "express().get" and len(call.args) == 1:  # a setting
            kept = (one.call for one in reversed(self.run.events) if one.name == "express().set")
            return next((one.get(1, "") for one in kept if text_of(one.get(0, "")) == text_of(call.args[0])), None)
        if name in ("os.getenv", "os.environ.get") and call.has(1, "default"):
            got = self.read(call.get(0, "key"), call.at)
            found = self.run.settled(got) if got else None
            return call.get(1, "default") if isinstance(found, Constant) and found.value is None else found
        with self.under(None, scope := Scope()):
            made = libraries.call_library(self, callee, call, node)
        if _FILLS_ITS_ARGUMENT.fullmatch(name.rpartition(".")[2]):
            self._fill(call, scope.reads)
        if isinstance(made, Got):
            found = self.run.settled(made, is_typed=not name.startswith("os."))
            return (
                folded_method(found, "split", Call(call.at, (Constant(",", call.at),)))
                if name.endswith(".list")
                else found
            )
        if name == "os.LookupEnv" and isinstance(made, Items) and isinstance(made.items[0], Got):
            return Items((self.run.settled(made.items[0]),) * 2)
        if scope.reads and not any(isinstance(one, Class) for one in call.args):  # a schema, such as Zod's
            return Table({one.name: (self.run.settled(Got((one,), "other"), True), one.at) for one in scope.reads})
        return made

    def _fill(self, call: Call, reads: Sequence[Read]) -> None:
        """A library fills a struct from the environment, or an object from what cannot be known."""
        for thing in call.args:
            if isinstance(thing, Class):
                self.fill_fields(thing, reads)
            elif isinstance(thing, Table):
                cast("dict[str, object]", thing.entries).clear()

    def _flag(self, name: Thing, default: Thing) -> Thing:
        words = self.run.words
        for word, following in reversed(list(zip(words, (*words[1:], None), strict=False))):
            flag, equals, attached = word.text.lstrip("-").partition("=")
            if word.text.startswith("-") and flag == text_of(name):
                given = word._replace(text=attached) if equals or not following else following
                self.run.points_at_container = True
                return Constant(given.text, given.at)
        # Several libraries also take a flag from the variable of its name.
        variable = (text_of(name) or "").upper().replace("-", "_")
        self.run.asked.add(variable)
        is_set = any(f"_{one}".endswith("_" + variable) for one in self.run.env.values)
        is_own = isinstance(default, Constant) and default.at.label
        is_known = variable and (is_own or not is_set) and not any(word.text.startswith(UNKNOWN) for word in words)
        return default if is_known else None

    def _instance(self, kind: Class, call: Call) -> Thing:
        made = Class(kind.path, kind.node, [kind], ChainMap())
        if isinstance(start := kind.member("__init__"), Function):
            (start := copy(start)).owner = made
            self.run_function(start, call)
        elif call.args or "**" in call.keywords or any(name.startswith("_env") for name in call.keywords):
            self.run.note(kind.node.name, call, None, self.is_sure, 0)
            return None
        else:
            made.names.update(call.keywords)
        return made

    def _on_list(self, owner: Items, method: ast.Attribute, call: Call) -> Thing:
        if method.attr in ("forEach", "map"):
            for item in owner.items:
                self.run_callback(call.get(0, ""), item)
        elif method.attr in ("append", "push", "extend", "insert") and call.args:
            more = items_of(call.args[-1])
            self.bind(method.value, Items((*more, *owner.items) if method.attr == "insert" else (*owner.items, *more)))
        return None

    def _go_method(self, owner: Thing, name: str) -> Thing:
        kind = entry(owner, "<type>") or owner
        if not isinstance(kind, Class) or not kind.path.endswith(".go"):
            return None
        for path in self.run.go.shares_names_with(kind.path):
            method = f") {name}(" in self.run.text(path) and self.run.source(path).names.get(
                f".{kind.node.name}.{name}"
            )
            if isinstance(method, Function):
                (method := copy(method)).names = method.names.new_child({getattr(method.node, "receiver", ""): owner})
                return method
        return None


@lru_cache(maxsize=256)
def _go_variables(text: str) -> frozenset[str]:
    """The names that a file may declare for its whole package."""
    blocks = re.findall(r"(?m)^var (?:\((?:.*\n)*?\)|\w+)", text)
    return frozenset(re.findall(r"(?m)^(?:var |\t)(\w+)", "\n".join(blocks)))
