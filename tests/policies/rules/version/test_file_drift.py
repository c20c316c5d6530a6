from tests.policies.rules.version.support import WORKFLOW, pod, reported, set_up
from tests.support import workflow

IMAGE = {"Dockerfile": "FROM python:3.11.9\n", "requirements.txt": "flask\n"}


def test_ci_differs_from_the_image():
    files = IMAGE | workflow(set_up("python", "'3.12'"), "pytest")
    assert reported(files) == [("file-drift", "warning", f"{WORKFLOW}:8", "Dockerfile:1")]


def test_a_patch_release_is_no_difference():
    assert reported({**IMAGE, ".python-version": "3.11.4\n"}) == []


def test_ci_differs_from_the_deployed_database():
    files = {"k8s/db.yaml": pod("postgres:14.2"), **workflow("pytest", job="services:\n  db: {image: 'postgres:16'}")}
    assert reported(files) == [("file-drift", "warning", f"{WORKFLOW}:9", "k8s/db.yaml:7")]


def test_projects_in_other_folders_are_not_compared():
    files = {}
    for folder, python, postgres in (("api", "3.11", "14"), ("ml", "3.10", "16")):
        files[f"{folder}/Dockerfile"] = f"FROM python:{python}\n"
        files[f"{folder}/requirements.txt"] = "flask\n"
        files[f"{folder}/compose.yaml"] = f"services: {{db: {{image: 'postgres:{postgres}'}}}}"
    assert reported(files | workflow(set_up("python", "'3.10'"), "pip install -r ml/requirements.txt")) == []


def test_a_dockerfile_belongs_to_the_project_that_it_copies():
    files = {
        "api/pyproject.toml": 'requires-python = ">=3.12"\n',
        "ml/pyproject.toml": 'requires-python = "<3.11"\n',
        "pyproject.toml": 'requires-python = ">=3.12"\n',
        "docker/ml.Dockerfile": "FROM python:3.10\nCOPY ml /srv\n",
    }
    assert reported(files) == []


def test_packages_that_are_copied_to_another_python():
    dockerfile = """
        FROM python:3.11 AS build
        RUN python -m venv /opt/venv && /opt/venv/bin/pip install flask
        FROM python:3.13-slim
        COPY --from=build /opt/venv /opt/venv
    """
    assert reported({"Dockerfile": dockerfile}) == []  # image/foreign-packages reports it
    pinned = reported({"Dockerfile": dockerfile, "gate.yaml": 'versions: {python: "3.11"}'})
    assert pinned == [("pin-drift", "error", "Dockerfile:3", "gate.yaml:1")]


def test_versions_of_kubectl_that_no_cluster_suits():
    job = "{}:\n  image: bitnami/kubectl:{}\n  script: kubectl get pods\n"
    assert reported({".gitlab-ci.yml": job.format("ship", "1.34") + job.format("undo", "1.32")}) == []
    apart = reported({".gitlab-ci.yml": job.format("ship", "1.34") + job.format("undo", "1.31")})
    assert apart == [("file-drift", "warning", ".gitlab-ci.yml:5", ".gitlab-ci.yml:2")]


def test_java_may_be_compiled_by_an_older_release():
    dockerfile = "FROM gradle:8-jdk{}\nRUN gradle build\nFROM eclipse-temurin:17\nCOPY --from=0 /app.jar /\n"
    assert reported({"Dockerfile": dockerfile.format(11)}) == []
    newer = reported({"Dockerfile": dockerfile.format(21)})
    assert newer == [("file-drift", "warning", "Dockerfile:1", "Dockerfile:3")]


def test_folder_of_requirements_marks_a_project():
    files = {
        "api/requirements/base.txt": "flask\n",
        "api/Dockerfile": "FROM python:3.11\n",
        "mail/requirements.txt": "redis\n",
        "mail/Dockerfile": "FROM python:3.13\n",
    }
    assert reported(files | workflow(set_up("python", '"3.11"'), "cd api && pytest")) == []
