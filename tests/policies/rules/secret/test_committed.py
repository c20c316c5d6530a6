import os
from base64 import b64encode

import pytest

from gate.readers.files import on_disk
from gate.readers.reading import Reading
from gate.readers.secrets import read_secrets
from policies.model.repository import Model
from policies.model.spec import Spec
from tests.policies.rules.secret.support import GITHUB_TOKEN, RANDOM, pod, reported, secret
from tests.support import program

PRIVATE_KEY = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + RANDOM * 3 + "\n"


@pytest.mark.parametrize(
    ("path", "content", "line"),
    [
        ("sync.py", f'client = Client("{GITHUB_TOKEN}")', 1),
        ("settings.py", f'SECRET_KEY = "{RANDOM}"', 1),
        ("db.go", f'const url = "postgres://shop:{RANDOM}@db.shop.internal/shop"', 1),
        ("deploy/id_rsa", PRIVATE_KEY, 2),
        ("k8s/pod.yaml", pod("DB_PASSWORD", RANDOM), 10),
        ("k8s/secret.yaml", secret("data", f"api-key: {b64encode(RANDOM.encode()).decode()}"), 5),
    ],
    ids=lambda value: str(value)[:12],
)
def test_spelling(path, content, line):
    assert reported({path: content + "\n"}) == [("committed", "error", f"{path}:{line}")]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("tests/key.pem", PRIVATE_KEY),
        ("s3.py", 'ACCESS_KEY = "AKIA' + 'IOSFODNN7EXAMPLE"'),
        ("keys.ts", 'enum Vendor {\n  OnePassword = "bada5566-a7aa-401f-bd96-45619a55120d",\n}'),
        ("k8s/pod.yaml", pod("DB_PASSWORD", "$(FROM_SECRET)")),
        ("k8s/db.yaml", "apiVersion: a.io/v1\nkind: Db\nmetadata: {name: a}\nspec: {secretKey: url}"),
        ("k8s/secret.yaml", secret("stringData", f"password: ENC[AES256_GCM,data:{RANDOM}]")),
    ],
    ids=lambda value: value[:12],
)
def test_quiet(path, content):
    assert reported({path: content + "\n"}) == []


def test_a_declared_secret_may_have_no_value_at_all():
    files = {"gate.yaml": "env:\n  PG_DSN: {secret: true}\n", "k8s/pod.yaml": pod("PG_DSN", "postgres://shop@db/shop")}
    assert reported(files) == [("committed", "error", "k8s/pod.yaml:10", "gate.yaml:2")]


@pytest.mark.parametrize(
    ("template", "expected"),
    [("randAlphaNum 24", []), (".Values.signing", [("committed", "error", "chart/values.yaml:1")])],
)
def test_a_rendered_value_is_reported_only_where_it_is_written(template, expected, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(program("helm")), prepend=os.pathsep)
    files = {
        "gate.yaml": "environments:\n  production:\n    helm: {chart: chart, release: shop}\n",
        "chart/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
        "chart/values.yaml": f"signing: {RANDOM}\n",
        "chart/templates/secret.yaml": secret("data", f"password: {{{{ {template} | b64enc }}}}"),
    }
    assert reported(files) == expected


def test_a_link_to_a_folder_leaves_nothing_unverified(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "skills").symlink_to("shared")
    reading = Reading(on_disk(str(tmp_path), ["skills"]), Spec())
    assert read_secrets(reading, Model(reading.index, reading.spec)).secrets == []
    assert reading.unverified == []
