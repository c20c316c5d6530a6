import pytest

from tests.policies.rules.version.support import WORKFLOW, pod, reported, set_up
from tests.support import findings, workflow

PINS = {"gate.yaml": 'versions: {python: "3.11", node: "20", go: "1.22", postgres: "14", kubernetes: "1.34"}\n'}


def error(*places):
    return [("pin-drift", "error", *places, "gate.yaml:1")]


def test_two_stages_are_one_finding():
    dockerfile = "FROM python:3.10 AS build\nRUN pip install flask\nFROM python:3.10\nCOPY --from=build /venv /venv\n"
    [finding] = findings("version/pin-drift", {**PINS, "Dockerfile": dockerfile})
    assert finding.message.startswith("the image of `Dockerfile` uses Python 3.10, but gate.yaml pins Python 3.11")
    assert reported({**PINS, "Dockerfile": dockerfile}) == error("Dockerfile:1", "Dockerfile:3")


def test_the_argument_is_the_line_to_change():
    files = {**PINS, "Dockerfile": "ARG V=3.12\n\nFROM python:$V-slim\n"}
    assert reported(files) == error("Dockerfile:1", "Dockerfile:3")


def test_a_build_argument_takes_the_place_of_the_default():
    files = {**PINS, "Dockerfile": "ARG V=3.12\nFROM python:$V\n"}
    assert reported(files | workflow("docker build --build-arg V=3.11 -t shop .")) == []
    ((_, _, *where),) = reported(files | workflow("docker build --build-arg V=3.9 -t shop ."))
    assert [place.partition(":")[0] for place in where] == [".github/workflows/deploy.yml", "Dockerfile", "gate.yaml"]


def test_a_stage_that_builds_the_project_counts_and_one_that_builds_a_tool_does_not():
    dockerfile = "FROM golang:1.21 AS build\n{}\nFROM scratch\nCOPY --from=build /go/bin /\n"
    assert reported({**PINS, "Dockerfile": dockerfile.format("RUN go build ./...")}) == error("Dockerfile:1")
    assert reported({**PINS, "Dockerfile": dockerfile.format("RUN go install example.com/probe@v1")}) == []


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".python-version", "3.12.1\n"),
        (".nvmrc", "lts/hydrogen\n"),
        (".tool-versions", "kubectl 1.31.0\n"),
        ("pyproject.toml", 'requires-python = ">=3.12"\n'),
        ("package.json", '{"engines": {"node": "^22"}}'),
        ("go.mod", "go 1.23\n"),
        ("compose.yaml", "services: {db: {image: 'postgres:16', command: postgres -c fsync=off}}"),
    ],
)
def test_files(path, content):
    assert reported({**PINS, path: content}) == error(f"{path}:1")


def test_a_range_that_holds_the_pin_is_quiet():
    assert reported({**PINS, "go.mod": "go 1.21\n", "pyproject.toml": 'requires-python = ">=3.9"\n'}) == []


@pytest.mark.parametrize(
    ("tool", "version", "script"),
    [
        ("python", "'3.12'", "python -m pytest --ignore docs"),
        ("python", "'3.12'", "uv run alembic upgrade head"),
        ("python", "'3.12'", "pip install -r requirements.txt && ./run-checks"),
        ("python", "'3.12'", "pip install -e '.[test]' ruff && ruff check && pytest"),
        ("python", "'3.12'", "pip install flask && python app/report.py"),
        ("node", "18.x", "npm ci && npm test"),
        ("go", "'1.21'", "go test ./..."),
    ],
)
def test_a_job_that_runs_the_project(tool, version, script):
    files = {**PINS, "app/report.py": "", **workflow(set_up(tool, version), script)}
    assert reported(files) == error(f"{WORKFLOW}:8")


@pytest.mark.parametrize(
    ("tool", "step"),
    [
        ("python", "pip install awscli && aws s3 ls"),
        ("python", "pip install -r requirements.txt && ruff check ."),
        ("python", "pip install -r docs/requirements.txt && make -C docs"),
        ("python", "tox -e lint"),
        ("python", "python scripts/notify.py"),
        ("python", "- uses: pre-commit/action@v3"),
        ("node", "npm ci && npx semantic-release"),
        ("node", "npm install -g wrangler"),
        ("node", "cd docs && npm ci && npm run build"),
    ],
)
def test_a_job_that_only_runs_tools(tool, step):
    version = {"python": "'3.13'", "node": "22"}[tool]
    assert (
        reported({**PINS, "scripts/notify.py": "", "docs/package.json": "{}", **workflow(set_up(tool, version), step)})
        == []
    )


def test_a_job_that_does_not_show_what_it_runs_is_a_warning():
    assert reported(PINS | workflow(set_up("python", "'3.12'"), "bazel test //..."))[0][:2] == ("pin-drift", "warning")


def matrix(values):
    steps = (set_up("python", "${{ matrix.python }}"), "pytest")
    return PINS | workflow(*steps, job=f"strategy:\n  matrix:\n    python: [{values}]")


def test_a_matrix_must_include_the_pin():
    assert reported(matrix("'3.10', '3.11', '3.12'")) == []
    assert reported(matrix("'3.12', '${{ vars.PYTHON }}'")) == []
    [finding] = findings("version/pin-drift", matrix("'3.12', '3.13'"))
    assert "uses Python 3.12 or 3.13" in finding.message


def test_gitlab_jobs_that_spell_a_matrix_out():
    job = "test:{0}:\n  image: python:{0}\n  script: pytest\n"
    assert reported({**PINS, ".gitlab-ci.yml": job.format("3.11") + job.format("3.13")}) == []
    assert reported({**PINS, ".gitlab-ci.yml": job.format("3.13")}) == error(".gitlab-ci.yml:2")


def test_a_version_file_and_the_job_that_reads_it_are_one_cause():
    step = "- uses: actions/setup-node@v4\n  with: {node-version-file: .nvmrc}"
    assert reported({**PINS, ".nvmrc": "18\n", **workflow(step, "npm test")}) == error(".nvmrc:1", f"{WORKFLOW}:6")


def test_database_servers_in_ci():
    assert reported(PINS | workflow("pytest", job="services:\n  db: {image: 'postgres:16'}")) == error(f"{WORKFLOW}:9")
    assert reported(PINS | workflow("docker run -d -p 5432:5432 postgres:16")) == error(f"{WORKFLOW}:7")
    gitlab = "test:\n  services:\n    - name: postgres:16\n  script: pytest\n"
    assert reported({**PINS, ".gitlab-ci.yml": gitlab}) == error(".gitlab-ci.yml:3")


@pytest.mark.parametrize(
    "files",
    [
        workflow("psql -f check.sql", job="container: postgres:16"),
        workflow("docker run --rm postgres:16 pg_dump -U postgres shop"),
        {"k8s/db.yaml": pod("postgres:16", "command: [sh, -c, 'until pg_isready -U postgres; do sleep 1; done']")},
        {"Dockerfile": 'FROM postgres:16\nENTRYPOINT ["/backup.sh"]\n'},
        {"Dockerfile": 'FROM postgres:16\nENTRYPOINT ["/entrypoint.sh"]\n'},
    ],
)
def test_a_client_may_be_newer(files):
    assert reported(PINS | files) == []


@pytest.mark.parametrize(("pin", "severity"), [("14", "error"), ("17", "warning")])
def test_a_tag_that_floats_is_an_error_once_it_has_passed_the_pin(pin, severity):
    files = {"gate.yaml": f'versions: {{postgres: "{pin}"}}', "k8s/db.yaml": pod("postgres:latest")}
    assert reported(files) == [("pin-drift", severity, "k8s/db.yaml:7", "gate.yaml:1")]


@pytest.mark.parametrize(
    "step",
    [
        "- uses: azure/setup-kubectl@v4\n  with: {{version: v1.{}.0}}",
        "curl -LO https://dl.k8s.io/release/v1.{}.0/bin/linux/amd64/kubectl",
    ],
)
def test_kubectl_may_be_one_minor_from_the_cluster(step):
    blocked = [minor for minor in range(31, 38) if reported(PINS | workflow(step.format(minor)))]
    assert blocked == [31, 32, 36, 37]


def test_a_service_has_its_own_pin():
    files = {
        "gate.yaml": """
            versions: {python: "3.11"}
            services:
              api: {dockerfile: api/Dockerfile}
              ml: {dockerfile: ml/Dockerfile, versions: {python: "3.10"}}
        """,
        "api/Dockerfile": "FROM python:3.11\n",
        "ml/Dockerfile": "FROM python:3.10\n",
        "ml/.python-version": "3.10\n",
        **dict.fromkeys(("api/requirements.txt", "ml/requirements.txt"), "flask\n"),
    }
    assert reported(files | workflow(set_up("python", "'3.10'"), "cd ml && pytest")) == []
    assert reported(files | workflow(set_up("python", "'3.10'"), "cd api && pytest")) == error(f"{WORKFLOW}:8")
    drifted = files | {"ml/Dockerfile": "FROM python:3.11\n"}
    assert reported(drifted) == [("pin-drift", "error", "ml/Dockerfile:1", "gate.yaml:4")]


def test_an_environment_has_its_own_pin():
    spec = """
        versions: {postgres: "14"}
        environments:
          staging: {manifests: [staging], versions: {postgres: "16"}}
          production: {manifests: [production]}
    """
    files = {"gate.yaml": spec, "staging/db.yaml": pod("postgres:16"), "production/db.yaml": pod("postgres:16")}
    assert reported(files) == error("production/db.yaml:7")


def test_a_helper_does_not_block():
    assert [found[1] for found in reported({**PINS, "tools/load/Dockerfile": "FROM python:3.13\n"})] == ["warning"]
