"""What a start comes to: the modules that a framework loads, a port that is not given, and one finding for it."""

import pytest

from tests import served
from tests.policies.rules.env.support import ALEMBIC, MANAGE, READ, deployed, reported, verdicts
from tests.support import checked, program, rules_of

ERROR = "error missing-variable"
COMMAND = 'import os\nclass Command:\n    def handle(self):\n        os.environ["PG_DSN"]\n'
CHECK = "async function connect() { if (!process.env.PG_DSN) throw new Error(); }\n"


@pytest.mark.parametrize(
    ("command", "files", "expected"),
    [
        ("gunicorn shop.wsgi", {"core/models.py": READ}, ERROR),
        ("gunicorn shop.wsgi", {"core/urls.py": READ}, ERROR),
        ("gunicorn shop.wsgi", {"unused/models.py": READ}, ""),
        ("python manage.py collectstatic", {"core/urls.py": READ}, ""),
        ("python manage.py sync", {"core/management/commands/sync.py": COMMAND}, ERROR),
        ("python manage.py migrate", {"core/management/commands/sync.py": COMMAND}, ""),
    ],
)
def test_what_django_imports_by_name(command, files, expected):
    site = served.django('path("", include("core.urls"))', 'INSTALLED_APPS = [\n"core",\n# "unused",\n]')
    assert verdicts(deployed(site | {"manage.py": MANAGE} | files, command)) == expected


@pytest.mark.parametrize(
    ("code", "env", "expected"),
    [
        (CHECK + "connect().catch(console.warn);\nserve();", {}, ""),
        (CHECK + "connect().catch(() => process.exit(1));\nserve();", {}, ERROR),
        (CHECK + "connect().catch(console.error);", {}, ERROR),
        (CHECK + "connect();", {"NODE_OPTIONS": "--require ./defaults.js"}, ""),
        (served.EXPRESS + "app.listen(process.env.PORT);", {}, ERROR),
        (served.EXPRESS + "app.listen(process.env.PORT);", {"PORT": "80"}, ""),
        (served.EXPRESS + "app.listen(process.env.PORT || 80);", {}, ""),
    ],
)
def test_node(code, env, expected):
    files = {"main.js": code, "defaults.js": 'process.env.PG_DSN = "a";'}
    assert verdicts(deployed(files, "node main.js", env, container="ports: [{containerPort: 80}]")) == expected


@pytest.mark.parametrize(
    ("body", "container", "expected"),
    [
        ('a := ":" + os.Getenv("PORT")', "ports: [{containerPort: 80}]", ["env/missing-variable"]),
        ('a := ":" + os.Getenv("PORT")', served.env(PORT=80), []),
        ('a := *flag.String("a", ":80", "")', "args: [/server, '-a=:81']", ["wiring/probe-port"]),
        (
            'a := ":80"\nos.CreateTemp("", "a")',
            "securityContext: {readOnlyRootFilesystem: true}",
            ["wiring/unwritable-path"],
        ),
    ],
)
def test_go(body, container, expected):
    files = served.image("/server", served.go(body + "\nhttp.ListenAndServe(a, nil)"))
    manifest = served.deployment(container + ", livenessProbe: {tcpSocket: {port: 80}}")
    assert rules_of(checked(files | {"k8s/web.yaml": manifest}).findings) == expected


@pytest.mark.parametrize(("value", "expected"), [("$PROD_DSN", "warning missing-variable"), ("postgres://db", "")])
def test_variable_that_only_another_gitlab_job_sets(value, expected):
    jobs = "migrate: {script: [alembic upgrade head]}\n"
    jobs += f"deploy: {{variables: {{PG_DSN: '{value}'}}, script: [kubectl apply -f k8s]}}\n"
    assert verdicts(ALEMBIC | {".gitlab-ci.yml": jobs}) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('if not os.getenv("A"):\n    raise KeyError', "error unusable-value"),
        ('if os.getenv("A") is None:\n    raise KeyError', ""),
        ('if "A" not in os.environ:\n    raise KeyError', ""),
        ('try:\n    os.environ["A"]\nexcept KeyError:\n    print()\n    raise', ""),
        ('if not (os.getenv("A") or os.getenv("B")):\n    raise KeyError', ""),
        ('if odd() and not os.getenv("A"):\n    raise KeyError', ""),
    ],
)
def test_empty_value(source, expected):
    assert verdicts(deployed({"main.py": "import os\n" + source}, env={"A": "", "B": "b"})) == expected


@pytest.mark.parametrize(("body", "expected"), [("return f", ERROR), ("try: f()\n    except KeyError: pass", "")])
def test_own_decorator(body, expected):
    source = f'import os\ndef wrap(f):\n    {body}\n@wrap\ndef load():\n    os.environ["A"]\nload()'
    assert verdicts(deployed({"main.py": source})) == expected


def test_variables_that_are_missing_together_are_one_finding():
    source = READ + 'os.environ["QUEUE"]\nos.environ["DJANGO_SECRET_KEY"]\n'
    found = reported(deployed({"main.py": source}, env={"SECRET_KEY": "a"}))
    assert [one.fix for one in found] == [
        "Add `PG_DSN` and `QUEUE` to its `env`.",
        "Rename `SECRET_KEY` to `DJANGO_SECRET_KEY`.",
    ]


@pytest.mark.parametrize(
    ("command", "container", "expected"),
    [
        ("uvicorn main:app", "livenessProbe: {tcpSocket: {port: {{ .Values.port }} }}", "error wiring/loopback-bind"),
        (served.UVICORN, "livenessProbe: {tcpSocket: {port: 80}}", "error wiring/probe-port"),
        (served.UVICORN, "livenessProbe: {tcpSocket: {port: {{ .Values.other }} }}", "warning wiring/probe-port"),
        ("python job.py", served.env(DATABASE_URL="a"), "warning env/assumed-name"),
    ],
)
def test_chart_that_nothing_installs(command, container, expected):
    program("helm")
    chart = {
        "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
        "chart/values.yaml": "port: 8000\nother: 80\n",
        "chart/templates/web.yaml": served.deployment(container),
    }
    report = checked(
        served.image(command, {"main.py": served.FASTAPI, "job.py": READ}) | chart, select=("env", "wiring")
    )
    found = [f"{one.severity} {one.rule}" for one in report.findings if one.rule != "wiring/unread-value"]
    assert found == [expected]
