"""Whether a container surely comes to a read."""

import pytest

from tests.policies.rules.env.support import DSN, PRISMA, READ, deployed, pod, verdicts
from tests.support import workflow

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
