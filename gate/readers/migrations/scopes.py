"""Names and their values. A module's are worked out only when they are asked for."""

import ast
import posixpath
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from gate.readers.migrations.values import OPAQUE, Function, Term
from gate.readers.python.syntax import blocks, dotted, parse_source
from gate.readers.reading import Reading
from policies.model.files import parents
from policies.model.source import Text

LIBRARIES = frozenset(
    {"alembic", "sqlalchemy", "sqlalchemy_utils", "sqlmodel", "flask_sqlalchemy", *sys.stdlib_module_names}
)
MUTATORS = ("append", "extend", "insert", "update", "add", "remove", "pop", "clear", "sort", "reverse", "setdefault")


class Scope:
    def __init__(self, module: "Module", outer: "Scope | None" = None) -> None:
        self.module, self.outer = module, outer
        self.names: dict[str, Any] = {}


class Module:
    def __init__(self, text: Text, tree: ast.Module) -> None:
        self.text, self.path, self.tree = text, text.at.path, tree
        self.scope = Scope(self)
        self.has_star_import = False
        self.bindings: dict[str, ast.stmt | None] = {}  # None where the value depends on how the module runs
        self._note_bindings(tree.body, is_sure=True)

    def _note_bindings(self, statements: list[ast.stmt], is_sure: bool) -> None:
        for statement in statements:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                for name, _ in imported(statement, self.path):
                    self.has_star_import |= name == "*"
                    self.bindings[name] = statement
            elif isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                is_only = is_sure or statement.name not in self.bindings
                self.bindings[statement.name] = statement if is_only else None
            elif isinstance(statement, ast.Assign) or (isinstance(statement, ast.AnnAssign) and statement.value):
                for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                    if isinstance(target, ast.Subscript):
                        self.bindings[dotted(target.value)] = None
                    self.bindings |= dict.fromkeys(bound_names(target), statement if is_sure else None)
            elif isinstance(statement, ast.AugAssign):
                self.bindings[dotted(statement.target)] = None
            elif isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
                owner, _, method = dotted(statement.value.func).rpartition(".")
                if method in MUTATORS and isinstance(self.bindings.get(owner), ast.Assign | ast.AnnAssign):
                    self.bindings[owner] = None
            else:
                for block in blocks(statement):
                    self._note_bindings(block, is_sure=False)


class Modules:
    """The repository's own modules, for the helpers and constants that revisions import."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self._by_path: dict[str, Module | None] = {}
        self._paths: dict[tuple[str, str], str | None] = {}

    def named(self, name: str, importer: str) -> Module | None:
        if (key := (name, posixpath.dirname(importer))) not in self._paths:
            self._paths[key] = self._path_of(name, importer)
        return self.at(path) if (path := self._paths[key]) else None

    def at(self, path: str) -> Module | None:
        if path not in self._by_path:
            self._by_path[path] = parse_module(text) if (text := self.reading.peek(path)) else None
        return self._by_path[path]

    @cached_property
    def flask_migrate_sources(self) -> list[str]:
        """The calls that may give options to Flask-Migrate."""
        texts = (self.reading.peek(path) for path in self.reading.find("deployed") if path.endswith(".py"))
        sources = (text.value for text in texts if text and "igrate" in text.value)
        return [
            call for one in sources for call in re.findall(r"(?i)\bmigrate(?:\.init_app)?\((?:[^()]|\([^()]*\))*", one)
        ]

    def _path_of(self, name: str, importer: str) -> str | None:
        if name.partition(".")[0] in LIBRARIES and "." not in name:
            return None
        stem = name.replace(".", "/")
        roots = (posixpath.join(folder, inner) for folder in parents(importer) for inner in ("", "src"))
        paths = (posixpath.join(root, stem + ending) for root in roots for ending in (".py", "/__init__.py"))
        return next(filter(self.reading.index.is_file, paths), None)


def parse_module(text: Text) -> Module | None:
    try:
        return Module(text, parse_source(text.value))
    except (SyntaxError, ValueError, RecursionError):
        return None


def imported(statement: ast.Import | ast.ImportFrom, importer: str) -> Iterator[tuple[str, Term]]:
    if isinstance(statement, ast.Import):
        for alias in statement.names:
            first = alias.name.partition(".")[0]
            yield alias.asname or first, Term(alias.name if alias.asname else first)
        return
    package = importer.split("/")[: -statement.level] if statement.level else []
    for alias in statement.names:
        yield alias.asname or alias.name, Term(".".join(filter(None, [*package, statement.module, alias.name])))


def bound_names(target: ast.expr) -> list[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return [name for item in target.elts for name in bound_names(item)]
    if isinstance(target, ast.Starred):
        return bound_names(target.value)
    return [target.id] if isinstance(target, ast.Name) else []


def assign(target: ast.expr, value: Any, scope: Scope) -> None:
    if isinstance(target, ast.Name):
        scope.names[target.id] = value
    elif isinstance(target, ast.Tuple | ast.List):
        fits = isinstance(value, list | tuple) and len(value) == len(target.elts)
        for position, item in enumerate(target.elts):
            assign(item, value[position] if fits else OPAQUE, scope)
    else:
        scope.names |= dict.fromkeys(bound_names(target), OPAQUE)


def scope_of_call(function: Function, args: list[Any], keywords: dict[str, Any], defaults: dict[str, Any]) -> Scope:
    scope, declared = Scope(function.scope.module, function.scope), function.node.args
    positional = [one.arg for one in (*declared.posonlyargs, *declared.args)]
    named = [*positional, *(one.arg for one in declared.kwonlyargs)]
    scope.names = dict.fromkeys(named, OPAQUE) | ({} if "**" in keywords else defaults)
    scope.names |= dict(zip(positional, args, strict=False)) | {key: keywords[key] for key in named if key in keywords}
    if declared.vararg:
        scope.names[declared.vararg.arg] = tuple(args[len(positional) :])
    if declared.kwarg:
        scope.names[declared.kwarg.arg] = {key: value for key, value in keywords.items() if key not in named}
    return scope
