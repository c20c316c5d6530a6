import pytest

from tests.policies.rules.kubectl.lines import said, severities
from tests.support import gaps, workflow


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("restart deploy/web", "kubectl rollout restart"),
        ("rolling-update web", "kubectl set image"),
        ("aply -f k8s", "`apply`"),
        ("rollout stats deploy/web", "`status`"),
        ("create secret web", "`generic`"),
        ("create pod web --image=x", "kubectl run"),
        ("apply k8s/web.yaml", "`-f`"),
        ("-A get pods", "Move `-A`"),
        ("-n shop neat get pod web", "after its name"),
        ("pods -A", "verb"),
        ("rollout", "`undo`"),
    ],
)
def test_says_what_was_meant(line, fix):
    (finding,) = said("unknown-command", f"kubectl {line}")
    assert finding.severity == "error"
    assert fix in finding.fix


@pytest.mark.parametrize(
    "line",
    [
        "krew install ctx",
        "ns shop",
        "argo rollouts get web",
        "konfig merge",
        "pexec web",
        "create widget a",
        "$VERB pods",
        "--field-selector a=b $NAMESPACE get pods",
        "--$FLAG get pods",
        "help x",
    ],
)
def test_plugins_and_unknown_words_pass(line):
    assert said("unknown-command", f"kubectl {line}") == []


def test_what_was_not_judged_is_listed():
    found = gaps("kubectl/unknown-command", workflow("kubectl $VERB pods\nkubectl krew list"))
    assert ["cannot be known" in found[0].why, "plugin" in found[1].why] == [True, True]


@pytest.mark.parametrize(("line", "expected"), [("rollout promote web", "warning"), ("restart deploy/web", "error")])
def test_a_newer_pin_may_have_new_commands_but_not_known_mistakes(line, expected):
    assert severities("unknown-command", f"kubectl {line}", pin="1.38") == expected
