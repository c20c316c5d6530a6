"""A module's imports: when each runs, and which of the repository's files it names."""

import ast
import posixpath
import re
from collections.abc import Iterator
from typing import get_args

from gate.readers.python.syntax import blocks, caught, last_name, locate, suppressed
from policies.model.code import Import, ImportedName, When
from policies.model.import_roots import ImportRoots

_ORDER: tuple[When, ...] = get_args(When)
_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}
_EVERYTHING = {"Exception", "BaseException"}
_IMPORTERS = ("import_module", "__import__")
_NAMES_MODULE = r"(\w+(?:\.\w+)*?)(?:\.[A-Z]\w*|:[\w.]+)?"
_IF_AVAILABLE = (
    r"(?i)version_info|\bPY\d|platform|os\.name|windows|find_spec|sys\.modules|hasattr|installed|available|\bha(s|ve)_"
)


def read_imports(path: str, tree: ast.Module, roots: ImportRoots) -> tuple[Import, ...]:
    return tuple(_link(found, roots) for found in _in_block(path, tree.body, "always"))


def _by_name(path: str, statement: ast.stmt, when: When) -> Iterator[Import]:
    """Modules that a text names. `x = importlib.import_module("a.b")` is `import a.b as x`; the rest bind nothing."""
    texts, alias = list[ast.expr](), "<none>"
    match statement:
        case ast.Assign([ast.Name(name)], ast.Call(function, [text])) if last_name(function) in _IMPORTERS:
            texts, alias = [text], name
        case ast.Assign([ast.Name("ROOT_URLCONF")], text):
            texts = [text]
        case ast.Assign([ast.Name("INSTALLED_APPS")], ast.List(items) | ast.Tuple(items)) | ast.AugAssign(
            ast.Name("INSTALLED_APPS"), _, ast.List(items) | ast.Tuple(items)
        ):
            texts = items
        case ast.Assign([ast.Name("urlpatterns")], ast.List(routes)):
            calls = (arg for route in routes if isinstance(route, ast.Call) for arg in route.args)
            includes = (call for call in calls if isinstance(call, ast.Call) and last_name(call.func) == "include")
            texts = [text for call in includes for text in call.args[:1]]
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("uvicorn"), "run"), [text, *_])):
            texts = [text]
    for text in texts:
        # An application may be named by its class: `shop.apps.ShopConfig`.
        if isinstance(text, ast.Constant) and (named := re.fullmatch(_NAMES_MODULE, str(text.value))):
            yield Import(named[1], locate(path, text), when, alias=alias)


def _in_block(path: str, block: list[ast.stmt], when: When) -> Iterator[Import]:
    for statement in block:
        if type(statement) is ast.ImportFrom:
            names = tuple(ImportedName(a.name, a.asname or a.name, locate(path, a)) for a in statement.names)
            yield Import("." * statement.level + (statement.module or ""), locate(path, statement), when, names)
        elif type(statement) is ast.Import:
            yield from (Import(a.name, locate(path, a), when, alias=a.asname) for a in statement.names)
        elif type(statement) in (ast.Assign, ast.AugAssign, ast.Expr):
            yield from _by_name(path, statement, when)
        else:
            for inner in blocks(statement):
                # Most blocks import nothing, so their conditions are looked at only for an import.
                for found in _in_block(path, inner, when):
                    yield found._replace(when=max(found.when, _when(statement, inner), key=_ORDER.index))


def _when(statement: ast.stmt, block: list[ast.stmt]) -> When:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return "function"
        case ast.If(test):
            condition = ast.unparse(test)
            if re.search(r"\b(TYPE_CHECKING|MYPY)\b|^False$", condition):
                return "typing" if (block is statement.body) != condition.startswith("not ") else "always"
            if condition == "__name__ == '__main__'" and block is statement.body:
                return "main"
            return "optional" if re.search(_IF_AVAILABLE, condition) else "condition"
        case ast.Try(handlers=handlers) | ast.TryStar(handlers=handlers):
            return "optional" if any(map(_expects_missing_module, handlers)) else "always"
        case ast.With() | ast.AsyncWith():
            return "optional" if {*suppressed(statement)} & (_IMPORT_ERRORS | _EVERYTHING) else "always"
        case ast.ClassDef():
            return "always"
    return "condition"


def _expects_missing_module(handler: ast.ExceptHandler) -> bool:
    errors = set(caught(handler.type))
    return bool(errors & _IMPORT_ERRORS or (errors & _EVERYTHING and not isinstance(handler.body[-1], ast.Raise)))


def _link(found: Import, roots: ImportRoots) -> Import:
    path, name = found.at.path, found.module.lstrip(".")
    if level := len(found.module) - len(name):
        if level > path.count("/") + 1:
            return found
        root, certain = "/".join(path.split("/")[:-level]), True
    else:
        # A namespace package is no file, so what is imported from it has to show where it is.
        folder = posixpath.dirname(path)
        folders, certain = roots.find(name, folder)
        if found.names and not (folders and roots.file(folders[0], name)):
            folders, certain = roots.find(f"{name}.{found.names[0].name}", folder)
        if not folders or (roots.file(folders[0], name) == path and not path.endswith("__init__.py")):
            return found
        root = folders[0]
    parts = name.split(".")
    on_the_way = [roots.file(root, ".".join(parts[: count + 1])) for count in range(len(parts))]
    names = found.names
    if not on_the_way[-1] or on_the_way[-1].endswith("__init__.py"):
        names = tuple(each._replace(path=roots.file(root, f"{name}.{each.name}".lstrip("."))) for each in names)
    paths = tuple(filter(None, (*on_the_way, *(each.path for each in names))))
    return Import(found.module, found.at, found.when, names, found.alias, on_the_way[-1], paths, root, certain)
