"""What the JavaScript and Go readers share to turn a tree-sitter tree into Python's syntax tree."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from tree_sitter import Node

_T = TypeVar("_T", ast.expr, ast.stmt)
_COMPARISONS: dict[str, ast.cmpop] = {
    **dict.fromkeys(("==", "==="), ast.Eq()),
    **dict.fromkeys(("!=", "!=="), ast.NotEq()),
    ">": ast.Gt(),
    "in": ast.In(),
}


class _LazyFunction(ast.Lambda):
    """Most functions are never walked, so a body is only turned when one is."""

    turn: Callable[[], list[ast.stmt]]

    @cached_property
    def body(self) -> list[ast.stmt]:  # type: ignore[override]
        return self.turn()


class Lowering(ABC):
    @abstractmethod
    def plain_expression(self, node: Node) -> ast.expr: ...

    @abstractmethod
    def statement(self, node: Node) -> list[ast.stmt]: ...

    def expression(self, node: Node | None) -> ast.expr:
        return placed(self.plain_expression(node), node) if node else anything()

    def field(self, node: Node, name: str) -> ast.expr:
        return self.expression(node.child_by_field_name(name))

    def expressions(self, node: Node | None) -> list[ast.expr]:
        return [self.expression(child) for child in parts(node)]

    def block(self, node: Node | None) -> list[ast.stmt]:
        return self.statement(node) if node else []

    def body(self, node: Node, name: str) -> list[ast.stmt]:
        return self.block(node.child_by_field_name(name))

    def binary(self, node: Node) -> ast.expr:
        left, right, operator = self.field(node, "left"), self.field(node, "right"), field_text(node, "operator")
        if operator in ("||", "??", "&&"):
            return ast.BoolOp(ast.And() if operator == "&&" else ast.Or(), [left, right])
        if operator in _COMPARISONS:
            return ast.Compare(left, [_COMPARISONS[operator]], [right])
        return ast.JoinedStr([left, right]) if operator == "+" else anything(left, right)


def function(parameters: Sequence[tuple[str, ast.expr]], turn: Callable[[], list[ast.stmt]]) -> ast.expr:
    """Each parameter comes with its default."""
    made = _LazyFunction.__new__(_LazyFunction)
    made.args = ast.arguments(
        [], [ast.arg(name) for name, _ in parameters], None, [], [], None, [d for _, d in parameters]
    )
    made.turn = turn
    return made


def placed(made: _T, node: Node) -> _T:
    """Gives a place to what has just been made of `node`, and to whatever was made up inside it."""
    if not hasattr(made, "lineno"):
        (row, made.col_offset), (end_row, made.end_col_offset) = node.start_point, node.end_point
        made.lineno, made.end_lineno = row + 1, end_row + 1
        for child in () if isinstance(made, _LazyFunction) else ast.iter_child_nodes(made):
            if isinstance(child, ast.expr):
                placed(child, node)
    return made


def anything(*inside: ast.expr) -> ast.expr:
    """An expression whose value is unknown, though what is inside it runs."""
    return ast.Starred(ast.Tuple(list(inside)))


def perhaps(body: Iterable[ast.stmt]) -> ast.stmt:
    return ast.If(anything(), list(body), [])


def assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name)], value)


def require(name: str) -> ast.expr:
    return ast.Call(ast.Name("require"), [ast.Constant(name)], [])


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def text(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def field_text(node: Node, name: str) -> str:
    return text(node.child_by_field_name(name))
