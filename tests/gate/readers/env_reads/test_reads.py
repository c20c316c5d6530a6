import subprocess
import sys
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import model_of, program


def reads(path, source, beside=None):
    """`X!` is required, `X=d` has the literal default `d`, `X=?` another, and `X|Y` takes `Y` too."""
    found = model_of({**(beside or {}), path: source}).env_reads.get(path, [])
    return " ".join(
        "|".join((read.name, *read.aliases))
        + "!" * read.required
        + (f"={read.default.text}" if read.default else "=?" * read.falls_back)
        for read in found
    )


STANDARD_LIBRARY = [
    ('os.environ["A"]', "A!"),
    ('os.environ.get("A")', "A"),
    ('os.getenv("A", "x")', "A=x"),
    ('os.getenv("A", default=str(1))', "A=?"),
    ('os.getenv("A") or "x"', "A=x"),
    ('os.getenv("A") or os.environ["B"]', "A|B B|A!"),
    ('from os import environ as e, getenv\ne["A"]; getenv("B")', "A! B"),
    ('e = os.environ\ne["A"]', "A!"),
    ('NAME = "A"\nos.environ[NAME]', "A!"),
    ('P = "APP_"\nos.environ[f"{P}A"]; os.getenv(P + "B")', "APP_A! APP_B"),
    ('int(os.getenv("A"))', "A!"),
    ('int(os.getenv("A", "1"))', "A=1"),
    ('int(os.getenv("A") or 1)', "A=1"),
    ('os.getenv("A").split(",")', "A!"),
    ('os.getenv("A", "").split(",")', "A"),
    ('"x" + os.getenv("A")', "A!"),
    ('a = os.getenv("A")\nif not a:\n    raise RuntimeError', "A!"),
    ('a = os.getenv("A", "").strip()\nif not a:\n    sys.exit("no")', "A!"),
    ('a = os.getenv("A", "")\nif a is None:\n    raise RuntimeError', "A"),
    ('a = os.getenv("A")\nif a is None:\n    print("no")', "A"),
    ('a = os.getenv("A")\nif not a:\n    sys.exit(0)', "A"),
    ('a = os.getenv("A")\nif not a:\n    a = "x"\nif not a:\n    raise RuntimeError', "A=x"),
    ('a = os.getenv("A")\nif a:\n    int(a)', "A"),
    ('a = os.getenv("A")\nb = int(a) if a else 1', "A=1"),
    ('a = os.getenv("A")\nassert a', "A!"),
    ('a, b = os.getenv("A"), os.getenv("B")\nif not all([a, b]):\n    raise RuntimeError', "A! B!"),
    ('a, b = os.getenv("A"), os.getenv("B")\nif not a or not b:\n    raise RuntimeError', "A! B!"),
    ('if "A" in os.environ:\n    os.environ["A"]', "A A"),
    ('if "A" not in os.environ:\n    raise RuntimeError', "A!"),
    ('try:\n    os.environ["A"]\nexcept KeyError:\n    pass', "A"),
    ('try:\n    a = os.environ["A"]\nexcept KeyError:\n    a = "x"', "A=x"),
    ('try:\n    os.environ["A"]\nexcept KeyError:\n    print("no")\n    raise', "A!"),
    ('try:\n    os.environ["A"]\nexcept ImportError:\n    pass', "A!"),
    ('import contextlib\nwith contextlib.suppress(KeyError):\n    os.environ["A"]', "A"),
    ('for name in ("A", "B"):\n    if not os.getenv(name):\n        raise RuntimeError', "A! B!"),
    ('gone = [n for n in ["A", "B"] if n not in os.environ]\nif gone:\n    raise RuntimeError', "A! B!"),
    ('gone = []\nfor n in ["A"]:\n    if not os.getenv(n):\n        gone.append(n)\nif gone:\n    sys.exit(1)', "A!"),
    ('def need(n):\n    return os.environ[n]\nneed("AA")', "AA!"),
    ('def get(n, d=None):\n    return os.getenv(n, d)\nget("AA"); get("BB", "x"); int(get("CC"))', "AA BB=x CC!"),
    (
        "def get(n, d=None):\n    try:\n        return os.environ[n]\n    except KeyError:\n        if d is None:\n"
        '            raise\n        return d\nget("AA"); get("BB", "x")',
        "AA! BB=x",
    ),
    (
        "def get(n, required=False):\n    v = os.getenv(n)\n    if required and not v:\n        raise RuntimeError\n"
        '    return v\nget("AA", required=True); get("BB")',
        "AA! BB",
    ),
    ('def get(n):\n    if v := os.getenv(n):\n        return v\n    raise RuntimeError\nget("AA")', "AA!"),
    ('# os.environ["A"]\ntext = \'os.environ["B"]\'', ""),
    ('environ = {"A": 1}\nenviron["A"]', ""),
]


@pytest.mark.parametrize(("source", "expected"), STANDARD_LIBRARY)
def test_python_requires_what_python_fails_without(source, expected):
    source = "import os, sys\n" + source
    found = reads("app.py", source)
    assert found == expected
    assert ("!" in found) == bool(subprocess.run([sys.executable, "-S", "-c", source], env={}).returncode)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('import environ\nenv = environ.Env(B=(bool, False))\nenv("A"); env("B"); env.int("C", 1)', "A! B=False C=1"),
        ('import environ\nenv = environ.Env()\nenv.db(); env.list("L", str)', "DATABASE_URL! L!"),
        ('from environs import Env\nenv = Env()\nwith env.prefixed("P_"):\n    env("A")\nenv.int("B", 2)', "P_A! B=2"),
        ('from decouple import config\nconfig("A"); config("B", default="x", cast=str)', "A! B=x"),
        ('from starlette.config import Config\nc = Config(".env")\nc("A", int); c("B", default=1)', "A! B=1"),
        ('import dj_database_url\ndj_database_url.config(default="sqlite://")', "DATABASE_URL=sqlite://"),
        ('import dj_database_url\ndj_database_url.config(env="PG_DSN")', "PG_DSN"),
    ],
)
def test_python_libraries(source, expected):
    assert reads("app.py", source) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a: str\nb: int = 1\n_c: str\nd: ClassVar[int]", "A! B=1"),
        ("a: str | None", "A!"),
        (
            'model_config = SettingsConfigDict(env_prefix="app_")\na: str\nb: str = Field(alias="OTHER")',
            "APP_A! OTHER!",
        ),
        ('class Config:\n    env_prefix = "X_"\n    case_sensitive = True\na: str', "X_a!"),
        ('a: str = Field(..., validation_alias=AliasChoices("B", "C"))', "B|C!"),
        ('a: str = Field("x")\nb: list = Field(default_factory=list)', "A=x B=?"),
        ('model_config = SettingsConfigDict(secrets_dir="/run")\na: str', "A"),
        ("model_config = SettingsConfigDict(env_prefix=prefix())\na: str", ""),
        ('model_config = {"env_nested_delimiter": "__"}\ndb: Database', "DB__HOST|DB!"),
    ],
)
def test_pydantic_settings(body, expected):
    head = (
        "from pydantic import AliasChoices, BaseModel, Field\n"
        "from pydantic_settings import BaseSettings, SettingsConfigDict\n"
        "class Database(BaseModel):\n    host: str\nclass Settings(BaseSettings):\n    "
    )
    assert reads("app.py", head + body.replace("\n", "\n    ")) == expected


def test_pydantic_1_takes_optional_and_env():
    source = (
        'import pydantic\nclass S(pydantic.BaseSettings):\n    a: Optional[str]\n    b: str = pydantic.Field(env="C")'
    )
    assert reads("app.py", source) == "A=? C!"


def test_helpers_and_base_classes_in_other_files():
    helpers = """
        import os
        from pydantic_settings import BaseSettings
        def need(name):
            return os.environ[name]
        class Base(BaseSettings, env_prefix="APP_"):
            pass
    """
    source = 'from helpers import Base, need\nneed("AA")\nclass Settings(Base):\n    b: str'
    assert reads("app.py", source, {"helpers.py": helpers}) == "AA! APP_B!"


NODE = [
    ("process.env.A; process.env['B']", "A B"),
    ("const a = process.env.A || 'x', b = process.env.B ?? 3", "A=x B=3"),
    ("const {A, B = 'x', C: c} = process.env; if (!c) throw new Error()", "A B=x C!"),
    ("const env = process.env; env.A.split(',')", "A!"),
    ("process.env.A?.split(',')", "A"),
    ("new URL(process.env.A)", "A!"),
    ("if (!process.env.A) { console.error('no'); process.exit(1) }", "A!"),
    ("if (!process.env.A) console.warn('no')", "A"),
    ("if (process.env.A === undefined) throw 1", "A!"),
    ("if (typeof process.env.A !== 'string') throw 1", "A!"),
    ("function need(n) { const v = process.env[n]; if (!v) throw 1; return v }\nneed('AA')", "AA!"),
    ("const get = (n, d) => { const v = process.env[n] ?? d; if (v === undefined) throw 1 }\nget('AA', 'x')", "AA=x"),
    ("for (const n of ['A', 'B']) { if (!process.env[n]) throw 1 }", "A! B!"),
    ("['A'].forEach(n => { if (!process.env[n]) throw 1 })", "A!"),
    ("const gone = ['A'].filter(n => !process.env[n]); if (gone.length > 0) throw 1", "A!"),
    ("try { new URL(process.env.A) } catch (e) {}", "A"),
    ("// process.env.A\nconst t = 'process.env.B' + `process.env.C ${process.env.D}`", "D"),
]


@pytest.mark.parametrize(("source", "expected"), NODE)
def test_javascript(source, expected):
    assert reads("app.js", source) == expected


def test_javascript_requires_what_node_fails_without():
    node = program("node")
    failed = [bool(subprocess.run([node, "-e", source], env={}, capture_output=True).returncode) for source, _ in NODE]
    assert failed == ["!" in expected for _, expected in NODE]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("export const a: string = process.env.A!", "A!"),
        ("import {cleanEnv, str} from 'envalid'\ncleanEnv(process.env, {A: str(), B: str({default: 'x'})})", "A! B=x"),
        (
            "import {z} from 'zod'\nconst s = z.object({A: z.string().url(), B: z.string().default('x'), "
            "C: z.string().optional()})\ns.parse(process.env)",
            "A! B=x C",
        ),
        (
            "import {z} from 'zod'\nconst r = z.object({A: z.string()}).safeParse(process.env)\n"
            "if (!r.success) throw 1",
            "A!",
        ),
        ("import {z} from 'zod'\nz.object({A: z.string()}).safeParse(process.env)", "A"),
        (
            "const Joi = require('joi')\nconst {error} = Joi.object().keys({A: Joi.string().required(), "
            "B: Joi.string()}).validate(process.env)\nif (error) throw error",
            "A! B",
        ),
        (
            "import env from 'env-var'\nenv.get('A').required().asString(); env.get('B').default('x').asString()",
            "A! B=x",
        ),
    ],
)
def test_typescript_and_schemas(source, expected):
    assert reads("app.ts", source) == expected


def test_prisma():
    schema = 'datasource db {\n  // url = env("OLD")\n  url = env("DATABASE_URL")\n}'
    (read,) = model_of({"schema.prisma": schema}).env_reads["schema.prisma"]
    assert (read.name, read.required, read.at.line, read.at.column) == ("DATABASE_URL", True, 3, 9)


@pytest.mark.parametrize(
    ("body", "more", "expected"),
    [
        ('use(os.Getenv("A")) // os.Getenv("B")', "", "A"),
        ('a := os.Getenv("A")\nif a == "" {\nlog.Fatal("no")\n}', "", "A!"),
        ('a := os.Getenv("A")\nif len(a) == 0 {\npanic("no")\n}', "", "A!"),
        ('a := os.Getenv("A")\nif a == "" {\na = "x"\n}', "", "A=x"),
        ('if _, ok := os.LookupEnv("A"); !ok {\nos.Exit(1)\n}', "", "A!"),
        ('c := Config{A: os.Getenv(name)}\nif c.A == "" {\nreturn errors.New("no")\n}', 'const name = "A"', "A!"),
        ('n, err := strconv.Atoi(os.Getenv("A"))\nif err != nil {\nlog.Fatal(err)\n}', "", "A!"),
        ('n, err := strconv.Atoi(os.Getenv("A"))\nif err != nil {\nn = 1\n}', "", "A"),
        ('n, _ := strconv.Atoi(os.Getenv("A"))', "", "A"),
        (
            'must("AA")',
            'func must(k string) string {\nv := os.Getenv(k)\nif v == "" {\npanic(k)\n}\nreturn v\n}',
            "AA!",
        ),
        (
            'get("AA", "x")',
            'func get(k, d string) string {\nif v := os.Getenv(k); v != "" {\nreturn v\n}\nreturn d\n}',
            "AA=x",
        ),
        (
            "var c Config\nif err := env.Parse(&c); err != nil {\nlog.Fatal(err)\n}",
            'type Config struct {\nA string `env:"A,required"`\nB int `env:"B" envDefault:"1"`\n'
            'D DB `envPrefix:"DB_"`\n}\ntype DB struct {\nURL string `env:"URL,notEmpty"`\n}',
            "A! B=1 DB_URL!",
        ),
        (
            'var c Config\nenvconfig.MustProcess("app", &c)',
            'type Config struct {\nA string `envconfig:"A" required:"true"`\nLogLevel string `split_words:"true"`\n}',
            "APP_A|A! APP_LOG_LEVEL",
        ),
    ],
)
def test_go(body, more, expected):
    imports = '"os"\n"github.com/caarlos0/env/v11"\n"github.com/kelseyhightower/envconfig"'
    assert reads("main.go", f"package main\nimport (\n{imports}\n)\nfunc main() {{\n{body}\n}}\n{more}\n") == expected


def test_a_wrapped_read_stands_at_its_call_and_its_default_at_the_literal():
    source = """
        import os
        def get(name, default):
            return os.getenv(name, default)
        KEY = get(
            "SECRET_KEY", "dev")
    """
    (read,) = model_of({"app.py": dedent(source)}).env_reads["app.py"]
    assert (read.at.line, read.default.at.line, read.default.at.column) == (4, 5, 19)


_PIECES = (
    "process.env os.environ os.Getenv os.getenv( 'AA' \"BB\" .A [ ] ( ) { } , = := || or if else not ! return "
    "raise throw func def function f x => : for in try except catch class const import require( \n \n\t"
)


@given(st.sampled_from(["a.py", "a.ts", "a.js", "a.go"]), st.lists(st.sampled_from(_PIECES.split(" ")), max_size=30))
def test_any_text_is_read_and_each_read_is_inside_it(path, pieces):
    source = " ".join(pieces).encode()
    for read in model_of({path: source}).env_reads.get(path, []):
        assert read.at.line <= source.count(b"\n") + 1
