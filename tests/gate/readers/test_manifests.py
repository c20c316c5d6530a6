import pytest

from tests.support import checked, places

ONE, TWO = (f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n" for name in ("one", "two"))


def faults(text):
    return [(one.rule, *places(one)) for one in checked({"k8s/all.yaml": text}).findings]


@pytest.mark.parametrize(
    "text, line",
    [
        (ONE + TWO, 5),
        (f"{ONE}---\n{TWO}\n# the third\n{ONE}", 12),
        (ONE.replace("kind", "Kind"), 1),
        (f"{ONE}---\n" + TWO.replace("kind: ConfigMap\n", ""), 6),
        (TWO.replace("apiVersion: v1\n", "") + f"---\n{ONE}", 1),
    ],
)
def test_an_object_that_kubectl_would_lose_or_refuse(text, line):
    assert faults(text) == [("syntax/manifest", f"k8s/all.yaml:{line}")]


@pytest.mark.parametrize(
    "text",
    [
        f"{ONE}--- # next\n{TWO}",
        f"{ONE}kind: ConfigMap\nmetadata:\n  name: one\n".replace("kind: ConfigMap\n", "", 1),
        f"{ONE}---\nkind: settings\nretries: 3\n",
        f"#{{{{ if .A }}}}\n{ONE}#{{{{ else }}}}\n{TWO}#{{{{ end }}}}\n",
    ],
)
def test_what_only_looks_like_one(text):
    assert faults(text) == []


def test_the_items_of_a_typed_list_are_of_its_kind():
    text = "apiVersion: v1\nkind: ConfigMapList\nitems:\n  - metadata: {name: one}\n  - metadata: {name: Two}\n"
    assert faults(text) == [("admission/invalid-value", "k8s/all.yaml:5")]
