"""The functions of CEL and of Kubernetes' library. Each module adds its own to the table as it is imported."""

from policies.apiserver.cel.library import (  # noqa: F401
    authorizer,
    formats,
    formatting,
    lists,
    networks,
    operators,
    quantities,
    semver,
    strings,
    times,
    urls,
)
from policies.apiserver.cel.library.table import FUNCTIONS
from policies.apiserver.cel.syntax import Expr

__all__ = ["FUNCTIONS", "resolved"]


def resolved(call: Expr) -> Expr:
    """The parser takes `sets.contains(a, b)` for a method of `sets`."""
    if call.kind == "method":
        name = f"{call.parts[0].dotted}.{call.name}"
        if (name, False, len(call.parts) - 1) in FUNCTIONS:
            return call._replace(kind="call", name=name, parts=call.parts[1:])
    return call
