"""What env.py says about how revisions are run."""

import ast
import posixpath
import re
from typing import Any

from gate.readers.migrations.configs import Config
from gate.readers.migrations.scopes import Module, Modules
from gate.readers.migrations.values import OPAQUE, is_known, truth
from gate.readers.python.syntax import collect, dotted, keyword_value, last_name, string_of
from policies.model.database.migration import History
from policies.model.database.schema import TableName
from policies.patterns import lazy_pattern

_OWN_VERSION_COLUMN = lazy_pattern(
    r"(?i)version_table_impl|version_num_length|\bversion_num\b[\"'`\s,]+(?:set data )?(?:type\b|type_|existing_type"
    r"|varchar|nvarchar|text\b|character|(?:\w+\.)*(?:String|Unicode|VARCHAR|Text)\b)|\.version_num\.type\b"
)


def makes_own_version_column(source: str) -> bool:
    return "version_" in source and bool(_OWN_VERSION_COLUMN.search(source))


def with_env_settings(history: History, config: Config, modules: Modules) -> History:
    module = modules.at(posixpath.join(history.folder, "env.py"))
    calls = _configure_calls(module) if module else []
    if not module or not calls:  # it leaves the work to other code
        return history._replace(is_version_table_known=False, transaction_per_migration=None)
    code = ast.unparse(module.tree)  # without its comments
    is_flask = bool(re.search(r"""extensions(?:\[|\.get\()["']migrate["']""", code))
    given = _Options(module, calls, config, modules, is_flask)
    name, schema = given.of("version_table", "alembic_version"), given.of("version_table_schema", None)
    is_named, has_schema = isinstance(name, str) and is_known(name), isinstance(schema, str) and is_known(schema)
    return history._replace(
        is_flask=is_flask,
        version_table=TableName(name if is_named else "alembic_version", schema if has_schema else ""),
        is_version_table_known=is_named and (has_schema or schema is None),
        longest_id=None if makes_own_version_column(code) else history.longest_id,
        transaction_per_migration=truth(given.of("transaction_per_migration", False)),
        is_autocommit=bool(re.search(r"""["']AUTOCOMMIT["']|\bautocommit["']?\s*[=:]\s*True""", code)),
        render_as_batch=given.of("render_as_batch", is_flask) is True,
    )


class _Options:
    """The arguments of `context.configure`, where every call for a live connection agrees on them."""

    def __init__(self, module: Module, calls: list[ast.Call], config: Config, modules: Modules, is_flask: bool) -> None:
        self._module, self._calls, self._config, self._modules = module, calls, config, modules
        self._is_flask = is_flask

    def of(self, name: str, default: Any) -> Any:
        values = [self._in_call(call, name, default) for call in self._calls]
        return values[0] if all(value == values[0] for value in values) else OPAQUE

    def _in_call(self, call: ast.Call, name: str, default: Any) -> Any:
        if given := keyword_value(call, name):
            return self._value(given)
        spread = [keyword.value for keyword in call.keywords if keyword.arg is None]
        if not spread:
            return default
        if written := _entries_named(self._module, name):
            return self._value(written[0]) if len(written) == 1 else OPAQUE
        if self._is_flask:  # the application gives them to `Migrate(...)`
            return OPAQUE if _is_given_to_flask_migrate(self._modules, name) else default
        is_local = all(isinstance(one, ast.Name) and not _is_imported(self._module, one.id) for one in spread)
        return default if is_local else OPAQUE

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Call(args=[ast.Constant(value=str(option)), *rest]) if last_name(node.func) == "get_main_option":
                return self._config.options.get(option) or (self._value(rest[0]) if rest else None)
            case ast.Name() if _is_local(self._module, node.id):
                return OPAQUE
            case ast.Name() if isinstance(bound := self._module.bindings.get(node.id), ast.Assign):
                if isinstance(bound.value, ast.Call) and last_name(bound.value.func) == "get_main_option":
                    return self._value(bound.value)
        from gate.readers.migrations.walker import Walker

        return Walker(self._modules, self._module, None).constant(node)


def _configure_calls(module: Module) -> list[ast.Call]:
    calls = [
        call
        for call in collect([module.tree])[ast.Call]
        if re.search(r"(?i)(?:context|ctx|env)\.configure$", dotted(call.func))
    ]
    online = [call for call in calls if call.args or keyword_value(call, "connection")]
    return online or calls


def _entries_named(module: Module, name: str) -> list[ast.expr]:
    """The values of `{"name": ...}`, `dict(name=...)` and `options["name"] = ...`."""
    nodes = collect([module.tree])
    pairs = [pair for node in nodes[ast.Dict] for pair in zip(node.keys, node.values, strict=True)]
    pairs += [(one.targets[0].slice, one.value) for one in nodes[ast.Assign] if type(one.targets[0]) is ast.Subscript]
    pairs += [call.args for call in nodes[ast.Call] if last_name(call.func) == "setdefault" and len(call.args) == 2]
    keywords = (one for call in nodes[ast.Call] if last_name(call.func) != "configure" for one in call.keywords)
    entries = [value for key, value in pairs if string_of(key) == name]
    return entries + [keyword.value for keyword in keywords if keyword.arg == name]


def _is_local(module: Module, name: str) -> bool:
    nodes = collect(one for one in module.tree.body if isinstance(one, ast.FunctionDef | ast.AsyncFunctionDef))
    stored = (one.id for one in nodes[ast.Name] if isinstance(one.ctx, ast.Store))
    return name in stored or any(one.arg == name for one in nodes[ast.arg])


def _is_imported(module: Module, name: str) -> bool:
    return isinstance(module.bindings.get(name), ast.ImportFrom)


def _is_given_to_flask_migrate(modules: Modules, name: str) -> bool:
    return any(re.search(rf"\b{name}\s*=", source) for source in modules.flask_migrate_sources)
