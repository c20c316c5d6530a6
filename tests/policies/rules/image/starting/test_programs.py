import json

import pytest

from tests.policies.rules.image.starting.support import assert_silent, assert_twins

SERVE = 'CMD ["gunicorn", "app.main:app"]'
START = 'ENTRYPOINT ["./run.sh"] | CMD ["ls"]'
UV = "PYTHON | COPY --from=ghcr.io/astral-sh/uv:0.5 /uv /bin/ | ALL"
PROJECT = '[project]\nname = "shop"\ndependencies = ["flask"]\n[dependency-groups]\ndev = ["gunicorn"]\n'
PACKAGE = json.dumps({"scripts": {"start": "nodemon a.js"}, "devDependencies": {"nodemon": "3"}})
ABSENT = [
    ("at `/srv/run.sh`", 'ALPINE | ALL | CMD ["«/app¦/srv»/run.sh"]'),
    ("Copy `run.sh`", 'ALPINE | COPY hello.py «¦run.sh »./ | CMD ["./run.sh"]'),
    ("at `/srv/run.sh`", 'ALPINE | ALL | «WORKDIR /data¦» | CMD ["./run.sh"]'),
    ("`!run.sh`", 'ALPINE | ALL | CMD ["./run.sh"]', {".dockerignore": "*.sh\n«¦!run.sh»\n"}),
    ("folder of `PATH`", 'DEBIAN | ALL | «¦ENV PATH=/srv:$PATH» | CMD ["run.sh"]'),
    ("is a folder", 'ALPINE | COPY run.sh /start«/¦» | CMD ["/start"]'),
    ("not in the image", 'ALPINE | ALL | RUN «rm¦ls» *.sh | CMD ["./run.sh"]'),
    (
        "no program `poetry`",
        'FLASK | ALL | CMD ["poetry", "run", "gunicorn", "app.main:app"]',
        {"requirements.txt": "flask\ngunicorn\n«poetry-core¦poetry»\n"},
    ),
    (
        "no program `uv`",
        f"FLASK | «¦COPY --from=ghcr.io/astral-sh/uv /uv /bin/» | ALL | {START}",
        {"run.sh*": '#!/bin/sh\npython manage.py migrate\nexec uv run "$@"', "manage.py": ""},
    ),
    ("no program `bash`", 'ALPINE | ALL | CMD ["«bash¦sh»", "run.sh"]'),
    ("no program `tini`", 'ALPINE | «¦RUN apk add tini» | ENTRYPOINT ["tini", "--"] | CMD ["ls"]'),
    ("no program `/sbin/tini`", 'ALPINE | «¦RUN apk add tini» | ENTRYPOINT ["/sbin/tini", "--", "ls"]'),
    ("no program `python`", 'DEBIAN | RUN apt-get install -y python3 | ALL | CMD ["python«¦3»", "hello.py"]'),
    ("no program `gunicorn`", f"PYTHON | ALL | «¦RUN pip install flask gunicorn» | {SERVE}"),
    (
        "no program `gosu`",
        f"DEBIAN | «¦RUN apt-get install gosu» | ALL | {START}",
        {"run.sh*": '#!/bin/sh\nexec gosu 1 "$@"'},
    ),
    (
        "no program `nc`",
        f"PYTHON | «¦RUN apt-get install netcat-openbsd» | ALL | {START}",
        {"run.sh*": '#!/bin/sh\nuntil nc -z db 1; do sleep 1; done\nexec "$@"'},
    ),
    ("no program `psql`", f"PYTHON | ALL | {START}", {"run.sh*": '#!/bin/sh\nset -e\npsql«¦ || true»\nexec "$@"'}),
    (
        "?no program `curl`",
        f"PYTHON | ALL | {START}",
        {"run.sh*": '#!/bin/sh\n«¦command -v curl && »curl x\nexec "$@"'},
    ),
    (
        "?`HEALTHCHECK` will fail",
        "FROM python:3.12«-slim¦» | HEALTHCHECK --interval=5s CMD curl -f localhost || exit 1",
    ),
    (
        "needs `/bin/sh`",
        'GO | FROM gcr.io/distroless/static | COPY --from=build /out/server / | CMD «/server¦["/server"]»',
    ),
    ("`./main` is not", 'GO | ALPINE | COPY --from=build /out/server . | CMD ["./«main¦server»"]'),
    ("folder of `PATH`", 'GO | ALPINE | COPY --from=build /out/server «.¦/usr/local/bin/» | CMD ["server"]'),
    ("at `/srv/server`", 'GO | FROM scratch | WORKDIR /srv | COPY --from=build /out/server . | CMD ["«¦/srv»/server"]'),
    ("nothing installs `gunicorn`", f"FLASK | ALL | {SERVE}", {"requirements.txt": "flask\n«¦gunicorn»"}),
    (
        "nothing installs `uvicorn`",
        "FLASK | ALL | CMD python -m uvicorn app.main:app",
        {"requirements.txt": "fastapi«¦[standard]»"},
    ),
    (
        "nothing installs `gevent`",
        "FLASK | ALL | CMD gunicorn -k gevent app.main:app",
        {"requirements.txt": "gunicorn«¦[gevent]»"},
    ),
    ("?nothing installs", f"FLASK | ALL | {SERVE}", {"requirements.txt": "acme-kit\n«¦gunicorn»"}),
    (
        "nothing installs",
        f"{UV} | RUN uv sync« --no-dev¦» | ENV PATH=/srv/.venv/bin:$PATH | {SERVE}",
        {"pyproject.toml": PROJECT, "requirements.txt": ""},
    ),
    (
        "`devDependencies`",
        'NODE | ALL | RUN npm install« --omit=dev¦» | CMD ["npm", "start"]',
        {"package.json": PACKAGE, "a.js": ""},
    ),
    (
        "no program `nodemon`",
        'NODE | ALL | RUN npm install | CMD [«¦"npx", »"nodemon", "a.js"]',
        {"package.json": PACKAGE, "a.js": ""},
    ),
]
PLAIN = {"start.sh": "#!/bin/sh\nls\n"}
CRLF = {"start.sh*": "#!/bin/sh\r\nset -e\r\nls\r\n"}
GO = 'CMD ["./start.sh"]'
UNRUNNABLE = [
    ("git add --chmod=+x start.sh", f"ALPINE | ALL | {GO}", {"start.sh«¦*»": "#!/bin/sh\n"}),
    ("not executable", f"ALPINE | COPY «¦--chmod=755 »start.sh . | {GO}", PLAIN),
    ("not executable", f"ALPINE | ALL | RUN chmod +x «run¦*».sh | {GO}", PLAIN),
    ("not executable", f"ALPINE | ALL | RUN chmod +x start.sh | «ALL¦» | {GO}", PLAIN),
    ("not executable", "ALPINE | ALL | CMD «./¦sh »start.sh", PLAIN),
    ("not executable", f"ALPINE | ALL | «¦RUN chmod -R 755 .» | ALPINE | COPY --from=0 /srv . | {GO}", PLAIN),
    ("not executable", 'ALPINE | ALL | ENTRYPOINT ["./run.sh"] | CMD [«¦"sh", »"./start.sh"]', PLAIN),
    ("?not executable", f"FROM example.com/base | COPY «¦--chmod=755 »start.sh . | {GO}", PLAIN),
    ("for user `app`", f"DEBIAN | RUN useradd app | ALL | RUN chmod «750¦755» start.sh | USER app | {GO}", PLAIN),
    ("for user `7`", f"ALPINE | COPY «¦--chown=7 ». . | RUN chmod u+x start.sh | USER 7 | {GO}", PLAIN),
    ("may not enter `/root`", 'FROM alpine:3.20 | WORKDIR «/root¦/srv» | ALL | USER 7 | CMD ["./run.sh"]'),
    ("CRLF", f"ALPINE | ALL | «¦RUN sed -i 's/\\r$//' start.sh» | {GO}", CRLF),
    ("CRLF", "ALPINE | ALL | «¦RUN dos2unix *.sh» | CMD sh start.sh", CRLF),
    ("CRLF", f"ALPINE | ALL | «¦RUN tr -d '\\r' < start.sh > x && cat x > start.sh» | {GO}", CRLF),
    ("CRLF", f"ALPINE | ALL | {GO}", {**CRLF, ".gitattributes": "*.«bat¦sh» text eol=lf\n"}),
    ("CRLF", 'ALPINE | ALL | CMD ["./run.sh"]', {".gitattributes": "* text eol=crlf\n«¦*.sh eol=lf»\n"}),
    ("CRLF", 'PYTHON | ALL | CMD [«¦"python", »"./a.py"]', {"a.py*": "#!/usr/bin/env python\r\n"}),
    ("byte-order mark", f"ALPINE | ALL | {GO}", {"start.sh*": "«\ufeff¦»#!/bin/sh\n"}),
    ("does not start with `#!`", 'ALPINE | ALL | CMD «["./start.sh"]¦./start.sh»', {"start.sh*": "ls\n"}),
    ("does not start with `#!`", f"ALPINE | ALL | {GO}", {"start.sh*": "«# start\n¦»#!/bin/sh\n"}),
    ("`/bin/bash`", f"«ALPINE¦DEBIAN» | ALL | {GO}", {"start.sh*": "#!/bin/bash\n"}),
    ("`bash`", f"ALPINE | «¦RUN apk add bash» | ALL | {GO}", {"start.sh*": "#!/usr/bin/env bash\n"}),
    ("`/bin/sh`", f"FROM «gcr.io/distroless/static¦busybox» | ALL | {GO}", {"start.sh*": "#!/bin/sh\n"}),
    ("`/usr/bin/python3`", 'PYTHON | ALL | CMD ["./a.py"]', {"a.py*": "#!/usr/bin/«¦env »python3\n"}),
    ("`pipefail`", f"«DEBIAN¦ALPINE» | ALL | {GO}", {"start.sh*": "#!/bin/sh\nset -euo pipefail\n"}),
    ("`pipefail`", "DEBIAN | ALL | CMD «sh¦bash» start.sh", {"start.sh": "#!/bin/bash\nset -o pipefail\n"}),
    ("`source`", "DEBIAN | RUN touch env | CMD «source¦.» ./env && ls"),
    ("`source`", 'DEBIAN | RUN touch env | «¦SHELL ["/bin/bash", "-c"]» | CMD source ./env && ls'),
    ("this syntax", f"DEBIAN | ALL | {GO}", {"start.sh*": "#!/bin/«¦ba»sh\nflags=(-a -b)\n"}),
]


@pytest.mark.parametrize("case", ABSENT, ids=lambda case: case[1])
def test_the_program_is_absent(case):
    assert_twins("image/command-not-found", *case)


@pytest.mark.parametrize("case", UNRUNNABLE, ids=lambda case: case[1])
def test_the_program_cannot_be_run(case):
    assert_twins("image/unrunnable-script", *case)


@pytest.mark.parametrize(
    "case",
    [
        ('FROM example.com/base | COPY hello.py . | CMD ["/start.sh"]',),
        ('FROM scratch | COPY a.wasm / | ENTRYPOINT ["a.wasm"]', {"a.wasm": ""}),
        (f"ALPINE | ALL | {GO}", {**PLAIN, "Makefile": "image:\n\tchmod +x *.sh\n\tdocker build .\n"}),
        ('ALPINE | ALL | RUN ./generate | CMD ["./made.sh"]',),
        (f"ALPINE | ALL | RUN find . -name '*.sh' -exec chmod +x {{}} + | {GO}", PLAIN),
        (f"ALPINE | ALL | RUN for f in *.sh; do chmod +x $f; done | {GO}", PLAIN),
        (f"ALPINE | ALL | RUN ls *.sh|xargs chmod +x | {GO}", PLAIN),
        (f"ALPINE | ALL | RUN sh mend.sh | {GO}", {**PLAIN, "mend.sh": "cd /srv\nchmod a+x start.sh\n"}),
        ("ALPINE | ALL | CMD chmod +x start.sh && ./start.sh", PLAIN),
        ('ALPINE | ALL | RUN ln -s /srv/start.sh /usr/bin/go && chmod +x /usr/bin/go | CMD ["go"]', PLAIN),
        ("""ALPINE | ALL | RUN printf '#!/bin/sh\\n' > /a && chmod +x /a | CMD ["/a"]""",),
        ('ALPINE | ALL | COPY --chmod=755 <<EOF /a\n#!/bin/sh\nEOF | CMD ["/a"]',),
        (f"ALPINE | ALL | RUN chmod 750 start.sh | USER 1001 | {GO}", PLAIN),
        (f"FROM debian:trixie | ALL | {GO}", {"start.sh*": "#!/bin/sh\nset -o pipefail\n"}),
        (f"NODE | ALL | {GO}", {"start.sh*": "ls\n"}),
        ('NODE | ALL | CMD ["a.js"]', {"a.js": ""}),
        ('ALPINE | ALL | CMD ["./server"]', {".gitignore": "server\n"}),
        ('ALPINE | ALL | CMD ["./server"]', {"Makefile": "all:\n\tgo build -o server\n"}),
        ("GO | FROM scratch | COPY --from=busybox /bin/ /bin/ | CMD ls",),
        ('FROM gcr.io/distroless/static | ALL | CMD ["/a"]', {"a*": "\x7fELF\0"}),
        (
            f"PYTHON | ALL | RUN pip install -r requirements.txt -r more.txt | {SERVE}",
            {"requirements.txt": "", "more.txt": "gunicorn"},
        ),
        (
            f"{UV} | RUN uv sync --no-dev | CMD uv run gunicorn app.main:app",
            {"pyproject.toml": PROJECT, "requirements.txt": ""},
        ),
        (f"PYTHON | ALL | {START}", {"run.sh*": '#!/bin/sh\nif [ -n "$DB" ]; then pg_isready; fi\nexec "$@"'}),
        ('NODE | ALL | RUN corepack enable | CMD ["pnpm", "-v"]',),
    ],
    ids=lambda case: case[0],
)
def test_what_starts_or_may(case):
    assert_silent(*case)
