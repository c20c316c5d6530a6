"""What the rules on an image and its pod say will fail does fail, and the nearest twin works."""

import pytest

from tests.policies.rules.wiring.pods import READ_ONLY, deployed
from tests.stand_ins import PYTHON
from tests.support import checked, rules_of

IDLE = "FROM busybox:1 | RUN echo app:x:1234:1234::/: >>/etc/passwd | "
IDLE += 'COPY start.sh a.conf /app/ | CMD ["sh", "/app/start.sh"]'
NON_ROOT = "securityContext: {runAsNonRoot: true}"
SETTINGS = "configMap: {name: settings}"
CLOSED = "/keys", "configMap: {name: settings, defaultMode: 0400}"
BESIDE = {
    "a.conf": "",
    "k8s/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {a.conf: b}\n",
}
OURS = (
    "run-as",
    "invalid-image",
    "resource-unit",
    "unwritable",
    "unreadable-volume",
    "mount-hides",
    "foreign-packages",
)


def idle(more="", container="", script="", **others):
    probe = "readinessProbe: {exec: {command: [ls, /dev/shm/up]}, periodSeconds: 1}"
    start = {"start.sh": f"set -e\n{script}\ntouch /dev/shm/up\nexec sleep 600\n"}
    return deployed(IDLE + more, f"{probe}, {container}", **BESIDE, **start, **others)


def blamed(files):
    return [rule for rule in rules_of(checked(files).findings) if any(name in rule for name in OURS)]


FAULTS = [
    ("wiring/run-as-non-root", idle("", NON_ROOT), "will run as root"),
    ("wiring/run-as-non-root", idle(" | USER app", NON_ROOT), "non-numeric user"),
    ("wiring/invalid-image-name", deployed(image="example.com/Acme/web:2"), "InvalidImageName"),
    ("wiring/resource-unit", idle("", "resources: {limits: {memory: 512m}}"), "no space left"),  # for its token
    ("wiring/unwritable-path", idle("", READ_ONLY, "mkdir -p /app/logs"), "Read-only file system"),
    ("wiring/unwritable-path", idle(" | USER app", "", "touch /app/pid"), "Permission denied"),
    ("wiring/unreadable-volume", idle(" | USER app", "", "cat /keys/a.conf", mounts=[CLOSED]), "Permission denied"),
    ("wiring/mount-hides-files", idle(mounts=[("/app", SETTINGS)]), "can't open"),
    ("wiring/mount-hides-files", idle(mounts=[("/app/a.conf", SETTINGS)]), "not a directory"),
    (
        "wiring/mount-hides-files",
        idle(" | RUN mkdir /a", mounts=[("/a, subPath: a.conf", SETTINGS)]),
        "not a directory",
    ),
]
# One pod that is the twin of them all.
WORKS = idle(
    " | RUN mkdir /data && chown 1234 /data | VOLUME /data | USER 1234",
    "securityContext: {runAsNonRoot: true, readOnlyRootFilesystem: true}, resources: {limits: {memory: 512Mi}}",
    "mkdir -p /app /app/logs/a; touch /data/pid; cat /keys/a.conf",
    pod="securityContext: {fsGroup: 1}",
    mounts=["/app/logs", CLOSED, ("/app/a.conf, subPath: a.conf", SETTINGS)],
)


def test_the_kubelet_agrees(node):
    cases = [*(([rule], files, says) for rule, files, says in FAULTS), ([], WORKS, "Ready")]
    pods = [node.deploy(files) for _, files, _ in cases]
    for (rules, files, says), pod in zip(cases, pods, strict=True):
        assert blamed(files) == rules
        assert says in pod.outcome(patience=3)


@pytest.mark.parametrize(
    ("flags", "mounts", "starts"),
    [("", [], False), ("", ["/tmp"], True), ('"--worker-tmp-dir=/dev/shm", ', [], True)],
)
def test_gunicorn_on_a_read_only_root(engine, flags, mounts, starts):
    outline = (
        f'FROM {PYTHON} | RUN pip install gunicorn | WORKDIR /app | COPY . . | CMD ["gunicorn", {flags}"shop:app"]'
    )
    files = deployed(outline, READ_ONLY, mounts=mounts, **{"shop.py": "raise ImportError('the worker started')\n"})
    ran = engine.run(files, "--read-only", *(f"--tmpfs={path}" for path in mounts))
    assert ("the worker started" if starts else "No usable temporary directory") in ran.stdout
    assert blamed(files) == ["wiring/unwritable-path"] * (not starts)


@pytest.mark.parametrize(("final", "starts"), [("debian:bookworm-slim", False), (PYTHON, True)])
def test_a_virtual_environment_without_its_python(engine, final, starts):
    text = (
        f"FROM {PYTHON} AS build\nRUN python -m venv /venv && /venv/bin/pip install gunicorn\n"
        f'FROM {final}\nCOPY --from=build /venv /venv\nCMD ["/venv/bin/gunicorn", "--version"]\n'
    )
    assert (engine.run({"Dockerfile": text}).returncode == 0) == starts
    assert blamed({"Dockerfile": text}) == ["image/foreign-packages"] * (not starts)
