import pytest

from tests.policies.rules.kubectl.lines import SERVICE, said, severities
from tests.support import findings

FILES = {"k8s/service.yaml": SERVICE, "overlay/kustomization.yaml": "resources: []\n", ".gitignore": "/out\n"}


@pytest.mark.parametrize(
    ("script", "fix"),
    [
        ("kubectl apply -f k8s/service.yml", "`k8s/service.yaml`"),
        ("kubectl apply -f kube/service.yaml", "`k8s/service.yaml`"),
        ("cd k8s && kubectl apply -f k8s/service.yaml", "`k8s/service.yaml`"),
        ("kubectl apply -f k8s,gone.yaml", "Correct the path"),
        ("kubectl apply -f k8s/*.json", "Correct the path"),
        ("kubectl apply -k k8s", "use `-f`"),
        ("kubectl apply -f overlay", "Use `-k`"),
        ("kubectl apply -f .", "Add `-R`"),
        ("kubectl get pods -o go-template-file=gone.tmpl", "Correct the path"),
        ('sed -i "s|TAG|$TAG|g" k8s/service.yaml\nkubectl apply -f k8s/gone.yaml', "Correct the path"),
        ("kubectl create configmap a --from-file=key=gone.txt", "Correct the path"),
        ('docker build -t "$IMAGE" .\necho "A=b" >> "$GITHUB_ENV"\nkubectl apply -f gone', "Correct the path"),
    ],
)
def test_blocks(script, fix):
    (finding,) = said("missing-file", "- uses: actions/checkout@v4", script, files=FILES)
    assert finding.severity == "error"
    assert fix in finding.fix


@pytest.mark.parametrize(
    "steps",
    [
        ["kubectl apply -f k8s/ -f ./k8s/service.yaml -f k8s/*.yaml -f - -f https://example.com/a.yaml"],
        ["kubectl apply -k overlay; kubectl apply -k github.com/a/b"],
        ["kubectl apply -f out/all.yaml -f /tmp/a.yaml -f ../a.yaml -f ~/a.yaml -f $FILE -f k8s/$NAME.yaml"],
        ["envsubst < k8s/service.yaml > k8s/service.yml", "kubectl apply -f k8s/service.yml"],
        ["helm template chart --output-dir rendered", "kubectl apply -R -f rendered/web"],
        ["curl -LO https://example.com/k8s/services.yaml", "kubectl apply -f services.yaml"],
        ["cp -r /opt/more/. k8s", "kubectl apply -f k8s/services.yaml"],
        ['for f in k8s/*; do envsubst < "$f" > "$f.out"; done', "kubectl apply -f k8s/service.yaml.out"],
        ["if [ -f k8s/secret.yaml ]; then kubectl apply -f k8s/secret.yaml; fi"],
        ["aws s3 cp s3://bucket/k8s . --recursive", "kubectl apply -f rendered"],
        ["kubectl kustomize overlay -o all.yaml", "kubectl apply -f all.yaml"],
        ["test ! -e extra.yaml || kubectl apply -f extra.yaml"],
        ['cd "$SOMEWHERE" && kubectl apply -f gone.yaml'],
        ["- uses: actions/download-artifact@v4", "kubectl apply -f manifests"],
        [
            "- uses: actions/checkout@v4\n  with: {repository: a/b, path: infra}",
            "kubectl apply -f infra/k8s/service.yaml",
        ],
        ["python render.py", "kubectl apply -f rendered.yaml"],
        ["cd k8s && kustomize create --autodetect && kubectl apply -k ."],
        ["kubectl logs -f gone"],
    ],
)
def test_quiet_when_it_exists_or_may(steps):
    assert said("missing-file", *steps, files=FILES) == []


def test_flux_has_a_kustomization_that_is_an_object():
    source = "apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {name: a}\n"
    assert said("missing-file", "kubectl apply -f overlay", files={**FILES, "overlay/source.yaml": source}) == []


@pytest.mark.parametrize(
    ("words", "expected"), [("-f k8s/*.yaml", "error"), ("-f 'k8s/*.yaml'", ""), ("--filename=k8s/*.yaml", "")]
)
def test_a_pattern_that_the_shell_expands(words, expected):
    assert severities("missing-file", f"kubectl apply {words}", files={**FILES, "k8s/b.yaml": SERVICE}) == expected


def test_a_near_miss_after_an_unknown_program_is_a_warning():
    assert severities("missing-file", "python render.py", "kubectl apply -f k8s/service.yml", files=FILES) == "warning"


@pytest.mark.parametrize(
    ("path", "expected"), [("k8s/service.yml", ["warning"]), ("service.yaml", []), ("gone.yaml", [])]
)
def test_a_script_that_nothing_calls_may_run_anywhere(path, expected):
    found = findings("kubectl/missing-file", {**FILES, "deploy.sh": f"kubectl apply -f {path}\n"})
    assert [finding.severity for finding in found] == expected
