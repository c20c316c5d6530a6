import pytest

from tests.policies.rules.wiring.pods import GUNICORN, PYTHON, READ_ONLY, deployed, severities
from tests.support import findings, places

SERVER = f"{PYTHON} | {GUNICORN}"
JOB = f'{PYTHON} | USER 10001 | CMD ["python", "shop.py"]'
NODE = 'FROM node:22 | WORKDIR /app | COPY . . | USER 1000 | CMD ["node", "index.js"]'
SCRIPT = f'{PYTHON} | CMD ["sh", "start.sh"]'
UV = f'{PYTHON} | RUN pip install uv | USER 10001 | CMD ["uv", "run", %s"python", "shop.py"]'
AS_101 = "securityContext: {runAsUser: 101}"
OWN_CONFIGURATION = "FROM nginx:1.27 | COPY nginx.conf /etc/nginx/nginx.conf"
IN_TMP = "pid /tmp/nginx.pid;\nhttp {{\n{}}}\n".format(
    "".join(f"{name}_temp_path /tmp/{name};\n" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
)
CHOWN = "RUN touch /var/run/nginx.pid && chown -R nginx /var/cache/nginx /var/run/nginx.pid"
CONFIGMAP = "configMap: {name: settings}"


def with_env(name, value):
    return f"{READ_ONLY}, env: [{{name: {name}, value: '{value}'}}]"


def told(files):
    return severities("unwritable-path", files)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (deployed(SERVER, READ_ONLY), ["error"]),
        (deployed(SERVER, READ_ONLY, mounts=["/app/cache"]), ["error"]),
        (deployed(SERVER, with_env("TMPDIR", "/scratch")), ["error"]),
        (
            deployed(f"{PYTHON} | CMD python -m gunicorn --worker-tmp-dir /app shop:app", READ_ONLY, mounts=["/tmp"]),
            ["error"],
        ),
        (deployed(f"{PYTHON} | CMD gunicorn --access-logfile a.log shop:app", READ_ONLY, mounts=["/tmp"]), ["error"]),
        (deployed(SERVER, READ_ONLY, **{"gunicorn.conf.py": "workers = 2\n"}), ["error"]),
        (deployed(SERVER, READ_ONLY + ", envFrom: [{configMapRef: {name: elsewhere}}]"), ["warning"]),
        (deployed(SERVER), []),
        *((deployed(SERVER, READ_ONLY, mounts=[path]), []) for path in ("/tmp", "/tmp/", "/var/tmp")),
        (deployed(SERVER, with_env("TMPDIR", "/scratch"), mounts=["/scratch"]), []),
        (deployed(SERVER, with_env("TMPDIR", "/dev/shm")), []),
        (deployed(SERVER, with_env("GUNICORN_CMD_ARGS", "--worker-tmp-dir /dev/shm")), []),
        (deployed(SERVER, READ_ONLY, **{"gunicorn.conf.py": "worker_tmp_dir = '/dev/shm'\n"}), []),
        (deployed(f"{SERVER} | VOLUME /tmp", READ_ONLY), []),
        (deployed(f"{PYTHON} | CMD gunicorn --log-file - shop:app", READ_ONLY, mounts=["/tmp"]), []),
        (deployed(SERVER, READ_ONLY + ", command: [uvicorn, 'shop:app']"), []),
        (deployed(f'{NODE} | CMD ["npm", "start"]', READ_ONLY), []),
        (deployed(UV % "", READ_ONLY, mounts=["/tmp"]), ["error"]),
        (deployed(f'{NODE} | CMD ["yarn", "start"]', READ_ONLY), ["error"]),
        (deployed(f"{PYTHON} | CMD gunicorn -b :$(cat port) shop:app", READ_ONLY), ["error"]),
        (deployed(f"{PYTHON} | CMD gunicorn $(cat flags) shop:app", READ_ONLY), []),
        (deployed("", READ_ONLY + ", command: [gunicorn, 'shop:app']"), ["warning"]),
        (deployed(UV % "" + " | ENV UV_CACHE_DIR=/c | USER 0 | RUN uv sync && chown -R app /c | USER app"), []),
        (deployed(UV % '"--no-cache", ', READ_ONLY), ["error"]),
        (deployed(UV % ""), ["error"]),  # its home was never made
        (deployed(UV % "", with_env("UV_CACHE_DIR", "/tmp/uv"), mounts=["/tmp"]), []),
        (deployed(UV % '"--no-cache", ', READ_ONLY, mounts=["/tmp"]), []),
        (deployed(f"{PYTHON} | USER app | CMD celery -A shop beat"), ["error"]),
        (deployed(f"{PYTHON} | USER app | CMD celery -A shop beat -s /tmp/schedule"), []),
        (deployed(f"{PYTHON} | USER app | CMD celery -A shop beat", **{"shop.py": "beat_scheduler = 'x'\n"}), []),
        (deployed("", READ_ONLY, image="postgres:17"), ["error"]),
        (deployed("", READ_ONLY, image="postgres:17", mounts=["/var/run/postgresql"]), []),
    ],
)
def test_servers(files, expected):
    assert told(files) == expected


@pytest.mark.parametrize(
    ("files", "fails"),
    [
        (deployed("", READ_ONLY, image="nginx", mounts=["/tmp"]), True),
        (deployed("", READ_ONLY, image="nginx", mounts=["/var/cache/nginx"]), True),
        (deployed("", READ_ONLY, image="nginx", mounts=["/var/cache/nginx", "/var/run"]), False),
        (deployed("", AS_101, image="nginx"), True),
        (deployed("", AS_101, image="nginx", mounts=["/var/cache", "/run"]), False),
        (deployed("", READ_ONLY, image="nginxinc/nginx-unprivileged"), True),
        (deployed("", READ_ONLY, image="nginxinc/nginx-unprivileged", mounts=["/tmp"]), False),
        (deployed("", AS_101, image="nginxinc/nginx-unprivileged"), False),
        (deployed("", AS_101, image="nginx", mounts=[("/etc/nginx/nginx.conf, subPath: a", CONFIGMAP)]), False),
        (deployed("FROM nginx:alpine | USER nginx"), True),
        (deployed("FROM nginx:alpine | RUN chown -R nginx /var/cache/nginx | USER nginx"), True),
        (deployed(f"FROM nginx:alpine | {CHOWN} | USER nginx"), False),
        (
            deployed(
                "FROM nginx | RUN chown -R nginx /var/cache/nginx | RUN sed -i /pid/d /etc/nginx/*.conf | USER 101"
            ),
            False,
        ),
        (deployed(OWN_CONFIGURATION, READ_ONLY, mounts=["/tmp"], **{"nginx.conf": "http {}\n"}), True),
        (deployed(OWN_CONFIGURATION, READ_ONLY, mounts=["/tmp"], **{"nginx.conf": IN_TMP}), False),
    ],
)
def test_nginx(files, fails):
    assert told(files) == ["error"] * fails


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("set -e\nenvsubst < a > /app/config.json", ["error"]),
        ("set -e\nmkdir -p /app/logs", ["error"]),
        ("set -e\nsed -i s/a/b/ shop.py", ["error"]),
        ("cp shop.py /app/copy.py", ["warning"]),
        ("set -e\nmkdir -p /app/logs || true", []),
        ("set -e\nif touch /app/probe; then echo writable; fi", []),
        ("set -e\nmkdir -p /app /tmp/a\necho a > /tmp/a/b 2>/dev/null\necho b >&2", []),
        ('set -e\nif [ -n "$(hostname)" ]; then touch /app/a; fi', []),
    ],
)
def test_scripts(script, expected):
    assert (
        told(deployed(SCRIPT, READ_ONLY, mounts=["/tmp"], **{"start.sh": f"{script}\nexec python shop.py\n"}))
        == expected
    )


@pytest.mark.parametrize(
    ("code", "path"),
    [
        ("logging.basicConfig(filename='app.log')", "/app/app.log"),
        ("logging.getLogger().addHandler(logging.FileHandler('/var/log/app.log'))", "/var/log/app.log"),
        ("def main():\n    os.makedirs(os.getenv('UPLOADS', '/app/up'), exist_ok=True)\nmain()", "/app/up"),
        ("if not os.path.exists('up'):\n    os.mkdir('up')", "/app/up"),
        ("UP = Path(__file__).resolve().parent / 'up'\nUP.mkdir(exist_ok=True)", "/app/up"),
        ("with open(os.path.join(os.path.dirname(__file__), 'pid'), 'w') as file:\n    pass", "/app/pid"),
        ("sqlite3.connect('shop.db')", "/app/shop.db"),
        ("from sqlalchemy import create_engine\ncreate_engine('sqlite:///./shop.db')", "/app/shop.db"),
        ("from fastapi import FastAPI\ndef lifespan(app):\n    os.mkdir('/data')\nFastAPI(lifespan=lifespan)", "/data"),
        ("open('shop.py')\nsqlite3.connect(':memory:')\nos.makedirs('/app', exist_ok=True)", ""),
        ("logging.FileHandler('/tmp/a.log')\nlogging.FileHandler('/dev/stdout')", ""),
        ("try:\n    os.mkdir('up')\nexcept OSError:\n    pass", ""),
        ("import contextlib\nwith contextlib.suppress(OSError):\n    os.mkdir('up')", ""),
        ("def unused():\n    os.mkdir('up')", ""),
        ("if os.getenv('LOG_FILE'):\n    logging.FileHandler('a.log')", ""),
        ("os.chdir('/tmp')\nos.mkdir('up')", ""),
    ],
)
@pytest.mark.parametrize("container", [READ_ONLY, ""])
def test_python(code, path, container):
    files = {"shop.py": f"import logging, os, sqlite3\nfrom pathlib import Path\n{code}\n"}
    found = findings("wiring/unwritable-path", deployed(JOB, container, mounts=["/tmp"], **files))
    assert [(one.severity, f"`{path}`" in one.message) for one in found] == [("error", True)] * bool(path)


@pytest.mark.parametrize(
    ("code", "fails"),
    [
        ("const d = path.join(__dirname, 'up'); if (!fs.existsSync(d)) { fs.mkdirSync(d) }", True),
        ("const winston = require('winston'); new winston.transports.File({ filename: 'a.log' })", True),
        ("const multer = require('multer'); multer({ dest: 'uploads/' })", True),
        ("const Database = require('better-sqlite3'); new Database(process.env.DB || './a.db')", True),
        ("fs.mkdirSync(path.join('/tmp', '/up'))", False),
        ("try { fs.mkdirSync('up') } catch (error) { console.log(error) }", False),
    ],
)
def test_javascript(code, fails):
    files = {"index.js": f"const fs = require('fs')\nconst path = require('node:path')\n{code}\n"}
    assert told(deployed(NODE, **files)) == ["error"] * fails


@pytest.mark.parametrize(
    ("outline", "container", "mounts", "fails"),
    [
        (JOB, "", [], True),
        (JOB, "", ["/app/logs"], False),
        (JOB, "", [("/app/logs, readOnly: true", "emptyDir: {}")], True),
        (JOB, "env: [{name: LOG, value: /tmp/a.log}]", [], False),
        (JOB.replace("USER", "RUN mkdir logs && chown app logs | USER"), "", [], False),
        (JOB.replace("USER", "RUN mkdir logs && chown app logs | USER"), AS_101, [], True),
        (JOB.replace("USER", "RUN mkdir logs && chmod 777 logs | USER"), AS_101, [], False),
        (JOB.replace("USER", "RUN mkdir logs && chgrp 0 logs && chmod g=u logs | USER"), AS_101, [], False),
        (JOB, "env: [{name: LOG, value: /var/log/a/b}]", [], True),
        (
            JOB.replace("USER", "RUN install -d -o app /var/log/a | USER"),
            "env: [{name: LOG, value: /var/log/a/b}]",
            [],
            False,
        ),
        (JOB, "env: [{name: LOG, value: /var/tmp/b}]", [], False),
        (JOB, "securityContext: {runAsUser: 0}", [], False),
    ],
)
def test_users(outline, container, mounts, fails):
    files = {"shop.py": "import logging, os\nlogging.FileHandler(os.environ.get('LOG', 'logs/a.log'))\n"}
    assert told(deployed(outline, container, mounts=mounts, **files)) == ["error"] * fails


@pytest.mark.parametrize(
    ("setting", "verb"),
    [
        ("LOGGING = {'handlers': {'file': {'filename': BASE / 'a.log'}}}", "runserver"),
        ("DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': BASE / 'db'}}", "migrate"),
        ("STATIC_ROOT = BASE / 'static'", "collectstatic"),
    ],
)
def test_django(setting, verb):
    def told_for(base):
        files = {
            "manage.py": "import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site_.settings')\n",
            "site_/settings.py": f"from pathlib import Path\nBASE = {base}\n{setting}\n",
        }
        return told(deployed(f"{PYTHON} | CMD python manage.py {verb}", READ_ONLY, mounts=["/data"], **files))

    assert (told_for("Path(__file__).resolve().parent.parent"), told_for("Path('/data')")) == (["error"], [])


@pytest.mark.parametrize(("pod", "expected"), [("", ["warning"]), ("securityContext: {fsGroup: 10001}", [])])
def test_a_new_disk_belongs_to_root(pod, expected):
    mounts, code = (
        [("/data", "persistentVolumeClaim: {claimName: data}")],
        "import sqlite3\nsqlite3.connect('/data/db')",
    )
    assert told(deployed(JOB, pod=pod, mounts=mounts, **{"shop.py": code})) == expected


def test_no_volume_is_advised_over_the_application():
    [found] = findings("wiring/unwritable-path", deployed(JOB, READ_ONLY, **{"shop.py": "open('a.log', 'w')"}))
    assert found.fix == "Write to another folder, and mount an `emptyDir` there."


def test_every_side_is_shown():
    [found] = findings("wiring/unwritable-path", deployed(SERVER, READ_ONLY))
    assert places(found) == ["k8s/web.yaml:10", "Dockerfile:5"]
    assert found.fix == "Mount an `emptyDir` at `/tmp`, or pass `--worker-tmp-dir /dev/shm`."
