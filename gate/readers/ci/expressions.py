"""GitHub's `${{ }}` expressions, worked out as far as the workflow's own text allows."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from policies.model.blanks import is_mark
from policies.model.node import Node
from policies.model.pipeline import Interpolation
from policies.model.source import UNKNOWN, Location, Text, Value
from policies.model.symbols import plain, symbol

_EXPRESSION = r"\$\{\{((?:'[^']*+'|[^'}]|\}(?!\}))*+)\}\}"
_TOKEN = r"'(?:[^']|'')*+'|-?\d[\w.]*|[\w-]+|[=!<>]=|&&|\|\||\S"
SYMBOLIC = " symbolic"  # in a scope: an unknown value keeps its name
_LITERALS = {"true": True, "false": False, "null": None}


class Result(NamedTuple):
    value: Any = UNKNOWN  # a scalar, or a mapping of lower-case names to results
    reads: tuple[Value, ...] = ()  # the contexts out of sight whose text it may hold
    at: Location | None = None  # where it is written, if it is a literal from elsewhere in the file
    complete: bool = False  # a mapping that has no further keys
    missing: "Callable[[str, Location], Result | None] | None" = None  # what a key that the mapping lacks comes to

    @property
    def text(self) -> str:
        value = self.value
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        return "" if value is None else UNKNOWN if isinstance(value, Mapping) else str(value)

    @property
    def truth(self) -> bool | None:
        if is_mark(self.value):
            return False
        is_unknown = isinstance(self.value, str) and plain(self.value) == UNKNOWN
        return None if is_unknown else bool(self.value) or isinstance(self.value, Mapping)


Scope = Mapping[str, Result]


def context(results: Mapping[str, Result], complete: bool = False) -> Result:
    return Result({name.lower(): result for name, result in results.items()}, complete=complete)


def evaluate(node: Node, scope: Scope) -> Result:
    """A value of the workflow, with its expressions filled in."""
    if isinstance(node.value, dict):
        return context({name: evaluate(child, scope) for name, child in node.items()}, complete=True)
    if not isinstance(node.value, str) or "${{" not in node.value:
        return Result(UNKNOWN if isinstance(node.value, list) else node.value, at=node.at)
    if (whole := re.fullmatch(_EXPRESSION, node.value.strip())) is not None:
        return _Parser(whole[1], scope, node.at).result()
    text, pasted = fill(node.written, scope)
    return Result(text.value, tuple(read for interpolation in pasted for read in interpolation.reads))


def value_of(node: Node, scope: Scope) -> Value:
    return as_value(evaluate(node, scope), node)


def as_value(result: Result, node: Node) -> Value:
    return Value(result.text, result.at or node.at)


def condition(node: Node, scope: Scope) -> bool | None:
    """An `if:` needs no braces."""
    if isinstance(node.value, str) and "${{" not in node.value:
        return _Parser(node.value, scope, node.at).result().truth
    return evaluate(node, scope).truth if node else True


def values_read(node: Node, scope: Scope) -> str:
    """The text of each context's member that an expression names."""
    paths = re.findall(r"[a-z]+(?:\.[\w-]+)+", node.text)
    return " ".join(_Parser(path, scope, node.at).result().text for path in paths)


def fill(text: Text, scope: Scope) -> tuple[Text, list[Interpolation]]:
    pasted = []

    def replace(found: re.Match[str]) -> str:
        at = text.locate(found.start(), len(found[0].partition("\n")[0]))
        result = _Parser(found[1], scope, at).result()
        pasted.append(Interpolation(found[1].strip(), at, result.reads))
        return result.text

    filled = re.sub(_EXPRESSION, replace, text.value)
    return text.rewritten(filled) if pasted else text, pasted


class _Parser:
    def __init__(self, source: str, scope: Scope, at: Location) -> None:
        self._tokens: list[str] = re.findall(_TOKEN, source)[::-1]
        self._scope, self._at = scope, at

    def result(self) -> Result:
        try:
            result = self._either()
        except IndexError:
            return Result()
        return Result() if self._tokens else result

    def _takes(self, *tokens: str) -> str:
        return self._tokens.pop() if self._tokens and self._tokens[-1] in tokens else ""

    def _either(self) -> Result:
        left = self._both()
        while self._takes("||"):
            right = self._both()
            left = Result(reads=left.reads + right.reads) if left.truth is None else left if left.truth else right
        return left

    def _both(self) -> Result:
        left = self._comparison()
        while self._takes("&&"):
            right = self._comparison()
            if left.truth is None:
                left = right if right.truth is False else Result(reads=right.reads)
            elif left.truth:
                left = right
        return left

    def _comparison(self) -> Result:
        left = self._operand()
        while sign := self._takes("==", "!=", "<", ">", "<=", ">="):
            left, right = (Result("") if is_mark(side.value) else side for side in (left, self._operand()))
            comparable = type(left.value) is type(right.value) and UNKNOWN not in left.text + right.text
            equal = left.text.lower() == right.text.lower()
            left = Result(equal == (sign == "==")) if comparable and sign in ("==", "!=") else Result()
        return left

    def _operand(self) -> Result:
        token = self._tokens.pop()
        if token == "!":
            truth = self._operand().truth
            return Result() if truth is None else Result(not truth)
        if token.startswith("'"):
            return Result(token[1:-1].replace("''", "'"))
        if token in _LITERALS:
            return Result(_LITERALS[token])
        if re.fullmatch(r"-?\d{1,18}(\.\d+)?", token):
            return Result(float(token) if "." in token else int(token))
        if token == "(":
            result, path = self._either(), ""
            self._takes(")")
        elif self._takes("("):
            result, path = self._call(token.lower()), ""
        else:
            path = token.lower()
            result = self._scope.get(path) or Result(reads=(Value(path, self._at),))
        while step := self._takes(".", "["):
            key = self._tokens.pop() if step == "." else self._takes("*") or self._either().text
            if step == "[":
                self._takes("]")
            path = path and f"{path}.{key.lower()}"
            result = self._member(result, key, path)
        if "." in path and isinstance(result.value, Mapping) and not result.complete:
            result = result._replace(reads=(Value(path, self._at),))
        is_named = path and result.value == UNKNOWN and SYMBOLIC in self._scope
        return result._replace(value=symbol(path)) if is_named else result

    def _member(self, parent: Result, name: str, path: str) -> Result:
        key = name.lower()
        if not isinstance(parent.value, Mapping):
            return Result(reads=tuple(read._replace(text=f"{read.text}.{key}") for read in parent.reads))
        if key in parent.value:
            member: Result = parent.value[key]
            return member
        is_named = UNKNOWN not in key and key != "*"
        if is_named and parent.missing and (blank := parent.missing(name, self._at)):
            return blank
        return Result(None) if parent.complete and is_named else Result(reads=(Value(path, self._at),))

    def _call(self, name: str) -> Result:
        arguments = []
        while not self._takes(")"):
            arguments.append(self._either())
            self._takes(",")
        reads = tuple(read for argument in arguments for read in argument.reads)
        texts = [argument.text for argument in arguments]
        if name == "format" and texts:
            slots = {"{{": "{", "}}": "}", **{f"{{{index}}}": text for index, text in enumerate(texts[1:])}}
            return Result(re.sub(r"\{\{|\}\}|\{\d+\}", lambda slot: slots.get(slot[0], UNKNOWN), texts[0]), reads)
        tests = {"contains": str.__contains__, "startswith": str.startswith, "endswith": str.endswith}
        if name in tests and len(texts) == 2 and UNKNOWN not in "".join(texts):
            return Result(tests[name](texts[0].lower(), texts[1].lower()))
        if name == "fromjson" and texts and is_mark(texts[0]):
            return arguments[0]
        if name == "tojson":
            return Result(reads=tuple(read._replace(text=read.text + ".*") for read in reads) + reads)
        return Result(reads=reads if name in ("join", "fromjson", "case") else ())
