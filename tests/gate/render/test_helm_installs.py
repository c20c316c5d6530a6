"""The gate's verdict on a chart, beside that of a real `helm install` with each major version."""

import os
import subprocess
from textwrap import dedent

import pytest

from tests.gate.render.samples import DEPLOYMENT, NAMED, chart
from tests.servers import api_server
from tests.support import checked, program, write_files

OBJECT = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n"
TEMPLATES = {
    "null-label": OBJECT + "  labels: {a: }\n",
    "number-label": OBJECT + "  labels: {a: 1}\n",
    "null-document": "null\n---\n" + OBJECT,
    "empty-document": "{}\n---\n" + OBJECT,
    "text-document": "hello\n---\n" + OBJECT,
    "joined-separator": OBJECT + "---" + OBJECT.replace("web", "other"),
    "repeated-key": OBJECT + "data: {a: b}\ndata: {a: c}\n",
    "repeated-object": OBJECT + "---\n" + OBJECT,
    "repeated-port": dedent(DEPLOYMENT) + "            - {containerPort: 80, protocol: TCP}\n",
    "two-protocols": dedent(DEPLOYMENT) + "            - {containerPort: 80, protocol: UDP}\n",
    "repeated-variable": dedent(DEPLOYMENT) + "          env: [{name: A, value: a}, {name: A, value: b}]\n",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.mark.parametrize("name", TEMPLATES)
def test_an_error_is_what_both_refuse_and_a_warning_what_one_does(name, server, tmp_path):
    files = {**NAMED, **chart(a=TEMPLATES[name])}
    env = {"HOME": str(tmp_path), "KUBECONFIG": str(server.kubeconfig), "PATH": os.devnull}
    refusals = 0
    for helm in ("helm", "helm-3"):
        words = [program(helm), "install", "web", "./chart", f"--namespace={name}-{helm}", "--create-namespace"]
        refusals += bool(
            subprocess.run(words, cwd=write_files(tmp_path, files), env=env, capture_output=True).returncode
        )
    assert [found.severity for found in checked(files).findings] == [[], ["warning"], ["error"]][refusals]


def test_a_generated_or_encrypted_secret_value_is_not_listed_as_skipped(helm):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n  key: %s\n"
    files = {
        **chart(secret=secret % "{{ randAlphaNum 16 | b64enc }}"),
        "k8s/encrypted.yaml": secret % "ENC[AES256_GCM,data:abc=,type:str]" + "sops: {mac: a}\n",
        "other/filled.yaml": secret % "${KEY}",
    }
    assert [gap.what for gap in checked(files).skipped] == ["other/filled.yaml:5"]
