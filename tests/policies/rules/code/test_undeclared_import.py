import pytest

from tests.support import findings, gaps, places

RULE = "code/undeclared-import"
FASTAPI = {"requirements.txt": "fastapi==0.115.6\nuvicorn==0.32.1\n"}
PROJECT = '[project]\nname = "shop"\ndependencies = ["fastapi==0.115.6", "acme-core"]\n'
LOCK = """
    [[package]]
    name = "acme-core"
    version = "1.0"
    dependencies = [{ name = "redis" }]
    [[package]]
    name = "fastapi"
    version = "0.115.6"
    [[package]]
    name = "redis"
    version = "5.0.0"
"""


def image(*lines, base="python:3.12-slim"):
    middle = "".join(line + "\n" for line in lines)
    return {"Dockerfile": f'FROM {base}\nWORKDIR /srv\nCOPY . .\n{middle}CMD ["uvicorn", "app.main:app"]\n'}


def severities(source, files):
    return [finding.severity for finding in findings(RULE, {"app/main.py": source, **files})]


def test_one_finding_shows_every_import_and_the_list():
    files = {**FASTAPI, "app/main.py": "import os\nfrom aiohttp import web\n", "app/session.py": "import aiohttp\n"}
    (finding,) = findings(RULE, files)
    assert finding.severity == "error"
    assert finding.message.startswith("the import of `aiohttp` fails with ModuleNotFoundError")
    assert places(finding) == ["app/main.py:2", "requirements.txt:1", "app/session.py:1"]


def test_fix_names_the_package_and_not_the_module():
    (finding,) = findings(RULE, {**FASTAPI, "app/main.py": "import yaml\n"})
    assert "add `pyyaml`" in finding.fix


@pytest.mark.parametrize(
    "source",
    [
        "import aiohttp.web as web",
        "import os, requests",
        "from pydantic_settings import BaseSettings",
        "from google.cloud import storage",
        "import fastapi_magic_sessions",
        "import httpx",
        'import importlib\nhttp = importlib.import_module("aiohttp")',
        '@app.get("/")\ndef index():\n    import aiohttp',
        'def fetch():\n    import aiohttp\n@app.get("/")\ndef index():\n    return fetch()',
        "try:\n    import aiohttp\nexcept KeyError:\n    pass",
    ],
)
def test_errors(source):
    assert severities(source, FASTAPI) == ["error"]


@pytest.mark.parametrize(
    "source",
    [
        "import pydantic, starlette.middleware, anyio, typing_extensions, click",
        "import tomllib, distutils, compression.zstd, pkg_resources",
        "try:\n    import ujson\nexcept ImportError:\n    ujson = None",
        "with contextlib.suppress(ImportError):\n    import uvloop",
        "if TYPE_CHECKING:\n    from mypy_boto3_s3 import S3Client",
        "if sys.version_info < (3, 11):\n    import tomli",
        "import orders_pb2, local_settings",
        '# /// script\n# dependencies = ["aiohttp"]\n# ///\nimport aiohttp',
        "from airflow import DAG\nimport pendulum",
    ],
)
def test_silent(source):
    assert severities(source, FASTAPI) == []


@pytest.mark.parametrize(
    "source",
    ["if DEBUG:\n    import debugpy", "def shell():\n    import IPython", "def f():\n    if x:\n        import redis"],
)
def test_import_that_may_never_run_is_a_warning(source):
    assert severities(source, FASTAPI) == ["warning"]


@pytest.mark.parametrize(
    ("listed", "module"),
    [
        ("PyYAML", "yaml"),
        ("Pillow", "PIL.Image"),
        ("psycopg2-binary", "psycopg2.extras"),
        ("python-dotenv", "dotenv"),
        ("phonenumberslite", "phonenumbers"),
        ("django-soft-delete", "django_softdelete.models"),
        ("google-cloud-storage", "google.cloud.storage"),
        ("fastapi[standard]", "httpx"),
        ("fastapi==0.111.0", "httpx"),
        ("celery[redis]", "redis"),
        ("boto3", "dateutil"),
        ("git+https://example.com/acme/billing.git@v1", "billing"),
    ],
)
def test_package_brings_module(listed, module):
    assert severities(f"import {module}", {"requirements.txt": listed}) == []


def test_branch_of_a_shared_namespace_needs_its_own_package():
    assert severities("from google.cloud import bigquery", {"requirements.txt": "google-cloud-storage"}) == ["error"]


def test_unknown_package_leaves_a_warning_until_a_lock_file_shows_what_it_brings():
    assert severities("import aiohttp", {"pyproject.toml": PROJECT}) == ["warning"]
    assert severities("import aiohttp", {"pyproject.toml": PROJECT, "uv.lock": LOCK}) == ["error"]
    assert severities("import redis", {"pyproject.toml": PROJECT, "uv.lock": LOCK}) == []


def test_unknown_module_may_come_from_a_package_that_nothing_else_explains():
    files = {"pyproject.toml": PROJECT, "uv.lock": LOCK}
    assert severities("import ledger", files) == ["warning"]
    assert severities("import ledger, acme_core", files) == ["error"]


@pytest.mark.parametrize(
    ("base", "expected"),
    [("example.com/ml/python:3.12", ["warning"]), ("example.com/mirror/python:3.12-slim", ["error"])],
)
def test_image_that_may_hold_more_gives_a_warning(base, expected):
    files = {**FASTAPI, **image("RUN pip install -r requirements.txt", base=base)}
    assert severities("import aiohttp", files) == expected


def test_list_with_no_code_under_it_counts_only_for_code_with_no_list():
    tools = {"pyproject.toml": '[dependency-groups]\ndev = ["ruff"]', "deploy/requirements.txt": "redis"}
    assert severities("import redis", tools) == []
    assert severities("import redis", {**FASTAPI, "notebooks/requirements.txt": "redis"}) == ["error"]


def test_install_in_the_image_counts():
    assert severities("import aiohttp", {**FASTAPI, **image("RUN pip install -r requirements.txt aiohttp")}) == []
    assert severities("import aiohttp", image("RUN pip install fastapi uvicorn")) == ["error"]


@pytest.mark.parametrize(
    ("install", "expected"),
    [
        ("pip install -r requirements.txt", ["error"]),
        ("pip install -r requirements.txt -r requirements-dev.txt", []),
        ("pip install -r requirements.txt && $PIP install $MORE", []),
    ],
)
def test_package_for_development_only(install, expected):
    files = {**FASTAPI, "requirements-dev.txt": "httpx\n", **image("RUN " + install)}
    assert severities("import httpx", files) == expected


@pytest.mark.parametrize(
    ("group", "install", "expected"),
    [
        ("dev", "poetry install --only main", ["error"]),
        ("dev", "poetry install --without dev", ["error"]),
        ("test", "poetry install --without dev", []),
        ("test", "poetry install --only main,test", []),
        ("dev", "poetry install", []),
        ("dev", "pip install .", ["error"]),
    ],
)
def test_groups(group, install, expected):
    project = f'[tool.poetry.dependencies]\nflask = "^3.0"\n[tool.poetry.group.{group}.dependencies]\nhttpx = "*"\n'
    assert severities("import httpx", {"pyproject.toml": project, **image("RUN " + install)}) == expected


def test_package_for_development_with_no_image_is_a_warning_in_a_handler():
    files = {**FASTAPI, "requirements-dev.txt": "httpx\n"}
    assert severities('import httpx\n@app.get("/")\ndef index(): ...', files) == ["warning"]


def test_each_service_has_its_own_list():
    files = {
        "api/requirements.txt": "flask\n",
        "api/main.py": "import redis\n",
        "worker/requirements.txt": "redis\n",
        "worker/main.py": "import redis\n",
    }
    assert [places(finding) for finding in findings(RULE, files)] == [["api/main.py:1", "api/requirements.txt:1"]]


def test_local_package_brings_its_dependencies():
    files = {
        "api/requirements.txt": "-e ../common\n",
        "api/main.py": "import redis, common\n",
        "common/pyproject.toml": '[project]\nname = "common"\ndependencies = ["redis"]\n',
        "common/common/__init__.py": "",
    }
    assert findings(RULE, files) == []


@pytest.mark.parametrize("path", ["tests/test_api.py", "scripts/seed.py", "docs/conf.py", "noxfile.py"])
def test_tests_and_tools_have_environments_of_their_own(path):
    assert severities("", {**FASTAPI, path: "import aiohttp\n"}) == []


def test_script_that_a_container_starts_is_judged():
    dockerfile = "FROM python:3.12\nCOPY . .\nRUN pip install -r requirements.txt\nCMD python scripts/seed.py\n"
    assert severities("", {**FASTAPI, "Dockerfile": dockerfile, "scripts/seed.py": "import aiohttp\n"}) == ["error"]


def test_installer_in_the_image_leaves_no_doubt():
    files = {"pyproject.toml": PROJECT, "poetry.lock": LOCK, **image("RUN pip install poetry==1.8.3 && poetry install")}
    assert severities("import aiohttp", files) == ["error"]


def test_list_that_is_refused_is_the_one_cause():
    assert severities("import fastapi", {"requirements.txt": "fastapi=0.115\n"}) == []


def test_empty_list_declares_nothing():
    assert severities("import fastapi", {"requirements.txt": ""}) == ["error"]


def test_nothing_declared_is_unknown():
    assert severities("import aiohttp", {}) == []


def test_forbidden_package_is_left_to_its_own_rule():
    assert severities("import aiohttp", {**FASTAPI, "gate.yaml": "packages: {forbid: [aiohttp]}"}) == []


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": PROJECT, **{f"app/{name}.py": "import structlog" for name in ("main", "a", "b")}},
        {**FASTAPI, **image(base="example.com/ml/torch:2"), "app/main.py": "import torch, numpy"},
    ],
)
def test_code_that_relies_on_what_cannot_be_followed_is_skipped(files):
    assert findings(RULE, files) == []
    assert len(gaps(RULE, files)) == 1


def test_unknown_plugin_brings_what_it_is_named_for():
    assert severities("import prometheus_client", {"requirements.txt": "acme-prometheus-exporter"}) == []
