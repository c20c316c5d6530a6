import pytest

from tests.policies.rules.kubectl.lines import said


@pytest.mark.parametrize(
    ("line", "pin", "fix"),
    [
        ("apply -f a --record=true", None, "change-cause"),
        ("apply -f a --dry-run", None, "--dry-run=client"),
        ("apply -f a --dry-run=false", None, "--dry-run=none"),
        ("drain n --delete-local-data", "1.30", "--delete-emptydir-data"),
        ("autoscale deploy/web --max=2 --cpu-percent=70", "1.34", "--cpu=70%"),
    ],
)
def test_warns_with_the_replacement(line, pin, fix):
    (finding,) = said("deprecated", f"kubectl {line}", pin=pin)
    assert finding.severity == "warning"
    assert fix in finding.fix


@pytest.mark.parametrize(
    ("line", "pin"),
    [
        ("autoscale deploy/web --max=2 --cpu-percent=70", "1.33"),
        ("autoscale deploy/web --max=2 --cpu-percent=70", None),
        ("rollout restart deploy/web --record", None),
        ("apply -f a --dry-run=$MODE", None),
        ("apply -f a --dry-run client", None),
    ],
)
def test_quiet_when_current_or_another_rules(line, pin):
    assert said("deprecated", f"kubectl {line}", pin=pin) == []
