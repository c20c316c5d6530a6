"""setup.cfg, and what setup.py says in literals."""

import ast
import re

from gate.readers.packages.gathering import Gathering
from gate.readers.packages.requirement import is_for_development, parse_requirement
from gate.readers.packages.requirements_file import read_requirements
from gate.readers.python.syntax import locate, parse
from policies.model.files import join
from policies.model.packages import UNREADABLE, normalise
from policies.model.source import Location, Text, Value


def read_setup_cfg(into: Gathering, path: str) -> None:
    import configparser

    text = into.reading.text(path)
    if not text or "[options" not in text.value:
        return  # only the settings of other tools
    config = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#",))
    try:
        config.read_string(text.value)
    except configparser.Error as error:
        at = Location(path, getattr(error, "lineno", None) or getattr(error, "errors", [(1,)])[0][0])
        into.refuse("setuptools cannot read this line", "Give each option once, as `name = value` in a section.", at)
        return
    into.reading.count("requirements", path)
    into.name = into.name or normalise(config.get("metadata", "name", fallback=""))
    _read_cfg_list(into, text, config.get("options", "install_requires", fallback=""), dev=False)
    if config.has_section("options.extras_require"):
        for extra, value in config.items("options.extras_require"):
            _read_cfg_list(into, text, value, is_for_development(extra))
    for script in config.get("options.entry_points", "console_scripts", fallback="").splitlines():
        _add_script(into, script, _find(text, script))


def _read_cfg_list(into: Gathering, text: Text, value: str, dev: bool) -> None:
    if value.startswith("file:"):
        for name in value.removeprefix("file:").split(","):
            if (path := join(into.folder, name.strip())) and into.reading.index.is_file(path):
                read_requirements(into, path, dev, given_to_pip=True)
        return
    for item in filter(None, map(str.strip, value.split("\n" if "\n" in value else ";"))):
        _declare(into, item, _find(text, item), dev)


def _find(text: Text, written: str) -> Location:
    return text.locate(max(text.value.find(written, text.value.find("[options")), 0), len(written))


def read_setup_py(into: Gathering, path: str) -> None:
    text = into.reading.text(path)
    if not text or not re.search("setuptools|distutils|skbuild", text.value):
        return  # an ordinary module of that name
    if not (tree := parse(into.reading, path)):
        into.lose_sight(Location(path), UNREADABLE)
        return
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    call = next((node for node in calls if ast.unparse(node.func).rpartition(".")[2] == "setup"), None)
    if not call:
        return
    into.reading.count("requirements", path)
    script = _SetupScript(into, path, tree)
    for keyword in call.keywords:
        value = script.follow(keyword.value)
        if keyword.arg == "name" and isinstance(value, ast.Constant):
            into.name = into.name or normalise(str(value.value))
        elif keyword.arg in ("install_requires", "extras_require", None):
            script.declare(value, dev=False)
        elif keyword.arg == "entry_points":
            script.add_scripts(value)


class _SetupScript:
    def __init__(self, into: Gathering, path: str, tree: ast.Module) -> None:
        self.into, self.path, self.tree = into, path, tree

    def follow(self, node: ast.expr) -> ast.expr:
        """The value of a variable that is set once and never changed."""
        if not isinstance(node, ast.Name):
            return node
        values = [
            statement.value
            for statement in self.tree.body
            if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == node.id
        ]
        changes = re.findall(rf"(?m)^\s*{node.id}(?:\.|\[| \+?= )", ast.unparse(self.tree))
        return values[0] if len(values) == len(changes) == 1 and not isinstance(values[0], ast.Name) else node

    def declare(self, node: ast.expr, dev: bool) -> None:
        match self.follow(node):
            case ast.Constant(str(lines)) as constant:
                for line in filter(None, map(str.strip, lines.splitlines())):
                    _declare(self.into, line, locate(self.path, constant), dev)
            case ast.List(items) | ast.Tuple(items):
                for item in items:
                    self.declare(item, dev)
            case ast.BinOp(left, ast.Add(), right):
                self.declare(left, dev)
                self.declare(right, dev)
            case ast.Dict(keys, values):
                for key, value in zip(keys, values, strict=True):
                    self.declare(value, dev or bool(key and is_for_development(ast.unparse(key))))
            case computed:
                # Most such scripts read the requirements files beside them, which are read already.
                if not dev and not (self.into.seen and re.search(r"requirements\S*\.(txt|in)", ast.unparse(self.tree))):
                    self.into.lose_sight(locate(self.path, computed), "computes its dependencies")

    def add_scripts(self, node: ast.expr) -> None:
        for constant in ast.walk(node):
            if isinstance(constant, ast.Constant) and isinstance(constant.value, str):
                for line in constant.value.splitlines():
                    _add_script(self.into, line, locate(self.path, constant))


def _declare(into: Gathering, text: str, at: Location, dev: bool) -> None:
    """setuptools allows comments and interpolation here, so what does not parse is unknown and not a fault."""
    if requirement := parse_requirement(text.partition(" #")[0], at, dev):
        into.declared.append(requirement)
    elif not dev and not text.startswith("#"):
        into.lose_sight(at, UNREADABLE)


def _add_script(into: Gathering, line: str, at: Location) -> None:
    name, _, target = line.partition("=")
    if ":" in target:
        into.scripts[name.strip()] = Value(target.strip(), at)
