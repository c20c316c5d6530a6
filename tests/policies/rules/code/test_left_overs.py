"""Files that nothing runs must not block a deploy, and their nearest live twins must."""

import pytest

from tests.support import checked

MAIN = {"app/__init__.py": "", "app/main.py": "from app import books\n", "app/views.py": ""}
IMPORTS = "import numpy\nimport redis\n"
URLS = "from app import views\n"
BROKEN = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n\n  name: a\n {}\n"
IMAGE = "FROM python:3.12\nCOPY . .\nRUN pip install -r %s\n"
LISTS = {"requirements.txt": "-r gone.txt\n", "requirements/prod.txt": "flask\n"}
OPENSHIFT = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, labels: {%s: a}}\nextra: 1\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (MAIN | {"app/books.py": "if __name__ == '__main__':\n    app.run()\n"}, "warning"),
        (MAIN | {"app/books.py": "app.run()\n"}, "error"),
        (MAIN | {"app/books.py": "", "app/urls.py": URLS + "views.a(), views.b(), views.c()\n"}, "warning"),
        (MAIN | {"app/books.py": "", "app/urls.py": URLS + "views.a()\n"}, "error"),
        (MAIN | {"app/books.py": "", "manage.py": "from app.views import a\n__name__ == '__main__'\n"}, "warning"),
        ({"requirements.txt": "mkdocs\n", "app.py": IMPORTS}, ""),
        ({"requirements.txt": "flask\n", "app.py": IMPORTS + "import flask\n"}, "error error"),
        ({"requirements.txt": "flask\n", "a/kustomization.yaml": "resources: []", "a/app.py": "import numpy"}, ""),
        ({"requirements.txt": "google-python-cloud-debugger\n", "app.py": "import googleclouddebugger\n"}, ""),
        ({"k8s/kustomization.yaml": "resources: []\n", "k8s/old.yaml": BROKEN}, "warning"),
        ({"k8s/old.yaml": BROKEN}, "error"),
        (LISTS | {"Dockerfile": IMAGE % "requirements/prod.txt"}, "warning"),
        (LISTS | {"Dockerfile": IMAGE % "requirements.txt"}, "error"),
        ({"k8s/a.yaml": OPENSHIFT % "template.openshift.io/owner"}, "warning"),
        ({"k8s/a.yaml": OPENSHIFT % "owner"}, "error"),
        ({".github/workflows/a.yml": "description: a\non: push\njobs: {a: {runs-on: x, steps: [{run: ls}]}}\n"}, ""),
    ],
)
def test_severity(files, expected):
    report = checked(files, select=("code", "syntax", "admission"))
    assert " ".join(finding.severity for finding in report.findings) == expected
