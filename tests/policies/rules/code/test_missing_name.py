import pytest

from tests.support import findings, places

RULE = "code/missing-name"
STORE = {"app/__init__.py": "", "app/store.py": "LIMIT = 5\ndef insert_orders(rows): ...\n"}


def found(source, files=STORE):
    return findings(RULE, {**STORE, **files, "app/main.py": source})


def test_invented_function():
    (finding,) = found("import os\nfrom app.store import insert_order\ninsert_order([])\n")
    assert finding.message == "app/store.py does not define `insert_order`, so this fails with ImportError"
    assert "`insert_orders`" in finding.fix
    assert places(finding) == ["app/main.py:2", "app/store.py:1"]


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("from .store import LIMIT, upsert as put", "ImportError"),
        ("from app import cache", "ImportError"),
        ("from . import cache", "ImportError"),
        ("from app.cache import get", "ModuleNotFoundError"),
        ("import app.services.cache", "ModuleNotFoundError"),
        ("from .cache import get", "ModuleNotFoundError"),
        ("from store import upsert", "ImportError"),
        ("from app import store\nstore.upsert()", "AttributeError"),
        ("import app.store\napp.store.upsert()", "AttributeError"),
        ('import app.store as db\n@x.get("/")\ndef index():\n    return db.MAX', "AttributeError"),
        ('@app.get("/")\ndef index():\n    if x:\n        from app.store import upsert\napp = 1', "ImportError"),
        ("def run():\n    upsert()\nrun()", "NameError"),
        ("from app.store import *\nupsert()", "NameError"),
        ("json.dumps(1)", "NameError"),
    ],
)
def test_errors(source, error):
    (finding,) = found(source.replace('@x.get("/")', "import x\n@x.get('/')"))
    assert (finding.severity, finding.message.split()[-1]) == ("error", error)


@pytest.mark.parametrize(
    "store",
    [
        "if X:\n    upsert = 1",
        "try:\n    from x import upsert\nexcept ImportError:\n    pass",
        "a, (upsert, *b) = 1, 2",
        "for upsert in []: pass",
        "with open('') as upsert: pass",
        "def start():\n    global upsert\n    upsert = 1",
        "def __getattr__(name): ...",
        "globals().update(names)",
        "from sqlalchemy import *",
        "from .more import *",
        "type upsert = int",
        "def broken(:",
    ],
)
def test_every_way_to_define_a_name(store):
    assert found("from app.store import upsert", {"app/store.py": store, "app/more.py": "upsert = 1"}) == []


@pytest.mark.parametrize(
    ("source", "files"),
    [
        ("try:\n    from app.store import upsert\nexcept ImportError:\n    pass", {}),
        ("from app import store\nif hasattr(store, 'upsert'):\n    store.upsert()", {}),
        ("from app import store\nstore.client = 1\nstore.client", {}),
        ("from app import store\nprint(store.__file__)", {}),
        ("from app import store\ndef f(store):\n    store.upsert()\nf(1)", {}),
        ("from app import table", {"app/__init__.py": "from . import _table as table", "app/_table.py": ""}),
        ("from app import orders_pb2\nfrom app._version import V", {}),
        ("from app.secrets import KEY", {".gitignore": "secrets.py"}),
        ("from app.fast import add", {"app/fast.pyx": ""}),
        ("from app.store import HistoricalOrder", {"app/store.py": "class Order: ..."}),
        ("logger.info('x')", {"app/loader.py": "def load(plugin):\n    plugin.logger = 1"}),
        ("# flake8: noqa\nupsert()", {}),
        ("gettext('Hello')", {}),
        ("from redis import Redis", {"app/redis.py": "", "requirements.txt": "redis"}),
        ("from storages.utils import safe_join", {"app/storages.py": ""}),
        ("from alembic import op", {"alembic/env.py": ""}),
        ("", {"app/a/__init__.py": "", "app/a/flows/__init__.py": "", "app/a/flows/x.py": "from flows import Step"}),
    ],
)
def test_silent(source, files):
    assert found(source, files) == []


@pytest.mark.parametrize(
    "files",
    [
        {"app/report.py": "from app.store import upsert\nif __name__ == '__main__':\n    pass"},
        {"app/old/report.py": "from app.store import upsert"},
        {"app/report.py": "def unused():\n    upsert()"},
    ],
)
def test_code_that_the_service_does_not_run_is_a_warning(files):
    assert [finding.severity for finding in found("", files)] == ["warning"]


def test_services_with_packages_of_one_name_are_kept_apart():
    files = {
        "a/app/main.py": "from app.store import one",
        "a/app/store.py": "one = 1",
        "b/app/main.py": "from app.store import one",
        "b/app/store.py": "two = 2",
    }
    assert [places(finding) for finding in findings(RULE, files)] == [["b/app/main.py:1", "b/app/store.py:1"]]


def test_django_project_in_a_folder_of_its_own_name():
    files = {"shop/shop/__init__.py": "globals()", "shop/shop/config.py": "", "shop/orders/__init__.py": ""}
    (finding,) = findings(RULE, {**files, "shop/orders/models.py": "from shop.config import LIMIT"})
    assert places(finding) == ["shop/orders/models.py:1", "shop/shop/config.py:1"]


def test_src_layout_and_one_finding_for_two_users():
    use = "from shop.store import upsert"
    (finding,) = findings(RULE, {"src/shop/main.py": use, "src/shop/tasks.py": use, "src/shop/store.py": ""})
    assert places(finding) == ["src/shop/main.py:1", "src/shop/store.py:1", "src/shop/tasks.py:1"]


@pytest.mark.parametrize(("version", "count"), [("2.7", 0), ("3.12", 1)])
def test_python_2s_builtins(version, count):
    files = {"Dockerfile": f"FROM python:{version}\n", "app/main.py": "name = unicode(1)\n"}
    assert len(findings("code/missing-name", files)) == count


def test_an_archived_migration_is_not_run():
    files = {"app/store.py": "", "alembic/versions/archive/a.py": "from app.store import gone\n"}
    assert findings("code/missing-name", files) == []
