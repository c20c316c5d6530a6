"""Reads the checked modules, and those that they import."""

import ast
import re
from functools import cache

from gate.readers.python.functions import read_functions
from gate.readers.python.imports import read_imports
from gate.readers.python.names import Names
from gate.readers.python.syntax import check_compiles, parse_source, report
from gate.readers.reading import Reading
from policies.model.code import Code, Function, Module
from policies.model.import_roots import ImportRoots
from policies.model.package_table import core_name, providers
from policies.model.packages import normalise
from policies.model.repository import Model


def read_code(reading: Reading, model: Model, paths: list[str]) -> Code:
    roots, modules = _roots(model), {}
    checked, waiting = frozenset(paths), list(paths)
    seen = set(paths)
    for path in waiting:
        with reading.guard(path):
            if module := _read_module(reading, path, roots, path in checked):
                modules[path] = module
                new = {imported for found in module.imports for imported in found.paths} - seen
                seen |= new
                waiting += sorted(new)
    return Code(modules, roots)


def _roots(model: Model) -> ImportRoots:
    projects = [found for found in model.packages if found.kind == "project"]
    own = {project.name for project in projects}
    declared = {requirement.name for found in model.packages for requirement in (*found.declared, *found.locked)} - own
    declared |= set(map(core_name, declared))
    # `acme-billing` may share the namespace `acme` with the repository's code.
    namespaces = {name.partition("-")[0] for name in declared}

    @cache
    def is_package_name(name: str) -> bool:
        if normalise(name) in own:
            return False
        is_namespace = name in namespaces and not any(roots.file(root, name) for root in roots.holders(name))
        return is_namespace or normalise(name) in declared or bool(providers(name))

    roots = ImportRoots(model.files.paths, [project.folder for project in projects], is_package_name)
    return roots


def _read_module(reading: Reading, path: str, roots: ImportRoots, checked: bool) -> Module | None:
    if not (text := reading.source(path)):
        return None
    source = text.value
    try:
        tree = parse_source(source)
        if checked:
            check_compiles(tree)
    except SyntaxError as error:
        if checked:
            report(reading, path, source, error)
        return None
    if checked:
        reading.count("modules", path)
    imports = read_imports(path, tree, roots)
    names = Names(path, source, imports)
    functions: list[Function] = []
    for definition, nodes, owner in names.read_top_level(tree.body):
        assert isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef)
        functions += read_functions(path, definition, nodes, owner, imports)
    functions = [each if each.name in names.mentioned else each._replace(is_used_here=False) for each in functions]
    top_level, unbound = names.top_level(), names.unbound()
    if unbound:  # the author may know better: a host such as a notebook or a build tool can supply names
        lines = source.split("\n")
        unbound = () if re.search(r"(?m)^# *(?:flake8|ruff): *noqa(?:$|.*F821)", source) else unbound
        unbound = tuple(name for name in unbound if not re.search("noqa|ignore|undefined", lines[name.at.line - 1]))
    main = next((node for node in tree.body if unbound and _is_main_block(node)), None)
    is_script = source.startswith("#!") or "__main__" in source
    own_packages = "# /// script" in source or ('"pip"' in source and '"install"' in source)
    dynamic = names.dynamic or "__getattr__" in top_level
    return Module(
        path,
        imports,
        top_level,
        dynamic,
        names.uses(),
        unbound,
        frozenset(names.injected),
        tuple(functions),
        is_script,
        checked,
        own_packages,
        range(main.lineno, (main.end_lineno or 0) + 1) if main else range(0),
    )


def _is_main_block(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
