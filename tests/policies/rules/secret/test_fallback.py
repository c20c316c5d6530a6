import pytest

from tests.policies.rules.secret.support import reported
from tests.support import workflow

VALUE = '"dev-secret-change-in-production"'


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("app.py", 'KEY = os.environ.get("SESSION_KEY", @)'),
        ("app.py", 'KEY = os.getenv("JWT_SECRET") or @'),
        ("app.py", 'app.secret_key = os.getenv(\n    "FLASK_SECRET",\n    default=@,\n)'),
        ("app.py", 'SECRET_KEY = env.str("DJANGO_SECRET_KEY", default=@)'),
        ("app.py", 'os.environ.setdefault("SECRET_KEY", @)'),
        ("app.py", "class Settings(BaseSettings):\n    secret_key: str = @"),
        ("app.py", "class Settings(BaseSettings):\n    jwt_secret: SecretStr = Field(default=SecretStr(@))"),
        ("app.py", 'try:\n    SECRET_KEY = os.environ["SECRET_KEY"]\nexcept KeyError:\n    SECRET_KEY = @'),
        ("app.py", 'secret_key = os.getenv("SECRET_KEY")\nif not secret_key:\n    secret_key = @'),
        ("app.py", 'DEFAULT = @\nKEY = os.getenv("SECRET_KEY", DEFAULT)'),
        ("app.js", "const secret = process.env.JWT_SECRET || @;"),
        ("app.ts", "session({ secret: process.env['SESSION_SECRET'] ?? @ })"),
        ("app.js", "const { JWT_SECRET = @ } = process.env;"),
        ("app.ts", "const schema = z.object({\n  AUTH_SECRET: z.string().min(8).default(@),\n});"),
        ("app.ts", "const key = config.get<string>('JWT_SECRET', @);"),
        ("main.go", 'key := getEnv("JWT_SECRET", @)'),
        ("main.go", 'key := cmp.Or(os.Getenv("JWT_SECRET"), @)'),
        ("main.go", 'key := os.Getenv("JWT_SECRET")\nif key == "" {\n\tkey = @\n}'),
        ("main.go", 'type C struct {\n\tKey string `env:"JWT_SECRET" envDefault:@`\n}'),
        ("main.rs", 'let key = env::var("JWT_SECRET").unwrap_or_else(|_| @.to_string());'),
        ("main.rs", 'let key = std::env::var("JWT_SECRET")\n    .unwrap_or(String::from(@));'),
        ("main.rs", 'let key = match env::var("JWT_SECRET") {\n    Ok(v) => v,\n    Err(_) => @.into(),\n};'),
        ("main.rs", "fn default_jwt_secret() -> String {\n    @.to_string()\n}"),
        ("app.rb", 'key = ENV.fetch("SECRET_KEY_BASE") { @ }'),
        ("App.java", 'String key = System.getenv().getOrDefault("JWT_SECRET", @);'),
        ("App.kt", 'val key = System.getenv("JWT_SECRET") ?: @'),
        ("App.cs", 'var key = Environment.GetEnvironmentVariable("JWT_SECRET") ?? @;'),
        ("app.php", "$key = getenv('JWT_SECRET') ?: @;"),
        ("runtime.exs", 'key = System.get_env("SECRET_KEY_BASE") || @'),
        ("application.yml", "jwt:\n  secret: ${JWT_SECRET:change-me}"),
        ("entrypoint.sh", "export SECRET_KEY=${SECRET_KEY:-@}"),
        ("Dockerfile", "FROM python:3.11\nENV SECRET_KEY=@"),
        ("main.tf", 'variable "db_password" {\n  type = string\n  default = @\n}'),
    ],
)
def test_spelling(path, code):
    line = code.partition("@")[0].count("\n") + 1
    assert reported({path: code.replace("@", VALUE) + "\n"}) == [("fallback", "error", f"{path}:{line}")]


@pytest.mark.parametrize(
    "code",
    [
        'KEY = os.getenv("SECRET_KEY", "")',
        'NAME = os.getenv("SECRET_NAME", "dev-secret")',
        'FILE = os.getenv("SECRET_KEY", "/run/secrets/key")',
        'TTL = os.getenv("ACCESS_TOKEN_EXPIRE_MINUTES", "30")',
        'KEY = os.getenv("SECRET_KEY") or secrets.token_hex(32)',
        'URL = os.getenv("DATABASE_URL", "postgresql://postgres:postgres@localhost/shop")',
        '# KEY = os.getenv("SECRET_KEY", @)',
        'if DEBUG:\n    KEY = os.getenv("SECRET_KEY", @)',
        'if ENV == "production":\n    KEY = os.environ["SECRET_KEY"]\nelse:\n    KEY = os.getenv("SECRET_KEY", @)',
        'WEAK = {"a", @}\nKEY = os.getenv("SECRET_KEY", @)\nif KEY in WEAK:\n    sys.exit(1)',
        'class Config:\n  JWT_KEY = env("JWT_KEY", @)\nclass Production(Config):\n  JWT_KEY = os.environ["JWT_KEY"]',
        'class DevelopmentConfig(Config):\n    KEY = os.getenv("SECRET_KEY", @)',
        'KEY = os.getenv("SECRET_KEY", @)\nif PRODUCTION and KEY == @:\n    raise RuntimeError("set the key")',
    ],
)
def test_what_is_no_secret_or_never_reaches_production(code):
    assert reported({"app.py": code.replace(" @", " " + VALUE) + "\n"}) == []


@pytest.mark.parametrize("path", ["tests/app.py", "examples/app.py", "settings/dev.py", "conftest.py", "README.md"])
def test_files_that_are_not_deployed(path):
    assert reported({path: f'KEY = os.getenv("SECRET_KEY", {VALUE})\n'}) == []


def test_settings_that_production_overrides():
    base = {"settings/base.py": f'SECRET_KEY = os.getenv("SECRET_KEY", {VALUE})\n'}
    assert reported(base) == [("fallback", "error", "settings/base.py:1")]
    assert reported(base | {"settings/production.py": 'SECRET_KEY = os.environ["SECRET_KEY"]\n'}) == []


def test_a_stand_in_for_a_token_that_nothing_checks_does_not_block():
    assert reported({"llm.py": 'key = os.getenv("API_KEY", "sk-dummy")\n'}) == [("fallback", "warning", "llm.py:1")]


def test_gate_yaml_makes_any_name_a_secret():
    files = {"gate.yaml": "env:\n  PEPPER: {secret: true}\n", "app.py": 'P = os.getenv("PEPPER", "orders")\n'}
    assert reported(files) == [("fallback", "error", "app.py:1", "gate.yaml:2")]


@pytest.mark.parametrize(("job", "count"), [("deploy", 1), ("test", 0)])
def test_default_for_a_workflow_secret(job, count):
    ((path, text),) = workflow("- run: ./run\n  env:\n    T: ${{ secrets.JWT_SECRET || 'changeme' }}").items()
    assert reported({path: text.replace("deploy", job)}) == [("fallback", "error", f"{path}:8")] * count


def test_workflow_default_under_the_variables_name():
    files = workflow("- run: ./run\n  env:\n    JWT_SECRET: ${{ secrets.JWT || 'changeme' }}")
    assert [found[:2] for found in reported(files)] == [("fallback", "error")]


@pytest.mark.parametrize(("step", "severity"), [("sh scripts/keys.sh", "error"), ("true", "warning")])
def test_script_that_a_deploy_job_runs(step, severity):
    script = '#!/bin/sh\nkubectl create secret generic a --from-literal=k="${JWT_SECRET:-changeme}"\n'
    assert reported(workflow(step) | {"scripts/keys.sh": script}) == [("fallback", severity, "scripts/keys.sh:2")]
