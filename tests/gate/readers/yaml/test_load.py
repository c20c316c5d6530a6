import json
import subprocess

import pytest

from gate.errors import CannotCheck
from gate.readers.yaml.dialects import ACTIONS, AS_TYPED, KUBERNETES
from gate.readers.yaml.load import YamlError, load_document, load_documents
from policies.model.source import Location, Text
from tests.support import checked, model_of, places, program

SCALARS = "on Off y N yes ~ null 0644 0o17 0x1F 1_000 1e3 3.10 .5 -0 08 1:30 2027-01-02 '1' 0b11 +1 1.2.3 True"
POD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n"


def load(text, dialect=KUBERNETES):
    return load_document(Text(text, Location("a.yaml")), dialect)


def test_scalars_and_merges_are_read_as_kubectl_reads_them(tmp_path):
    text = "apiVersion: a.example/v1\nkind: A\nmetadata: {name: a}\nspec:\n  on: key\n"
    text += "  base: &base {a: 1, b: 1}\n  merged: {a: 2, <<: *base, b: 2}\n  twice: 1\n  twice: 2\n  list:\n"
    text += "".join(f"    - {scalar}\n" for scalar in SCALARS.split())
    words = [program("kubectl"), "label", "--local", "-f", "-", "a=b", "-o", "json"]
    env = {"KUBECONFIG": str(tmp_path / "none"), "HOME": str(tmp_path)}
    real = subprocess.run(words, input=text, env=env, capture_output=True, text=True, check=True).stdout
    assert load(text)["spec"].value == json.loads(real)["spec"]


def test_other_dialects():
    assert load("on: [yes, 3.10]", ACTIONS).value == {"on": ["yes", 3.1]}
    assert load("python: 3.10", AS_TYPED).value == {"python": "3.10"}
    with pytest.raises(YamlError, match="given twice"):
        load("a: 1\na: 2", ACTIONS)


def test_values_know_their_places():
    text = "a: 1\n---\nbase: &b\n  é: [x, 'y']\nuse:\n  <<: *b\nrun: |\n  one\n  two\n"
    _, second = load_documents(Text(text, Location("a.yaml")), KUBERNETES)
    assert second["use"]["é"][1].at[1:3] == (4, 10)
    assert second["use"]["missing"].at.line == 5
    assert second["run"].written.locate(len("one\n"))[1:3] == (9, 3)


@pytest.mark.parametrize(
    "text",
    [
        "[" * 300 + "]" * 300,
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)),
    ],
    ids=["depth", "aliases"],
)
def test_limits_are_refused(text):
    with pytest.raises(CannotCheck, match="limit"):
        load(text)


@pytest.mark.parametrize(
    "content",
    [
        POD.encode("utf-8-sig"),
        POD.encode("utf-16"),
        POD.replace("\n", "\r\n"),
        "---\n# nothing\n---\n" + POD + "...\n",
        '{"apiVersion": "v1",\n\t"kind": "List", '
        '"items": [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}}]}',
    ],
)
def test_a_manifest_as_people_save_it(content):
    (environment,) = model_of({"k8s/pod.yaml": content}).environments
    assert [found.subject for found in environment.objects] == ["Pod/web"]


def test_a_broken_manifest_blocks_and_a_template_is_skipped():
    files = {"k8s/a.yaml": POD + " bad: [\n", "k8s/b.yaml": POD + "{{ if .x }}\n", "k8s/c.yaml": POD}
    report = checked(files, select=["syntax"])
    assert [places(finding) for finding in report.findings] == [["k8s/a.yaml:5"]]
    assert [gap.what for gap in report.skipped] == ["k8s/b.yaml"]
    assert report.checked == {"manifests": 1}
