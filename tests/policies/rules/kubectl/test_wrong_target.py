import pytest

from tests.policies.rules.kubectl.lines import SERVICE, TWO_ENVIRONMENTS, said, severities
from tests.support import places

PRODUCTION = "environment: production"


@pytest.mark.parametrize(
    ("script", "job", "line"),
    [
        ("kubectl apply -n shopp -f k8s/", "", 4),
        ("kubectl --context shop-staging apply -f k8s/service.yaml", "", 3),
        ("kubectl config use-context shop-staging\nkubectl apply -f k8s\nkubectl delete job/a", PRODUCTION, 3),
        ("kubectl config set-context --current --namespace=default\nkubectl apply -f k8s", "", 4),
        ("kubectl -n shop-staging rollout restart deploy/api", PRODUCTION, 4),
        ("kubectl -n default label svc web a=b", PRODUCTION, 4),
        ("kubectx shop-staging\nkubectl apply -f k8s", "", 3),
        ("kubectl ns shop-staging\ndocker login example.com\nkubectl apply -f k8s", "", 4),
        ("helm upgrade web chart --kube-context shop-staging", PRODUCTION, 3),
        ("helm upgrade web chart -n shop-staging", PRODUCTION, 4),
    ],
)
def test_blocks_and_shows_the_pin(script, job, line):
    (finding,) = said("wrong-target", script, files=TWO_ENVIRONMENTS, job=job)
    assert (finding.severity, places(finding)[:2]) == ("error", [".github/workflows/deploy.yml:7", f"gate.yaml:{line}"])


@pytest.mark.parametrize(
    ("script", "job"),
    [
        ("kubectl --context shop-prod -n shop apply -f k8s", PRODUCTION),
        ("kubectl apply -f k8s", PRODUCTION),
        ('kubectl --context "$CONTEXT" -n "$NS" apply -f k8s', PRODUCTION),
        ("kubectl --context shop-staging -n shop-staging apply -f k8s", "environment: staging"),
        ("kubectl -n ingress-nginx rollout restart deploy/controller", PRODUCTION),
        ("helm upgrade --install cert-manager jetstack/cert-manager -n cert-manager", PRODUCTION),
        ("kubectl --context shop-staging get deploy web", PRODUCTION),
        ("kind create cluster\nkubectl apply -n test -f k8s", ""),
        ("kubectl --context kind-ci apply -f k8s", ""),
        ("kubectl apply -n test -f k8s --dry-run=server", ""),
        ("kubectl apply -n preview -f k8s", "environment: preview"),
        ("kubectl config use-context shop-staging\nkubectl --context shop-prod apply -f k8s", PRODUCTION),
        ("kubectl config use-context other\naws eks update-kubeconfig --name shop\nkubectl apply -f k8s", PRODUCTION),
        ("kubectl config use-context shop-staging\nexport KUBECONFIG=/tmp/prod\nkubectl apply -f k8s", PRODUCTION),
        ("kubectx shop-staging\nkubectx -\nkubectl apply -f k8s", PRODUCTION),
        ('if [ "$A" ]; then kubectl config use-context shop-staging; fi\nkubectl apply -f k8s', PRODUCTION),
    ],
)
def test_quiet(script, job):
    assert said("wrong-target", script, files=TWO_ENVIRONMENTS, job=job) == []


def test_manifests_that_two_environments_share_may_go_to_either():
    spec = "environments:\n  a: {namespace: a, manifests: [k8s]}\n  b: {namespace: b, manifests: [k8s]}\n"
    files = {"gate.yaml": spec, "k8s/service.yaml": SERVICE}
    assert [severities("wrong-target", f"kubectl apply -n {name} -f k8s", files=files) for name in "abc"] == [
        "",
        "",
        "error",
    ]


def test_a_job_may_deploy_another_environment_on_its_way():
    spec = "environments:\n  production: {context: a, manifests: [a]}\n  staging: {context: b, manifests: [b]}\n"
    files = {"gate.yaml": spec, "a/service.yaml": SERVICE, "b/service.yaml": SERVICE}
    staging, production = "kubectl --context b apply -f b", "kubectl --context a apply -f a"
    assert severities("wrong-target", staging, production, files=files, job=PRODUCTION) == ""
    assert severities("wrong-target", staging, files=files, job=PRODUCTION) == "error"


def test_a_namespace_that_kubectl_refuses_is_reported_once():
    files = {**TWO_ENVIRONMENTS, "k8s/service.yaml": SERVICE + "  namespace: shop\n"}
    line = "kubectl apply -n other -f k8s"
    assert [severities(rule, line, files=files) for rule in ("namespace-conflict", "wrong-target")] == ["error", ""]
