"""`env/assumed-name`, `env/service-variable` and `env/service-link`."""

import pytest

from assertions.env_names import same_thing
from tests.policies.rules.env.support import ALEMBIC, DSN, PRISMA, READ, deployed, kube, pod, reported, verdicts
from tests.support import places, workflow

PINNED = "database: {url_env: PG_DSN}\n"
LISTED = {"gate.yaml": "services: {shop: {image: example.com/shop, dockerfile: Dockerfile, env: [PG_DSN]}}"}
WITH_DEFAULT = 'import os\nURL = os.getenv("DATABASE_URL", "postgresql://localhost/shop")\n'
ASSUMING = {
    "main.py": WITH_DEFAULT,
    "settings.py": 'import dj_database_url\nDATABASES = {"default": dj_database_url.config()}',
    "base.py": "import environ\nenv = environ.Env()\nDATABASES = {'default': env.db()}",
    "config.py": "from pydantic_settings import BaseSettings\nclass S(BaseSettings):\n    database_url: str",
    "flask_app.py": 'import os\napp.config["SQLALCHEMY_DATABASE_URI"] = os.environ.get("SQLALCHEMY_DATABASE_URI")',
    "db.ts": "export const pool = new Pool({connectionString: process.env.DATABASE_URL})",
    "nest.ts": "import {ConfigService} from '@nestjs/config'\nconst url = (c: ConfigService) => c.get('DATABASE_URL')",
    "schema.prisma": PRISMA["prisma/schema.prisma"].replace("PG_DSN", "DATABASE_URL"),
    "main.go": 'package main\nimport "os"\nfunc main() { connect(os.Getenv("DB_URL")) }',
}


@pytest.mark.parametrize("path", ASSUMING)
def test_code_that_assumes_another_name_than_gate_yamls(path):
    [finding] = reported({path: ASSUMING[path], "gate.yaml": PINNED})
    assert (finding.rule, finding.severity) == ("env/assumed-name", "error")
    assert [at.path for at in finding.locations] == [path, "gate.yaml"]


def test_the_code_is_to_blame_when_the_container_follows_gate_yaml():
    [finding] = reported(
        deployed({"main.py": READ.replace("PG_DSN", "DATABASE_URL")}, env={"PG_DSN": DSN}, spec=PINNED)
    )
    assert places(finding) == ["main.py:2", "gate.yaml:2", "k8s/pod.yaml:9"]


@pytest.mark.parametrize(
    "files",
    [
        {"main.py": 'import os\nos.getenv("PG_DSN") or os.getenv("DATABASE_URL")'},
        {"main.py": 'import os\nos.getenv("TEST_DATABASE_URL"), os.getenv("MONGO_URL"), os.getenv("SENTRY_DSN")'},
        {"tests/conftest.py": WITH_DEFAULT},
        {"main.py": WITH_DEFAULT, "gate.yaml": PINNED + "env: {DATABASE_URL: {type: url}}"},
    ],
)
def test_names_that_gate_yaml_does_not_contradict(files):
    assert verdicts({"gate.yaml": PINNED, **files}) == ""


@pytest.mark.parametrize(
    ("code", "env", "expected"),
    [
        (WITH_DEFAULT, {"PG_DSN": DSN}, "error assumed-name"),
        (WITH_DEFAULT, {"DATABASE_URL": DSN}, ""),
        (WITH_DEFAULT, {}, ""),
        ('import os\nos.getenv("LOG_LEVEL", "info")', {"LOGLEVEL": "debug"}, "warning assumed-name"),
        ('import os\nos.getenv("REDIS_URL", "redis://localhost")', {"REDIS_URI": "redis://r"}, "warning assumed-name"),
        ('import os\nos.getenv("DB_HOST", "localhost")', {"PGHOST": "db"}, "warning assumed-name"),
    ],
)
def test_a_default_hides_a_name_that_differs_between_files(code, env, expected):
    assert verdicts(deployed({"main.py": code}, env=env)) == expected


def test_a_migration_step_with_the_assumed_name_is_one_finding():
    step = "- {run: alembic upgrade head, env: {DATABASE_URL: '${{ secrets.DSN }}'}}"
    assert verdicts({**ALEMBIC, **workflow(step), "gate.yaml": PINNED}) == "error missing-variable"


@pytest.mark.parametrize(
    ("name", "other", "same"),
    [
        ("DATABASE_URL", "PG_DSN", True),
        ("POSTGRES_PASSWORD", "DB_PASS", True),
        ("STRIPE_API_KEY", "STRIPE_APIKEY", True),
        ("DATABASE_URL", "DATABSE_URL", True),
        ("DB_HOST", "DB_PORT", False),
        ("S3_BUCKET", "S4_BUCKET", False),
        ("TLS_SECURE", "TLS_INSECURE", False),
        ("DATABASE_URL", "DATABASE_READ_URL", False),
        ("MYSQL_HOST", "POSTGRES_HOST", False),
    ],
)
def test_two_names_for_one_thing(name, other, same):
    assert same_thing(name, other) is same


def test_a_container_lacks_its_services_variable():
    [finding] = reported(deployed({"main.py": READ, **LISTED}, env={"DATABASE_URL": DSN}))
    assert (finding.rule, finding.severity) == ("env/service-variable", "error")
    assert places(finding) == ["k8s/pod.yaml:9", "gate.yaml:1", "main.py:2"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "error service-variable"),
        ({"container": "command: [python, main.py, --workers=2]"}, "error service-variable"),
        ({"container": "command: [python, report.py]"}, ""),
        ({"container": "envFrom: [{secretRef: {name: elsewhere}}]"}, ""),
        ({"build": "ENV PG_DSN=x"}, ""),
    ],
)
def test_a_services_variables_bind_its_own_command(settings, expected):
    assert verdicts(deployed({"main.py": "", "report.py": "", **LISTED}, **settings)) == expected


def test_an_image_that_is_built_elsewhere_may_set_it():
    spec = "services: {shop: {image: example.com/shop, env: [PG_DSN]}}"
    assert verdicts({"gate.yaml": spec, "k8s/pod.yaml": pod()}) == "warning service-variable"


@pytest.mark.parametrize(
    ("service", "given", "expected"),
    [
        ("{}", pod(), "error service-link"),
        ("{clusterIP: None}", pod(), ""),
        ("{}", pod({"REDIS_PORT": "6379"}), ""),
        ("{}", pod(spec="enableServiceLinks: false"), ""),
    ],
)
def test_a_service_link_takes_the_place_of_a_ports_default(service, given, expected):
    files = {
        "main.py": 'import os\nport = int(os.getenv("REDIS_PORT", 6379))',
        "k8s/redis.yaml": kube("Service", "redis", f"spec: {service}"),
        "k8s/pod.yaml": given,
    }
    assert verdicts(deployed(files)) == expected


def test_the_pinned_database_url_may_have_any_name():
    spec = "services: {shop: {image: example.com/shop, env: [SHOP_DSN]}}\ndatabase: {url_env: SHOP_DSN}"
    [finding] = reported({"gate.yaml": spec, "k8s/pod.yaml": pod({"DATABASE_URL": DSN})})
    assert finding.fix == "Rename `DATABASE_URL` to `SHOP_DSN`."
