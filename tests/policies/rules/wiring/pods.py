"""An image and the pod that runs it, in a few words each."""

from tests.support import findings

PYTHON = "FROM python:3.11-slim | RUN pip install gunicorn flask && useradd -u 10001 app | WORKDIR /app | COPY . ."
GUNICORN = 'CMD ["gunicorn", "shop:app"]'
READ_ONLY = "securityContext: {readOnlyRootFilesystem: true}"


def deployed(outline="", container="", pod="", image="web:1", mounts=(), **beside):
    """A Dockerfile's lines are separated by ` | `. A mount is its path, or that and its volume's fields."""
    pairs = [(one, "emptyDir: {}") if isinstance(one, str) else one for one in mounts]
    mounted = ", ".join(f"{{name: v{n}, mountPath: {path}}}" for n, (path, _) in enumerate(pairs))
    volumes = ", ".join(f"{{name: v{n}, {fields}}}" for n, (_, fields) in enumerate(pairs))
    manifest = f"""\
apiVersion: v1
kind: Pod
metadata: {{name: web}}
spec:
  {pod}
  volumes: [{volumes}]
  containers:
    - {{name: web, image: "{image}",
       volumeMounts: [{mounted}],
       {container}}}
"""
    files = {"k8s/web.yaml": manifest, "shop.py": "import flask\n\napp = flask.Flask(__name__)\n", **beside}
    return files | ({"Dockerfile": outline.replace(" | ", "\n") + "\n"} if outline else {})


def severities(rule, files):
    return [one.severity for one in findings(f"wiring/{rule}", files)]
