import pytest

from gate.workflows.model import read_model
from tests.support import model_of, reading_of


def declared(files, kind="project"):
    (found,) = (each for each in model_of(files).packages if each.kind == kind)
    return [(each.name, each.versions, each.dev, each.at.line) for each in found.declared]


def test_requirements_file():
    text = (
        "# comment\n--index-url https://example.com/simple\nFlask_Login[a, b] >= 0.6  # why\n"
        'tomli ; python_version < "3.11"\nredis==5.0 \\\n  ,<6\n-r base.txt\n'
        "-e git+https://example.com/a.git@v1#egg=billing\nledger @ https://example.com/ledger-1.0.zip\n"
    )
    assert declared({"requirements.txt": text, "base.txt": "httpx\n"}) == [
        ("flask-login", ">= 0.6", False, 3),
        ("tomli", "", False, 4),
        ("redis", "==5.0  ,<6", False, 5),
        ("httpx", "", False, 1),
        ("billing", "", False, 8),
        ("ledger", "", False, 9),
    ]


def test_pip_splits_lines_at_a_lone_carriage_return():
    assert declared({"requirements.txt": b"flask\rredis"}) == [("flask", "", False, 1), ("redis", "", False, 2)]


def test_requirements_from_powershell():
    assert declared({"requirements.txt": "flask==3.0\r\n".encode("utf-16")}) == [("flask", "==3.0", False, 1)]


@pytest.mark.parametrize(
    ("path", "text", "lines"),
    [
        ("pyproject.toml", '[project]\ndependencies = [\n"flask>=3"]\n[dependency-groups]\ndev = ["pytest"]', (3, 5)),
        (
            "pyproject.toml",
            '[tool.poetry.dependencies]\nflask = ">=3"\n[tool.poetry.dev-dependencies]\npytest = "*"',
            (2, 4),
        ),
        ("Pipfile", '[packages]\nflask = {version = ">=3"}\n[dev-packages]\npytest = "*"', (2, 4)),
        ("setup.cfg", "[options]\ninstall_requires =\n  flask>=3\n[options.extras_require]\ntest = pytest", (3, 5)),
        (
            "setup.py",
            "import setuptools\nA = ['flask>=3']\nsetuptools.setup(install_requires=A,\n"
            "extras_require={'test': ['pytest']})",
            (2, 4),
        ),
    ],
)
def test_project_files(path, text, lines):
    assert declared({path: text}) == [("flask", ">=3", False, lines[0]), ("pytest", "", True, lines[1])]


def test_lock_tells_what_only_development_needs():
    project = '[project]\ndependencies = ["flask"]\n[dependency-groups]\ndev = ["pytest"]\n'
    lock = "".join(
        f'[[package]]\nname = "{name}"\nversion = "1.0"\n[package.dependencies]\n{needs}\n'
        for name, needs in [("flask", 'Jinja2 = "*"'), ("jinja2", ""), ("pytest", 'pluggy = "*"'), ("pluggy", "")]
    )
    (found,) = model_of({"pyproject.toml": project, "poetry.lock": lock}).packages
    assert [(each.name, each.dev) for each in found.locked] == [
        ("flask", False),
        ("jinja2", False),
        ("pytest", True),
        ("pluggy", True),
    ]


def test_pipfile_lock():
    lock = '{"_meta": {},\n"default": {\n"flask": {"version": "==3.0"}}}'
    (found,) = model_of({"Pipfile.lock": lock}).packages
    assert [(each.name, each.versions, each.at.line) for each in found.locked] == [("flask", "==3.0", 3)]


def test_image_installs_what_its_used_stages_name():
    dockerfile = """
        FROM python:3.12 AS build
        RUN python -m pip install --target /deps -i https://example.com/simple "flask>=3"
        FROM build AS test
        RUN pip install pytest
        FROM python:3.12-slim
        COPY --from=build /deps /deps
    """
    assert declared({"Dockerfile": dockerfile}, "image") == [("flask", ">=3", False, 2)]


@pytest.mark.parametrize(
    ("path", "text", "line", "cause"),
    [
        ("requirements.txt", "flask\nfastapi=0.115\n", 2, "not a valid requirement"),
        ("requirements.txt", "flask\nfastapi^0.115\n", 2, "not a valid requirement"),
        ("requirements.txt", "flask\npip install redis\n", 2, "not a valid requirement"),
        ("requirements.txt", "flask\n--no-cache-dir\n", 2, "pip does not take"),
        ("requirements.txt", "-r base.txt\n", 1, "does not exist"),
        ("pyproject.toml", "[project]\nname = shop\n", 2, "not valid TOML"),
        ("pyproject.toml", '[project]\ndependencies = {flask = "3"}\n', 2, "not an array"),
        ("uv.lock", "version = 1\n<<<<<<< HEAD\n", 2, "not valid TOML"),
        ("Pipfile.lock", "{\n,", 2, "not valid JSON"),
    ],
)
def test_refused(path, text, line, cause):
    (fault,) = model_of({path: text}).faults
    assert (fault.format, fault.at.path, fault.at.line) == ("requirements", path, line)
    assert cause in fault.message


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("requirements.txt", "flask=={{ version }}\n"),
        ("requirements.txt", "numpy=1.26=py311_0\npandas=2.1=py311_0\n"),
        ("business-requirements.txt", "The shop must be fast.\n"),
        ("pyproject.toml", "[tool.x]\na = {\n  b = 1,\n}\n"),
        ("pyproject.toml", '[tool.x]\na = "\\e[0m"\n'),
    ],
)
def test_file_that_may_be_for_another_tool_is_skipped(path, text):
    reading = reading_of({path: text})
    read_model(reading)
    assert (reading.faults, [gap.path for gap in reading.skipped]) == ([], [path])


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("uv.lock", "package = 1"),
        ("uv.lock", "[[package]]\nversion = '1'"),
        ("Pipfile.lock", "[]"),
        ("Pipfile.lock", '{"default": {"a": 1}}'),
    ],
)
def test_lock_of_the_wrong_shape_is_refused(path, text):
    (fault,) = model_of({path: text}).faults
    assert "does not list packages" in fault.message
