import pytest

from tests.policies.rules.kubectl.lines import SERVICE, said
from tests.support import places

FILES = {
    "k8s/service.yaml": SERVICE + "  namespace: shop\n",
    "plain/service.yaml": SERVICE,
    "wide/role.yaml": "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {namespace: b}\n",
    "template/service.yaml": SERVICE + "  namespace: ${NAMESPACE}\n",
}


@pytest.mark.parametrize(
    "line", ["apply -n other -f k8s/", "--namespace=other delete -f k8s/service.yaml", "apply -n other -R -f ."]
)
def test_shows_the_objects_own_namespace(line):
    (finding,) = said("namespace-conflict", f"kubectl {line}", files=FILES)
    assert places(finding) == [".github/workflows/deploy.yml:7", "k8s/service.yaml:5"]


@pytest.mark.parametrize(
    "script",
    [
        "kubectl apply -n shop -f k8s",
        "kubectl apply -n other -f plain -f wide -f template -f .",
        'kubectl apply -n "$NS" -f k8s',
        "kubectl config set-context --current --namespace=other; kubectl apply -f k8s",
        "sed -i s/shop/other/ k8s/service.yaml; kubectl apply -n other -f k8s",
        "sed -i s/shop/other/ k8s/*.yaml; kubectl apply -n other -f k8s/service.yaml",
    ],
)
def test_quiet(script):
    assert said("namespace-conflict", script, files=FILES) == []
