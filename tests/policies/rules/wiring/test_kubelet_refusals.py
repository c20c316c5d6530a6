import pytest

from tests.policies.rules.wiring.pods import GUNICORN, PYTHON, deployed, severities
from tests.support import findings, places, workflow

NON_ROOT = "securityContext: {runAsNonRoot: true}"
SERVER = f"{PYTHON} | {GUNICORN}"
DROPPED = "securityContext: {capabilities: {drop: [ALL]%s}}"
ROUTE = "apiVersion: route.openshift.io/v1\nkind: Route\nmetadata: {name: web}\n"
GOSU = f'{PYTHON} | CMD ["sh", "start.sh"]'
ALWAYS = {"start.sh": "exec gosu app python shop.py\n"}
IF_ROOT = {"start.sh": 'if [ "$(id -u)" = 0 ]; then exec gosu app python shop.py; fi\nexec python shop.py\n'}
UNLESS_USER = {"start.sh": '[ "$(id -u)" = 0 ] || exec python shop.py\nexec gosu app python shop.py\n'}


@pytest.mark.parametrize(
    ("outline", "is_refused"),
    [
        *((f"{PYTHON} | USER {user}", True) for user in ("app", "app:app", "app:10001", "0", "0:10001", "root")),
        (PYTHON, True),
        (f"{PYTHON} | USER 10001 | USER root", True),
        (f"{PYTHON} | ARG WHO=app | USER ${{WHO}}", True),
        ("FROM node:22 AS build | USER 1000 | FROM node:22-slim | COPY --from=build /a /a", True),
        ("FROM node:22-alpine | USER node", True),
        ("FROM gcr.io/distroless/static:nonroot | USER nonroot:nonroot", True),
        *((f"FROM {base}", True) for base in ("gcr.io/distroless/static", "scratch", "nginx:alpine")),
        ("FROM example.com/base:1 | USER app", True),
        *((f"{PYTHON} | USER {user}", False) for user in ("10001", "10001:app", "10001:0")),
        (f"{PYTHON} | ARG UID=10001 | USER ${{UID}}:${{UID}}", False),
        (f"{PYTHON} | ARG UID | USER $UID", False),
        ("FROM node:22 AS base | USER 1000 | FROM base", False),
        *((f"FROM {base}", False) for base in ("gcr.io/distroless/static:nonroot", "nginxinc/nginx-unprivileged")),
        *((f"FROM {base}", False) for base in ("cgr.dev/chainguard/python", "example.com/base:1")),
    ],
)
def test_the_images_user(outline, is_refused):
    assert (
        severities("run-as-non-root", deployed(outline + ' | CMD ["/start"]', pod=NON_ROOT)) == ["error"] * is_refused
    )


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (deployed(SERVER, NON_ROOT), ["error"]),
        (deployed(SERVER, NON_ROOT, "securityContext: {fsGroup: 1000, runAsGroup: 1000}"), ["error"]),
        (deployed(f"{PYTHON} | USER 10001", "securityContext: {runAsUser: 0}", NON_ROOT), ["error"]),
        (deployed(SERVER, "securityContext: {runAsUser: 1000}", NON_ROOT), []),
        (deployed(SERVER, NON_ROOT, "securityContext: {runAsUser: 1000}"), []),
        (deployed(SERVER, "securityContext: {runAsNonRoot: false}", NON_ROOT), []),
        (deployed(SERVER, NON_ROOT) | {"k8s/route.yaml": ROUTE}, []),
        (deployed(f"{PYTHON} | USER 1", pod=f"{NON_ROOT}\n  initContainers: [{{name: i, image: busybox}}]"), ["error"]),
        *((deployed("", NON_ROOT, image=name), ["error"]) for name in ("redis:7", "docker.io/library/postgres:17")),
        (deployed("", NON_ROOT, image="curlimages/curl"), ["warning"]),
        *((deployed("", NON_ROOT, image=name), []) for name in ("bitnami/redis", "dhi.io/node:22-alpine3.22")),
        (deployed("", NON_ROOT, image="nginx") | workflow("kubectl set image pod/web web=$IMAGE"), []),
        (deployed("FROM example.com/hardened/python:3.12-slim", NON_ROOT), ["warning"]),
        (deployed("FROM node:22 AS production | USER 1000 | FROM node:22 AS development", NON_ROOT), ["warning"]),
    ],
)
def test_the_pods_side(files, expected):
    assert severities("run-as-non-root", files) == expected


def test_a_named_user_is_one_finding_with_its_number():
    files = deployed(f"{PYTHON} | USER app", pod=f"{NON_ROOT}\n  initContainers: [{{name: i, image: 'web:1'}}]")
    [found] = findings("wiring/run-as-non-root", files)
    assert places(found) == ["Dockerfile:5", "k8s/web.yaml:5"]
    assert found.fix.startswith("Write `USER 10001`")


def test_a_chart_whose_values_ask_for_it():
    files = deployed(SERVER, "securityContext: {{ toJson .Values.context }} ")
    files["chart/templates/web.yaml"] = files.pop("k8s/web.yaml")
    files["chart/Chart.yaml"] = "apiVersion: v2\nname: web\nversion: 1.0.0\n"
    for context, expected in (("{runAsNonRoot: true}", ["error"]), ("{runAsNonRoot: true, runAsUser: 5}", [])):
        assert severities("run-as-non-root", files | {"chart/values.yaml": f"context: {context}\n"}) == expected


def test_an_overlay_that_gives_the_user():
    base = deployed(SERVER, NON_ROOT) | {"k8s/kustomization.yaml": "resources: [web.yaml]\n"}
    patch = "[{op: add, path: /spec/securityContext, value: {runAsUser: 1000}}]"
    overlay = f"resources: [../../k8s]\npatches: [{{target: {{kind: Pod}}, patch: '{patch}'}}]\n"
    assert severities("run-as-non-root", base) == ["error"]
    assert severities("run-as-non-root", base | {"overlays/prod/kustomization.yaml": overlay}) == []


@pytest.mark.parametrize(
    ("image", "says"),
    [
        ("ghcr.io/Acme/web:1", "capitals"),
        ("Acme/web", "capitals"),
        ("example.com/webApp:v1", "capitals"),
        ("example.com/web:", "empty tag"),
        ("/web:1", "empty part"),
        ("https://example.com/web:1", "scheme"),
        ("example.com/web@sha256:12ab", "digest"),
        *((f"example.com/web:{tag}", "registry/name:tag") for tag in ("feature/login", "1.2+5", "1:latest", "-x")),
        *(
            (name, "")
            for name in ("Registry.Example.com:5000/a_b/c--d:V1.0-RC", "localhost/web", "web@sha256:" + "a" * 64)
        ),
        ("REG/web:TAG", ""),
        *((name, "") for name in ("gcr.io/PROJECT_ID/web", "IMAGE", "web:${TAG}", "<registry>/web", "ko://./cmd/Web")),
    ],
)
def test_image_names(image, says):
    messages = [one.message for one in findings("wiring/invalid-image-name", deployed(image=image))]
    assert [says in message for message in messages] == [True] * bool(says)


@pytest.mark.parametrize(
    ("resources", "pod", "meant"),
    [
        ("limits: {memory: 512m}", "", "512Mi"),
        ("limits: {memory: 512}", "", "512Mi"),
        ("limits: {ephemeral-storage: 500m}", "", "500Mi"),
        ("requests: {cpu: 250}", "", "250m"),
        ("limits: {cpu: 500M}", "nodeSelector: {size: large}", "500m"),
        ("requests: {cpu: 128}", "nodeSelector: {size: large}", ""),
        ("requests: {memory: 512m, cpu: 1}, limits: {memory: 512M, cpu: 500}", "", ""),
        ("limits: {memory: 536870912, cpu: 500m}", "", ""),
        ("limits: {memory: 0}", "", ""),
    ],
)
def test_units(resources, pod, meant):
    found = findings("wiring/resource-unit", deployed("", f"resources: {{{resources}}}", pod))
    assert [one.fix for one in found] == [f"Did you mean `{meant}`?"] * bool(meant)


@pytest.mark.parametrize(
    ("files", "fails"),
    [
        (deployed("", DROPPED % "", image="nginx:1.27"), True),
        (deployed("FROM nginx:alpine", DROPPED % ", add: [NET_BIND_SERVICE]"), True),
        (deployed(GOSU, DROPPED % "", **ALWAYS), True),
        (deployed(GOSU, pod="securityContext: {runAsUser: 10001}", **ALWAYS), True),
        (deployed("", DROPPED % ", add: [CHOWN, SETUID, SETGID]", image="nginx:1.27"), False),
        (deployed("", DROPPED % "", image="nginxinc/nginx-unprivileged"), False),
        (deployed("", DROPPED % "" + ", command: [pg_isready]", image="postgres:17"), False),
        (deployed("", DROPPED % "" + ", args: [pg_dump]", image="postgres:17"), False),
        (deployed(GOSU, pod="securityContext: {runAsUser: 10001}", **IF_ROOT), False),
        (deployed(GOSU, pod="securityContext: {runAsUser: 10001}", **UNLESS_USER), False),
        (deployed(GOSU, pod="securityContext: {fsGroup: 10001}", **ALWAYS), False),
    ],
)
def test_changes_of_user(files, fails):
    assert severities("needs-privilege", files) == ["error"] * fails
