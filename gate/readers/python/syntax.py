"""A Python file's syntax tree."""

import ast
import warnings

from gate.readers.reading import Reading
from policies.model.source import Location


def parse(reading: Reading, path: str) -> ast.Module | None:
    """The tree of a file of `model.code.modules`. Trees are large, so none is kept: ask only for those you need."""
    text = reading.text(path)
    if text is None:
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text.value)
        except (SyntaxError, ValueError):
            return None


def locate(path: str, node: ast.expr | ast.stmt | ast.alias | ast.ExceptHandler) -> Location:
    on_one_line = node.end_lineno == node.lineno and node.end_col_offset
    return Location(path, node.lineno, node.col_offset + 1, on_one_line - node.col_offset if on_one_line else 0)
