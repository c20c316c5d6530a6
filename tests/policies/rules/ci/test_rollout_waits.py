import pytest

from tests.deliveries import APPLY, CHART, OVERLAY, SET, WAIT, WEB, github, job, steps, verdict, workload
from tests.support import program

ALONE, MISSING = "rollout-not-awaited?", "missing-target"
STATUS = "kubectl rollout status "
WORKER = {"k8s/worker.yaml": workload("worker")}
REDIS = {"k8s/redis.yaml": workload("redis", "redis:7")}
EKS = "aws eks update-kubeconfig --name shop"
CASES = {
    "no wait": (steps(APPLY), ALONE),
    "a sleep and a look": (steps(APPLY, "sleep 30; kubectl get pods"), ALONE),
    "a wait before": (steps(WAIT, SET), ALONE),
    "no watch": (steps(APPLY, WAIT + " --watch=false"), ALONE),
    "in a later job": (github(deploy=job(APPLY), verify=job(WAIT, needs="deploy")), ""),
    "in a later test": (github(prod=job(APPLY), smoke_test=job(WAIT, needs="prod")), ""),
    "only in production": (github(staging=job(APPLY), prod=job(APPLY, WAIT, needs="staging")), ALONE),
    "in a script": ({"wait.sh": WAIT} | steps(APPLY, "bash wait.sh"), ""),
    "each in a loop": (steps(APPLY, f"for d in $(kubectl get deploy -o name); do {STATUS} $d; done"), ""),
    "by condition": (steps(APPLY, "kubectl wait --for=condition=available deploy --all"), ""),
    "a dry run": (steps(APPLY + " --dry-run=server"), ""),
    "a throwaway cluster": (steps("kind create cluster", APPLY), ""),
    "only settings": (
        {"c.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}"} | steps("kubectl apply -f c.yaml"),
        "",
    ),
    "an action that waits": (steps("- {uses: azure/k8s-deploy@v5, with: {manifests: k8s}}"), ""),
    "the wrong workload": (WORKER | steps(SET, STATUS + "deploy/worker"), ALONE),
    "only its cache": (REDIS | steps(APPLY, STATUS + "deploy/redis"), ALONE),
    "not its cache": (REDIS | steps(APPLY, WAIT), ""),
    "another name": (steps(APPLY, STATUS + "deployment api"), MISSING),
    "another kind": (steps(APPLY, STATUS + "statefulset/web"), MISSING),
    "another namespace": (steps(APPLY + " -n shop", WAIT + " -n store"), MISSING),
    "no namespace": (steps(EKS, APPLY + " -n shop", WAIT), MISSING),
    "a kubeconfig's namespace": (steps(APPLY + " -n shop", WAIT), MISSING + "?"),
    "the context's namespace": (
        steps(EKS, APPLY + " -n shop", "kubectl config set-context --current --namespace shop", WAIT),
        "",
    ),
    "also one made elsewhere": (steps(APPLY, WAIT, STATUS + "deploy/proxy"), ""),
    "after a remote manifest": (
        steps(APPLY, "kubectl apply -f https://example.com/a.yaml", STATUS + "deploy/a"),
        ALONE,
    ),
    "another container": (steps(SET.replace("web=", "app="), WAIT), MISSING),
    "every container": (steps(SET.replace("web=", "*="), WAIT), ""),
    "another workload": (steps(APPLY, SET.replace("/web ", "/web-app "), WAIT), MISSING),
    "one out of sight": (steps(f"kubectl set image deploy/x x={WEB}-x:1", STATUS + "deploy/x"), ""),
    "a Pod's condition": (steps(APPLY, "kubectl wait --for=condition=Ready deploy/web"), "wait-condition"),
}
HELM = "helm upgrade --install shop chart -n shop"
RENDERED = {
    "helm": (CHART | steps(HELM), ALONE),
    "a served chart": (steps("helm upgrade web oci://example.com/web --set tag=$GITHUB_SHA"), ALONE),
    "--atomic": (CHART | steps(HELM + " --atomic"), ""),
    "the release's name": (CHART | steps(HELM, STATUS + "-n shop deploy/shop-web"), ""),
    "without the release's name": (CHART | {"k8s/web.yaml": ""} | steps(HELM, WAIT + " -n shop"), MISSING),
    "with the prefix": (OVERLAY | steps("kubectl apply -k live", STATUS + "-n shop deploy/live-web"), ""),
    "without the prefix": (OVERLAY | steps("kubectl apply -k live", WAIT + " -n shop"), MISSING),
}


@pytest.mark.parametrize("name", CASES)
def test_plain_manifests(name):
    files, expected = CASES[name]
    assert verdict(files) == expected


@pytest.mark.parametrize("name", RENDERED)
def test_charts_and_overlays(name):
    program("helm"), program("kustomize")
    files, expected = RENDERED[name]
    assert verdict(files) == expected
