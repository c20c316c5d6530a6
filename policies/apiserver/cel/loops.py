"""Comprehensions, `&&` and `||`: the parts that may stop early, and in which a sure answer outweighs an error."""

from collections.abc import Iterator, Sequence
from typing import Any

from policies.apiserver.cel.access import Code, Scope
from policies.apiserver.cel.outcomes import BUDGET, Failure, Undecided, mismatch
from policies.apiserver.cel.syntax import Expr
from policies.apiserver.cel.values import LISTS

DECISIVE = {"_&&_": False, "_||_": True}


def logic(operator: str, operands: Sequence[Code]) -> Code:
    decisive = DECISIVE[operator]
    return lambda scope: _decide(iter(operands), decisive, scope, keeps_reads=True)


def quantifier(loop: Expr, over: Code, test: Code) -> Code:
    """`all` and `exists`."""
    decisive = DECISIVE[loop.parts[3].name]

    def evaluate(scope: Scope) -> bool:
        collection, outer = over(scope), scope.names
        scope.names = {**outer}
        try:
            turns = (test for _ in _turns(collection, loop.value, scope))
            return _decide(turns, decisive, scope, keeps_reads=False)
        finally:
            scope.names = outer

    return evaluate


def fold(loop: Expr, over: Code, start: Code, step: Code, result: Code) -> Code:
    """The other macros, all of which go through the whole collection."""
    accumulator = loop.name

    def evaluate(scope: Scope) -> Any:
        collection, outer, reads = over(scope), scope.names, scope.reads
        scope.names = names = {**outer, accumulator: start(scope)}
        try:
            mark = len(reads)
            for _ in _turns(collection, loop.value, scope):
                if (value := step(scope)) is names[accumulator]:
                    del reads[mark:]  # an item that is filtered out is not to blame
                names[accumulator], mark = value, len(reads)
            return result(scope)
        finally:
            scope.names = outer

    return evaluate


def _turns(collection: Any, variables: tuple[str, ...], scope: Scope) -> Iterator[None]:
    """Binds the loop's variables to each entry in turn."""
    is_list, names = type(collection) in LISTS, scope.names
    if not is_list and type(collection) is not dict:
        raise mismatch("a loop over what is no list or map", collection)
    for key, value in enumerate(collection) if is_list else collection.items():
        BUDGET.spend(1)
        scope.reads.append((collection, key))
        if len(variables) == 2:
            names[variables[0]], names[variables[1]] = key, value
        else:
            names[variables[0]] = value if is_list else key
        yield


def _decide(operands: Iterator[Code], decisive: bool, scope: Scope, keeps_reads: bool) -> bool:
    reads, error = scope.reads, None
    start = mark = len(reads)
    for operand in operands:
        try:
            value = operand(scope)
            if value is decisive:
                del reads[start:mark]
                return bool(value)
            if type(value) is not bool:
                raise mismatch("a condition that is no bool", value)
        except (Failure, Undecided) as raised:
            # What is undecided may yet be decisive, and absorb a failure.
            if error is None or _weight(raised) > _weight(error):
                del reads[start:mark]
                error, mark = raised, len(reads)
        if error or not keeps_reads:
            del reads[mark:]
        mark = len(reads)
    if error:
        raise error
    return not decisive


def _weight(error: Exception) -> int:
    return 1 + error.is_needed if isinstance(error, Undecided) else 0
