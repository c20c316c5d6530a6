"""Small charts, overlays and GitOps objects, and short ways to look at what comes of them."""

import io
import json
import tarfile

from gate.render.environments import read_environments
from policies.model.repository import Model
from tests.support import as_bytes, checked, reading_of

URL = "https://git.example.com/shop/deploy.git"
NAMED = {"gate.yaml": "environments: {production: {helm: {chart: chart, values: [prod.yaml]}}}", "prod.yaml": "{}"}

DEPLOYMENT = """
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
            - name: web
              image: web:1
              ports:
                - containerPort: 80
    """


def config_map(name="settings", **data):
    lines = "".join(f"  {key}: {value}\n" for key, value in data.items())
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n{lines}"


def chart(folder="chart", about="", values="{}", name="web", **templates):
    files = {f"{folder}/templates/{file}.yaml": text for file, text in templates.items()}
    own = {"Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n{about}", "values.yaml": values}
    return files | {f"{folder}/{file}": text for file, text in own.items()}


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(data := as_bytes(content))
            tar.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def document(api_version, kind, name, spec, namespace="flux-system"):
    metadata = {"name": name, "namespace": namespace}
    return f"---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {json.dumps(metadata)}\nspec: {json.dumps(spec)}\n"


def environments(files, wanted=None):
    reading = reading_of(files)
    reading.environment = wanted
    found = read_environments(reading, Model(reading.index, reading.spec)).environments
    assert reading.unverified == []
    return {one.name: one for one in found}


def objects(files, name="production"):
    return {one.subject: one.node for one in environments(files)[name].objects}


def data(files, name="production"):
    return objects(files, name)["ConfigMap/settings"]["data"].value


def place(node):
    return f"{node.at.path}:{node.at.line}"


def errors(files, **request):
    report = checked(files, **request)
    found = (one for one in report.findings if one.severity == "error")
    return [(one.rule, f"{one.locations[0].path}:{one.locations[0].line}") for one in found]


def reasons(gaps):
    return [gap.why for gap in gaps if not gap.what.startswith("the fields of")]
