"""Tells request handlers from other functions, and an answer of success from one of failure."""

import ast
import re
from collections.abc import Sequence

from gate.readers.python.syntax import Nodes, collect, dotted, last_name

Definition = ast.FunctionDef | ast.AsyncFunctionDef

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
_ROUTES = (*_METHODS, "route", "api_route")
_VIEW_DECORATORS = ("api_view", "action", "view_config", "expose", "require_POST", "require_http_methods", "mutation")
_VIEW_METHODS = (*_METHODS, "create", "update", "partial_update", "destroy", "form_valid", "mutate")
_FAILURE = (
    r"(?i)err|fail|invalid|bad_?req|conflict|unavailable|not.?(found|ready|allowed|ok)|forbidden|denied|unauthori"
    r"|exists|already|duplicate|unhealthy|\bdown\b|degraded|disconnect|unreachable|unable|could not|cannot|wrong"
    r"|try again|retry|reject|skipp|ignored|abort|problem|exception|unprocessable|HTTP_?[45]|taken|in use|unknown"
)
_SUCCESS = r"(?i)\b(ok|okay|success\w*|created|stored|saved|updated|deleted|accepted|done|healthy|received)\b|HTTP_20"


def handles_requests(function: Definition, nodes: Nodes, owner: ast.ClassDef | None) -> bool:
    for decorator in function.decorator_list:
        call = decorator if isinstance(decorator, ast.Call) else None
        name = last_name(call.func if call else decorator)
        first = call.args[0] if call and call.args else None
        # `mock.patch("a.b")` and `cache.get("key")` are no routes.
        is_route = not isinstance(first, ast.Constant) or str(first.value)[:1] in ("/", "") or "route" in name
        if name in _VIEW_DECORATORS or (call and name in _ROUTES and is_route):
            return True
    if owner and function.name.removeprefix("on_") in _VIEW_METHODS:
        bases = " ".join((owner.name, *map(last_name, owner.bases)))
        if re.search(r"View|(Resource|Handler|Endpoint|Mutation|API)\b", bases):
            return True
    parameters = [parameter.arg for parameter in function.args.args][bool(owner) :]
    if parameters[:1] == ["request"] and not function.name.startswith("_"):
        answers = (statement.value for statement in nodes[ast.Return])
        makers = (last_name(answer.func) for answer in answers if isinstance(answer, ast.Call))
        return any(re.search(r"(?i)response|redirect|^render$|^json$|^HTTP|Reply$|^Empty$", name) for name in makers)
    return parameters == ["event", "context"]


def is_task(function: Definition) -> bool:
    """Not a bare `@task`, which is Invoke's or Airflow's, and may run in another environment."""
    names = (dotted(each.func if isinstance(each, ast.Call) else each) for each in function.decorator_list)
    return any(re.search(r"\.task$|(?:^|\.)(?:shared_task|actor)$", name) for name in names)


def says_failure(answer: ast.expr | None) -> bool:
    nodes = collect([answer])
    constants = [constant.value for constant in nodes[ast.Constant]]
    if any(value is False or (type(value) is int and 400 <= value < 600) for value in constants):
        return True
    return bool(re.search(_FAILURE, _words(nodes)))


def says_success(answer: ast.expr | None) -> bool:
    """In so many words, or by a status."""
    nodes = collect([answer])
    has_status = any(type(constant.value) is int and 200 <= constant.value < 300 for constant in nodes[ast.Constant])
    return not says_failure(answer) and (has_status or bool(re.search(_SUCCESS, _words(nodes))))


def ending(after: Sequence[ast.stmt]) -> ast.Return | ast.Raise | ast.Expr | None:
    """The statement that ends a function which goes on with `after`, if no condition on the way holds."""
    for statement in after:
        if isinstance(statement, ast.Return | ast.Raise):
            return statement
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
            name = dotted(statement.value.func)
            if re.search(r"abort$|exit$|flash$|messages\.|status$|send_error$", name) and says_failure(statement.value):
                return statement
    return None


def _words(nodes: Nodes) -> str:
    texts = [constant.value for constant in nodes[ast.Constant] if isinstance(constant.value, str)]
    return " ".join((*texts, *map(last_name, nodes[ast.Name] + nodes[ast.Attribute])))
