"""The authorizer's methods. Only a cluster can answer them, so they are here to be declared."""

from typing import Any

from policies.apiserver.cel.library.table import provide
from policies.apiserver.cel.outcomes import mismatch

_STEPS = ("path", "group", "resource", "subresource", "namespace", "name", "fieldSelector", "labelSelector", "check")
_ANSWERS = {"allowed": "bool", "errored": "bool", "reason": "string", "error": "string"}


def _ask(*arguments: Any) -> Any:
    raise mismatch("a method of the authorizer", *arguments)


provide(
    {
        **{f".{name}(dyn, string) -> dyn": _ask for name in _STEPS},
        **{f".{name}(dyn) -> {result}": _ask for name, result in _ANSWERS.items()},
        ".serviceAccount(dyn, string, string) -> dyn": _ask,
    }
)
