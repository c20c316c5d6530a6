import pytest

from policies.model.contents.view import image_files
from tests.support import model_of

FILES = {
    "app/main.py": "",
    "app/notes.md": "",
    "run.sh": "#!/bin/sh\n",
    "go.mod": "module example.com/shop/api/v2\n",
    "cmd/worker/main.go": "",
    "src/index.ts": "",
    "package.json": '{"scripts": {"build": "tsc"}}',
    "tsconfig.json": '{"compilerOptions": {"outDir": "dist", /* sources */ "rootDir": "src",}}',
    ".dockerignore": "**/*.md\n",
    ".gitignore": "generated/\n",
}
GO = "FROM golang:1.23\nWORKDIR /src\nCOPY . .\n"


def view(text):
    model = model_of({**FILES, "Dockerfile": text if text.startswith("FROM") else "FROM python:3.12-slim\n" + text})
    return image_files(model.dockerfiles[0], model.files)


@pytest.mark.parametrize(
    ("text", "present", "absent", "unknown"),
    [
        ("WORKDIR /srv\nCOPY . .", "/srv/app/main.py /srv/app", "/app /srv/app/notes.md", "/srv/generated/a.py"),
        ("COPY app /srv", "/srv/main.py", "/srv/app", "/etc/profile"),
        ("COPY app/* run.sh /x/", "/x/main.py /x/run.sh", "/x/notes.md /x/app", ""),
        ("COPY ap* /x/", "/x/main.py", "/x/app", ""),
        ("COPY run.sh /x", "/x", "/x/run.sh", ""),
        ("COPY nothing /x", "", "/y", "/x /x/a"),
        ("COPY --from=busybox /bin /x", "", "/y", "/x/ls"),
        ("ADD https://example.com/a.tgz /x/", "", "/y", "/x/a"),
        ("COPY . /a\nRUN mv /a/app /b && rm /a/*.sh", "/b/main.py /a/go.mod", "/a/app /a/run.sh", ""),
        (
            "COPY . /a\nRUN mkdir /b && cp -r /a/app /b && cp -r /a/app/. /srv",
            "/b/app/main.py /srv/main.py",
            "/b/main.py",
            "",
        ),
        ("RUN ln -s /a/app /b\nCOPY . /a", "/b/main.py", "/b/other.py", ""),
        ("RUN echo x > /a && touch /b && curl -o /c http://x", "/a /b /c", "/d", ""),
        ("RUN frobnicate", "", "", "/a /usr/bin/curl"),
        ("RUN --mount=target=/m cp /m/run.sh /a", "/a", "/m/run.sh", ""),
        (
            "RUN pip install flask",
            "/usr/local/bin/python",
            "/usr/local/bin/curl /usr/bin/python3",
            "/usr/local/bin/flask",
        ),
        ("RUN apt-get install -y libpq5 wget", "/usr/bin/wget", "/usr/bin/curl /usr/bin/psql", "/usr/bin/awk"),
        ("RUN apt-get install -y postgresql-client imagemagick", "/usr/bin/psql", "/usr/bin/gunicorn", "/usr/bin/curl"),
        ("RUN apt-get install -y curl && apt-get purge -y curl", "", "/usr/bin/curl", ""),
        (GO + "RUN go build -ldflags '-s -w' -o /out/a ./cmd/worker", "/out/a", "/out/worker /src/worker", ""),
        (GO + "RUN go build && go build ./cmd/worker", "/src/api /src/worker", "/src/main", ""),
        (GO + "RUN go build -o /out/a\nFROM scratch\nCOPY --from=0 /out/* /", "/a", "", "/b"),
        (
            "FROM node:22\nWORKDIR /a\nCOPY . .\nRUN npm ci && npm run build",
            "",
            "/a/dist/main.js /a/build/index.js",
            "/a/dist/index.js /a/node_modules/x",
        ),
        ("FROM node:22\nWORKDIR /a\nCOPY . .\nRUN npx vite build", "", "/a/build", "/a/dist"),
        ("FROM node:22\nWORKDIR /a\nCOPY . .\nRUN npx vite build --outDir build", "", "", "/a/build"),
        ("FROM node:22\nWORKDIR /a\nCOPY . .\nRUN npx next build", "", "/a/.next/standalone", "/a/.next/static"),
        ("FROM golang:1.23\nRUN go build ./cmd/x", "", "", "/go/x"),
        ("RUN pip install flask", "", "/root/.local", ""),
        ("RUN pip install --user flask", "", "", "/root/.local"),
        ("FROM example.com/base\nCOPY run.sh /", "/run.sh", "", "/a /usr/bin/curl"),
    ],
)
def test_paths_are_followed(text, present, absent, unknown):
    tree = view(text).at_end()
    wanted = {"present": present, "absent": absent, "unknown": unknown}
    expected = {path: state for state, paths in wanted.items() for path in paths.split()}
    assert {path: tree.find(path).state for path in expected} == expected


@pytest.mark.parametrize(
    ("text", "owner", "mode"),
    [
        ("COPY --chmod=640 --chown=app:app run.sh /a/b", "app", 0o640),
        ("COPY --chmod=644 run.sh /a/b\nRUN chmod u+x,go-r /a/* && chown -R 7 /a", "7", 0o700),
        ("COPY --chmod=600 run.sh /a/b\nRUN chmod -R g=u,o+rX /a", "root", 0o664),
        ("COPY --chmod=644 run.sh /a/b\nRUN chmod +x /a", "root", 0o644),
        ("COPY --chmod=644 run.sh /a/b\nRUN chmod +x $WHAT", "root", None),
        ("COPY run.sh /x\nRUN mkdir /a && install /x /a/b", "root", 0o755),
        ("WORKDIR /a/b\nCOPY --chown=app . .", "root", 0o755),
        ("COPY --chown=app . /a/b", "app", 0o755),
        ("USER app\nWORKDIR /a/b", "app", 0o755),
        ("RUN useradd -m -d /a/b app", "app", 0o755),
    ],
)
def test_owners_and_modes_are_followed(text, owner, mode):
    entry = view(text).at_end().find("/a/b")
    assert (entry.state, entry.owner, entry.mode) == ("present", owner, mode)


def test_who_may_write_where():
    image = view("RUN useradd -m -u 1000 app && mkdir /data && chown 1000 /data\nWORKDIR /srv/x")
    account = image.dockerfile.final.accounts.find("app")
    expected = {"/tmp/a": True, "/home/app/.cache": True, "/data/a/b": True, "/srv/x/a": False, "/var/log/a": False}
    assert {path: image.at_end().nearest(path)[1].permits(account, 2) for path in expected} == expected


def test_each_command_sees_the_files_before_it():
    image = view("RUN touch /a && rm /a\nRUN ls")
    assert [image.before(command).find("/a").state for command in image.dockerfile.commands] == [
        "absent",
        "present",
        "absent",
    ]
