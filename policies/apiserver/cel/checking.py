"""Why the server would not compile an expression. Where cel-go may differ from this engine, nothing is said."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from policies.apiserver.cel import engine
from policies.apiserver.cel.evaluator import TYPES
from policies.apiserver.cel.library import FUNCTIONS, resolved
from policies.apiserver.cel.masking import is_filled_in
from policies.apiserver.cel.outcomes import Failure
from policies.apiserver.cel.syntax import Expr, parse, primitive_types
from policies.apiserver.cel.typed import escaped, unescaped
from policies.apiserver.schemas.custom import EMBEDDED
from policies.model.node import Node
from policies.model.submission import Object
from policies.patterns import lazy_pattern

# The server has no types for these either. It has for the other names, and so knows more than is declared here.
_UNTYPED = ("object", "oldObject", "params")
_FIRST_ERROR = lazy_pattern(r"ERROR: <input>:-?\d+:-?\d+: (.*)")
_SCALARS = r"(?:bool|u?int|double|string|bytes|timestamp|duration|kubernetes\.\w+|net\.\w+)"
_SURE_MISMATCH = lazy_pattern(rf"found no matching overload for .* applied to '[(.]*(?:{_SCALARS}[(),. ]+)+'")
_SPECIAL_METHODS = ("or", "orValue")
_TWO_VARIABLES_SINCE = 33
_DO_WITHOUT = "Do without it until the cluster is upgraded."
_WITH_LITERALS = {"matches": 1, "find": 1, "findAll": 1, "duration": 0, "timestamp": 0}  # and which argument it is


class Flaw(NamedTuple):
    why: str
    fix: str = "Correct the expression."
    is_unknown_function: bool = False  # a later Kubernetes may have it


class Flawed(NamedTuple):
    node: Node
    flaw: Flaw


def flaw_in(
    text: str, names: frozenset[str], results: tuple[str, ...], newest: int, schemas: Mapping[str, Object]
) -> Flaw | None:
    """`names` are declared, and some have `schemas`. Any type of result will do if `results` is empty."""
    if not text.strip() or is_filled_in(text):
        return None
    try:
        tree = parse(text)
    except engine.Refused as refusal:
        found = _FIRST_ERROR.search(str(refusal))
        return Flaw(found[1]) if found and "limit" not in found[1] else None
    return _flaw_by_itself(text, names, results, newest) or next(_undefined_fields(tree, schemas), None)


@cache
def _flaw_by_itself(text: str, names: frozenset[str], results: tuple[str, ...], newest: int) -> Flaw | None:
    return next(_undeclared(parse(text), names, newest), None) or next(_type_errors(text, names, results), None)


def _undefined_fields(tree: Expr, schemas: Mapping[str, Object]) -> Iterator[Flaw]:
    shadowed = {name for part in tree.walk() if part.kind == "loop" for name in part.value}
    for part in (one for one in tree.walk() if one.kind in ("select", "has")):
        root, *steps = (operand := part.parts[0].dotted).split(".")
        schema = {} if root in shadowed else schemas.get(root, {})
        for step in steps:
            # Of a resource's metadata, the server declares some fields whatever the schema says.
            schema = {} if step in _envelope(schema) else schema.get("properties", {}).get(unescaped(step), {})
        is_closed = "properties" in schema and not schema.get("additionalProperties")
        if is_closed and unescaped(part.name) not in (*schema["properties"], *_envelope(schema)):
            defined = ", ".join(f"`{escaped(name)}`" for name in list(schema["properties"])[:15]) or "none"
            yield Flaw(f"`{operand}` has no field `{part.name}` there", f"Correct the name; it has {defined}.")


def _envelope(schema: Object) -> tuple[str, ...]:
    return ("apiVersion", "kind", "metadata") if schema.get(EMBEDDED) else ()


def _undeclared(expr: Expr, names: Collection[str], newest: int) -> Iterator[Flaw]:
    expr = resolved(expr)
    if expr.dotted in TYPES:
        return
    if expr.kind == "name" and expr.name not in names:
        declared = ", ".join(f"`{name}`" for name in sorted(names) if name[0].isalpha())
        yield Flaw(f"undeclared reference to `{expr.name}`", f"Here it may name {declared}; text needs quotes.")
    elif expr.kind in ("call", "method") and not _is_operator(expr):
        yield from _call_flaws(expr, newest)
    elif expr.kind == "loop":
        if len(expr.value) == 2 and newest < _TWO_VARIABLES_SINCE:
            yield Flaw(
                f"a comprehension with two variables needs Kubernetes 1.{_TWO_VARIABLES_SINCE}", _DO_WITHOUT, True
            )
        yield from _undeclared(expr.parts[0], names, newest)
        expr, names = expr._replace(parts=expr.parts[1:]), {*names, expr.name, *expr.value}
    for part in expr.parts if expr.name != "@not_strictly_false" else ():
        yield from _undeclared(part, names, newest)


def _is_operator(call: Expr) -> bool:
    return not call.name[0].isalpha() or call.name in _SPECIAL_METHODS


def _call_flaws(call: Expr, newest: int) -> Iterator[Flaw]:
    if not (function := FUNCTIONS.get((call.name, call.kind == "method", len(call.parts)))):
        count = len(call.parts) - (call.kind == "method")
        form = "method" if call.kind == "method" else "function"
        yield Flaw(
            f"the server has no {form} `{call.name}` of {count} argument{'s' * (count != 1)}",
            "Use one of Kubernetes' CEL library.",
            True,
        )
    elif function.since > newest:
        yield Flaw(f"`{call.name}` needs Kubernetes 1.{function.since}", _DO_WITHOUT, True)
    elif (index := _WITH_LITERALS.get(call.name)) is not None and type(literal := call.parts[index].value) is str:
        try:
            function.call(*[""] * index, literal, *[1] * (len(call.parts) - index - 1))
        except Failure:
            yield Flaw(f"invalid argument of `{call.name}`")


def _type_errors(text: str, names: frozenset[str], results: tuple[str, ...]) -> Iterator[Flaw]:
    checker = _checker(names)
    try:
        tree, types = primitive_types(engine.compiled(text, checker))
    except engine.Refused as refusal:
        yield from map(Flaw, _SURE_MISMATCH.findall(str(refusal)))
        return

    def sure_type(expr: Expr) -> str:
        return types.get(expr.id) or ("dyn" if expr.dotted.partition(".")[0] in _UNTYPED else "")

    if results and (result := sure_type(tree)) and result not in results:
        fix = "Compare it, as with `== true`." if results[0] == "bool" else "Wrap it in `string()`."
        yield Flaw(f"it must evaluate to {results[0]}, and its type is {result}", fix)
    for items in _literals(tree):
        if len(found := sorted(set(filter(None, map(sure_type, items))))) > 1:
            why = f"a list or map that is written out must hold one type, and this holds {' and '.join(found)}"
            yield Flaw(why, "Convert the items to one type, or wrap each in `dyn()`.")


def _literals(expr: Expr) -> Iterator[tuple[Expr, ...]]:
    if expr.kind == "method" and expr.name == "format":
        return  # its arguments may be mixed
    if expr.kind in ("list", "map") and not expr.value:
        yield from [expr.parts] if expr.kind == "list" else [expr.parts[::2], expr.parts[1::2]]
    for part in expr.parts:
        yield from _literals(part)


@cache
def _checker(names: frozenset[str]) -> Any:
    declared: dict[str, list[dict[str, str]]] = {}
    for (name, is_method, _), function in FUNCTIONS.items():
        spelt = name.replace(".", r"\.").replace("<", r"\<").replace(">", r"\>")
        for parameters, result, _ in (overload for overload in function.overloads if overload.result):
            target = f"{parameters[0]}." if is_method else ""
            signature = f"{target}{spelt}({','.join(parameters[is_method:])})"
            declared.setdefault(name, []).append({"id": signature, "signature": signature, "return": result})
    return engine.environment(
        {
            "extensions": engine.EXTENSIONS,
            "stdlib": {"exclude_functions": [{"name": name} for name in declared]},
            "functions": [{"name": name, "overloads": overloads} for name, overloads in declared.items()],
            "variables": [{"name": name, "type": "dyn"} for name in sorted(names)],
        }
    )
