"""The variables that a pydantic settings class reads when an instance is made."""

import ast
import re
from collections.abc import Iterator

from gate.readers.env_reads.frame import Frame
from gate.readers.env_reads.values import (
    Call,
    Class,
    Constant,
    Outside,
    Table,
    Thing,
    fall_back,
    items_of,
    text_of,
    truth,
)
from gate.readers.python.syntax import locate
from policies.model.env_read import Parsed

_VERSION_OF_BASE = {"pydantic_settings.BaseSettings": 2, "pydantic.BaseSettings": 1, "pydantic.v1.BaseSettings": 1}
_SCALARS: dict[str, Parsed] = {"int": "int", "float": "float", "bool": "bool"}
_OWN_PARSING = {"enable_decoding", "env_parse_none_str", "parse_env_var", "json_loads"}
# With any of these, a field may get its value from somewhere else.
_OTHER_SOURCES = {
    *("secrets_dir", "toml_file", "yaml_file", "json_file", "alias_generator", "cli_parse_args", "fields"),
    *("settings_customise_sources", "customise_sources", "__init__"),
}


def read_settings(frame: Frame, made: Class) -> None:
    lineage = made.lineage()
    bases = [base.name for found in lineage for base in found.bases if isinstance(base, Outside)]
    version = max((_VERSION_OF_BASE.get(base, 0) for base in bases), default=0)
    if not version:
        return
    config = {key: value for found in lineage for key, value in _config(found).items()}
    for name in items_of(config["env_file"]) if "env_file" in config else ():
        if not (isinstance(name, Constant) and name.value is None):
            frame.load((text_of(name) or "").rpartition("/")[2] or _env_file_written_in(lineage))
    only_env = not (_OTHER_SOURCES & {*config, *(name for found in lineage for name in found.names.maps[0])})
    with frame.under(None, made.scope):
        settings = _Settings(
            frame, version, config, only_env and not any(map(_fills_fields_in, lineage)), _validated(lineage)
        )
        for owner, field in _fields(made):
            settings.read_field(owner, field, text_of(config.get("env_prefix")) or "", [])
    made.scope.mark_required()


class _Settings:
    def __init__(
        self, frame: Frame, version: int, config: dict[str, Thing], only_env: bool, validated: set[str]
    ) -> None:
        self.validated = validated  # the fields that have validators of their own
        self.frame, self.version, self.config, self.only_env = frame, version, config, only_env
        self.any_case = truth(config.get("case_sensitive")) is not True
        self.known_prefix = text_of(config["env_prefix"]) is not None if "env_prefix" in config else True

    def read_field(self, owner: Class, field: ast.AnnAssign, prefix: str, wholes: list[str]) -> None:
        """`wholes` are the variables that hold, as JSON, the model that this field is in."""
        name = ast.unparse(field.target)
        at, default, has_default = locate(owner.path, field.target), owner.names.maps[0].get(name), bool(field.value)
        options = Call(at)
        if isinstance(default, Outside) and default.name.endswith(".Field()"):
            options = default.calls[-1]
            default = options.get(0, "default")
            is_ellipsis = isinstance(default, Constant) and default.value is ...
            has_default = (options.has(0, "default") and not is_ellipsis) or options.has(None, "default_factory")
        elif isinstance(default, Constant) and default.value is ...:
            has_default = False
        annotation = ast.unparse(field.annotation)
        aliases = self._aliases(options)
        if (
            None in aliases
            or not self.known_prefix
            or re.search(r"Field\(.*(?:default|alias|env)|Field\([^=]*[,)]", annotation)
        ):
            return
        names = [(prefix if wholes else "") + str(alias) for alias in aliases]
        if not names or {"populate_by_name", "validate_by_name"} & self.config.keys():
            names.append(prefix + name)
        names = [found.upper() if self.any_case else found for found in names]
        has_default |= self.version == 1 and any(word in annotation for word in ("Optional[", "None", "Any"))
        delimiter = text_of(self.config.get("env_nested_delimiter"))
        if isinstance(inner := self.frame.code.follow(owner.names.get(annotation)), Class) and _fields(inner):
            for inner_owner, inner_field in _fields(inner) if delimiter and not has_default and len(wholes) < 3 else ():
                self.read_field(inner_owner, inner_field, names[0] + str(delimiter), [*wholes, *names])
            return
        if got := self.frame.read(Constant(names[0], at), at):
            read = got.reads[0]
            read.any_case, read.aliases, read.number = self.any_case, [*names[1:], *wholes], annotation == "int"
            read.skips_empty = "env_ignore_empty" in self.config
            read.cleaned = name in self.validated or "str_strip_whitespace" in self.config or "Annotated" in annotation
            self.frame.parse(got, self._parsed(annotation, read.cleaned))
            if has_default:
                fall_back(got.reads, default)
            elif self.only_env and not (delimiter and annotation.lower().startswith(("dict", "mapping"))):
                self.frame.demand(got.reads)

    def _parsed(self, annotation: str, is_validated: bool) -> Parsed | None:
        """A collection is decoded from JSON before any validator sees it."""
        if not self.only_env or _OWN_PARSING & self.config.keys():
            return None
        if re.fullmatch(r"(?i)(?:typing\.)?(?:list|set|frozenset|tuple|dict)(?:\[[\w, .]*\])?", annotation):
            return "json"
        return None if is_validated or "*" in self.validated else _SCALARS.get(annotation)

    def _aliases(self, options: Call) -> list[str | None]:
        for key in ("env",) if self.version == 1 else ("validation_alias", "alias"):
            if options.has(None, key):
                given = options.get(None, key)
                if isinstance(given, Outside) and given.name.endswith("AliasChoices()"):
                    return [text_of(alias) for alias in given.calls[-1].args]
                return [text_of(alias) for alias in items_of(given)]
        return []


def _config(found: Class) -> dict[str, Thing]:
    own = found.names.maps[0]
    config = own.get("model_config") or own.get("Config")
    if isinstance(config, Class):
        return {key: value for part in config.lineage() for key, value in part.names.maps[0].items()}
    if isinstance(config, Table):
        return {key: value for key, (value, _) in config.entries.items()}
    if isinstance(config, Outside) and config.calls:
        return dict(config.calls[-1].keywords)
    return {"env_prefix": None} if "model_config" in own else found.keywords


def _fields(made: Class) -> list[tuple[Class, ast.AnnAssign]]:
    fields = {}
    for owner in made.lineage():
        for name, field in _annotated(owner):
            fields[name] = owner, field
        for statement in owner.node.body:
            for target in statement.targets if isinstance(statement, ast.Assign) else ():
                fields.pop(ast.unparse(target), None)
    return list(fields.values())


def _annotated(owner: Class) -> Iterator[tuple[str, ast.AnnAssign]]:
    for field in owner.node.body:
        if isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name):
            name = field.target.id
            if not name.startswith(("_", "model_config")) and "ClassVar" not in ast.unparse(field.annotation):
                yield name, field


def _validated(lineage: list[Class]) -> set[str]:
    methods = (method for found in lineage for method in found.node.body)
    decorators = " ".join(ast.unparse(one) for method in methods for one in getattr(method, "decorator_list", ()))
    return set(re.findall(r"'([\w*]+)'", decorators)) | ({"*"} if "(*" in decorators else set())


def _fills_fields_in(found: Class) -> bool:
    decorators = [ast.unparse(d) for method in found.node.body for d in getattr(method, "decorator_list", ())]
    return any(
        d.startswith(("model_validator", "root_validator")) and ("before" in d or "pre=" in d or "wrap" in d)
        for d in decorators
    )


def _env_file_written_in(lineage: list[Class]) -> str | None:
    """For a path that is put together, as in `BASE_DIR / ".env"`."""
    texts = [part.value for found in lineage for part in ast.walk(found.node) if isinstance(part, ast.Constant)]
    return ".env" if ".env" in texts else None
