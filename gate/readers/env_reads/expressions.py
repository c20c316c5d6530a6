"""Works out expressions, as far as variables, their names and the conditions on them go."""

import ast
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

from gate.readers.env_reads.frame import PERHAPS, Frame
from gate.readers.env_reads.libraries import ENVIRON
from gate.readers.env_reads.values import (
    Class,
    Comparison,
    Constant,
    Function,
    Got,
    Imported,
    Items,
    Outside,
    Table,
    Test,
    Thing,
    all_of,
    any_of,
    entry,
    fall_back,
    negated,
    text_of,
    truth,
)
from policies.model.source import UNKNOWN

_KNOWN_NAMES = {"TYPE_CHECKING": False, "undefined": None}
_WHEN_UNSET: dict[str, tuple[object, ...]] = {"none": (None,), "empty": ("", 0), "other": ()}
_MOST_ITEMS = 200


class Expressions(Frame, ABC):
    @abstractmethod
    def call(self, node: ast.Call) -> Thing: ...

    @abstractmethod
    def bind(self, target: ast.expr, value: Thing) -> None: ...

    def value(self, node: ast.expr) -> Thing:
        match node:
            case ast.Constant():
                return Constant(node.value, self.at(node))
            case ast.Name():
                return self._name(node)
            case ast.Attribute():
                return self.member(self.value(node.value), node.attr, node)
            case ast.Call():
                return self.call(node)
            case ast.Subscript():
                return self._subscript(node)
            case ast.List() | ast.Tuple() | ast.Set():
                return Items(tuple(map(self.value, node.elts)))
            case ast.Dict():
                pairs = [
                    (key and self.value(key), self.value(value))
                    for key, value in zip(node.keys, node.values, strict=True)
                ]
                return Table({str(key.value): (value, key.at) for key, value in pairs if isinstance(key, Constant)})
            case ast.BoolOp():
                return self._or(node) if isinstance(node.op, ast.Or) else self._and(node)
            case ast.UnaryOp(op=ast.Not()):
                return self.as_thing(negated(truth(self.value(node.operand))), node)
            case ast.Compare(ops=[operator], comparators=[right]):
                return self._compare(node, self.value(node.left), operator, self.value(right))
            case ast.IfExp():
                return self._choice(node)
            case ast.BinOp(op=ast.Add()):
                parts = [self.value(node.left), self.value(node.right)]
                self.demand(
                    read for part in parts if isinstance(part, Got) and part.unset == "none" for read in part.reads
                )
                return self._joined(node, parts)
            case ast.JoinedStr():
                return self._joined(node, [self.value(part) for part in node.values])
            case ast.FormattedValue() | ast.Await():
                return self.value(node.value)
            case ast.NamedExpr():
                self.bind(node.target, value := self.value(node.value))
                return value
            case ast.Lambda():
                return self.function(node)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.value(child)
        return None

    def function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Function:
        self.source.functions.append(function := Function(self.source.path, node, self.names))
        return function

    def member(self, owner: Thing, name: str, node: ast.expr) -> Thing:
        match owner:
            case Outside(name="process.env") if name != "hasOwnProperty":
                return self.read(Constant(name, self.at(node)), self.at(node))
            case Outside():
                return Outside(f"{owner.name}.{name}", owner.calls)
            case Imported():
                return self._near(Imported(owner.path, (*owner.names, name)))
            case Class():
                return owner.member(name)
            case Got(unset="none"):
                self.demand(owner.reads)
            case Got() | Test() if name == "length":
                return owner
        return entry(owner, name)

    def as_thing(self, test: Test | bool, node: ast.expr) -> Thing:
        return Constant(test, self.at(node)) if isinstance(test, bool) else test

    def _name(self, node: ast.Name) -> Thing:
        if node.id in _KNOWN_NAMES:
            return Constant(_KNOWN_NAMES[node.id], self.at(node))
        for names in self.names.maps:
            if node.id in names:
                return self._near(names[node.id])
        if node.id in self.source.language.builtins:
            return Outside(node.id)
        return self._near(Imported(self.source.path, (node.id,)))

    def _near(self, thing: Thing) -> Thing:
        """Looks into another file at once only if that file has to be read anyway."""
        is_near = isinstance(thing, Imported) and thing.names and self.code.touches_env(thing)
        return (self.code.follow(thing) or thing) if is_near else thing

    def _subscript(self, node: ast.Subscript) -> Thing:
        owner, key = self.value(node.value), self.value(node.slice)
        if isinstance(owner, Outside) and owner.name in ENVIRON:
            got = self.read(key, self.at(node))
            return self.demanded(got) if owner.name == "os.environ" else got
        return entry(owner, text_of(key) or "")

    def _or(self, node: ast.BoolOp) -> Thing:
        result = self.value(node.values[0])
        for operand in node.values[1:]:
            test = truth(result)
            with self.under(self.flow_if(negated(test))):
                other = self.value(operand)
            if isinstance(result, Got) and result.unset != "other" and not isinstance(other, Test):
                result.reads[0].skips_empty = True
                result = fall_back(result.reads, other)._replace(verbatim=result.verbatim)
            elif test is False:
                result = other
            elif test is not True:
                result = None if isinstance(other, Constant) else self.as_thing(any_of([test, truth(other)]), node)
        return result

    def _and(self, node: ast.BoolOp) -> Thing:
        test: Test | bool = True
        for operand in node.values:
            with self.under(self.flow_if(test)):
                test = all_of([test, truth(self.value(operand))])
        return self.as_thing(test, node)

    def _compare(self, node: ast.Compare, left: Thing, operator: ast.cmpop, right: Thing) -> Thing:
        equal: Test | bool
        if isinstance(operator, ast.In | ast.NotIn):
            is_environ = isinstance(right, Outside) and right.name.removesuffix(".keys()") in ENVIRON
            equal = truth(self.presence(self.read(left, self.at(node)))) if is_environ else _among(left, right)
        elif isinstance(operator, ast.Gt) and isinstance(right, Constant) and right.value == 0:
            return left if isinstance(left, Got | Test) else None
        elif isinstance(operator, ast.Is | ast.IsNot | ast.Eq | ast.NotEq):
            equal = _equal(*((right, left) if isinstance(left, Constant) else (left, right)))
        else:
            return None
        return self.as_thing(negated(equal) if isinstance(operator, ast.NotIn | ast.IsNot | ast.NotEq) else equal, node)

    def _choice(self, node: ast.IfExp) -> Thing:
        test = truth(self.value(node.test))
        with self.under(self.flow_if(test)):
            first = self.value(node.body)
        with self.under(self.flow_if(negated(test))):
            second = self.value(node.orelse)
        if isinstance(test, bool):
            return first if test else second
        unset, given, other = (test.false, first, second) if test.false else (test.true, second, first)
        if not unset:
            return None
        return fall_back([*unset, *(given.reads if isinstance(given, Got) else ())], other)

    def _joined(self, node: ast.expr, parts: Sequence[Thing]) -> Thing:
        known = [part for part in parts if isinstance(part, Constant) and isinstance(part.value, str)]
        if known and len(known) < len(parts) and (text_of(parts[0]) or "").startswith("sqlite:"):
            return Constant("sqlite:///" + UNKNOWN, self.at(node))  # a local database, whatever its path
        if len(known) < len(parts) or sum(len(str(part.value)) for part in known) > 10_000:
            return None
        passed = next((part.passed for part in known if part.passed), None)
        return Constant("".join(str(part.value) for part in known), self.at(node), passed)

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Thing:
        """With a filter, whether anything passes it. Else its items."""
        loop = node.generators[0]
        items = loop_items(self.value(loop.iter)) if len(node.generators) == 1 else None
        outer, self.names = self.names, self.names.new_child()
        tests, results = [], []
        for item in items or [None]:
            self.bind(loop.target, item)
            with self.under(self.flow if items else PERHAPS):
                tests.append(test := all_of([truth(self.value(condition)) for condition in loop.ifs]))
                with self.under(self.flow_if(test)):
                    results.append(self.value(node.value if isinstance(node, ast.DictComp) else node.elt))
        self.names = outer
        if not items:
            return None
        return self.as_thing(any_of(tests), node) if loop.ifs else Items(tuple(results))


def loop_items(thing: Thing) -> Sequence[Thing] | None:
    """What a loop goes through, if that is written out. A name in a list stands where it is listed."""
    if isinstance(thing, Table):
        thing = Items(tuple(Constant(key, at) for key, (_, at) in thing.entries.items()))
    if not isinstance(thing, Items) or len(thing.items) > _MOST_ITEMS:
        return None
    return [item._replace(passed=item.at) if isinstance(item, Constant) else item for item in thing.items]


def _equal(thing: Thing, other: Thing) -> Test | bool:
    if not isinstance(other, Constant):
        return Test()
    if isinstance(thing, Constant):
        return thing.value == other.value
    if isinstance(thing, Got) and other.value in _WHEN_UNSET[thing.unset]:
        return negated(truth(Frame.presence(thing) if other.value is None else thing))
    return negated(thing) if isinstance(thing, Test) and other.value == 0 else _among(thing, Items((other,)))


def _among(thing: Thing, texts: Thing) -> Test:
    choices = [text_of(one) for one in texts.items] if isinstance(texts, Items) else []
    if not (isinstance(thing, Got) and thing.verbatim and choices) or None in choices:
        return Test()
    pattern = "|".join(re.escape(str(one)) for one in choices)
    # The code may have changed the value's case.
    return Test(comparison=Comparison(thing.reads[0].name, pattern, f"(?i)(?!(?:{pattern})$).*"))
