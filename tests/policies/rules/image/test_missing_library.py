import pytest

from tests.policies.rules.image.support import dockerfile
from tests.support import findings

PIP = "pip install -r requirements.txt"
HEADERS = "apt-get install -y gcc libpq-dev"
STAGES = (
    "FROM python:3.12{} AS build | COPY . . | RUN {} && " + PIP + " --prefix /i | "
    "FROM python:3.12{} | RUN {} | COPY --from=build /i /usr/local | COPY . . | PYTHON"
)
ONE = "FROM python:3.12{} | COPY . . | RUN {} && " + PIP + " && {} | PYTHON"
VIRTUAL = "apk add --virtual .build gcc postgresql-dev"


@pytest.mark.parametrize(
    ("outline", "package", "module", "expected"),
    [
        (STAGES.format("-slim", HEADERS, "-slim", "true"), "psycopg2", "psycopg2", ["error"]),
        (STAGES.format("", "true", "-slim", "apt-get install -y curl"), "psycopg2", "django", ["error"]),
        (STAGES.format("", "true", "-slim", "true"), "mysqlclient", "sqlalchemy", ["error"]),
        (STAGES.format("-alpine", "apk add mariadb-dev", "-alpine", "true"), "mysqlclient", "MySQLdb", ["error"]),
        (STAGES.format("", "true", "-slim", "true"), "psycopg2", "json", ["warning"]),
        (ONE.format("-alpine", VIRTUAL, "apk del .build"), "psycopg2", "psycopg2", ["error"]),
        (ONE.format("-slim", HEADERS, "apt-get purge -y --auto-remove libpq-dev"), "psycopg2", "psycopg2", ["error"]),
        (ONE.format("-slim", "true", "true"), "psycopg", "psycopg", ["error"]),
        (ONE.format("", "true", "true"), "opencv-python", "cv2", ["error"]),
        (ONE.format("-slim", "true", "true"), "python-magic", "magic", ["error"]),
        (STAGES.format("-slim", HEADERS, "-slim", "apt-get install -y libpq5"), "psycopg2", "psycopg2", []),
        (STAGES.format("", "true", "-slim", "apt-get install -y postgresql-client"), "psycopg2", "psycopg2", []),
        (STAGES.format("", "true", "-slim", "apt-get install -y $(cat apt.txt)"), "psycopg2", "psycopg2", []),
        (STAGES.format("", "true", "-slim", "true | COPY --from=build /usr/lib /usr/lib"), "psycopg2", "psycopg2", []),
        (STAGES.format("", "true", "", "true"), "psycopg2", "psycopg2", []),
        (STAGES.format("-slim", HEADERS, "-slim", "true"), "psycopg2-binary", "psycopg2", []),
        (ONE.format("-alpine", f"apk add libpq && {VIRTUAL}", "apk del .build"), "psycopg2", "psycopg2", []),
        (ONE.format("-slim", HEADERS, "apt-get purge -y libpq-dev"), "psycopg2", "psycopg2", []),
        (ONE.format("-slim", "true", "true"), "psycopg2", "psycopg2", []),  # its build fails
        (ONE.format("-slim", "true", "true"), "psycopg[binary,pool]", "psycopg", []),
        (ONE.format("-slim", "apt-get install -y libgl1 libglib2.0-0", "true"), "opencv-python", "cv2", []),
        (ONE.format("-slim", "true", "true"), "opencv-python", "json", []),
    ],
)
def test_shared_libraries(outline, package, module, expected):
    files = {"Dockerfile": dockerfile(outline), "requirements.txt": f"{package}\n", "shop.py": f"import {module}\n"}
    assert [one.severity for one in findings("image/missing-library", files)] == expected


@pytest.mark.parametrize(("group", "expected"), [("dependencies", 1), ("group.dev.dependencies", 0)])
def test_poetry_project_in_a_monorepo(group, expected):
    outline = (
        "FROM python:3.12 AS build | WORKDIR /srv | COPY . . | ENV POETRY_VIRTUALENVS_IN_PROJECT=1 | "
        "RUN pip install poetry && poetry install --only main | "
        "FROM python:3.12-slim | WORKDIR /srv | COPY --from=build /srv . | ENV PATH=/srv/.venv/bin:$PATH | PYTHON"
    )
    files = {
        "api/Dockerfile": dockerfile(outline),
        "api/pyproject.toml": f'[tool.poetry]\nname = "api"\n[tool.poetry.{group}]\npsycopg2 = "^2.9"\n',
        "api/shop.py": "import sqlalchemy\n",
        "mail/pyproject.toml": '[project]\nname = "mail"\ndependencies = ["psycopg2-binary"]\n',
    }
    assert len(findings("image/missing-library", files)) == expected
