"""The ways from an image's command to a module, and from its build to the installed packages."""

import pytest

from tests.support import findings, places

LISTS = {"requirements.txt": "flask\ndjango\ngunicorn\nuvicorn\n", "requirements-dev.txt": "httpx\n"}
POETRY = '[tool.poetry.dependencies]\nflask = "^3.0"\n[tool.poetry.group.dev.dependencies]\nfaker = "*"\n'
WSGI = 'import os\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")\napplication = 1\n'


def image(command, files):
    dockerfile = f"FROM python:3.12\nWORKDIR /srv\nCOPY . .\nRUN pip install -r requirements.txt\nCMD {command}\n"
    return {**LISTS, "Dockerfile": dockerfile, "shop/__init__.py": "", **files}


def reported(rule, files):
    return [(finding.severity, places(finding)[0]) for finding in findings(f"code/{rule}", files)]


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("gunicorn 'shop:create()'", {"shop/__init__.py": "def create():\n    from shop import api"}),
        ("python -m shop", {"shop/__main__.py": 'import uvicorn\nuvicorn.run("shop.api:app")'}),
        ("python run.py", {"run.py": 'if __name__ == "__main__":\n    import shop.api'}),
        (
            "gunicorn shop.wsgi",
            {
                "shop/wsgi.py": WSGI,
                "shop/settings.py": 'ROOT_URLCONF = "shop.urls"',
                "shop/urls.py": 'urlpatterns = [path("", include("shop.api"))]',
            },
        ),
    ],
)
def test_module_that_is_loaded_indirectly(command, files):
    files = image(command, {**files, "shop/api.py": "import httpx"})
    assert reported("undeclared-import", files) == [("error", "shop/api.py:1")]


@pytest.mark.parametrize(
    "source", ["def debug():\n    from shop import api", 'if __name__ == "__main__":\n    from shop import api']
)
def test_module_that_the_server_does_not_load(source):
    files = {"shop/main.py": "app = 1\n" + source, "shop/api.py": "import httpx"}
    assert reported("undeclared-import", image("gunicorn shop.main:app", files)) == []


@pytest.mark.parametrize(
    ("app", "expected"), [("corsheaders", ["error"]), ("django.contrib.auth", []), ("shop.apps.ShopConfig", [])]
)
def test_installed_apps(app, expected):
    files = {"shop/wsgi.py": WSGI, "shop/settings.py": f'INSTALLED_APPS = ["{app}"]', "shop/apps.py": ""}
    assert [severity for severity, _ in reported("undeclared-import", image("gunicorn shop.wsgi", files))] == expected


@pytest.mark.parametrize(
    ("target", "is_missing"),
    [("shop.main:api", True), ("'shop:make()'", True), ("shop.main:app", False), ("shop.main:app.server", False)],
)
def test_name_that_the_command_asks_for(target, is_missing):
    files = image(f"gunicorn --bind localhost:8000 {target}", {"shop/main.py": "app = 1"})
    assert reported("missing-name", files) == [("error", "Dockerfile:5")] * is_missing


def test_package_in_a_folder_of_its_own_name():
    files = {"shop/requirements.txt": "", "shop/shop/__init__.py": "", "shop/shop/main.py": "import shop.cache"}
    assert reported("missing-name", files) == [("error", "shop/shop/main.py:1")]


@pytest.mark.parametrize(
    ("module", "final", "is_missing"),
    [
        ("requests", "COPY --from=0 /wheels /wheels\nRUN pip install /wheels/*", True),
        ("faker", "COPY --from=0 /wheels /wheels\nRUN pip install /wheels/*", True),
        ("jinja2", "COPY --from=0 /wheels /wheels\nRUN pip install /wheels/*", False),
        ("requests", "COPY --from=0 /usr/local /usr/local", False),
    ],
)
def test_what_a_build_stage_passes_on(module, final, is_missing):
    dockerfile = (
        "FROM python:3.12\nCOPY pyproject.toml .\nRUN pip install poetry && poetry export -o all.txt\n"
        f"RUN pip wheel -r all.txt -w /wheels\nFROM python:3.12\n{final}\nCOPY . .\nCMD python main.py\n"
    )
    files = {"pyproject.toml": POETRY, "Dockerfile": dockerfile, "main.py": f"import {module}"}
    assert reported("undeclared-import", files) == [("error", "main.py:1")] * is_missing


def test_write_that_a_package_passes_on():
    files = {
        "app/repo/__init__.py": "from .orders import save",
        "app/repo/orders.py": "def save():\n    try:\n        db.commit()\n    except IntegrityError:\n        pass",
        "app/main.py": 'from .repo import save\n@app.post("/")\ndef create():\n    save()\n    return "ok"',
    }
    assert reported("swallowed-database-error", files) == [("warning", "app/repo/orders.py:4")]


def test_own_wheel_brings_the_projects_dependencies():
    files = image(
        "python main.py", {"main.py": "import redis", "pyproject.toml": '[project]\ndependencies = ["redis"]'}
    )
    build = "pip wheel -r requirements.txt -w dist && python -m build && pip install dist/*.whl"
    files["Dockerfile"] = files["Dockerfile"].replace("pip install -r requirements.txt", build)
    assert reported("undeclared-import", files) == []


def test_factory_that_only_the_command_calls():
    files = {
        "Dockerfile": 'FROM python:3.12\nCOPY . .\nCMD ["gunicorn", "shop:build()"]\n',
        "shop/__init__.py": "def build():\n    from shop.store import cache\n",
        "shop/store.py": "",
    }
    assert [found.severity for found in findings("code/missing-name", files)] == ["error"]


def test_locked_package_that_nothing_is_recorded_to_need():
    files = {
        "pyproject.toml": '[project]\nname = "shop"\ndependencies = ["django"]\n',
        "uv.lock": "".join(f'\n[[package]]\nname = "{name}"\nversion = "5"\n' for name in ("django", "asgiref")),
        "Dockerfile": 'FROM python:3.12\nCOPY . .\nRUN uv sync --no-dev\nCMD ["python", "main.py"]\n',
        "main.py": "import asgiref\n",
    }
    assert findings("code/undeclared-import", files) == []


@pytest.mark.parametrize(
    ("decorator", "severity"), [("app.task", "error"), ("shared_task()", "error"), ("task", "warning")]
)
def test_import_in_a_workers_task(decorator, severity):
    files = {"requirements.txt": "celery\n", "tasks.py": f"@{decorator}\ndef send():\n    import aiohttp\n"}
    assert [found.severity for found in findings("code/undeclared-import", files)] == [severity]
