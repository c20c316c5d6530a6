"""One table of signatures, by which a call is both checked and dispatched."""

from collections.abc import Callable
from typing import Any, NamedTuple

from policies.apiserver.cel.outcomes import BUDGET, Failure, Unknown, mismatch
from policies.apiserver.cel.values import DURATION, TIMESTAMP, TYPE_NAMES

Body = Callable[..., Any]
_ALIASES = {"timestamp": TIMESTAMP, "duration": DURATION}


class Overload(NamedTuple):
    parameters: list[str]
    result: str
    body: Body

    def takes(self, kinds: tuple[type, ...]) -> bool:
        names = (parameter.partition("<")[0] for parameter in self.parameters)
        return all(
            kind is not Unknown if name == "dyn" else name[0] == "~" or _ALIASES.get(name, name) == TYPE_NAMES.get(kind)
            for name, kind in zip(names, kinds, strict=True)
        )


class Function:
    def __init__(self, name: str, since: int) -> None:
        self.name, self.since = name, since
        self.overloads: list[Overload] = []
        self._chosen: dict[tuple[type, ...], Body] = {}

    def call(self, *arguments: Any) -> Any:
        kinds = tuple(map(type, arguments))
        if not (body := self._chosen.get(kinds)):
            if not (body := next((one.body for one in self.overloads if one.takes(kinds)), None)):
                raise mismatch(self.name.strip("_@"), *arguments)
            self._chosen[kinds] = body
        result = body(*arguments)
        if type(result) in (str, bytes, list):
            BUDGET.spend(len(result) >> 5)
        return result


# By name, whether it is a method, and the number of arguments with the target.
FUNCTIONS: dict[tuple[str, bool, int], Function] = {}


def provide(signatures: dict[str, Body], since: int = 0) -> None:
    """A signature is `name(string, int) -> bool`, and a method's is `.name(target, int) -> bool`.

    `~A` is any type. One with no result is declared by an extension of the engine. `since` is the first minor
    version of Kubernetes that takes the function in a new expression.
    """
    for signature, body in signatures.items():
        head, _, result = signature.partition(" -> ")
        name, _, listed = head.removesuffix(")").partition("(")
        parameters = listed.split(", ") if listed else []
        key = (name.removeprefix("."), name.startswith("."), len(parameters))
        if key not in FUNCTIONS:
            FUNCTIONS[key] = Function(key[0], since)
        FUNCTIONS[key].overloads.append(Overload(parameters, result, body))


def succeeds(parse: Body) -> Body:
    """Makes `isURL` of `url`."""

    def attempt(*arguments: Any) -> bool:
        try:
            parse(*arguments)
        except Failure:
            return False
        return True

    return attempt
