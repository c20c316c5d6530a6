"""Reads each module, and ties its imports to the repository's files."""

import ast
import posixpath

from gate.readers.python.syntax import locate, parse
from gate.readers.reading import Reading
from policies.model.code import Code, Import, ImportedName, Module, When
from policies.model.import_roots import ImportRoots
from policies.model.repository import Model


def read_code(reading: Reading, model: Model, paths: list[str]) -> Code:
    roots, modules = ImportRoots(model.files.paths), {}
    for path in paths:
        with reading.guard(path):
            if tree := parse(reading, path):
                modules[path] = Module(
                    path, tuple(_link(roots, path, found) for found in _imports(path, tree, "always"))
                )
    return Code(modules, roots)


def _imports(path: str, node: ast.AST, when: When) -> list[Import]:
    if isinstance(node, ast.Import):
        return [Import(alias.name, locate(path, alias), when, alias=alias.asname) for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        names = tuple(ImportedName(a.name, a.asname or a.name, locate(path, a)) for a in node.names)
        return [Import("." * node.level + (node.module or ""), locate(path, node), when, names)]
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        when = "function"
    elif when == "always" and isinstance(node, ast.If | ast.Try):
        when = "condition"
    return [found for child in ast.iter_child_nodes(node) for found in _imports(path, child, when)]


def _link(roots: ImportRoots, path: str, found: Import) -> Import:
    name = found.module.lstrip(".")
    root: str | None = roots.root(name, posixpath.dirname(path))
    if level := len(found.module) - len(name):
        root = "/".join(path.split("/")[:-level])
    if root is None:
        return found
    parts = name.split(".")
    names = tuple(n._replace(path=roots.file(root, f"{name}.{n.name}".lstrip("."))) for n in found.names)
    on_the_way = [roots.file(root, ".".join(parts[: count + 1])) for count in range(len(parts))]
    paths = tuple(filter(None, (*on_the_way, *(n.path for n in names))))
    return found._replace(names=names, path=on_the_way[-1], paths=paths)
