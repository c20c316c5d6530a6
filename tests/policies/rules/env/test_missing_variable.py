import pytest

from tests.policies.rules.env.support import ALEMBIC, DSN, MANAGE, PRISMA, READ, deployed, kube, pod, reported, verdicts
from tests.support import places, workflow

ERROR, WARNING = "error missing-variable", "warning missing-variable"
SETTINGS = "from pydantic_settings import BaseSettings\nclass Settings(BaseSettings):\n    pg_dsn: str\n"
WSGI = 'import os\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")\n'
THROWS = "if (!process.env.PG_DSN) throw new Error('no database')\n"
GO = 'package main\nimport ("log"; "os")\nfunc main() {\nif os.Getenv("PG_DSN") == "" {\nlog.Fatal("no")\n}\n}\n'
# A command, files that need PG_DSN, and a build step.
SERVERS = {
    "script": ("python main.py", {"main.py": "import db", "db.py": READ}, ""),
    "module": ("python -m shop", {"shop/__init__.py": "", "shop/__main__.py": READ}, ""),
    "pydantic": ("uvicorn main:app", {"main.py": SETTINGS + "settings = Settings()"}, ""),
    "pydantic-cached": (
        "fastapi run app/main.py",
        {
            "app/main.py": "from app.config import get_settings\nsettings = get_settings()",
            "app/config.py": SETTINGS + "@lru_cache\ndef get_settings():\n    return Settings()",
        },
        "",
    ),
    "lifespan": (
        "uvicorn main:app",
        {"main.py": 'import os\nasync def up(app):\n    os.environ["PG_DSN"]\n    yield\napp = FastAPI(lifespan=up)'},
        "",
    ),
    "flask-factory": (
        "gunicorn -w 2 -b :80 shop:create_app()",
        {
            "shop/__init__.py": 'def create_app():\n    app = Flask()\n    app.config.from_object("config.Config")',
            "config.py": 'import os\nclass Config:\n    URI = os.environ["PG_DSN"]',
        },
        "",
    ),
    "flask-run": ("flask run", {"app.py": READ}, ""),
    "django": ("gunicorn shop.wsgi", {"shop/wsgi.py": WSGI, "shop/settings.py": READ}, ""),
    "django-split-settings": (
        "daphne shop.asgi:application",
        {"shop/asgi.py": WSGI, "shop/settings/prod.py": "from .base import *", "shop/settings/base.py": READ},
        "ENV DJANGO_SETTINGS_MODULE=shop.settings.prod",
    ),
    "celery": ("celery -A tasks worker", {"tasks.py": READ}, ""),
    "entrypoint": ("python main.py", {"main.py": READ, "go.sh": 'set -e\nexec "$@"'}, 'ENTRYPOINT ["sh", "go.sh"]'),
    "node": ("node server.js", {"server.js": "require('./db')", "db.js": THROWS}, ""),
    "typescript": (
        "npm start",
        {
            "package.json": '{"scripts": {"start": "node dist/index.js"}}',
            "src/index.ts": "import {db} from './db.js'",
            "src/db.ts": THROWS,
        },
        "",
    ),
    "go": ("/shop", {"go.mod": "module shop", "cmd/shop/main.go": GO}, "RUN go build -o /shop ./cmd/shop"),
    "go-renamed": ("/src/server", {"main.go": GO}, "RUN go build -o /a .\nFROM scratch\nCOPY --from=0 /a /src/server"),
}
MIGRATIONS = {
    "alembic": ("alembic upgrade head", ALEMBIC),
    "uv": ("uv run alembic -c alembic.ini upgrade head", ALEMBIC),
    "make": ("make migrate", {**ALEMBIC, "Makefile": "migrate:\n\tpython -m alembic upgrade head\n"}),
    "script": ("./migrate.sh", {**ALEMBIC, "migrate.sh": "#!/bin/sh\nset -e\nalembic upgrade head\n"}),
    "django": ("python manage.py migrate --noinput", {"manage.py": MANAGE, "shop/settings.py": READ}),
    "flask": ("flask --app shop db upgrade", {"shop.py": READ}),
    "prisma": ("npx prisma migrate deploy", PRISMA),
    "npm": ("npm run migrate", {**PRISMA, "package.json": '{"scripts": {"migrate": "prisma migrate deploy"}}'}),
    "knex": ("npx knex migrate:latest", {"knexfile.js": "module.exports = {connection: process.env.PG_DSN}"}),
    "go": ("go run ./cmd/migrate", {"go.mod": "module shop", "cmd/migrate/main.go": GO}),
}
MIGRATE = "alembic upgrade head"


@pytest.mark.parametrize(("command", "files", "build"), SERVERS.values(), ids=SERVERS)
def test_a_container(command, files, build):
    assert verdicts(deployed(files, command, build=build)) == ERROR
    assert verdicts(deployed(files, command, {"PG_DSN": DSN}, build)) == ""


@pytest.mark.parametrize(("command", "files"), MIGRATIONS.values(), ids=MIGRATIONS)
def test_a_migration_step(command, files):
    assert verdicts({**files, **workflow(command)}) == ERROR
    assert verdicts({**files, **workflow(command, job="env: {PG_DSN: '${{ secrets.DSN }}'}")}) == ""


def test_a_near_name_is_the_line_to_change():
    [finding] = reported(deployed({"main.py": READ}, env={"DATABASE_URL": DSN}))
    assert places(finding) == ["k8s/pod.yaml:9", "k8s/pod.yaml:6", "Dockerfile:5", "main.py:2"]
    assert finding.fix == "Rename `DATABASE_URL` to `PG_DSN`."


@pytest.mark.parametrize(
    ("settings", "files"),
    [
        ({"build": "ENV PG_DSN=x"}, {}),
        ({"container": "envFrom: [{secretRef: {name: elsewhere}}]"}, {}),
        (
            {"container": "envFrom: [{configMapRef: {name: c}}]"},
            {"k8s/c.yaml": kube("ConfigMap", "c", "data: {PG_DSN: x}")},
        ),
        ({"container": "command: [python, other.py]"}, {"other.py": ""}),
        ({"metadata": "annotations: {vault.security.banzaicloud.io/vault-role: shop}"}, {}),
        ({"build": 'ENTRYPOINT ["sh", "go.sh"]'}, {"go.sh": 'export PG_DSN="$(cat /run/dsn)"\nexec "$@"'}),
        ({"build": 'ENTRYPOINT ["sh", "go.sh"]'}, {"go.sh": '. /vault/secrets/env\nexec "$@"'}),
        ({"build": 'ENTRYPOINT ["doppler", "run", "--"]'}, {}),
        ({}, {"main.py": "import dotenv\ndotenv.load_dotenv()\n" + READ, ".env": "PG_DSN=x"}),
        ({}, {"main.py": 'import os\nos.environ.setdefault("PG_DSN", "x")\n' + READ}),
        ({}, {"main.py": 'import os\nif os.getenv("MODE") == "db":\n    os.environ["PG_DSN"]'}),
        ({}, {"main.py": 'import os\ndef unused():\n    os.environ["PG_DSN"]'}),
        ({}, {"main.py": 'import os\nos.environ["HOSTNAME"], os.environ["REDIS_SERVICE_HOST"]'}),
        ({}, {"main.py": SETTINGS + 'settings = Settings(pg_dsn="x")'}),
    ],
)
def test_a_container_that_has_it_or_does_not_need_it(settings, files):
    assert verdicts(deployed({"main.py": READ, **files}, **settings)) == ""


def test_a_config_map_without_the_key_does_not_excuse():
    files = {"main.py": READ, "k8s/c.yaml": kube("ConfigMap", "c", "data: {LEVEL: info}")}
    assert verdicts(deployed(files, container="envFrom: [{configMapRef: {name: c}}]")) == ERROR


def test_an_env_file_that_dockerignore_keeps_out_does_not_excuse():
    files = {"main.py": "import dotenv\ndotenv.load_dotenv()\n" + READ, ".env": "PG_DSN=x", ".dockerignore": ".env"}
    assert verdicts(deployed(files)) == ERROR


def test_with_no_gate_yaml_only_a_likeness_of_names_ties_the_image():
    dockerfile = "FROM debian\nCOPY . .\nCMD python main.py"
    assert verdicts({"Dockerfile": dockerfile, "main.py": READ, "k8s/pod.yaml": pod()}) == ERROR
    files = {"Dockerfile.reports": dockerfile, "main.py": READ}
    assert verdicts({**files, "k8s/pod.yaml": pod()}) == WARNING
    assert verdicts({**files, "k8s/pod.yaml": pod({"DATABASE_URL": DSN})}) == ERROR


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["- {run: pytest, env: {PG_DSN: x}}", MIGRATE], ERROR),
        (["export PG_DSN=x", MIGRATE], ERROR),
        ([f"PG_DSN=x\n{MIGRATE}"], ERROR),
        ([f"- {{run: {MIGRATE}, env: {{DATABASE_URL: x}}}}"], ERROR),
        ([f"- {{run: {MIGRATE}, if: \"github.ref == 'refs/heads/main'\"}}"], ERROR),
        ([f"PG_DSN=x {MIGRATE}"], ""),
        (['echo "PG_DSN=$(vault read dsn)" >> "$GITHUB_ENV"', MIGRATE], ""),
        (["cat settings >> $GITHUB_ENV", MIGRATE], ""),
        (["- uses: hashicorp/vault-action@v3", MIGRATE], ""),
        ([f"set -a; . ./made.env; {MIGRATE}"], ""),
        ([f"kubectl exec deploy/shop -- {MIGRATE}"], ""),
        ([f"docker compose run web {MIGRATE}"], ""),
        (["alembic heads"], ""),
        (['echo "${TARGET:?}"'], ERROR),
    ],
)
def test_what_reaches_a_step(steps, expected):
    assert verdicts({**ALEMBIC, **workflow(*steps)}) == expected


def test_a_migration_that_falls_back_on_a_local_database():
    files = {**ALEMBIC, "migrations/env.py": 'import os\nurl = os.getenv("PG_DSN", "sqlite:///dev.db")'}
    assert verdicts({**files, **workflow(MIGRATE, "kubectl apply -f k8s")}) == ERROR
    assert verdicts({**files, **workflow(MIGRATE, "pytest")}) == ""


@pytest.mark.parametrize(
    ("steps", "job", "expected"),
    [
        ([MIGRATE], "", ERROR),
        ([MIGRATE], "services: {db: {image: postgres}}", ""),
        (["alembic -x url=$URL upgrade head"], "", ""),
        (['sed -i "s|URL|$URL|" alembic.ini', MIGRATE], "", ""),
    ],
)
def test_a_migration_that_may_have_its_address_from_alembic_ini(steps, job, expected):
    code = 'import os\nif url := os.getenv("PG_DSN"):\n    config.set_main_option("sqlalchemy.url", url)'
    assert verdicts({**ALEMBIC, "migrations/env.py": code, **workflow(*steps, job=job)}) == expected


@pytest.mark.parametrize(("spec", "expected"), [("", WARNING), ("database: {url_env: PG_DSN}", ERROR)])
def test_a_container_may_mean_its_local_database(spec, expected):
    files = {**ALEMBIC, "migrations/env.py": 'import os\nurl = os.getenv("PG_DSN", "sqlite:////data/shop.db")'}
    assert verdicts(deployed(files, MIGRATE, spec=spec)) == expected


@pytest.mark.parametrize(("flags", "expected"), [("", ERROR), ("-e PG_DSN", ""), ("--env-file made.env", "")])
def test_docker_run_passes_on_only_what_it_names(flags, expected):
    step = f"docker run --rm {flags} example.com/shop:$GITHUB_SHA {MIGRATE}"
    files = deployed(ALEMBIC, env={"PG_DSN": DSN})
    assert verdicts({**files, **workflow(step, job="env: {PG_DSN: x}")}) == expected


@pytest.mark.parametrize(("env", "expected"), [("", ERROR), ("env: {PG_DSN: '${{ secrets.PG_DSN }}'}", "")])
def test_a_reusable_workflow_gets_none_of_its_callers_env(env, expected):
    files = {
        ".github/workflows/deploy.yml": """
            on: push
            env: {PG_DSN: x}
            jobs:
              db: {uses: ./.github/workflows/migrate.yml, secrets: inherit}
            """,
        ".github/workflows/migrate.yml": f"""
            on: workflow_call
            {env}
            jobs:
              run: {{runs-on: ubuntu-latest, steps: [run: {MIGRATE}]}}
            """,
    }
    assert verdicts({**ALEMBIC, **files}) == expected


@pytest.mark.parametrize(
    ("variables", "listed", "expected"),
    [
        ("{}", None, ""),
        ("{DATABASE_URL: $DSN}", None, WARNING),
        ("{}", "[KUBECONFIG]", ERROR),
        ("{}", "[]", ERROR),
        ("{}", "[DATABASE_URL]", ERROR),
        ("{}", "[PG_DSN]", ""),
        ("{PG_DSN: $DSN}", "[DSN]", ""),
    ],
)
def test_gitlab_may_hold_any_variable_until_gate_yaml_lists_them(variables, listed, expected):
    files = {".gitlab-ci.yml": f".db: {{variables: {variables}}}\nmigrate: {{extends: .db, script: [{MIGRATE}]}}\n"}
    spec = {"gate.yaml": f"ci: {{variables: {listed}}}"} if listed else {}
    assert verdicts({**ALEMBIC, **files, **spec}) == expected


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ('migrate -path db -database "$DATABASE_URL" up', ERROR),
        ("psql ${PG_DSN} -f migrations/001.sql", ERROR),
        ("dbmate up", ERROR),
        (': "${PG_DSN:?}"\ngoose postgres "$PG_DSN" up', ERROR),
        ('PG_DSN=$(vault read dsn)\ngoose postgres "$PG_DSN" up', ""),
        ('read -r PG_DSN < dsn\ngoose postgres "$PG_DSN" up', ""),
        ('goose postgres "${PG_DSN:-$1}" up', ""),
        ('PGHOST=db psql "$PG_DSN" -f migrations/001.sql', ""),
        ('- {run: goose postgres "$PG_DSN" up, env: {PG_DSN: "${{ secrets.DSN }}"}}', ""),
    ],
)
def test_a_migration_tool_that_is_handed_its_address(step, expected):
    assert verdicts(workflow(step)) == expected


@pytest.mark.parametrize(
    ("settings", "env", "expected"),
    [
        ('os.getenv("DATABASE_URL") or f"sqlite:///{BASE}/db"', "{}", ERROR),
        ('os.getenv("DB_HOST", "localhost"), os.getenv("DB_PASSWORD"), os.getenv("DATABASE_URL")', "{}", ERROR),
        ('os.getenv("DB_HOST", "localhost"), os.getenv("DB_PASSWORD")', "{DB_PASSWORD: x}", ""),
        ('os.getenv("DB_HOST", "db.example.com")', "{}", ""),
    ],
)
def test_django_with_local_defaults(settings, env, expected):
    files = {"manage.py": MANAGE, "shop/settings.py": f"import os\nDATABASE = {settings}"}
    assert verdicts({**files, **workflow("python manage.py migrate", job=f"env: {env}")}) == expected


def test_a_go_loader_whose_error_stops_the_program():
    files = {
        "go.mod": "module shop",
        "main.go": 'package main\nimport "shop/config"\n'
        "func main() {\nc, err := config.Load()\nif err != nil {\npanic(err)\n}\n}",
        "config/load.go": """
            package config
            import "os"
            func Load() (*Config, error) {
                dsn := os.Getenv("PG_DSN")
                if dsn == "" {
                    return nil, errors.New("no database")
                }
                return &Config{dsn}, nil
            }
            """,
    }
    assert verdicts(deployed(files, "/shop", build="RUN go build -o /shop .")) == ERROR


@pytest.mark.parametrize("step", ["cp .env.ci .env", "vercel env pull", "python scripts/make_env.py"])
def test_an_earlier_step_may_write_the_env_file(step):
    files = {**ALEMBIC, "migrations/env.py": "import dotenv\ndotenv.load_dotenv()\n" + READ}
    assert [verdicts({**files, **workflow(first, MIGRATE)}) for first in (step, "python -m venv .venv")] == ["", ERROR]


def test_a_library_may_fill_the_environment():
    assert verdicts(deployed({"main.py": "import vault\nvault.load_into_env()\n" + READ})) == ""


@pytest.mark.parametrize(("target", "expected"), [("pod/shop", ""), ("pod $NAME", ""), ("pod/other", ERROR)])
def test_a_pipeline_may_add_variables_after_the_apply(target, expected):
    assert verdicts({**deployed({"main.py": READ}), **workflow(f"kubectl set env {target} PG_DSN=x")}) == expected


@pytest.mark.parametrize(("base", "expected"), [("example.com/base", WARNING), ("gcr.io/distroless/python3", ERROR)])
def test_a_private_base_image_may_set_it(base, expected):
    files = {"main.py": READ, "Dockerfile": f"FROM {base}\nCOPY . .\nCMD python main.py"}
    assert verdicts(deployed(files)) == expected
