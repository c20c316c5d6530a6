"""The names that a module binds, and those that it takes for granted."""

import ast
import builtins
import re
from collections.abc import Iterable, Iterator, Sequence

from gate.readers.python.syntax import Nodes, blocks, caught, collect, dotted, last_name, locate, suppressed
from policies.model.code import Import, Use
from policies.model.source import Value

# gettext installs `_` and its like. The others belong to some versions, platforms or hosts only.
_BUILTINS = {
    *vars(builtins),
    *("_", "gettext", "ngettext", "pgettext"),
    *("__import__", "__build_class__", "__class__", "exit", "quit", "help", "reveal_type", "get_ipython"),
    *("WindowsError", "PythonFinalizationError", "ImportCycleError", "frozendict", "sentinel"),
}
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_PROBES = r"AttributeError|NameError|hasattr|getattr|version_info|PY[23]"
_DYNAMIC = (
    "globals()",
    "sys.modules",
    "__path__",
    "global_enum",
    "split_settings",
    "DjangoDynaconf",
    "lazy_loader",
    "pghistory",
)


class Names:
    """A name that a function binds anywhere counts as bound in all of it, nested functions included."""

    def __init__(self, path: str, source: str, imports: Sequence[Import]) -> None:
        self.path, self._imports = path, imports
        self._may_probe = any(sign in source for sign in ("AttributeError", "NameError", "attr(", "version_", "PY"))
        self._modules = _bound_modules(imports)
        self._imported: set[str] = set()
        self.dynamic = any(sign in source for sign in _DYNAMIC)
        self.injected: set[str] = set()
        self.mentioned: set[str] = set()
        self._assigned: set[str] = set()
        self._uses: list[tuple[str, Use]] = []
        self._called: list[ast.Name] = []
        self._tolerant: list[range] = []

    def read_top_level(self, block: list[ast.stmt]) -> Iterator[tuple[ast.stmt, Nodes, ast.ClassDef | None]]:
        """Reads each statement, and hands on each function with its nodes and its class."""
        for statement in block:
            if isinstance(statement, _DEFINITIONS):
                self._assigned.add(statement.name)
                yield from self._read_definition(statement, None, set())
            elif isinstance(statement, ast.Import | ast.ImportFrom):
                self._imported.update(_imported(statement.names))
            else:
                nodes = collect(_header(statement))
                self._assigned |= _bound(nodes)
                self._read(nodes, set())
                self._note_tolerance([statement])
                self.dynamic |= any(dotted(call.func) in ("exec", "locals", "vars") for call in nodes[ast.Call])
                for inner in blocks(statement):
                    yield from self.read_top_level(inner)

    def top_level(self) -> frozenset[str]:
        # `from . import x` in a package's own `__init__.py` shows nothing about `x`.
        names = (name for found in self._imports if found.path == self.path for name in found.names)
        own = {name.bound for name in names if name.bound == name.name}
        return frozenset(self._assigned | (self._imported - own))

    def uses(self) -> tuple[Use, ...]:
        return tuple(
            use
            for alias, use in self._uses
            if alias not in self._assigned and (use.assigns or not self._is_tolerated(use.at.line))
        )

    def unbound(self) -> tuple[Value, ...]:
        first: dict[str, ast.Name] = {}
        for name in self._called:
            if name.id not in self._imported and name.id not in self._assigned and not self._is_tolerated(name.lineno):
                first.setdefault(name.id, name)
        return tuple(Value(name.id, locate(self.path, name)) for name in first.values())

    def _read_definition(
        self, statement: ast.stmt, owner: ast.ClassDef | None, members: set[str]
    ) -> Iterator[tuple[ast.stmt, Nodes, ast.ClassDef | None]]:
        if isinstance(statement, ast.ClassDef):
            self._read(collect([*statement.decorator_list, *statement.bases, *statement.keywords]), members)
            plain = collect(inner for inner in statement.body if not isinstance(inner, _DEFINITIONS))
            definitions = [inner for inner in statement.body if isinstance(inner, _DEFINITIONS)]
            members = _bound(plain) | set(_imported(plain[ast.alias])) | {inner.name for inner in definitions}
            self._read(plain, members)
            for inner in definitions:
                yield from self._read_definition(inner, statement, members)
        elif isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            nodes = collect(statement.body)
            self.mentioned.update([statement.name] if statement.decorator_list or owner else ())
            header = collect([*statement.decorator_list, statement.args, statement.returns])
            parameters = _bound(header) | {each.name for each in getattr(statement, "type_params", ())}
            self._read(header, members | parameters)
            self._read(nodes, _bound(nodes) | parameters)
            self._assigned.update(name for declared in nodes[ast.Global] for name in declared.names)
            yield statement, nodes, owner

    def _read(self, nodes: Nodes, local: set[str]) -> None:
        imported = set(_imported(nodes[ast.alias]))
        for call in nodes[ast.Call]:
            target = call.func
            while type(target) is ast.Attribute:
                target = target.value
            if type(target) is not ast.Name:
                continue
            if target.id == "setattr" and len(call.args) > 1 and isinstance(call.args[1], ast.Constant):
                self.injected.add(str(call.args[1].value))
            if target.id == "setattr" and call.args and dotted(call.args[0]) in self._modules:
                self._use(dotted(call.args[0]) + ".*", call, assigns=True)
            elif target.id not in local and target.id not in _BUILTINS and target.id not in imported:
                self._called.append(target)
        self.mentioned.update([name.id for name in nodes[ast.Name]])
        for attribute in nodes[ast.Attribute]:
            target = attribute.value
            if type(attribute.ctx) is ast.Store and dotted(target) not in ("self", "cls"):
                self.injected.add(attribute.attr)
            while type(target) is ast.Attribute:
                target = target.value
            if type(target) is ast.Name and target.id in self._modules and target.id not in local:
                self._use(dotted(attribute), attribute, assigns=type(attribute.ctx) is ast.Store)
        self._note_tolerance(nodes[ast.Try] + nodes[ast.With] + nodes[ast.If] if self._may_probe else ())

    def _use(self, name: str, node: ast.expr, assigns: bool) -> None:
        alias, *attributes = name.split(".")
        root, parts = self._modules[alias]
        self._uses.append((alias, Use(root, (*parts, *attributes), locate(self.path, node), assigns)))

    def _note_tolerance(self, statements: Iterable[ast.stmt]) -> None:
        """Code that is ready for a name to be missing."""
        for statement in statements:
            if isinstance(statement, ast.Try):
                signs = [name for handler in statement.handlers for name in caught(handler.type)]
            elif isinstance(statement, ast.With):
                signs = suppressed(statement)
            else:
                test = collect([getattr(statement, "test", None)])
                signs = [last_name(node) for node in test[ast.Name] + test[ast.Attribute]]
            if any(re.fullmatch(_PROBES, sign) for sign in signs):
                self._tolerant.append(range(statement.lineno, (statement.end_lineno or 0) + 1))

    def _is_tolerated(self, line: int) -> bool:
        return any(line in lines for lines in self._tolerant)


def _header(statement: ast.stmt) -> Iterable[ast.AST | None]:
    """A statement without the blocks inside it."""
    match statement:
        case ast.If(test) | ast.While(test):
            return [test]
        case ast.For(target, items) | ast.AsyncFor(target, items):
            return [target, items]
        case ast.With(entered) | ast.AsyncWith(entered):
            return entered
        case ast.Try(handlers=handlers) | ast.TryStar(handlers=handlers):
            return [ast.ExceptHandler(handler.type, handler.name, []) for handler in handlers]
        case ast.Match(subject, cases):
            return [subject, *(part for case in cases for part in (case.pattern, case.guard))]
    return [statement]


def _bound(nodes: Nodes) -> set[str]:
    bound = {name.id for name in nodes[ast.Name] if type(name.ctx) is not ast.Load}
    bound.update(parameter.arg for parameter in nodes[ast.arg])
    for kind in (*_DEFINITIONS, ast.ExceptHandler, ast.MatchAs, ast.MatchStar):
        if kind in nodes:
            bound.update(node.name for node in nodes[kind])
    if ast.MatchMapping in nodes:
        bound.update(node.rest for node in nodes[ast.MatchMapping])
    return bound - {None}


def _imported(aliases: Iterable[ast.alias]) -> Iterator[str]:
    return (alias.asname or alias.name.partition(".")[0] for alias in aliases)


def _bound_modules(imports: Sequence[Import]) -> dict[str, tuple[str, tuple[str, ...]]]:
    """The names that stand for one module of the repository and nothing else, each with its root and parts."""
    meanings: dict[str, set[tuple[str, tuple[str, ...]] | None]] = {}
    for found in imports:
        root = found.root if found.certain and found.when != "optional" else None
        for name in found.names:
            is_module = root is not None and name.path
            meanings.setdefault(name.bound, set()).add((root or "", (*found.parts, name.name)) if is_module else None)
        if not found.names:
            parts = found.parts if found.alias else found.parts[:1]
            meanings.setdefault(found.alias or parts[0], set()).add(None if root is None else (root, parts))
    return {name: only for name, (only, *others) in meanings.items() if only and not others}
