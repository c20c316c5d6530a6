"""The operations of a revision's `upgrade`. One that asks which database it has is followed once for each."""

from typing import get_args

from gate.readers.migrations.scopes import Modules, parse_module
from gate.readers.migrations.walker import Walker
from policies.model.database.migration import Operation
from policies.model.database.schema import Dialect
from policies.model.source import Text

_DIALECTS: tuple[Dialect, ...] = get_args(Dialect)


def read_upgrade(text: Text, modules: Modules, usual: Dialect | None) -> list[Operation]:
    if not (module := parse_module(text)):
        return [Operation("unknown", text.at, verb="a file that Python cannot read")]
    merged: list[tuple[Operation, set[Dialect]]] = []
    for dialect in _DIALECTS:
        module.scope.names.clear()
        walker = Walker(modules, module, usual, dialect)
        operations = walker.upgrade()
        if not walker.has_asked_dialect and dialect == _DIALECTS[0]:
            return operations
        merged = _merged(merged, [one for one in operations if one.runs_on(dialect)], dialect)
    return [one._replace(dialects=tuple(sorted(its)) if len(its) < len(_DIALECTS) else ()) for one, its in merged]


def _merged(
    known: list[tuple[Operation, set[Dialect]]], operations: list[Operation], dialect: Dialect
) -> list[tuple[Operation, set[Dialect]]]:
    """Each dialect's operations keep their order, and those that several share stand once."""
    places: dict[Operation, list[int]] = {}
    for place, (one, _) in enumerate(known):
        places.setdefault(one, []).append(place)
    merged: list[tuple[Operation, set[Dialect]]] = []
    own: list[tuple[Operation, set[Dialect]]] = []
    taken = 0
    for one in operations:
        shared = next((place for place in places.get(one, ()) if place >= taken), None)
        if shared is None:
            own.append((one, {dialect}))
        else:
            merged += [*known[taken:shared], *own, (one, known[shared][1] | {dialect})]
            own, taken = [], shared + 1
    return [*merged, *known[taken:], *own]
