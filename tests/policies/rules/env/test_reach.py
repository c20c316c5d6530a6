"""Whether a container surely comes to a read."""

import pytest

from tests.policies.rules.env.support import ALEMBIC, DSN, PRISMA, READ, deployed, pod, verdicts
from tests.support import checked, program, workflow

ERROR = "error missing-variable"


@pytest.mark.parametrize(
    ("stop", "expected"),
    [
        ("sys.exit(0)", ""),
        ("sys.exit()", ""),
        ("raise SystemExit", ""),
        ("raise SystemExit(0)", ""),
        ("sys.exit(1)", ERROR),
        ('raise SystemExit("no")', ERROR),
    ],
)
def test_read_after_a_conditional_exit(stop, expected):
    assert verdicts(deployed({"main.py": f"import sys\nif idle():\n    {stop}\n{READ}"})) == expected


def test_clean_exit_without_the_variable():
    source = 'import os, sys\ntry:\n    os.environ["PG_DSN"]\nexcept KeyError:\n    sys.exit(0)\n'
    assert verdicts(deployed({"main.py": source})) == ""


@pytest.mark.parametrize(
    ("options", "env", "expected"),
    [
        ("", {"DATABASE_URL": DSN}, ERROR),
        ('{log: ["error"]}', {}, "warning missing-variable"),
        ("{datasourceUrl: url()}", {}, ""),
        ("", {"PG_DSN": DSN}, ""),
    ],
)
def test_prisma_client(options, env, expected):
    source = f'const {{ PrismaClient }} = require("@prisma/client");\nconst db = new PrismaClient({options});\n'
    assert verdicts(deployed({**PRISMA, "main.js": source}, "node main.js", env)) == expected


def test_folder_image_and_workload_of_one_name_are_tied():
    files = {"shop/Dockerfile": "FROM debian\nCOPY . .\nCMD python main.py", "shop/main.py": READ}
    assert verdicts({**files, "k8s/pod.yaml": pod()}) == ERROR


def test_environment_that_is_merged_into():
    assert verdicts(deployed({"main.py": "import os\nos.environ |= load()\n" + READ})) == ""


@pytest.mark.parametrize(("field", "expected"), [("gt=0", ERROR), ("default=3", ""), ("3", "")])
def test_annotated_setting(field, expected):
    source = "from pydantic_settings import BaseSettings\n"
    source += f"class S(BaseSettings):\n    n: Annotated[int, Field({field})]\nS()"
    assert verdicts(deployed({"main.py": source})) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("PG_DSN=none python manage.py collectstatic", ""),
        ("PG_DSN=none python manage.py migrate", "error value-shape"),
        ("aws s3 cp s3://public/tool . --region us-east-1 --no-sign-request", ""),
    ],
)
def test_value_that_does_not_reach_the_deployed_system(command, expected):
    spec = {"gate.yaml": "env: {PG_DSN: {type: url}, AWS_REGION: {equals: eu-west-1}}"}
    assert verdicts(workflow(command, "kubectl apply -f k8s") | spec) == expected


@pytest.mark.parametrize(
    ("source", "stage", "expected"),
    [
        ('if os.getenv("STAGE") == "prod":\n    NEED', "prod", ERROR),
        ('if os.getenv("STAGE") == "prod":\n    NEED', "dev", ""),
        ('if os.getenv("STAGE") != "dev":\n    NEED', "prod", ERROR),
        ('if os.getenv("STAGE") != "dev":\n    NEED', "${STAGE}", ""),
        ('if os.getenv("STAGE", "").lower() != "dev":\n    NEED', "dEV", ""),
        ('if os.getenv("STAGE") in ("prod", "staging"):\n    NEED', "staging", ERROR),
        ('if os.getenv("STAGE") not in ("dev", "test"):\n    NEED', "test", ""),
        ('if os.getenv("STAGE"):\n    NEED', "prod", ERROR),
        ('if not os.getenv("STAGE"):\n    NEED', "prod", ""),
        ('import environ\nif environ.Env().bool("STAGE", False):\n    NEED', "True", ERROR),
        ('import environ\nif environ.Env()("STAGE", default=False):\n    NEED', "false", ""),
        ('if os.getenv("OTHER") != "dev":\n    NEED', "prod", ""),
        ('S = os.environ["STAGE"]\nif S == "a":\n    pass\nelif S == "b":\n    pass\nelse:\n    NEED', "c", ERROR),
        ('S = os.environ["STAGE"]\nif S == "a":\n    pass\nelif S == "b":\n    pass\nelse:\n    NEED', "b", ""),
        ('S = "a" if os.getenv("STAGE") else "b"\nif S != "a":\n    NEED', "prod", ""),
        ('S = os.environ["STAGE"]\nif odd():\n    S = "dev"\nif S == "prod":\n    NEED', "prod", ""),
        ('os.environ["STAGE"] = "dev"\nif os.getenv("STAGE") == "prod":\n    NEED', "prod", ""),
        ('if os.getenv("STAGE") == "prod" and odd():\n    NEED', "prod", ""),
        ('try:\n    if os.getenv("STAGE") == "prod":\n        NEED\nexcept KeyError:\n    pass', "prod", ""),
    ],
)
def test_condition_on_a_value_that_the_container_has(source, stage, expected):
    source = "import os\n" + source.replace("NEED", 'os.environ["PG_DSN"]')
    assert verdicts(deployed({"main.py": source}, env={"STAGE": stage})) == expected


@pytest.mark.parametrize(("mode", "expected"), [("production", ERROR), ("test", "")])
def test_check_that_is_made_in_production_only(mode, expected):
    source = 'const live = process.env.NODE_ENV === "production";\nif (live && !process.env.PG_DSN) throw new Error();'
    assert verdicts(deployed({"main.js": source}, "node main.js", build=f"ENV NODE_ENV={mode}")) == expected


@pytest.mark.parametrize(("use", "expected"), [("C()", ERROR), ("C(n=1)", ERROR), ('C(dsn="x")', ""), ("", "")])
def test_default_factory(use, expected):
    source = "import os\nfrom dataclasses import dataclass, field\n@dataclass\nclass C:\n    n: int = 0\n"
    source += f'    dsn: str = field(default_factory=lambda: os.environ["PG_DSN"])\n{use}'
    assert verdicts(deployed({"main.py": source})) == expected


def test_go_struct_as_a_type_argument():
    source = 'package main\nimport "github.com/caarlos0/env/v11"\ntype C struct {\n D string `env:"PG_DSN,required"`\n}'
    files = {"go.mod": "module shop\n", "main.go": source + "\nfunc main() {\n env.Must(env.ParseAs[C]())\n}\n"}
    assert verdicts(deployed(files, "/shop", build="RUN go build -o /shop .")) == ERROR


@pytest.mark.parametrize("needs", ["", ", env: [PG_DSN]"])
def test_overlay_that_takes_a_variable_away_is_shown(needs):
    program("kustomize")
    files = deployed({"main.py": READ}, env={"PG_DSN": DSN}) | {
        "gate.yaml": f"services: {{shop: {{image: example.com/shop, dockerfile: Dockerfile{needs}}}}}\n"
        "environments: {production: {kustomize: prod}}",
        "k8s/kustomization.yaml": "resources: [pod.yaml]",
        "prod/kustomization.yaml": "resources: [../k8s]\npatches:\n- target: {kind: Pod}\n"
        "  patch: '- {op: remove, path: /spec/containers/0/env}'",
    }
    (finding,) = checked(files, select=("env",)).findings
    assert finding.locations[-1].path == "prod/kustomization.yaml"


@pytest.mark.parametrize(
    ("given", "other", "expected"),
    [
        ("SHOP_DB_URL", "", "error assumed-name"),
        ("SHOP_DSN", "", "error assumed-name"),
        ("SHOP_DB_URL", 'os.getenv("SHOP_DB_URL")', ""),
        ("SENTRY_DSN", "", ""),
    ],
)
def test_usual_name_where_the_deployment_has_its_own(given, other, expected):
    files = {"main.py": 'import os\nos.getenv("DATABASE_URL", "sqlite://")', "report.py": f"import os\n{other}"}
    assert verdicts(deployed(files, env={given: DSN})) == expected


@pytest.mark.parametrize(("service", "expected"), [("s3", "error region"), ("cloudfront", "")])
def test_region_of_a_go_client(service, expected):
    imports = "".join(f'import "github.com/aws/aws-sdk-go-v2/{name}"\n' for name in ("config", f"service/{service}"))
    source = f'package main\n{imports}func main() {{\n config.WithRegion("us-east-1")\n}}\n'
    assert verdicts({"main.go": source, "gate.yaml": "env: {AWS_REGION: {equals: eu-west-1}}"}) == expected


def test_database_that_only_the_migration_knows_by_its_name():
    files = {**ALEMBIC, "migrations/env.py": READ.replace("PG_DSN", "SHOP_DB_URL")}
    files["main.py"] = 'import os\nos.getenv("DATABASE_URL", "postgres://localhost/shop")'
    files |= workflow("- run: alembic upgrade head\n  env: {SHOP_DB_URL: x}")
    assert verdicts(deployed(files, env={"SHOP_DB_URL": DSN})) == "error assumed-name"


def test_own_name_on_localhost_where_the_deployment_has_the_usual_one():
    files = {"main.py": 'import os\nos.getenv("SHOP_DSN", "postgres://localhost/shop")'}
    assert verdicts(deployed(files, env={"DATABASE_URL": DSN})) == "error assumed-name"
