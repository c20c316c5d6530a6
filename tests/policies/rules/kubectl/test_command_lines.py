"""Values, combinations and arguments: what test_against_kubectl.py cannot show, since it compares only verdicts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from policies.model.kubectl.table import command_names, subcommand
from policies.registry import load_rule, rule_ids, run_rule
from policies.rule import Finding
from tests.policies.rules.kubectl.lines import TWO_ENVIRONMENTS, severities
from tests.support import model_of, workflow


def all_findings(line, spec='versions: {kubernetes: "1.34"}'):
    model = model_of(
        {"k8s/service.yaml": TWO_ENVIRONMENTS["k8s/service.yaml"], **workflow(f"kubectl {line}"), "gate.yaml": spec}
    )
    results = (result for rule in rule_ids() if "kubectl" in rule for result in run_rule(load_rule(rule), model))
    return [result for result in results if isinstance(result, Finding)]


@pytest.mark.parametrize(
    ("line", "rule", "severity", "fix"),
    [
        ("rollout status deploy/$APP --timeout=300", "flag-value", "error", "`90s`"),
        ("get pods -o yml", "flag-value", "error", "`yaml`"),
        ("get pods -namespace=shop", "flag-value", "error", "two dashes"),
        ("apply -f --wait", "flag-value", "error", "Give `-f` a value"),
        ("scale deploy/web --replicas=-1", "flag-value", "error", "not negative"),
        ('scale "deploy/$APP"', "flag-combination", "error", "`--replicas`"),
        ("apply -f k8s --force-conflicts", "flag-combination", "error", "`--server-side`"),
        ("apply -f k8s --server-side --dry-run=client $MORE", "flag-combination", "error", "Remove one"),
        ("apply -f k8s --dry-run client", "arguments", "error", "`--dry-run=client`"),
        ("delete pod web --wait false", "arguments", "warning", "`--wait=false`"),
        ("apply -f k8s other.yaml", "arguments", "error", "before each file"),
        ('exec "$POD" ls', "arguments", "error", "POD -- COMMAND"),
        ("exec $POD ls", "arguments", "warning", "POD -- COMMAND"),
        ("rollout status job/$NAME", "arguments", "error", "kubectl wait"),
        ("get deploymnets", "arguments", "warning", "`deployments`"),
        ('set image deploy/web "example.com/web:$TAG"', "arguments", "error", "`CONTAINER=IMAGE`"),
        ("rollout restart web", "arguments", "error", "`TYPE/NAME`"),
        ("delete jobs --field-selector status.failed=1", "flag-value", "error", "`status.successful`"),
        ("get pods -o jsonpath='{.items | length}'", "flag-value", "error", "jq"),
        ("patch deploy web -p {spec:{replicas:2}}", "flag-value", "error", "double quotes"),
        ("logs deployment web", "arguments", "warning", "`deployment/web`"),
    ],
)
def test_one_cause_gives_one_finding_with_its_fix(line, rule, severity, fix):
    (finding,) = all_findings(line)
    assert (finding.rule, finding.severity) == (f"kubectl/{rule}", severity)
    assert fix in finding.fix


@pytest.mark.parametrize(
    "line",
    [
        "scale deploy/web $ARGS",
        'scale deploy/web "$FLAG"',
        'scale deploy/web --replicas="$COUNT"',
        'rollout status deploy/web --timeout="${SECONDS_LEFT}s"',
        "apply $FILES",
        'apply -f k8s "$DRY_RUN"',
        "apply -f k8s --server-side=$SSA --force",
        'apply -f k8s --prune --dry-run=client -l "$SELECTOR"',
        "set image deploy/web $IMAGES",
        'set image "deploy/$APP" "$APP=$IMAGE"',
        'set image deploy/web "web$REST"',
        'label pod web "v=$VERSION"',
        'delete "$RESOURCE"',
        'delete pod "$POD" -n $NS',
        'exec "$POD" $COMMAND',
        'exec "$POD" "$@"',
        "get pods -o name | xargs kubectl delete",
        "get pods -o name | xargs -I{} kubectl logs {}",
        "create secret generic $NAME $LITERALS",
        "rollout restart rollouts.argoproj.io/web",
        "scale statefulsets.apps.kruise.io/web --replicas=1",
        "get certificates --field-selector spec.issuerRef.name=a",
        'create configmap a --from-literal="$A=1" --from-literal="$B=2"',
        "scale --help",
    ],
)
def test_what_cannot_be_known_is_no_error(line):
    assert all_findings(line) == []


@pytest.mark.parametrize(
    "flags", ["--from-literal=hunter2", "--from-literal a=b hunter2", "--from-literals=a=hunter2", "-phunter2"]
)
def test_a_value_is_not_quoted(flags):
    (finding,) = all_findings(f"create secret generic web {flags}")
    assert "hunter2" not in finding.message + finding.fix


@given(st.sampled_from(command_names()), st.data())
def test_any_words_give_findings_with_a_place_and_a_fix(name, data):
    odd = [
        "--",
        "-",
        "''",
        "$X",
        '"$X"',
        "a/b",
        "ns",
        "shop",
        "k8s",
        "a=b",
        "=",
        "/",
        ",",
        "-1",
        "true",
        "--=",
        "²",
        "[",
        "'*'",
    ]
    words = data.draw(st.lists(st.sampled_from(odd) | st.sampled_from(sorted(subcommand(name).flags)), max_size=6))
    spec = 'policy: {kubectl: {forbid: ["--all", "delete ns"]}}\nenvironments: {a: {namespace: shop, manifests: [k8s]}}'
    for finding in all_findings(" ".join([name, *words]), spec):
        assert finding.fix
        assert finding.locations[0].line == 7


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("kubectl create secret generic db_$STAGE --dry-run=client -o yaml | kubectl apply -f -", "error"),
        ("kubectl create secret generic db_password --dry-run=client -o yaml", ""),
        ('kubectl create namespace "pr-$NUMBER"', ""),
        ("kubectl create namespace __NAME__", ""),
    ],
)
def test_a_new_objects_name_counts_once_it_reaches_the_server(line, expected):
    assert severities("arguments", line) == expected
