import pytest

from tests.policies.rules.kubectl.lines import said, severities
from tests.support import places


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("rollout restart deploy/web --record", "kubernetes.io/change-cause"),
        ('rollout restart "deploy/$NAME" -n $NS --record', "kubernetes.io/change-cause"),
        ("get pods --all-namespace", "`--all-namespaces`"),
        ("get pods -a", "`-A`"),
        ("apply -f a -dry-run=client", "two dashes"),
        ("get pod web --export", "-o yaml"),
        ("run web --image=x --replicas=2", "create deployment"),
        ("exec web ls -la -h -z", "Put `--`"),
        ("get pods --replicas=1", "`scale`"),
    ],
)
def test_says_what_to_write(line, fix):
    (finding,) = said("unknown-flag", f"kubectl {line}")
    assert finding.severity == "error"
    assert fix in finding.fix


@pytest.mark.parametrize(
    "line",
    ["exec web -- ls -la", "exec web $REST -la", "get pods --$FLAG", "get pods -$X", "neat --bogus", "$VERB --bogus"],
)
def test_flags_that_may_not_be_kubectls_pass(line):
    assert said("unknown-flag", f"kubectl {line}") == []


@pytest.mark.parametrize(
    ("line", "by_pin"),
    [
        (
            "drain n --delete-local-data",
            {None: "warning", "1.30": "", "1.31": "error", ">=1.30": "warning", "1.38": "error"},
        ),
        ("autoscale deploy/web --max=2 --cpu=70%", {None: "", "1.33": "error", "1.34": "", ">=1.30": "", "1.38": ""}),
        ("diff -f a --show-secrets", {None: "", "1.34": "error", "1.36": ""}),
        ("config set-context --current -n shop", {None: "", "1.34": "error", "1.35": ""}),
        ("get pods --brand-new", {None: "error", "1.34": "error", "1.38": "warning", "1.20": "warning"}),
        ("get pods --namepsace=a", {"1.38": "error"}),
        ("rollout restart deploy/web --record", {"1.38": "error", "1.20": "error"}),
        ("version --short", {None: "error", "1.27": ""}),
        ("version --short || kubectl version", {None: "warning"}),
    ],
)
def test_the_pin_decides(line, by_pin):
    assert {pin: severities("unknown-flag", f"kubectl {line}", pin=pin) for pin in by_pin} == by_pin


def test_an_environments_own_pin_comes_first_and_is_shown():
    spec = 'versions: {kubernetes: "1.30"}\nenvironments:\n  production:\n    versions: {kubernetes: "1.33"}\n'
    line = "kubectl drain n \\\n  --delete-local-data"
    (finding,) = said("unknown-flag", line, files={"gate.yaml": spec}, job="environment: production")
    assert places(finding) == [".github/workflows/deploy.yml:8", "gate.yaml:4"]
    assert said("unknown-flag", line, files={"gate.yaml": spec}) == []
