import pytest

from tests.policies.rules.secret.support import pod, reported, secret
from tests.support import workflow


@pytest.mark.parametrize(
    ("path", "content", "line"),
    [
        ("src/config.rs", 'Config {\n    jwt_secret: "dev-secret-change-in-production".to_string(),\n}', 2),
        ("src/auth.rs", 'let secret = "dev-secret-change-in-production".to_string();', 1),
        ("src/auth.rs", 'fn pepper() -> String {\n    "dev-secret-change-in-production".to_string()\n}', 2),
        ("src/auth.rs", 'let k = Keys::new("dev-secret-change-in-production".to_string());', 1),
        ("src/auth.rs", 'const JWT_SECRET: &str = "change-me";', 1),
        ("settings.py", 'SECRET_KEY = "django-insecure-7f$k2!x7q"', 1),
        ("app.py", 'app.config["SECRET_KEY"] = "dev"', 1),
        ("app.js", "app.use(session({ secret: 'keyboard cat' }));", 1),
        ("app.js", "const token = jwt.sign({ id }, 'your-secret-key');", 1),
        ("main.go", 'var jwtKey = []byte("my_secret_key")', 1),
        ("k8s/pod.yaml", pod("API_TOKEN", "REPLACE_ME"), 10),
        ("k8s/pod.yaml", pod("DATABASE_URL", "postgres://shop:changeme@db/shop"), 10),
        ("k8s/secret.yaml", secret("data", "password: Y2hhbmdlbWU="), 5),
        (".env.production", "SESSION_SECRET=changeme", 1),
        ("compose.prod.yaml", "services:\n  web:\n    environment:\n      - JWT_SECRET=changeme", 4),
    ],
)
def test_spelling(path, content, line):
    assert reported({path: content + "\n"}) == [("placeholder", "error", f"{path}:{line}")]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".env.example", "SESSION_SECRET=changeme"),
        ("compose.yaml", "services:\n  db:\n    environment:\n      POSTGRES_PASSWORD: changeme"),
        ("k8s/overlays/dev/secret.yaml", secret("stringData", "password: changeme")),
        ("k8s/secret.yaml", secret("stringData", "password: ${DB_PASSWORD}")),
        ("app.py", 'PASSWORD = "password"\nTOKEN_HEADER = "X-Token"'),
        ("app.py", 'if key == "dev-secret-change-in-production":\n    raise SystemExit(1)'),
        ("app.py", 'WEAK = {"changeme", "dev-secret-change-in-production"}'),
        ("app.py", 'SYNONYMS = {"SECRET": "KEY", "TOKEN": "KEY"}'),
        ("app.py", 'level = "error" if secret.reach == wanted and is_setting else "warning"'),
        ("app.py", 'kind = "a" if word in OWN_SECRET or word == other else "password"'),
        ("form.tsx", '<input name="password" placeholder="your-password" />'),
        ("deploy.sh", 'echo "  export API_TOKEN=your-token"'),
        ("Makefile", "run:\n\tADMIN_PASSWORD=test123 go run main.go"),
        ("src/lib.rs", '#[cfg(test)]\nmod tests {\n    const JWT_SECRET: &str = "change-me";\n}'),
    ],
)
def test_quiet(path, content):
    assert reported({path: content + "\n"}) == []


def test_a_value_that_the_pipeline_replaces():
    files = {"k8s/secret.yaml": secret("stringData", "password: REPLACE_ME")}
    assert reported(files | workflow('sed -i "s/REPLACE_ME/$PASSWORD/" k8s/secret.yaml')) == []


def test_a_job_that_deploys_but_not_one_that_tests():
    deploy = workflow("kubectl create secret generic shop --from-literal=password=changeme")
    assert reported(deploy) == [("placeholder", "error", ".github/workflows/deploy.yml:7")]
    assert reported({".gitlab-ci.yml": "test:\n  variables: {SECRET_KEY: changeme}\n  script: pytest\n"}) == []


def test_an_environment_that_only_guards_a_job_is_no_deploy():
    job = "report:\n  environment: {}\n  variables: {{SECRET_KEY: ci-test}}\n  script: ./upload\n"
    assert reported({".gitlab-ci.yml": job.format("coverage-upload")}) == []
    assert reported({".gitlab-ci.yml": job.format("production")}) == [("placeholder", "error", ".gitlab-ci.yml:3")]


def test_a_ci_service_has_a_throwaway_password():
    assert reported({".woodpecker.yml": "url: postgres://shop:password@database/shop\n"}) == []


def test_a_file_that_may_never_be_deployed_is_a_warning():
    assert reported({".env": "SESSION_SECRET=changeme\n"}) == [("placeholder", "warning", ".env:1")]


def test_value_that_names_the_key_of_a_secret():
    source = "valueFrom: {secretKeyRef: {name: shop, key: password}}"
    files = {"k8s/pod.yaml": pod("DB_PASSWORD", "").replace("value: ", source)}
    assert reported({**files, "values-prod.yaml": "fromSecret: {DB_PASSWORD: password}"}) == []
    assert reported({**files, "values-prod.yaml": "env: {DB_PASSWORD: changeme}"}) != []


@pytest.mark.parametrize(
    "files",
    [
        {"values-prod.yaml": "db:\n  keys: {password: password}\nremote: {DB_PASSWORD: shop/prod/password}"},
        {"app.py": 'config = {"examples": [\n    {"secret_key": "your-secret-key"}\n]}\n'},
        {"app.py": 'event["SECRET_KEY"] = "[FILTERED]"'},
        workflow("- run: python manage.py collectstatic\n  env: {SECRET_KEY: dummy}", "kubectl apply -f k8s"),
    ],
)
def test_value_that_protects_nothing(files):
    assert reported(files) == []
