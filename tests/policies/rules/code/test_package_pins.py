"""`packages.forbid` and `packages.require`."""

import pytest

from tests.support import findings, places, workflow

LOCK = '[[package]]\nname = "fastapi"\nversion = "{}"\n'


def forbidden(name, files):
    return findings("code/forbidden-package", {"gate.yaml": f"packages:\n  forbid: ['{name}']\n", **files})


def required(pin, files):
    return findings("code/required-package", {"gate.yaml": f"packages:\n  require: {{{pin}}}\n", **files})


def test_forbidden_package_is_one_finding_with_every_side():
    files = {"app/a.py": "from aiohttp import web\n", "requirements.txt": "flask\nAioHTTP==3.9.1\n"}
    (finding,) = forbidden("aiohttp", files)
    assert finding.message == "gate.yaml forbids `aiohttp`, and the code imports it"
    assert places(finding) == ["app/a.py:1", "requirements.txt:2", "gate.yaml:2"]


@pytest.mark.parametrize(
    ("name", "path", "content"),
    [
        ("PyYAML", "a.py", "import yaml"),
        ("yaml", "requirements.txt", "PyYAML"),
        ("flask-cors", "a.py", "from flask_cors import CORS"),
        ("google-cloud-storage", "a.py", "from google.cloud import storage"),
        ("aiohttp", "a.py", "def f():\n    try:\n        import aiohttp.web\n    except ImportError:\n        pass"),
        ("aiohttp", "pyproject.toml", '[tool.poetry.dependencies]\naiohttp = "^3"'),
        ("aiohttp", "Dockerfile", "FROM python:3.12\nRUN pip install aiohttp"),
        ("pydantic<2", "requirements.txt", "pydantic==1.10.2"),
        ("request", "package.json", '{"dependencies": {"request": "^2"}}'),
        ("github.com/pkg/errors", "go.mod", "module x\nrequire github.com/pkg/errors v0.9.1"),
    ],
)
def test_forbidden_spellings(name, path, content):
    assert [finding.locations[0].path for finding in forbidden(name, {path: content})] == [path]


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("aiohttp", {"a.py": "import aiohttp_retry  # not aiohttp\nx = 'import aiohttp'"}),
        ("aiohttp", {"tests/test_a.py": "import aiohttp", "requirements-dev.txt": "aiohttp"}),
        ("aiohttp", {"requirements.txt": "aiobotocore==2.0\n  # via -r in\naiohttp==3.9\n  # via aiobotocore"}),
        ("aiohttp", workflow("pip install aiohttp")),
        ("requests", {"app/a.py": "from .requests import x", "app/requests.py": "x = 1"}),
        ("pycrypto", {"requirements.txt": "pycryptodome", "a.py": "import Crypto"}),
        ("pydantic<2", {"requirements.txt": "pydantic==2.9", "a.py": "import pydantic"}),
    ],
)
def test_not_forbidden(name, files):
    assert forbidden(name, files) == []


@pytest.mark.parametrize(
    ("pin", "listed", "expected"),
    [
        ('fastapi: ">=0.110"', "FastAPI[standard]==0.115.6", []),
        ('fastapi: ">=0.110"', "fastapi>=0.100", []),
        ('fastapi: ">=0.110"', "fastapi==0.95.2", ["error"]),
        ('fastapi: ">=0.110"', "fastapi~=0.99.1", ["error"]),
        ('fastapi: ">=0.110"', "fastapi==0.100.0b3", ["error"]),
        ('fastapi: ">=0.110"', "flask", ["error"]),
        ('fastapi: ">=0.110"', "flask\n-r https://example.com/more.txt", ["warning"]),
        ('fastapi: "*"', "fastapi", []),
        ('pydantic: "2"', "fastapi", []),
        ('pydantic: "1"', "pydantic>=1.8", ["warning"]),
        ('pydantic: "1"', "pydantic>=1.8,<2", []),
    ],
)
def test_required_versions(pin, listed, expected):
    assert [finding.severity for finding in required(pin, {"requirements.txt": listed})] == expected


def test_lock_file_decides():
    project = {"pyproject.toml": '[project]\nname = "shop"\ndependencies = ["fastapi"]\n'}
    assert required('fastapi: "0.115"', {**project, "uv.lock": LOCK.format("0.115.6")}) == []
    (finding,) = required('fastapi: "0.115"', {**project, "uv.lock": LOCK.format("0.95.2")})
    assert finding.message == "gate.yaml requires `fastapi` at `0.115`, but uv.lock asks for `==0.95.2`"
    assert places(finding) == ["uv.lock:2", "gate.yaml:2"]


def test_list_that_an_image_installs_is_reported_once():
    dockerfile = "FROM python:3.12\nCOPY . .\nRUN pip install -r requirements.txt\n"
    assert len(required('fastapi: "0.115"', {"requirements.txt": "fastapi==0.95", "Dockerfile": dockerfile})) == 1


def test_one_service_of_several_may_have_it():
    assert required('fastapi: "*"', {"api/requirements.txt": "fastapi", "worker/requirements.txt": "celery"}) == []


@pytest.mark.parametrize(
    ("path", "source", "is_forbidden"),
    [
        ("a.ts", 'import moment from "moment";', True),
        ("a.js", "const de = require('moment/locale/de');", True),
        ("a.ts", 'import type { Moment } from "moment";', False),
        ("a.ts", '// import moment from "moment";\nimport x from "moment-mini";\nf("moment");', False),
        ("a.go", 'package a\nimport (\n\te "example.com/errors"\n)', True),
        ("a.go", 'package a\nvar name = "example.com/errors"', False),
    ],
)
def test_forbidden_import_in_another_language(path, source, is_forbidden):
    files = {"gate.yaml": "packages: {forbid: [moment, example.com/errors]}", path: source}
    assert len(findings("code/forbidden-package", files)) == is_forbidden
