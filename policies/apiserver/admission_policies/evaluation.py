"""One policy's expressions, over one request and one set of params."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from policies.apiserver.admission_policies.policy import Policy
from policies.apiserver.cel.access import Code, Scope, Variables, deciding_path
from policies.apiserver.cel.evaluator import outcome, program
from policies.apiserver.cel.masking import is_filled_in, printable_message, without_secrets
from policies.apiserver.cel.outcomes import Failure, Undecided
from policies.model.node import Path
from policies.model.submission import Object

_FILLED_IN = "the deploy fills in a part of its expression"


class Failed(NamedTuple):
    place: Path  # of the expression, in the policy's `spec`
    message: str
    path: Path  # in the object
    is_error: bool = False


class Evaluator:
    def __init__(self, policy: Policy) -> None:
        self._policy, self._spec = policy, policy.spec
        self._variables = {one.get("name", ""): _code(one.get("expression", "")) for one in self._items("variables")}

    def outcomes(self, names: dict[str, Any]) -> list[Failed | Undecided]:
        """Nothing, if the policy lets the request through."""
        unmet = self._conditions(names)
        if unmet is None:
            return []
        errors = [one for one in unmet if isinstance(one, Failed)]
        doubts = [one for one in unmet if isinstance(one, Undecided)]
        if errors and not self._policy.fails_closed:
            return []
        found: list[Failed | Undecided] = [errors[0]] if errors else list(self._validations(names))
        # Whether it applies makes no difference to what it would let through.
        return [*doubts] if doubts and found else found

    def _items(self, key: str) -> list[Object]:
        items: list[Object] = self._spec.get(key, [])
        return items

    def _conditions(self, names: dict[str, Any]) -> list[Failed | Undecided] | None:
        """None if one is false; or else those that are not true. The server gives them no namespace."""
        unmet: list[Failed | Undecided] = []
        for index, condition in enumerate(self._items("matchConditions")):
            scope = Scope(names | {"namespaceObject": None})
            result = _result(condition.get("expression", ""), scope)
            if result is False:
                return None
            if isinstance(result, Undecided):
                unmet.append(result)
            elif isinstance(result, Failure):
                unmet.append(_error(("matchConditions", index, "expression"), result, scope))
        return unmet

    def _validations(self, names: dict[str, Any]) -> Iterator[Failed | Undecided]:
        seen = self._with_variables(names)
        for key, field in (("validations", "expression"), ("auditAnnotations", "valueExpression")):
            for index, item in enumerate(self._items(key)):
                scope = Scope(seen)
                result = _result(item.get(field, ""), scope)
                if isinstance(result, Failure):
                    if self._policy.fails_closed:
                        yield _error((key, index, field), result, scope)
                elif key != "validations" or result is True:
                    continue
                elif isinstance(result, Undecided):
                    yield result
                else:
                    yield Failed((key, index, field), self._message(item, names), _path(scope))

    def _message(self, validation: Object, names: dict[str, Any]) -> str:
        if text := validation.get("messageExpression"):
            discreet = {name: without_secrets(value) for name, value in names.items()}
            if message := printable_message(_result(text, Scope(self._with_variables(discreet)))):
                return message
        return " ".join((validation.get("message") or f"failed expression: {validation['expression']}").split())

    def _with_variables(self, names: dict[str, Any]) -> dict[str, Any]:
        return names | {"variables": Variables(self._variables, names)}


def _code(text: str) -> Code:
    """Not compiled until it is read."""

    def run(scope: Scope) -> Any:
        if is_filled_in(text):
            raise Undecided(_FILLED_IN, is_needed=False)
        return program(text)(scope)

    return run


def _result(text: str, scope: Scope) -> Any:
    return Undecided(_FILLED_IN, is_needed=False) if is_filled_in(text) else outcome(text, scope)


def _error(place: Path, failure: Failure, scope: Scope) -> Failed:
    return Failed(place, str(failure), _path(scope, is_error=True), is_error=True)


def _path(scope: Scope, is_error: bool = False) -> Path:
    return deciding_path(scope.reads[-1:] if is_error else scope.reads, scope.names["object"])
