"""Whether two texts of a revision do the same on the way up."""

import ast
import re
from collections import Counter
from collections.abc import Iterable

from gate.readers.python.syntax import collect, parse_source
from policies.model.database.migration import Operation, Revision
from policies.model.source import UNKNOWN, Location
from policies.patterns import lazy_pattern

_SQL_TOKEN = lazy_pattern(r"""--.*|/\*(?s:.*?)\*/|('[^']*'|"[^"]*"|\w+|[^\s;])""")
_IS_SQL = lazy_pattern(r"(?is)(?:\s|--[^\n]*)*+(?:select|insert|update|delete|create|alter|drop|with|do|set)\s")


def same_upgrade(old: Revision, old_text: str, now: Revision, now_text: str) -> bool:
    if now.at.path.endswith(".sql"):
        return _effects(old.operations) == _effects(now.operations)
    try:
        before, after = _upgrade(old_text), _upgrade(now_text)
    except (SyntaxError, ValueError):
        return True  # a file that did not parse was never applied, and one that does not is reported as such
    if list(map(ast.dump, before)) == list(map(ast.dump, after)):
        return True
    # Another spelling, as with a renamed variable. An operation does not hold every value, so those are compared too.
    is_read = not any(one.kind == "unknown" or UNKNOWN in one.sql for one in (*old.operations, *now.operations))
    return is_read and _effects(old.operations) == _effects(now.operations) and _values(before) == _values(after)


def _effects(operations: Iterable[Operation]) -> list[Operation]:
    def plain(sql: str) -> str:
        return " ".join(_sql_words(sql))

    return [
        one._replace(at=Location(""), sql=plain(one.sql), where=plain(one.where), type=plain(one.type))
        for one in operations
    ]


def _sql_words(sql: str) -> list[str]:
    return [word if word[0] in "'\"" else word.lower() for word in _SQL_TOKEN.findall(sql) if word]


def _values(code: list[ast.AST]) -> Counter[str]:
    return Counter(repr(node.value) for node in collect(code)[ast.Constant])


def _upgrade(source: str) -> list[ast.AST]:
    """`upgrade`, and what it draws on from its own file, in a form that leaves out how it is written."""
    tree = parse_source(source)
    imported = {
        (name.asname or name.name).partition(".")[0]: name.name
        for kind in (ast.Import, ast.ImportFrom)
        for statement in collect([tree])[kind]
        for name in statement.names
    }
    makers: dict[str, list[ast.stmt]] = {}
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            makers.setdefault(statement.name, []).append(statement)
        else:
            for name in {one.id for one in collect([statement])[ast.Name] if isinstance(one.ctx, ast.Store)}:
                makers.setdefault(name, []).append(statement)
    names = sorted(name for name in makers if re.match(r"upgrade(?:_|$)", name))
    for name in names:
        used = {one.id for one in collect(makers[name])[ast.Name]}
        names += sorted(used.intersection(makers).difference(names))
    statements = dict.fromkeys(statement for name in sorted(names) for statement in makers[name])
    return [plain for statement in statements if (plain := _Plain(imported).visit(statement))]


class _Plain(ast.NodeTransformer):
    def __init__(self, imported: dict[str, str]) -> None:
        self._imported = imported

    def visit(self, node: ast.AST) -> ast.AST | None:
        if isinstance(node, ast.Import | ast.ImportFrom | ast.Pass):
            return None
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return None
        if isinstance(node, ast.AnnAssign):
            return node.value and self.visit(ast.Assign([node.target], node.value))
        # `sa.Text`, `sqlalchemy.types.Text` and an imported `Text` are one.
        if isinstance(node, ast.Attribute) and self._is_imported(node.value):
            return ast.Name(node.attr, ast.Load())
        if isinstance(node, ast.Name):
            return ast.Name(self._imported.get(node.id, node.id), ast.Load())
        if isinstance(node, ast.Constant):
            is_sql = isinstance(node.value, str) and _IS_SQL.match(node.value)
            return ast.Constant(" ".join(_sql_words(str(node.value))) if is_sql else node.value)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
        self.generic_visit(node)
        if isinstance(node, ast.JoinedStr) and len(node.values) == 1 and isinstance(node.values[0], ast.Constant):
            return node.values[0]
        return _plain_call(node) if isinstance(node, ast.Call) else node

    def _is_imported(self, node: ast.expr) -> bool:
        while isinstance(node, ast.Attribute):
            node = node.value
        return isinstance(node, ast.Name) and node.id in self._imported


def _plain_call(call: ast.Call) -> ast.expr:
    name = call.func.id if isinstance(call.func, ast.Name) else ""
    call.keywords.sort(key=lambda word: word.arg or "")
    if name == "cast" and len(call.args) == 2 and isinstance(call.args[0], ast.Subscript):  # typing's
        return call.args[1]
    if name == "text" and len(call.args) == 1:
        return call.args[0]
    return call.func if name[:1].isupper() and not call.args and not call.keywords else call
