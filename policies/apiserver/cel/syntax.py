"""An expression's tree, from the `cel.expr` protocol buffers that the engine writes. Macros come expanded."""

import struct
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, NamedTuple

from policies.apiserver.cel import engine
from policies.apiserver.cel.values import UInt


class Expr(NamedTuple):
    """What each kind holds in `name`, `parts` and `value`:

    constant: its value. name: the name. select, has: the field, and the operand. call, method: the function and the
    arguments, a method's target first. list, map: the items, or keys and values in turn, and which are optional.
    loop: the accumulator's name; the range, start, condition, step and result; and the names of its variables.
    """

    id: int
    kind: Literal["constant", "name", "select", "has", "call", "method", "list", "map", "message", "loop"]
    name: str = ""
    parts: tuple["Expr", ...] = ()
    value: Any = None

    def walk(self) -> Iterator["Expr"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def dotted(self) -> str:
        """`a.b.c` for a name with fields, and empty for anything else."""
        if self.kind == "select":
            return (operand := self.parts[0].dotted) and f"{operand}.{self.name}"
        return self.name if self.kind == "name" else ""


@cache
def parse(text: str) -> Expr:
    return _expr(_Message(engine.compiled(text)).child(2).child(2))


def primitive_types(checked: bytes) -> tuple[Expr, dict[int, str]]:
    """A checked tree, and by id the type of each part that is a scalar."""
    message = _Message(checked).child(2)
    names = dict(enumerate(("bool", "int", "uint", "double", "string", "bytes"), 1))
    types = {entry.get(1, 0): names.get(entry.child(2).get(3, 0)) for entry in message.children(3)}
    return _expr(message.child(4)), {id: name for id, name in types.items() if name}


class _Message:
    """Fields by their number, as in cel-spec's `syntax.proto` and `checked.proto`."""

    def __init__(self, data: bytes) -> None:
        self.fields: dict[int, list[Any]] = {}
        at = 0
        while at < len(data):
            tag, at = _varint(data, at)
            value: Any
            if tag & 7 == 0:
                value, at = _varint(data, at)
            else:
                size, at = _varint(data, at) if tag & 7 == 2 else (8, at)
                value, at = data[at : at + size], at + size
            self.fields.setdefault(tag >> 3, []).append(value)

    def get(self, number: int, default: Any = b"") -> Any:
        return self.fields[number][0] if number in self.fields else default

    def text(self, number: int) -> str:
        return str(self.get(number), "utf-8")

    def child(self, number: int) -> "_Message":
        return _Message(self.get(number))

    def children(self, *numbers: int) -> list["_Message"]:
        return [_Message(data) for number in numbers for data in self.fields.get(number, ())]

    def exprs(self, *numbers: int) -> tuple[Expr, ...]:
        return tuple(map(_expr, self.children(*numbers)))


def _varint(data: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while data[at] > 127:
        number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
    return number | data[at] << shift, at + 1


def _packed(data: bytes) -> Iterator[int]:
    at = 0
    while at < len(data):
        number, at = _varint(data, at)
        yield number


def _expr(message: _Message) -> Expr:
    id, kind = message.get(2, 0), max(message.fields)
    body = message.child(kind)
    match kind:
        case 3:
            return Expr(id, "constant", value=_constant(body))
        case 4:
            return Expr(id, "name", body.text(1).removeprefix("."))
        case 5:
            return Expr(id, "has" if body.get(3) else "select", body.text(2), body.exprs(1))
        case 6:
            return Expr(id, "method" if 1 in body.fields else "call", body.text(2), body.exprs(1, 3))
        case 7:
            return Expr(id, "list", parts=body.exprs(1), value=frozenset(_packed(body.get(2))))
        case 8:
            entries = body.children(2)
            parts = tuple(part for entry in entries for part in entry.exprs(3, 4))
            optional = frozenset(index for index, entry in enumerate(entries) if entry.get(5))
            return Expr(id, "message" if body.text(1) else "map", body.text(1), parts, optional)
    variables = tuple(filter(None, (body.text(1), body.text(8))))
    return Expr(id, "loop", body.text(3), body.exprs(2, 4, 5, 6, 7), variables)


def _constant(message: _Message) -> Any:
    ((kind, (value,)),) = message.fields.items()
    match kind:
        case 1:
            return None
        case 2:
            return bool(value)
        case 3:
            return value - 2**64 if value >= 2**63 else value
        case 4:
            return UInt(value)
        case 5:
            return struct.unpack("<d", value)[0]
    return value.decode() if kind == 6 else value
