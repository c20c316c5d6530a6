import pytest

from tests.policies.rules.image.twins import ALPINE, GO, NODE, SLIM, Twins, ci
from tests.support import places

_POD = """\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec: {containers: [{name: web, image: "registry.example.com/web:1", env: [{name: %s, value: "80"}]}]}
"""
_SERVED = {"gate.yaml": "services: {web: {image: registry.example.com/web, dockerfile: Dockerfile}}"}
_AGAIN = "[[ => ARG X | ]]"
_TOKEN = ci("docker build --build-arg NPM_TOKEN=${{ secrets.NPM_TOKEN }} .")


@pytest.mark.parametrize(
    "twins",
    [
        Twins(f'ARG X=10001 | {SLIM} | {_AGAIN}RUN useradd --uid "$X" app', "`useradd` fails"),
        Twins(f"ARG X=app | {ALPINE} | {_AGAIN}RUN adduser -D ${{X}}", "`adduser` fails"),
        Twins(f"ARG X=1.8.5 | {SLIM} | {_AGAIN}RUN pip install poetry==$X", "`pip` fails"),
        Twins(f'ARG X=1.8.5 | {SLIM} | {_AGAIN}ENV V=$X | RUN pip install "poetry==$V"', "`pip` fails"),
        Twins("FROM python:3.12 AS a | ARG X=/data | FROM [[python:3.12 => a]] | RUN mkdir -p $X", "another stage"),
        Twins("FROM python:3.12 AS a | ENV X=/opt/v | FROM [[python:3.12 => a]] | RUN $X/bin/tool", "another stage"),
        Twins(f"{ALPINE} | {_AGAIN}RUN wget https://example.com/v$X/tool.tgz | ARG X=1", "afterwards"),
        Twins(f"{ALPINE} | [[ => ARG TARGETARCH | ]]RUN wget https://example.com/tool-$TARGETARCH", "ARG TARGETARCH"),
        Twins(f"ARG X=server | {GO} | {_AGAIN}COPY . . | RUN go build -o /app ./cmd/$X", "`go` fails"),
        Twins(f"ARG X=app | {SLIM} | {_AGAIN}COPY ${{X}}/main.py .", "the path to copy"),
        Twins(f"[[ => ARG X=slim | ]]{ALPINE} | ARG X=slim | FROM python:3.12-$X", "above the first `FROM`"),
        Twins(f"ARG X=80 | {SLIM} | {_AGAIN}ENV PORT=$X | CMD gunicorn -b :$PORT app:app", "`PORT`"),
        Twins(f"{SLIM} | ARG X | RUN useradd -u $X app", "does not give", ci("docker build [[ => --build-arg X=1]] .")),
        Twins(f"{SLIM} | {_AGAIN}RUN useradd -u $X app", "no `ARG` takes", ci("docker build --build-arg X=1 .")),
        Twins(
            f"{SLIM} | ARG PORT=80 | CMD uvicorn app:app --port $PORT",
            "only for the build",
            {**_SERVED, "k8s/web.yaml": _POD % "[[OTHER => PORT]]"},
        ),
        Twins(f"{SLIM} | ARG PORT=80 | [[ => ENV PORT=$PORT | ]]CMD app --port $PORT", "starts", severity="warning"),
        Twins(f"ARG X=1 | {SLIM} | {_AGAIN}ENV RELEASE=$X", "`RELEASE`", severity="warning"),
        Twins(f"ARG X=1000 | {SLIM} | {_AGAIN}USER $X", "root", severity="warning"),
        Twins(
            f'ARG X=1 | {GO} | {_AGAIN}COPY . . | RUN go build -ldflags "-X main.v=$X" ./cmd/server', "", {}, "warning"
        ),
        Twins(f"{SLIM} | ARG GIT_SHA=0", "`GIT_SHA`", ci("docker build --build-arg GIT[[ => _]]SHA=1 ."), "warning"),
        Twins(f"{SLIM} | ARG SHA=0", "follows `SHA`,", ci("docker build --build-arg 'SHA[[: =>=]]1' ."), "warning"),
    ],
)
def test_empty_argument(twins):
    twins.check("image/empty-argument")


def test_shows_the_use_and_the_declaration():
    [finding] = Twins(f"ARG X=1 | {SLIM} | RUN true && \\ |   useradd -u $X app").found()
    assert places(finding) == ["Dockerfile:5", "Dockerfile:1"]


@pytest.mark.parametrize(
    "twins",
    [
        Twins(f"{NODE} | ARG NPM_TOKEN | ENV NPM_TOKEN=$NPM_TOKEN[[ =>  | {NODE}]]", "`ENV`", _TOKEN),
        Twins(
            f"{NODE} | ARG NPM_TOKEN | RUN echo $NPM_TOKEN > .npmrc | RUN rm .npmrc[[ =>  | {NODE}]]", "file", _TOKEN
        ),
        Twins(
            f"{SLIM} | ARG NPM_TOKEN | RUN pip install -i https://$NPM_TOKEN@x a[[ =>  | {SLIM}]]", "history", _TOKEN
        ),
        Twins(f"{NODE} | ARG [[ => VITE_]]API_KEY | ENV K=$[[ => VITE_]]API_KEY", "`API_KEY`", severity="warning"),
        Twins(
            f"{NODE} | ARG NPM_TOKEN | RUN echo $NPM_TOKEN >.npmrc[[ =>; rm .npmrc]] | {NODE} | COPY --from=0 /app .",
            "/app/.npmrc",
            _TOKEN,
        ),
        Twins(
            f"{SLIM} | ARG INDEX | ENV PIP_INDEX_URL=$INDEX",
            "`INDEX`",
            ci("docker build --build-arg INDEX=https://[[ci:${{ secrets.KEY }}@ => ]]example.com ."),
        ),
        Twins(
            f"{SLIM} | ARG GH | ENV [[GITHUB_TOKEN => OWNER]]=$GH",
            "`GH`",
            ci("docker build --build-arg GH=${{ secrets.GH }} ."),
        ),
        Twins(
            f"{NODE} | RUN --mount=type=secret,id=n cp /run/secrets/n .npmrc[[ =>  && rm .npmrc]]",
            "a copy of a mounted secret",
            severity="warning",
        ),
        Twins(f"{SLIM} | COPY id_rsa /root/.ssh/[[ =>  | {SLIM}]]", "id_rsa", {".gitignore": "id_rsa"}),
        Twins(f"{NODE} | COPY .npmrc . | RUN rm .npmrc[[ =>  | {NODE}]]", "only hides it", {".gitignore": ".npmrc"}),
        Twins(f"{SLIM} | COPY [[.env => app]] .", "`.env`", {".gitignore": ".env"}, "warning"),
        Twins(
            f"{SLIM} | COPY . .",
            ".dockerignore",
            {
                ".dockerignore": "[[.git => .env]]",
                **ci('echo "DB_PASSWORD=${{ secrets.DB_PASSWORD }}" > .env', "docker build ."),
            },
        ),
    ],
)
def test_baked_secret(twins):
    twins.check("image/baked-secret")


@pytest.mark.parametrize(
    ("outline", "beside"),
    [
        (f"ARG X=1 | {SLIM} | RUN useradd -u ${{X:-1000}} app", {}),
        (f"ARG X=1 | {SLIM} | RUN X=5 && useradd -u $X app", {}),
        (f"ARG X=1 | {SLIM} | RUN for X in a b; do mkdir $X; done", {}),
        (f"ARG X=1 | {SLIM} | LABEL version=$X | RUN echo $X && echo 'mkdir $X' > a && echo \\$X > b", {}),
        (f'ARG X=1 | {SLIM} | RUN if [ -n "$X" ]; then mkdir $X; fi', {}),
        (f"ARG VERSION=1 | {ALPINE} | RUN . /etc/os-release && mkdir $VERSION", {}),
        ("ARG PYTHON_VERSION=3.12 | FROM python:$PYTHON_VERSION | RUN mkdir $PYTHON_VERSION", {}),
        (f"{ALPINE} | ENV JAVA_HOME=/a | FROM eclipse-temurin:21 | RUN $JAVA_HOME/bin/java -version", {}),
        (f"{GO} | COPY . . | RUN GOARCH=$TARGETARCH go build ./cmd/server", {}),
        (f"{SLIM} | ARG X | RUN useradd -u $X app", {}),
        (f"{SLIM} | ARG X | RUN useradd -u $X app", ci("docker build $ARGUMENTS .")),
        (f"{SLIM} | ARG X | ENV RELEASE=$X", ci("docker build --build-arg BUILDKIT_INLINE_CACHE=1 .")),
        (f"{SLIM} | ARG PORT=80 | CMD app --port ${{PORT:-80}}", {}),
        (f"{SLIM} | COPY . .", ci('echo "VERSION=${{ github.sha }}" > .env', "docker build .")),
    ],
)
def test_passes(outline, beside):
    assert Twins(outline, "", beside).found() == []
