"""Variables that are declared in a schema: envalid, Zod, Joi, T3 Env and env-var, and Go's struct tags."""

import ast
import re

from gate.readers.env_reads.frame import Frame
from gate.readers.env_reads.values import (
    Class,
    Constant,
    Got,
    Outside,
    Read,
    Table,
    Test,
    Thing,
    entry,
    fall_back,
    text_of,
)
from gate.readers.python.syntax import locate
from policies.model.env_read import Parsed
from policies.patterns import lazy_pattern

_PROCESS_ENV = Outside("process.env")
_GO_PARSER = lazy_pattern(
    r".*/(?:env(?:/v\d+)?\.Parse(?:As)?|(?:go-)?envconfig\.(?:Must)?Process|cleanenv\.ReadEnv)\(\)"
)
_GO_TYPES: dict[str, Parsed] = {"int": "int", "float": "float", "bool": "bool", "time.Duration": "duration"}
# A Zod type that fails on `undefined`, and what lets it pass after all.
_ZOD_TYPE = lazy_pattern(r"\.(?:string|enum|nativeEnum|number|url|email|literal|stringbool)\(\)")
_ZOD_LENIENT = lazy_pattern(r"\.(?:optional|nullish|default|prefault|catch|or|coerce\.string)\(\)")


def read_schema(frame: Frame, made: Outside) -> Thing:
    """The result of a call that has just been made, if it holds the environment against a schema."""
    name, call = made.name, made.calls[-1]
    first = call.get(0, "")
    if name == "envalid.cleanEnv()" and first == _PROCESS_ENV:
        frame.demand(_fields(frame, call.get(1, "")))
    elif name.startswith("@t3-oss/") and name.endswith(".createEnv()"):
        skips = isinstance(first, Table) and "skipValidation" in first.entries
        frame.demand(_fields(frame, entry(first, "server")), surely=not skips)
    elif name.startswith("env-var.") and re.search(r"\.as\w+\(\)$", name):
        if got := frame.read(made.calls[0].get(0, ""), made.calls[0].at):
            return _with_default(got, made) or (frame.demanded(got) if _is_required(made) else got)
    elif first == _PROCESS_ENV and name.startswith(("zod", "joi.", "@hapi/joi.")) and ".partial()" not in name:
        shape = next((c.args[0] for c in made.calls if c.args and isinstance(c.args[0], Table)), None)
        required = _fields(frame, shape)
        if name.endswith(".parse()"):
            frame.demand(required)
        return Table({"success": (Test(false=required), call.at), "error": (Test(true=required), call.at)})
    elif _GO_PARSER.fullmatch(name):
        prefix = text_of(first) or ""
        for struct in filter(lambda found: isinstance(found, Class), map(frame.code.follow, call.args)):
            _struct(frame, struct, "", prefix.upper() + "_" if prefix else "", "kelseyhightower" in name)
    return None


def _fields(frame: Frame, shape: Thing) -> frozenset[Read]:
    """Reads each entry of a schema, and gives those that it requires."""
    required: set[Read] = set()
    for name, (field, at) in shape.entries.items() if isinstance(shape, Table) else ():
        if not (got := frame.read(Constant(name, at), at)):
            continue
        if not isinstance(field, Outside) or not field.calls:
            fall_back(got.reads, None)
        elif not _with_default(got, field) and _is_required(field):
            required.update(got.reads)
    return frozenset(required)


def _with_default(got: Got, field: Outside) -> Got | None:
    for method, call in zip(field.name.split("()"), field.calls, strict=False):
        options = call.get(0, "")
        if method.endswith(".default"):
            return fall_back(got.reads, options)
        if isinstance(options, Table) and (keys := {"default", "devDefault", "requiredWhen"} & options.entries.keys()):
            return fall_back(got.reads, entry(options, "default") if "default" in keys else None)
    return None


def _is_required(field: Outside) -> bool:
    if field.name.startswith("zod"):
        return bool(_ZOD_TYPE.search(field.name)) and not _ZOD_LENIENT.search(field.name)
    arguments = dict(zip(field.name.split("()"), (call.args for call in field.calls), strict=False))
    return field.name.startswith("envalid.") or (arguments.get(".required") == () and ".when" not in arguments)


def _struct(frame: Frame, struct: Thing, nested: str, prefix: str, by_field_name: bool, depth: int = 0) -> None:
    """A struct is given as a class whose fields have their type as annotation and their tag as value."""
    for field in struct.node.body if isinstance(struct, Class) and depth < 4 else ():
        assert isinstance(struct, Class)
        if not isinstance(field, ast.AnnAssign) or not isinstance(field.value, ast.Constant):
            continue
        at, own = locate(struct.path, field), ast.unparse(field.target)
        tags = dict(re.findall(r'([\w-]+):"([^"]*)"', str(field.value.value)))
        name, *options = (part.strip() for part in (tags.get("env") or tags.get("envconfig") or "").split(","))
        settings = {key: value for key, _, value in (option.partition("=") for option in options)}
        kind = ast.unparse(field.annotation)
        if isinstance(inner := frame.code.follow(struct.names.get(kind)), Class):
            if not by_field_name:
                more = tags.get("envPrefix") or tags.get("env-prefix") or settings.get("prefix", "")
                _struct(frame, inner, nested + more, prefix, by_field_name, depth + 1)
            continue
        names = [prefix + nested + name, *([name] if prefix else [])] if name else []
        if by_field_name and not name and own[0].isupper() and "ignored" not in tags:
            words = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", own)
            names = [prefix + (words if tags.get("split_words") == "true" else own).upper()]
        if not names or not (got := frame.read(Constant(names[0], at), at)):
            continue
        got.reads[0].aliases += [*names[1:], *(option for option in options if option.isupper())]
        got.reads[0].number = kind.startswith(("int", "uint"))
        got.reads[0].skips_empty = True
        frame.parse(got, None if "file" in settings else _GO_TYPES.get(re.sub(r"^u|\d+$", "", kind)))
        default = tags.get("envDefault") or tags.get("env-default") or tags.get("default") or settings.get("default")
        if default:
            fall_back(got.reads, Constant(default, at))
        elif {"required", "notEmpty"} & settings.keys() or "true" in (tags.get("required"), tags.get("env-required")):
            frame.demand(got.reads)
