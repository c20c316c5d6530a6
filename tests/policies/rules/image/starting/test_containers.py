import pytest

from tests.policies.rules.image.starting.support import assert_silent, assert_twins, reported, twins
from tests.support import places

IMAGE = 'FLASK | ALL | CMD ["gunicorn", "app.main:app"]'
FIXED = IMAGE.replace("CMD", "ENTRYPOINT")
BARE = 'GO | FROM gcr.io/distroless/static | COPY --from=build /out/server / | CMD ["/server"]'
PORT = "env: [{name: PORT, value: '80'}]"
CASES = [
    ("expands `$PORT`", IMAGE, f"{PORT}, command: [gunicorn, -b, ':«$PORT¦$(PORT)»', app.main:app]"),
    ("as one word", IMAGE, "command: [«¦sh, -c, »python hello.py]"),
    ("as one word", IMAGE, "args: [python«¦,» hello.py]"),
    ("as one word", IMAGE, "image: example.com/tool:1, command: [/bin/sh«¦, -c»], args: ['echo a; echo b']"),
    ("reads `&&`", IMAGE, "command: [python, hello.py«, '&&', ls¦»]"),
    ("only the next word", IMAGE, "command: [sh, -c], args: [python hello.py«, ¦ && »python hello.py]"),
    ("replaces the whole of `CMD`", IMAGE.replace("CMD", "«CMD¦ENTRYPOINT»"), "args: [--workers, '2']"),
    ("no program `worker`", IMAGE, "args: [«¦python, hello.py, »worker]"),
    ("further arguments", FIXED, "«args¦command»: [python, hello.py]"),
    ("is dropped", "PYTHON | ALL | ENTRYPOINT python -m http.server", "«args¦command»: [python, hello.py]"),
    ("nothing installs `celery`", IMAGE, "command: [«celery¦flask», -A, app.main, routes]"),
    ("`scripts/hello.py`", IMAGE, "command: [python, «scripts/¦»hello.py]"),
    ("`hello.py`", IMAGE, "workingDir: «/tmp¦/srv», command: [python, hello.py]"),
    ("`readinessProbe` will never pass", IMAGE, "readinessProbe: {exec: {command: [«curl¦python», --version]}}"),
    ("`pgrep`", IMAGE, "livenessProbe: {exec: {command: [sh, -c, '«pgrep¦test» gunicorn']}}"),
    ("as one word", IMAGE, "startupProbe: {exec: {command: [cat«¦,» /tmp/up]}}"),
    ("no program `/bin/sh`", BARE, "command: [«/bin/sh, -c, ¦»/server]"),
    ("?`/app/server`", BARE, "image: someone/tool, command: [«/app¦»/server]"),
    ("expands `$PORT`", IMAGE, "envFrom: [secretRef: {name: a}], command: [flask, run, -p, '«$PORT¦$(PORT)»']"),
    ("replaces the whole of `CMD`", 'NODE | «CMD¦ENTRYPOINT» ["node", "-i"]', "args: [--port, '80']"),
    ("`/app/server`", BARE, "command: [«/app¦»/server]"),
    ("?`preStop` hook will fail", BARE, "lifecycle: {preStop: {«exec: {command: [sleep, '5']}¦sleep: {seconds: 5}»}}"),
    ("be killed", IMAGE, "lifecycle: {postStart: {exec: {command: [«¦/srv»/run.sh]}}}"),
    ("no program `curl`", IMAGE, "image: 'busybox:1.36', command: [sh, -c, 'until «curl¦wget» db; do sleep 1; done']"),
    ("no program `/bin/bash`", IMAGE, "image: 'nginx:1.27«-alpine¦»', command: [/bin/bash, -c, nginx]"),
]


@pytest.mark.parametrize(("words", "image", "container"), CASES, ids=[case[2] for case in CASES])
def test_the_manifest_asks_for_what_the_image_cannot_run(words, image, container):
    assert_twins("wiring/container-command", words, image, {}, container)


@pytest.mark.parametrize(
    ("image", "container"),
    [
        (IMAGE, "command: [/scripts/a.sh], volumeMounts: [{name: a, mountPath: /scripts}]"),
        (IMAGE, "command: [gunicorn, -b, ':${PORT}', app.main:app]"),  # for a deploy step to fill in
        (IMAGE, "image: grafana/agent:1, args: [--verbose, a b, $HOME]"),
        (IMAGE, "image: 'postgres:16', readinessProbe: {exec: {command: [pg_isready, -U, $POSTGRES_USER]}}"),
        (IMAGE, "image: 'alpine:3.20', command: [sh, -c, 'apk add curl && curl db']"),
        (BARE, "image: someone/curl, command: [/bin/sh, -c, ls]"),
        (IMAGE, "command: [bash, -lc, celery]"),
        ('PYTHON | ALL | CMD ["./gone.sh"]', "command: [python, hello.py]"),
        (IMAGE + " | HEALTHCHECK CMD curl localhost", "ports: []"),
        ('PYTHON | ALL | ENTRYPOINT ["python", "hello.py"]', "args: [worker, --queue, mail]"),
    ],
)
def test_correct_containers(image, container):
    assert_silent(image, {}, container)


def test_a_finding_shows_every_side():
    bad, _ = twins('FLASK | COPY app app | CMD ["ls"]', {}, "command: [python, hello.py]")
    (finding,) = reported(bad)
    assert (finding.subject, places(finding)) == ("Pod/web", ["k8s/web.yaml:6", "Dockerfile:1"])
    assert finding.message == "`hello.py` is not in the image at `/srv/hello.py`, so the container will fail"
    assert finding.fix == "Copy `hello.py` into the final stage, to that path."


def test_envsubst_fills_in_only_what_it_lists():
    deploy = {"deploy.sh": "#!/bin/sh\nenvsubst '$TAG«¦ $PORT»' < k8s/web.yaml | kubectl apply -f -\n"}
    container = f"{PORT}, command: [gunicorn, -b, ':$PORT', app.main:app]"
    assert_twins("wiring/container-command", "expands `$PORT`", IMAGE, deploy, container)
