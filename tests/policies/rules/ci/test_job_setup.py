import pytest

from policies.registry import load_rule, run_rule
from tests.policies.rules.ci.pipelines import CHECKOUT, HELM, as_yaml, github, gitlab, job, uses, verdict
from tests.support import findings, model_of

FILES = {
    **dict.fromkeys(("Dockerfile", "alembic.ini", "k8s/web.yaml", "chart/values.yaml", "api/go.mod"), ""),
    "requirements.txt": "alembic\n",
    "package.json": '{"scripts": {"release": "prisma migrate deploy"}}',
    "ship.sh": "#!/bin/bash\ntrue\n",
    ".gitignore": "dist\nout.yaml\n",
    ".github/actions/ship/action.yml": as_yaml(
        {"name": "ship", "runs": {"using": "composite", "steps": [{"run": "echo", "shell": "bash"}]}}
    ),
}
APPLY, MIGRATE = "kubectl apply -f k8s/", "alembic upgrade head"


@pytest.mark.parametrize(
    "step",
    [
        APPLY,
        "helm upgrade web ./chart",
        "kubectl apply -k k8s",
        "sed -i s/a/b/ k8s/*.yaml",
        "docker build -t web .",
        "pip install -r requirements.txt",
        "./ship.sh",
        MIGRATE,
        {"run": "go build", "working-directory": "api"},
        {"uses": "./.github/actions/ship"},
        uses("docker/build-push-action@v6", context="."),
    ],
)
def test_files_before_the_checkout(step):
    def judged(*steps, **settings):
        return verdict("ci/missing-checkout", FILES | github(deploy=job(*steps, **settings)))

    assert judged("aws eks update-kubeconfig --name shop", step) == judged(step, CHECKOUT) == "error"
    assert judged(CHECKOUT, step) == judged(step, runs_on="self-hosted") == ""
    assert judged({"uses": "actions/download-artifact@v4"}, step) == judged("git clone $URL .", step) == ""


@pytest.mark.parametrize(
    "step",
    [
        HELM,
        "kubectl rollout restart deployment/api",
        "helm upgrade api repo/api",
        uses("docker/build-push-action@v6", push=True),
        "ssh host 'cd /srv && ./ship.sh && docker build .'",
        "mkdir k8s\necho a > k8s/web.yaml\n" + APPLY,
    ],
)
def test_what_needs_no_checkout(step):
    assert verdict("ci/missing-checkout", FILES | github(deploy=job(step))) == ""


@pytest.mark.parametrize(
    ("strategy", "kept", "expected"), [("none", [], "error"), ("none", ["k8s"], ""), ("fetch", [], "")]
)
def test_git_strategy(strategy, kept, expected):
    deploy = {"stage": "deploy", "variables": {"GIT_STRATEGY": strategy}, "script": [APPLY]}
    files = gitlab(build={"script": ["true"], "artifacts": {"paths": kept}}, deploy=deploy)
    assert verdict("ci/missing-checkout", FILES | files) == expected


SYNC = "aws s3 sync dist/ s3://site"


def download(name):
    return uses("actions/download-artifact@v4", name=name)


@pytest.mark.parametrize(
    ("steps", "needs", "expected"),
    [
        ([download("site"), SYNC], "build", ""),
        (["npm run build", SYNC], "build", ""),
        ([SYNC], "build", "error"),
        (["kubectl apply -f out.yaml"], "build", "error"),
        (["helm template web chart > out.yaml", "kubectl apply -f out.yaml"], "build", ""),
        ([download("dist")], "build", "error"),
        ([download("site")], None, "error"),
        ([download("site")], "lint", "warning"),
        ([uses("actions/download-artifact@v4", name="other", run_id="1")], None, ""),
    ],
)
def test_artifacts_on_github(steps, needs, expected):
    build = job("helm template web chart > out.yaml", uses("actions/upload-artifact@v4", name="site", path="dist/"))
    files = github(build=build, lint=job("true"), deploy=job(CHECKOUT, *steps, needs=needs))
    assert verdict("ci/missing-artifact", FILES | files) == expected


@pytest.mark.parametrize(
    ("kept", "deploy", "expected"),
    [
        (["out.yaml"], {}, ""),
        (["*.yaml"], {"needs": ["build"]}, ""),
        (["out.yaml"], {"needs": ["test"]}, "error"),
        (["out.yaml"], {"dependencies": []}, "error"),
        ([], {}, "error"),
        ([], {"cache": {"paths": ["out.yaml"]}}, ""),
    ],
)
def test_artifacts_on_gitlab(kept, deploy, expected):
    build = {"stage": "build", "script": ["kustomize build k8s > out.yaml"], "artifacts": {"paths": kept}}
    deploy = {"stage": "deploy", "script": ["kubectl apply -f out.yaml"], **deploy}
    files = gitlab(build=build, test={"script": ["true"]}, deploy=deploy)
    assert verdict("ci/missing-artifact", FILES | files) == expected


PYTHON = uses("actions/setup-python@v5", python_version="3.12")


@pytest.mark.parametrize(
    ("steps", "missing"),
    [
        ([PYTHON, MIGRATE], "alembic"),
        ([PYTHON, "python -m alembic upgrade head"], "alembic"),
        (["pip install -r requirements.txt", MIGRATE], ""),
        (["pip install flask-migrate", MIGRATE], ""),
        (["pip install -r requirements.txt", f"poetry run {MIGRATE}"], "poetry"),
        (["pip install poetry", "poetry install", f"poetry run {MIGRATE}"], ""),
        (["pipx install poetry", "poetry install", MIGRATE], "alembic"),
        (["pipx install poetry", "poetry config virtualenvs.create false", "poetry install", MIGRATE], ""),
        (["curl -sSL https://example.com/install | python3 -", "poetry install"], ""),
        ([PYTHON, "uv sync"], "uv"),
        ([{"uses": "astral-sh/setup-uv@v5"}, "uv sync", MIGRATE], "alembic"),
        ([{"uses": "astral-sh/setup-uv@v5"}, f"uv sync\n. .venv/bin/activate\n{MIGRATE}"], ""),
        ([{"uses": "astral-sh/setup-uv@v5"}, "uv sync", "echo $PWD/.venv/bin >> $GITHUB_PATH", MIGRATE], ""),
        ([{"uses": "actions/setup-node@v4"}, "pnpm install"], "pnpm"),
        (["corepack enable", "pnpm install"], ""),
        (["npm ci", "prisma migrate deploy"], "prisma"),
        (["npm ci", "npx prisma migrate deploy"], ""),
        ([uses("actions/setup-node@v4", cache="pnpm"), {"uses": "pnpm/action-setup@v4"}], "pnpm"),
        ([{"uses": "pnpm/action-setup@v4"}, uses("actions/setup-node@v4", cache="pnpm")], ""),
        (["npm run release"], "prisma"),
        (["npm ci", "npm run release"], ""),
        ([PYTHON, "python manage.py migrate"], "django"),
        (["pip install -r requirements.txt", "python manage.py migrate"], ""),
        (["pipx install poetry && poetry install && poetry run pytest"], ""),
        (["uv sync && uv run pytest"], "uv"),
        (["uv --version || true"], ""),
        (["go build ./...", "migrate -path db up"], "migrate"),
        (["go install github.com/golang-migrate/migrate/v4/cmd/migrate@latest", "migrate up"], ""),
        (["terraform apply"], "terraform"),
        ([{"uses": "hashicorp/setup-terraform@v3"}, "terraform apply"], ""),
        ([{"uses": "someone/tools@v1"}, "argocd app sync web"], ""),
        ([f"{HELM}\n{APPLY}\nkustomize build k8s\naws s3 ls\nyq . a"], ""),
        ([f"docker run web {MIGRATE}", f"ssh host '{MIGRATE}'"], ""),
        (["if command -v uv; then uv sync; fi"], ""),
    ],
)
def test_tools_on_a_hosted_runner(steps, missing):
    found = findings("ci/missing-tool", FILES | github(deploy=job(CHECKOUT, *steps)))
    assert [one.message.split("`")[1] for one in found] == [missing] * bool(missing)
    assert verdict("ci/missing-tool", FILES | github(deploy=job(CHECKOUT, *steps, runs_on="self-hosted"))) == ""


def cleared(name):
    return {"name": name, "entrypoint": [""]}


DIND = {"services": ["docker:27-dind"]}


@pytest.mark.parametrize(
    ("image", "script", "more", "expected"),
    [
        ("python:3.12-slim", [APPLY], {}, "error"),
        ("python:3.12-slim", [APPLY], {"tags": ["ours"]}, "warning"),
        ("python:3.12-slim", ["pip install -r requirements.txt", MIGRATE], {}, ""),
        ("python:3.12-slim", ["curl https://example.com"], {}, "error"),
        ("python:3.12", ["curl -LO https://example.com/kubectl", APPLY], {}, ""),
        ("python:3.12", ["pip install -r requirements.txt", "aws s3 ls"], {}, ""),
        ("alpine:3.20", ["apk add --no-cache curl", HELM], {}, "error"),
        ("alpine:3.20", ["apk add --no-cache helm", HELM], {}, ""),
        ("alpine:3.20", ["apk add kubectl", "bash ship.sh"], {}, "error"),
        ("alpine:3.20", ["./ship.sh"], {}, "error"),
        ("alpine:3.20", ["apk add bash", "./ship.sh"], {}, ""),
        ("alpine:3.20", ["apk add gettext", "envsubst < a"], {}, ""),
        ("docker:27", ["docker build .", APPLY], DIND, "error"),
        ("docker:27", ["docker build ."], DIND, ""),
        ("docker:27", ["docker build ."], {}, "warning"),
        ("docker:27", ["docker build ."], {"variables": {"DOCKER_HOST": "tcp://docker:2376"}}, "error"),
        ("docker:27", ["docker build ."], {"tags": ["socket"]}, ""),
        ("node:22", ["docker build ."], DIND, "error"),
        (cleared("alpine/helm:3"), [HELM, APPLY], {}, "error"),
        (cleared("bitnami/kubectl:1.30"), [APPLY], {}, ""),
        ("bitnami/kubectl:1.30", [APPLY], {}, "warning"),
        ("bitnami/kubectl:1.30", [APPLY], {"tags": ["saas-linux-small-amd64"]}, "error"),
        (cleared("registry.k8s.io/kubectl:v1.30.0"), [APPLY], {}, "error"),
        ("registry.example.com/tools:1", [APPLY, HELM], {}, ""),
        ("registry.example.com/python:3.12-slim", [APPLY], {}, ""),
    ],
)
def test_tools_in_an_image(image, script, more, expected):
    assert verdict("ci/missing-tool", FILES | gitlab(deploy={"image": image, "script": script, **more})) == expected


@pytest.mark.parametrize(("script", "count"), [("./ship.sh", 1), ("sh ship.sh", 0), ("chmod +x *.sh; ./ship.sh", 0)])
def test_a_script_without_its_executable_bit(script, count):
    model = model_of(FILES | github(deploy=job(CHECKOUT, script)))
    model.files.is_executable = lambda path: False
    assert len(list(run_rule(load_rule("ci/missing-tool"), model))) == count


AWS = "aws-actions/configure-aws-credentials@v4"
GHCR = uses("docker/login-action@v3", registry="ghcr.io", password="${{ secrets.GITHUB_TOKEN }}")
PUSH, READ = "docker push ghcr.io/shop/web:1", {"contents": "read"}


@pytest.mark.parametrize(
    ("steps", "permissions", "expected"),
    [
        ([uses(AWS, role_to_assume="a")], None, "id-token"),
        ([uses(AWS, role_to_assume="a")], {"id-token": "write"}, ""),
        ([uses(AWS, role_to_assume="a")], "write-all", ""),
        ([uses(AWS, role_to_assume="a", aws_access_key_id="b")], READ, ""),
        ([uses("azure/login@v2", client_id="a")], READ, "id-token"),
        ([GHCR, PUSH], READ, "packages"),
        ([GHCR, uses("docker/build-push-action@v6", push=True, tags="ghcr.io/shop/web")], READ, "packages"),
        ([GHCR, PUSH], {"packages": "write"}, ""),
        ([GHCR, PUSH], None, ""),
        ([uses("docker/login-action@v3", registry="ghcr.io", password="${{ secrets.PAT }}"), PUSH], READ, ""),
        ([CHECKOUT, "git push"], READ, "contents"),
        ([uses("actions/checkout@v4", token="${{ secrets.PAT }}"), "git push"], READ, ""),
        ([PUSH], None, "logged in"),
        (["docker push shop/web:1"], None, "logged in"),
        (["docker push localhost:5000/web:1"], None, ""),
        ([uses("docker/build-push-action@v6", tags="ghcr.io/shop/web", outputs="type=image,push=false")], None, ""),
        (["docker push registry.example.com/web"], None, ""),
        ([{"uses": "someone/setup@v1"}, PUSH], None, ""),
    ],
)
def test_access(steps, permissions, expected):
    found = findings("ci/missing-access", github(deploy=job(*steps, permissions=permissions)))
    assert [expected in one.message for one in found] == [True] * bool(expected)


@pytest.mark.parametrize(
    ("login", "work"),
    [
        ("docker login registry.example.com", "docker push registry.example.com/web"),
        ("aws eks update-kubeconfig --name shop", HELM),
    ],
)
def test_a_login_lasts_for_one_job(login, work):
    assert verdict("ci/missing-access", github(first=job(login), deploy=job(work))) == "error"
    assert verdict("ci/missing-access", github(first=job(login), deploy=job(login, work))) == ""


@pytest.mark.parametrize(
    ("include", "expected"),
    [({"template": "Security/SAST.gitlab-ci.yml"}, "error"), ({"project": "ci", "file": "a.yml"}, "")],
)
def test_an_include_out_of_sight_may_install_tools(include, expected):
    assert (
        verdict("ci/missing-tool", gitlab(include=[include], deploy={"image": "alpine", "script": [HELM]})) == expected
    )


@pytest.mark.parametrize(("before", "expected"), [([], "warning"), (["docker login $CI_REGISTRY"], "")])
def test_a_push_to_gitlabs_registry(before, expected):
    script = [*before, "docker build --push -t $CI_REGISTRY_IMAGE:1 ."]
    assert verdict("ci/missing-access", gitlab(build={"image": "docker:27", "script": script, **DIND})) == expected
