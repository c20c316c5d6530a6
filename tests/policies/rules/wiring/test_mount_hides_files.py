import pytest

from tests.policies.rules.wiring.pods import GUNICORN, PYTHON, deployed, severities

SERVER = f"{PYTHON} | {GUNICORN}"
IN_VENV = (
    f"{PYTHON} | RUN python -m venv /opt/venv && /opt/venv/bin/pip install -r a.txt | ENV PATH=/opt/venv/bin:$PATH"
)
NODE = "FROM node:22 | WORKDIR /app | COPY . . | RUN npm ci && npm run build"
SITE = "FROM nginx | COPY site /usr/share/nginx/html"
SETTINGS, ELSEWHERE = "configMap: {name: settings}", "configMap: {name: elsewhere}"
FILLER = "initContainers: [{name: fill, image: busybox, volumeMounts: [{name: v0, mountPath: /work}]}]"
BESIDE = {
    "k8s/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {a.yaml: a, job.py: b}\n",
    "k8s/claim.yaml": "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: new}\nspec: {}\n",
    "shop.py": "from config import limits\n\napp = None\n",
    "config/limits.py": "",
    "config/a.yaml": "",
    "job.py": "",
    "index.js": "require('express')\n",
    "package.json": '{"scripts": {"build": "webpack", "start": "node index.js"}}',
    "bin/start.sh": "#!/bin/sh\nexec sleep 5\n",
    "site/index.html": "",
}


@pytest.mark.parametrize(
    ("outline", "mount", "pod", "expected"),
    [
        (SERVER, "/app", "", ["error"]),
        (SERVER, ("/app/", SETTINGS), "", ["error"]),
        (SERVER, ("/app", "secret: {secretName: elsewhere}"), "", ["error"]),
        (SERVER, ("/app/config", SETTINGS), "", ["error"]),
        (SERVER, ("/app, subPath: data", "emptyDir: {}"), "", ["error"]),
        (SERVER, ("/app", "persistentVolumeClaim: {claimName: data}"), "", ["warning"]),
        (SERVER, ("/app", "persistentVolumeClaim: {claimName: new}"), "", ["error"]),
        (f"{IN_VENV} | {GUNICORN}", "/opt", "", ["error"]),
        (f'{PYTHON} | CMD ["/app/bin/start.sh"]', ("/app/bin", SETTINGS), "", ["error"]),
        (f'{NODE} | CMD ["node", "dist/main.js"]', "/app/dist", "", ["error"]),
        (f'{NODE} | CMD ["npm", "start"]', "/app", "", ["error"]),
        (f'{NODE} | CMD ["node", "index.js"]', "/app/node_modules", "", ["error"]),
        (SITE, ("/usr/share/nginx/html", SETTINGS), "", ["error"]),
        (SITE, ("/etc/nginx", SETTINGS), "", ["error"]),
        (SITE, ("/etc/nginx/nginx.conf", SETTINGS), "", ["error"]),
        (SERVER, ("/app/config/a.yaml", SETTINGS), "", ["error"]),
        (SERVER, ("/app/config, subPath: a.yaml", SETTINGS), "", ["error"]),
        *((SERVER, path, "", []) for path in ("/tmp", "/app/data", "/app/site", "/ap")),
        (SERVER, "/app", FILLER, []),
        (SERVER, ("/app", "hostPath: {path: /src}"), "", []),
        (SERVER, ("/app/config/a.yaml, subPath: a.yaml", SETTINGS), "", []),
        (SERVER, ("/app/shop.py, subPath: job.py", SETTINGS), "", []),
        (f"{PYTHON} | RUN pip install . | {GUNICORN}", "/app", "", []),
        (f"{PYTHON} | CMD python job.py", ("/app", SETTINGS), "", []),
        (f"{PYTHON} | CMD python job.py", ("/app", ELSEWHERE), "", []),
        (f"{PYTHON} | CMD cp -r /seed/. /app && python job.py", "/app", "", []),
        (SITE, ("/etc/nginx/conf.d", SETTINGS), "", []),
        (SITE, "/usr/share/nginx/html", FILLER, []),
    ],
)
def test_mounts(outline, mount, pod, expected):
    assert severities("mount-hides-files", deployed(outline, pod=pod, mounts=[mount], **BESIDE)) == expected


@pytest.mark.parametrize(
    ("outline", "container", "pod", "mode", "expected"),
    [
        (f"{SERVER} | USER 10001", "env: [{name: KEY, value: /keys/a}]", "", "0400", ["error"]),
        (SERVER, "securityContext: {runAsUser: 5}", "", "384", ["warning"]),
        (SERVER, "", "", "0400", []),
        (f"{SERVER} | USER 10001", "", "securityContext: {fsGroup: 1}", "0400", []),
        *((f"{SERVER} | USER 10001", "", "", mode, []) for mode in ("0440", "0444", "420")),
    ],
)
def test_modes(outline, container, pod, mode, expected):
    mounts = [("/keys", f"secret: {{secretName: keys, defaultMode: {mode}}}")]
    assert severities("unreadable-volume", deployed(outline, container, pod, mounts=mounts)) == expected
