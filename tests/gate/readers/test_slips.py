import pytest

from gate.errors import UsageError
from tests.support import checked

POD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n  namespace: shop\n"


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("a.yaml", f"```yaml\n{POD}```\n", "Markdown fence"),
        ("a.yaml", POD.replace("name: ", "name:\xa0"), "line above holds a non-breaking"),
        ("a.yaml", POD.replace("  name:", "\tname:"), "indented with a tab"),
        ("a.yaml", POD + "<<<<<<< HEAD\nspec: {}\n", "merge conflict"),
        ("Dockerfile", "FROM python:3.12\nRUN\xa0true\n", "This line holds a non-breaking"),
        ("Dockerfile", "FROM python:3.12\rRUN true\r", "carriage return"),
        ("a.sh", 'echo \u201ca"\n', "typographic quote"),
    ],
)
def test_the_fix_names_the_cause(path, text, cause):
    assert cause in checked({path: text.encode()}).findings[0].fix


def test_in_the_spec_too():
    with pytest.raises(UsageError, match="indented with a tab"):
        checked({"gate.yaml": b"env:\n\tA: {}\n"})
