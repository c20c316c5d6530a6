"""The tables and columns that SQLAlchemy, Flask-SQLAlchemy and SQLModel classes map, without importing any."""

import ast
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from gate.readers.python.syntax import collect, dotted, keyword_value, last_name, locate, parse_source, string_of
from policies.model.database.change import Use
from policies.model.database.schema import TableName
from policies.model.source import Location, Text
from policies.patterns import lazy_pattern

_MAY_MAP = lazy_pattern(
    r"Column\(|column\(|Mapped\b|SQLModel|__tablename__|declarative_base|table ?= ?True|Table\(|\.Model\b"
)
_COLUMN_MAKERS = ("Column", "mapped_column")
_TABLE_MAKERS = ("Table", "table")


class _Class(NamedTuple):
    path: str
    node: ast.ClassDef
    members: dict[str, ast.stmt]
    imported: dict[str, str]  # a name in its file, to `module.name`


class _Mapped(NamedTuple):
    name: str
    at: Location
    is_deferred: bool = False


class Models:
    def __init__(self, files: Sequence[Text]) -> None:
        self._classes: dict[str, list[_Class]] = {}
        self._tables: list[tuple[str, ast.Call]] = []
        self._files = files
        for file in files:
            if _MAY_MAP.search(file.value):
                with suppress(SyntaxError, ValueError):
                    self._index(file.at.path, parse_source(file.value))

    def uses(self, tables: Collection[str]) -> Iterator[Use]:
        for path, call in self._tables:
            table = TableName(string_of(call.args[0]).lower(), string_of(keyword_value(call, "schema")).lower())
            columns = [one for one in call.args if isinstance(one, ast.Call) and _is_core_column(one)]
            if table.name in tables and (columns or keyword_value(call, "autoload_with")):
                yield Use(table, "", locate(path, call.args[0]), "a `Table`")
                yield from (
                    Use(table, string_of(one.args[0]).lower(), locate(path, one), "a `Table`") for one in columns
                )
        for found in self._classes.values():
            for model in found:
                yield from self._uses_of(model, tables)

    def _index(self, path: str, tree: ast.Module) -> None:
        nodes = collect([tree])
        imported = {
            name.asname or name.name: f"{statement.module or ''}.{name.name}"
            for statement in nodes[ast.ImportFrom]
            for name in statement.names
        }
        last = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
        for node in (one for one in nodes[ast.ClassDef] if last.get(one.name) is one or one not in tree.body):
            members = {name: statement for statement in node.body if (name := _member_name(statement))}
            self._classes.setdefault(node.name, []).append(_Class(path, node, members, imported))
        for made in nodes[ast.Assign]:  # `Base = declarative_base(cls=Common)` stands for a class
            if isinstance(made.value, ast.Call) and last_name(made.value.func) == "declarative_base":
                above = [one for one in [keyword_value(made.value, "cls")] if one]
                base = ast.copy_location(ast.parse("class _: pass").body[0], made)
                assert isinstance(base, ast.ClassDef)
                base.name, base.bases = dotted(made.targets[0]), above
                self._classes.setdefault(base.name, []).append(_Class(path, base, {}, imported))
        calls = (call for call in nodes[ast.Call] if call.args and last_name(call.func) in _TABLE_MAKERS)
        self._tables += ((path, call) for call in calls)

    def _uses_of(self, model: _Class, tables: Collection[str]) -> Iterator[Use]:
        lineage = self._lineage(model)
        # A class with no table of its own adds its columns to that of the class above it.
        owner, name = next(((one, name) for one in lineage if (name := self._table_of(one, tables))), (model, ""))
        if name not in tables or _is_abstract(model):
            return
        # The columns of a mapped class further up stay in that class's table.
        above = (one for one in self._lineage(owner)[1:] if self._table_of(one, tables))
        elsewhere = {id(part.node) for one in above for part in self._lineage(one)}
        members: dict[str, tuple[str, ast.stmt]] = {}
        for one in reversed([one for one in lineage if id(one.node) not in elsewhere]):
            members |= {attribute: (one.path, statement) for attribute, statement in one.members.items()}
        table, by = TableName(name, _schema(lineage)), f"the model `{model.node.name}`"
        is_sure = not any("__bind_key__" in one.members for one in lineage)
        at = Location(model.path, model.node.lineno, model.node.col_offset + 1)
        yield Use(table, "", at, by, is_sure=is_sure and not self._is_left_over(model))
        excluded = _option(lineage, "__mapper_args__", "exclude_properties")
        unmapped = {string_of(one) for one in getattr(excluded, "elts", ())}
        for attribute, (path, statement) in members.items():
            if (column := _column(path, attribute, statement, _is_sqlmodel(owner))) and column.name not in unmapped:
                yield Use(table, column.name.lower(), column.at, by, is_sure=is_sure, is_deferred=column.is_deferred)

    def _is_left_over(self, model: _Class) -> bool:
        """Nothing imports its file or names it, unlike the models beside it."""

        def is_named(one: _Class) -> bool:
            module = posixpath.basename(one.path).removesuffix(".py")
            pattern = re.compile(rf"\b{one.node.name}\b|(?m:^\s*(?:from|import) .*\b{re.escape(module)}\b)")
            return any(pattern.search(file.value) for file in self._files if file.at.path != one.path)

        folder = posixpath.dirname(model.path)
        every = (one for found in self._classes.values() for one in found if "__tablename__" in one.members)
        return not is_named(model) and any(is_named(one) for one in every if posixpath.dirname(one.path) == folder)

    def _table_of(self, model: _Class, tables: Collection[str]) -> str:
        """Empty for a class that has none of its own."""
        name = model.node.name
        if _is_abstract(model) or "__table__" in model.members:
            return ""
        lineage = self._lineage(model)
        if isinstance(own := model.members.get("__tablename__"), ast.Assign | ast.AnnAssign) and own.value:
            is_none = isinstance(own.value, ast.Constant) and own.value.value is None
            return "" if is_none else string_of(own.value).lower() or "?"
        inherited = [] if name.endswith(("Mixin", "Base")) else lineage[1:]
        makers = (one.members.get("__tablename__") for one in inherited)
        if maker := next((one for one in (own, *makers) if isinstance(one, ast.FunctionDef)), None):
            return _computed_name(maker, name, tables) if model.node.bases and _has_key(lineage) else ""
        if _is_sqlmodel(model):
            return name.lower()
        is_flask = any(dotted(base).endswith(".Model") for one in lineage for base in one.node.bases)
        mixins = [one for one in lineage if one is model or not self._table_of(one, tables)] if is_flask else []
        is_child = len(mixins) < len(lineage)
        if is_flask and _has_key([model] if is_child else mixins):
            return re.sub(r"((?<=[a-z0-9])[A-Z]|(?!^)[A-Z](?=[a-z]))", r"_\1", name).lower().lstrip("_")
        return ""

    def _lineage(self, model: _Class, depth: int = 0) -> list[_Class]:
        """The class, then those above it that the repository defines."""
        bases = (self._resolve(model, base) for base in model.node.bases if depth < 12)
        return [model, *(one for base in bases if base for one in self._lineage(base, depth + 1))]

    def _resolve(self, model: _Class, base: ast.expr) -> _Class | None:
        written = dotted(base.value if isinstance(base, ast.Subscript) else base)
        module, _, name = model.imported.get(written, written).rpartition(".")
        found = [one for one in self._classes.get(name, ()) if one.node is not model.node]
        if written not in model.imported and not module:
            found = [one for one in found if one.path == model.path and one.node.lineno < model.node.lineno] or found
        elif len(found) > 1:
            found = [one for one in found if f"/{module.replace('.', '/')}" in f"/{one.path}"]
        return found[0] if len(found) == 1 else None


def _computed_name(maker: ast.FunctionDef, name: str, tables: Collection[str]) -> str:
    """What a `declared_attr` makes of a class's name: its words, in the singular or the plural."""
    constants = " ".join(str(node.value) for node in collect(maker.body)[ast.Constant])
    endings = ("s", "es") if re.search(r"\be?s\b", constants) or "plural" in ast.dump(maker) else ("",)
    return next((one for one in tables for end in endings if one.replace("_", "") == name.lower() + end), "?")


def _column(path: str, attribute: str, statement: ast.stmt, has_fields: bool) -> _Mapped | None:
    annotation = ast.unparse(statement.annotation) if isinstance(statement, ast.AnnAssign) else ""
    value = getattr(statement, "value", None)
    if isinstance(statement, ast.FunctionDef) and "declared_attr" in " ".join(map(dotted, statement.decorator_list)):
        value = next((one.value for one in statement.body if isinstance(one, ast.Return)), None)
    calls = collect([value])[ast.Call] if isinstance(value, ast.Call) else []
    makers, at = [last_name(call.func) for call in calls], locate(path, statement)
    if attribute.startswith("__") or {"relationship", "Relationship", "query_expression"} & {*makers[:1]}:
        return None
    if made := next((call for call in calls if last_name(call.func) in _COLUMN_MAKERS), None):
        name = string_of(keyword_value(made, "name")) or (string_of(made.args[0]) if made.args else "")
        is_deferred = "deferred" in makers or _is_true(keyword_value(made, "deferred"))
        return _Mapped(name or attribute, at, is_deferred)
    if has_fields and annotation and "ClassVar" not in annotation and not attribute.startswith("_"):
        options = keyword_value(calls[0], "sa_column_kwargs") if calls else None
        return _Mapped(string_of(_entry(options, "name")) or attribute, at)
    return _Mapped(attribute, at) if value is None and re.match(r"'?(?:\w+\.)*Mapped\[", annotation) else None


def _member_name(statement: ast.stmt) -> str:
    if isinstance(statement, ast.Assign):
        return dotted(statement.targets[0])
    if isinstance(statement, ast.AnnAssign):
        return dotted(statement.target)
    return statement.name if isinstance(statement, ast.FunctionDef) else ""


def _schema(lineage: Sequence[_Class]) -> str:
    return string_of(_option(lineage, "__table_args__", "schema")).lower()


def _option(lineage: Sequence[_Class], member: str, key: str) -> ast.expr | None:
    """From the dictionary that a class, or one above it, keeps under that name."""
    statement = next((one.members[member] for one in lineage if member in one.members), None)
    return next(filter(None, (_entry(found, key) for found in collect([statement])[ast.Dict])), None)


def _entry(node: ast.expr | None, key: str) -> ast.expr | None:
    pairs = zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else ()
    return next((value for name, value in pairs if string_of(name) == key), None)


def _has_key(classes: Sequence[_Class]) -> bool:
    return any(re.search(r"primary_key|PrimaryKey", ast.dump(one.node)) for one in classes)


def _is_abstract(model: _Class) -> bool:
    return _is_true(getattr(model.members.get("__abstract__"), "value", None))


def _is_sqlmodel(model: _Class) -> bool:
    return _is_true(keyword_value(model.node, "table"))


def _is_core_column(call: ast.Call) -> bool:
    return last_name(call.func) in ("Column", "column") and bool(call.args and string_of(call.args[0]))


def _is_true(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is True
