"""What calls into the standard libraries, and into configuration libraries, do with the environment."""

import ast
import re
from typing import NamedTuple

from gate.readers.env_reads.frame import Frame
from gate.readers.env_reads.schemas import read_schema
from gate.readers.env_reads.values import (
    Call,
    Constant,
    Got,
    Imported,
    Items,
    Outside,
    Table,
    Thing,
    all_of,
    any_of,
    entry,
    fall_back,
    items_of,
    text_of,
    truth,
)
from policies.model.env_read import Parsed
from policies.model.regions import is_global_service
from policies.model.source import Location, Value
from policies.patterns import lazy_pattern

ENVIRON = ("os.environ", "process.env")


class Lookup(NamedTuple):
    """A function whose first argument names a variable."""

    function: str  # a regular expression
    fails: bool  # when the variable is not set and no default is given
    default_at: int = 1
    name: str = ""  # the variable that it reads when it is given none


_DJANGO = r"environ\.(?:FileAware)?Env\(\)"
_ENVIRONS = r"environs\.(?:Env\(\)|env)"
_LOOKUPS = (
    Lookup(r"os\.(?:getenv|environ\.get|environ\.setdefault)|Deno\.env\.get", False),
    Lookup(r"os\.environ\.pop|decouple\.(?:config|AutoConfig\(\))", True),
    Lookup(rf"{_DJANGO}(?:\.(?:list|tuple|dict|get_value))?|starlette\.config\.Config\(\)(?:\.get)?", True, 2),
    Lookup(rf"{_DJANGO}\.db(?:_url)?|dj_database_url\.config", True, name="DATABASE_URL"),
    Lookup(rf"{_DJANGO}\.cache(?:_url)?", True, name="CACHE_URL"),
    Lookup(rf"{_DJANGO}\.email(?:_url)?", True, name="EMAIL_URL"),
    Lookup(rf"{_DJANGO}\.\w+|{_ENVIRONS}(?:\.(?!prefixed|parser_for|add_)\w+)?|prisma/config\.env", True),
)
_LOADERS = lazy_pattern(
    r"dotenv\.(?:load_dotenv|read_dotenv|config)|.*\.read_env|.*/godotenv\.(?:Load|Overload)|process\.loadEnvFile"
    r"|dotenv[-\w]*\.(?:config|load)|@dotenvx/dotenvx\.config|@nestjs/config\.ConfigModule\.forRoot"
    r"|@next/env\.loadEnvConfig|starlette\.config\.Config"
)
_NUMBERS = ("int", "float", "Atoi", "ParseInt", "ParseUint", "ParseFloat")
_PARSERS: dict[str, Parsed] = {"int": "int", "float": "float", "json.loads": "json"}
# These fail on a missing value, wherever they are from, by the position of that argument.
_NEEDS_VALUE = {
    **dict.fromkeys((*_NUMBERS, "ParseDuration", "ParseBool", "loads", "b64decode", "Path", "URL", "Fernet"), 0),
    **dict.fromkeys(("create_engine", "create_async_engine", "make_url", "from_url", "MongoClient"), 0),
    "set_main_option": 1,
}


def call_library(frame: Frame, callee: Outside, call: Call, node: ast.Call) -> Thing:
    name, first = callee.name, call.get(0, "")
    if len(call.args) == 1 and not call.keywords:
        frame.parse(first, _PARSERS.get(name))
    if name == "require":
        module = frame.imported(text_of(first) or "")
        if module == Outside("dotenv/config"):
            frame.load(".env")
        return module
    if name == "<asserted>":  # TypeScript's `!` says that the value is there, and checks nothing
        frame.demand(first.reads if isinstance(first, Got) and first.unset == "none" else (), surely=False)
        return first
    if _LOADERS.fullmatch(name):
        _load(frame, name, node)
    elif lookup := next((found for found in _LOOKUPS if re.fullmatch(found.function, name)), None):
        found = _look_up(frame, lookup, callee, call)
        is_switch = name.endswith(".bool") or call.get(None, "cast") == Outside("bool")
        return found._replace(is_switch=is_switch) if isinstance(found, Got) else found
    elif name in ("os.Getenv", "os.LookupEnv") and (got := frame.read(first, call.at)):
        got = got._replace(unset="empty")
        return Items((got, frame.presence(got))) if name == "os.LookupEnv" else got
    elif name in ("os.Setenv", "os.putenv"):
        frame.set_variable(first, call.get(1, ""), call.at)
    elif name == "os.environ.update" or (name == "Object.assign" and first == Outside("process.env")):
        frame.load(None)
    elif name in ("len", "bool", "Boolean", "new", "strings.TrimSpace", "typing.cast") and call.args:
        return call.args[-1] if not isinstance(call.args[-1], Constant) else None
    elif name in ("all", "any") and isinstance(first, Items):
        test = (all_of if name == "all" else any_of)(map(truth, first.items))
        return None if isinstance(test, bool) else test
    elif name == "uvicorn.run" and (application := text_of(call.get(0, "app"))):
        frame.imported(application.partition(":")[0])
    elif re.search(r"(?i)\.(?:load|inject|populate)\w*(?:env|secrets)\w*$", name):
        frame.load(None)
    elif name == "@prisma/client.PrismaClient" and (not call.args or _has_only_logging(first)):
        # It connects, to the address that its schema names, at the first query.
        for schema in (path for path in frame.source.language.imports(frame.source.path) if path.endswith(".prisma")):
            frame.note_handler(Imported(schema))
    elif name == "Object.freeze":
        return first
    elif name.startswith(("boto3.", "aioboto3.", "botocore.", "@aws-sdk/", "aws-sdk.")):
        _note_region(frame, name, call)
    elif name.endswith("/aws-sdk-go-v2/config.WithRegion"):
        # The configuration does not say which service it is for, but the file's imports do.
        packages = (found.name for found in frame.names.values() if isinstance(found, Outside))
        _note_region(frame, " ".join(packages), Call(call.at, keywords={"region_name": first}))
    made = Outside(name + "()", (*callee.calls, call))
    return read_schema(frame, made) or made


def _has_only_logging(options: Thing) -> bool:
    return isinstance(options, Table) and bool(options.entries) and options.entries.keys() <= {"log", "errorFormat"}


def note_any_call(frame: Frame, word: str, call: Call) -> None:
    """What a function's own name tells, whoever's it is."""
    if word in _NEEDS_VALUE and isinstance(got := call.get(_NEEDS_VALUE[word], "url"), Got):
        for read in got.reads:
            read.number |= word in _NUMBERS
        # pymongo, unlike Node's driver, takes a missing address for localhost.
        is_lenient = (word == "MongoClient" and call.at.path.endswith(".py")) or (word, got.unset) == ("Path", "empty")
        if got.unset != "other" and not is_lenient:
            frame.demand(got.reads)
    if word in ("from_object", "import_module", "include") and (module := text_of(call.get(0, "name"))):
        frame.imported(module)
    is_nest = frame.names.get("ConfigService") == Outside("@nestjs/config.ConfigService")
    if word in ("get", "getOrThrow") and (text_of(call.get(0, "")) or "").isupper() and is_nest:
        got = frame.read(call.args[0], call.at)
        if got and call.args[1:]:
            fall_back(got.reads, call.args[1])
        elif got and word == "getOrThrow":
            frame.demand(got.reads, surely=False)
    if word == "from_envvar" and not call.has(1, "silent"):  # Flask's
        frame.demanded(frame.read(call.get(0, "variable_name"), call.at))
    if word == "Depends":
        frame.note_call(call.get(0, "dependency"))
    if "lifespan" in call.keywords:
        frame.note_call(call.keywords["lifespan"])


def note_store(frame: Frame, owner: Thing, key: Thing, value: Thing, at: Location) -> None:
    if isinstance(owner, Outside) and owner.name in ENVIRON:
        frame.set_variable(key, value, at)
    elif isinstance(owner, Outside) and (owner.name, text_of(key)) in (("process", "env"), ("environ.Env()", "prefix")):
        frame.load(None)
    elif text_of(key) == "SQLALCHEMY_DATABASE_URI" and isinstance(value, Got) and value.unset == "none":
        frame.demand(value.reads, surely=False)


def _look_up(frame: Frame, lookup: Lookup, callee: Outside, call: Call) -> Thing:
    maker = callee.calls[0] if callee.calls else Call(call.at)
    if "environ" in maker.keywords and maker.keywords["environ"] != Outside("os.environ"):
        return None  # Starlette's `Config` over a mapping of the code's own
    named = next(
        (call.get(0, key) for key in ("key", "var", "env", "name") if call.has(0, key)), Constant(lookup.name, call.at)
    )
    prefix = frame.prefix + (text_of(maker.get(None, "prefix") or maker.get(None, "env_prefix")) or "")
    if callee.name.endswith(".setdefault"):
        frame.set_variable(named, call.get(1, "default"), call.at)
    if callee.name.startswith("decouple."):
        frame.load(".env")
        frame.load("settings.ini")
    if not (got := frame.read(named, call.at, "" if callee.name.startswith("os.") else prefix)):
        return None
    read = got.reads[0]
    read.number |= callee.name.endswith((".int", ".float")) or call.get(None, "cast") == Outside("int")
    cast = call.get(None, "cast")
    kind = _PARSERS.get(cast.name if isinstance(cast, Outside) else callee.name.rpartition(".")[2])
    frame.parse(got, kind if kind == "int" else None)  # django-environ takes nearly any text for a float
    if kind or cast or callee.name.rpartition(".")[2] not in ("getenv", "get", "str", "config", "Env()"):
        got = got._replace(verbatim=False)
    if "FileAware" in callee.name:
        read.aliases.append(read.name + "_FILE")
    scheme = maker.keywords.get(read.name)  # `environ.Env(DEBUG=(bool, False))`
    if call.has(lookup.default_at, "default"):
        return fall_back(got.reads, call.get(lookup.default_at, "default"))._replace(verbatim=got.verbatim)
    if isinstance(scheme, Items) or "**" in maker.keywords or "**" in call.keywords:
        return fall_back(got.reads, items_of(scheme)[-1])
    if callee.name == "dj_database_url.config":
        return Got(got.reads, "empty")
    return frame.demanded(got) if lookup.fails else got


def _load(frame: Frame, function: str, node: ast.Call) -> None:
    """The file is known by a literal anywhere in the arguments, as in `BASE_DIR / ".env"`."""
    parts = [part for given in (*node.args, *node.keywords) for part in ast.walk(given)]
    texts = [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]
    names = [text.rpartition("/")[2] for text in texts if re.search(r"(?:^|[./])env(?:\.\w+)*$", text)]
    is_computed = any(isinstance(part, ast.JoinedStr) for part in parts)
    names_file = node.args or any(
        keyword.arg in ("dotenv_path", "env_file", "path", "stream") for keyword in node.keywords
    )
    if is_computed or (names_file and not names and "find_dotenv" not in ast.dump(node) and not _is_options(node)):
        frame.load(None)
    elif names or not function.startswith("starlette."):
        for name in names or [".env"]:
            frame.load(name)


def _is_options(node: ast.Call) -> bool:
    """JavaScript's `{isGlobal: true}`, which names no file."""
    keys = node.args[0].keys if node.args and isinstance(node.args[0], ast.Dict) else None
    return keys is not None and not any(
        isinstance(key, ast.Constant) and "path" in str(key.value).lower() for key in keys
    )


def _note_region(frame: Frame, function: str, call: Call) -> None:
    options = call.get(0, "")
    region = entry(options, "region") if isinstance(options, Table) else call.get(1, "region_name")
    if isinstance(region, Constant) and not is_global_service(f"{function} {text_of(call.get(0, 'service_name'))}"):
        frame.source.regions.append(Value(str(region.value), region.at))
