import json

import pytest

from tests.policies.rules.image.starting.support import assert_silent, assert_twins

SERVE = 'CMD ["gunicorn", "app.main:app"]'
IN_SRC = {
    "src/shop/__init__.py": "",
    "src/shop/web.py": "app = 1\n",
    "pyproject.toml": '[project]\nname = "shop"\ndependencies = ["gunicorn"]\n[build-system]\nrequires = []\n',
}
SHARED = {"app/main.py": "from shared import db\napp = 1\n", "shared/__init__.py": "", "shared/db.py": ""}
DJANGO = {
    "config/__init__.py": "",
    "config/wsgi.py": 'import os\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")\n',
    "config/settings.py": "",
}
ALEMBIC = {
    "requirements.txt": "alembic\n",
    "alembic.ini": "[alembic]\nscript_location = %(here)s/db\n",
    "db/env.py": "",
    "db/versions/one.py": "revision = '1'\ndown_revision = None\n",
}
TYPESCRIPT = {
    "package.json": json.dumps({"scripts": {"build": "tsc", "start": "node dist/index.js"}}),
    "tsconfig.json": '{"compilerOptions": {"outDir": "dist", "rootDir": "src"}}',
    "src/index.ts": "",
    ".dockerignore": "dist\n",
}
BUILD = "NODE | ALL | RUN npm install && npm run build"
EXPRESS = {"package.json": "{}", "a.js": "const routes = require('./routes');\n", "routes/index.js": ""}
PUSHES = "on: push\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps: [{run: '«¦npm run build && »docker build .'}]\n"
CASES = [
    ("It is at `/srv/main.py`", f"FLASK | COPY app «.¦app» | {SERVE}"),
    ("`main`", 'FLASK | ALL | CMD ["gunicorn", «¦"--chdir", "app", »"main:app"]'),
    ("`app.main`", f"FLASK | ALL | WORKDIR /srv/app | «¦ENV PYTHONPATH=/srv» | {SERVE}"),
    ("`app.server`", "FLASK | ALL | CMD gunicorn -b localhost:80 app.«server¦main»:app"),
    ("`!app/main.py`", f"FLASK | ALL | {SERVE}", {".dockerignore": "«app¦docs»\n"}),
    ("`shop.web`", "PYTHON | ALL | RUN pip install «gunicorn¦.» | CMD gunicorn shop.web:app", IN_SRC),
    ("`shop.api`", "PYTHON | ALL | RUN pip install . | CMD gunicorn shop.«api¦web»:app", IN_SRC),
    (
        "`shop.web`",
        "PYTHON | ALL | RUN pip install poetry && poetry install« --no-root¦» | CMD poetry run python -m shop.web",
        IN_SRC,
    ),
    (
        "`shop.web`",
        "PYTHON | ALL | RUN pip install -r requirements.txt | CMD python -m shop.web",
        {**IN_SRC, "requirements.txt": "«flask¦-e .»"},
    ),
    (
        "`shop.web`",
        "PYTHON | ALL | RUN pip install uv && uv sync«¦ --no-editable» | PYTHON | COPY --from=0 /srv/.venv .venv"
        " | CMD .venv/bin/gunicorn shop.web:app",
        IN_SRC,
    ),
    ("`myproject.wsgi`", "FLASK | ALL | CMD gunicorn «myproject¦config».wsgi", DJANGO),
    (
        "`config.production`",
        "FLASK | ALL | ENV DJANGO_SETTINGS_MODULE=config.«production¦settings» | CMD gunicorn config.wsgi",
        DJANGO,
    ),
    ("`shared`", f"FLASK | COPY app app | «¦COPY shared shared» | {SERVE}", SHARED),
    ("`db`", f"FLASK | ALL | {SERVE}", {"app/main.py": "«¦from . »import db\napp = 1\n", "app/db.py": ""}),
    (
        "`app`",
        'PYTHON | ALL | CMD ["python", «"app/job.py"¦"-m", "app.job"»]',
        {"app/job.py": "from app import db\n", "app/db.py": ""},
    ),
    ("`main.py`", 'PYTHON | ALL | CMD ["python", "-u", "«main¦hello».py"]'),
    (
        "`tasks`",
        "FLASK | ALL | CMD celery -A «tasks¦app.tasks» worker",
        {"requirements.txt": "celery", "app/tasks.py": ""},
    ),
    (
        "`gunicorn.conf.py`",
        "FLASK | COPY «app app¦. .» | CMD gunicorn -c gunicorn.conf.py app.main:app",
        {"gunicorn.conf.py": ""},
    ),
    ("`run.sh`", 'ALPINE | COPY «hello.py¦run.sh» . | CMD ["sh", "run.sh"]'),
    ("`alembic.ini`", "FLASK | COPY db db | «¦COPY alembic.ini .» | CMD alembic upgrade head", ALEMBIC),
    ("`db/env.py`", "FLASK | «¦COPY db db» | COPY alembic.ini . | CMD alembic upgrade head", ALEMBIC),
    ("`db/versions`", "FLASK | ALL | CMD alembic upgrade head", {**ALEMBIC, ".dockerignore": "«db/versions¦docs»"}),
    ("`dist/index.js`", 'NODE | ALL | RUN npm install« ¦ && npm run build» | CMD ["npm", "start"]', TYPESCRIPT),
    ("`dist/main.js`", f'{BUILD} | CMD ["node", "dist/«main¦index».js"]', TYPESCRIPT),
    ("`dist/src/index.js`", f'{BUILD} | CMD ["node", "dist/«src/¦»index.js"]', TYPESCRIPT),
    ("`build/index.js`", f'{BUILD} | CMD ["node", "--enable-source-maps", "«build¦dist»/index.js"]', TYPESCRIPT),
    (
        "`dist/index.js`",
        f'{BUILD} | NODE | COPY --from=0 /srv/dist «.¦dist» | CMD ["node", "dist/index.js"]',
        TYPESCRIPT,
    ),
    ("`package.json`", f'{BUILD} | NODE | COPY --from=0 /srv«/dist dist¦ .» | CMD ["npm", "start"]', TYPESCRIPT),
    ("no script `serve`", f'{BUILD} | CMD ["npm", "run", "«serve¦start»"]', TYPESCRIPT),
    ("no script `start`", 'NODE | ALL | CMD ["npm", "start"]', {"package.json": '{"name": "a"}', "«a¦server».js": ""}),
    (
        "nothing builds it",
        'NODE | ALL | CMD ["npm", "start"]',
        {**TYPESCRIPT, ".dockerignore": "", ".gitignore": "dist\n", ".github/workflows/a.yml": PUSHES},
    ),
    ("`./routes`", 'NODE | COPY «*.js¦.» . | CMD ["node", "a"]', EXPRESS),
    ("`app.jar`", 'FROM eclipse-temurin:21 | COPY a.jar «.¦app.jar» | CMD ["java", "-jar", "app.jar"]', {"a.jar": ""}),
    (
        "schema.prisma",
        "NODE | COPY «*.js¦.» . | CMD npx prisma migrate deploy",
        {**EXPRESS, "prisma/schema.prisma": ""},
    ),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[1])
def test_the_code_is_not_where_the_command_looks(case):
    assert_twins("image/missing-code", *case)


@pytest.mark.parametrize(
    "case",
    [
        ("FLASK | ALL | CMD gunicorn main:app", {"gunicorn.conf.py": "chdir = 'app'\n"}),
        ("FLASK | ALL | CMD gunicorn --pythonpath app main:app",),
        ("FLASK | ALL | CMD cd app && gunicorn main:app",),
        ("FLASK | ALL | CMD gunicorn $OPTIONS main:app",),
        ("FLASK | ALL | CMD gunicorn httpbin:app", {"requirements.txt": "gunicorn\nhttpbin\n"}),
        ("FLASK | ALL | CMD python -m http.server",),
        (f"FLASK | ALL | {SERVE}", {"app/main.py": "import sys\nsys.path.append('app')\nimport db\n", "app/db.py": ""}),
        (
            f"FLASK | COPY app app | {SERVE}",
            {**SHARED, "app/main.py": "try:\n import shared\nexcept ImportError:\n pass"},
        ),
        ("FLASK | COPY shared /usr/local/lib/python3.11/site-packages/shared | COPY app app | " + SERVE, SHARED),
        (
            "FLASK | CMD python manage.py runserver",
            {"compose.yaml": "services:\n  a:\n    build: .\n    volumes:\n      - .:/srv\n"},
        ),
        (
            "FLASK | COPY db db | COPY *.toml . | CMD alembic upgrade head",
            {**ALEMBIC, "pyproject.toml": "[tool.alembic]\n"},
        ),
        (
            f'{BUILD} | CMD ["node", "out/server.js"]',
            {**TYPESCRIPT, "package.json": '{"scripts": {"build": "esbuild"}}'},
        ),
        (
            'NODE | ALL | RUN npm ci | CMD ["node", "dist/index.js"]',
            {**TYPESCRIPT, "package.json": '{"scripts": {"postinstall": "tsc"}}'},
        ),
        (
            'NODE | ALL | CMD ["npm", "start"]',
            {**TYPESCRIPT, "package.json": '{"scripts": {"prestart": "npx tsc", "start": "node dist/index.js"}}'},
        ),
        ('NODE | ALL | CMD ["node", "."]', EXPRESS),
        ('NODE | ALL | CMD ["npm", "start", "--workspace", "api"]', EXPRESS),
        ("FROM scratch", {"images/web/Dockerfile": 'FROM python:3.12\nCOPY . .\nCMD ["python", "hello.py"]\n'}),
    ],
    ids=lambda case: case[0],
)
def test_what_is_found_or_may_be(case):
    assert_silent(*case)
