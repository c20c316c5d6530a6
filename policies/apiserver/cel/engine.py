"""All that is asked of cel-expr-python. It is imported with the first expression."""

import json
from functools import cache, lru_cache
from typing import Any

from policies.apiserver.cel.outcomes import Failure, Undecided

# The parser needs these for their syntax and macros.
EXTENSIONS = [{"name": "optional", "version": 2}, {"name": "lists", "version": 2}, {"name": "two-var-comprehensions"}]
MATCHES = "string(a[0]).matches(string(a[1]))"  # for `run`, with a text and a pattern


class Refused(Exception):
    """The engine does not compile an expression; the text is its report."""


def environment(config: dict[str, Any]) -> Any:
    try:
        from cel_expr_python import cel  # type: ignore[import-untyped]
    except ImportError:
        raise Undecided("the CEL engine, cel-expr-python, is not installed or does not load on this system") from None
    return cel.NewEnv(config=cel.NewEnvConfigFromYaml(json.dumps(config)))


def compiled(text: str, checker: Any = None) -> bytes:
    """The serialised tree. With a `checker`, which is an environment, it holds types too."""
    try:
        tree: bytes = (checker or _plain()).compile(text, disable_check=checker is None).serialize()
    except (RuntimeError, TypeError) as error:  # TypeError: text that is not Unicode
        raise Refused(str(error)) from None
    return tree


@lru_cache(maxsize=8192)
def run(text: str, *arguments: str | int) -> Any:
    """One of the gate's own small expressions, over the list `a`."""
    result = _helper(text).eval(data={"a": list(arguments)})
    if result.type().name() == "ERROR":  # an error is a value, and a true one
        raise Failure("invalid argument")
    return result.value()


@cache
def _helper(text: str) -> Any:
    return _plain().compile(text)


@cache
def _plain() -> Any:
    return environment({"extensions": [*EXTENSIONS, {"name": "regex"}], "variables": [{"name": "a", "type": "dyn"}]})
