import pytest

from tests.objects import container, pod, repository, workload
from tests.support import checked, places, workflow

RULE = "policy/registry"


def verdict(image, registries, beside=None):
    files = repository(workload(pod_spec={"containers": [container(image=image)]}), policy={"registries": registries})
    report = checked({**files, **(beside or {})}, select=[RULE])
    return "refused" if report.findings else "skipped" if report.skipped else "allowed"


@pytest.mark.parametrize(
    ("image", "entry", "expected"),
    [
        ("registry.example.com/app:1", "registry.example.com", "allowed"),
        ("registry.example.com/app@sha256:ab", "https://registry.example.com/", "allowed"),
        ("registry.example.com.evil.test/app", "registry.example.com", "refused"),
        ("evil.test/registry.example.com/app", "registry.example.com", "refused"),
        ("registry.example.com:5000/app", "registry.example.com", "refused"),
        ("localhost:5000/app:1", "localhost:5000", "allowed"),
        ("registry.example.com", "registry.example.com", "refused"),
        ("ghcr.io/shop/app", "ghcr.io/shop", "allowed"),
        ("ghcr.io/shop/app", "ghcr.io/shop/*", "allowed"),
        ("ghcr.io/shop/app:2", "ghcr.io/shop/app", "allowed"),
        ("ghcr.io/shopper/app", "ghcr.io/shop", "refused"),
        ("redis:7", "registry.example.com", "refused"),
        ("redis:7", "docker.io", "allowed"),
        ("redis:7", "index.docker.io/library", "allowed"),
        ("docker.io/redis", "docker.io/redis", "allowed"),
        ("bitnami/redis", "docker.io/library", "refused"),
        ("bitnami/redis", "bitnami", "allowed"),
        ("1234.dkr.ecr.eu-west-1.amazonaws.com/app", "1234.dkr.ecr.*.amazonaws.com", "allowed"),
        ("evil.test/a.example.com/app", "*.example.com", "refused"),
        ("registry.example.com/app:${TAG}", "registry.example.com", "allowed"),
        ("registry.example.com/${APP}", "registry.example.com", "allowed"),
        ("redis:${TAG}", "registry.example.com", "refused"),
        ("quay.io/${APP}", "registry.example.com", "refused"),
        ("ghcr.io/${OWNER}/app", "ghcr.io/shop", "skipped"),
        ("registry.example.com:${PORT}/app", "registry.example.com:5000", "skipped"),
        ("${IMAGE}", "registry.example.com", "skipped"),
    ],
)
def test_an_entry_is_a_host_and_whole_steps_of_a_path(image, entry, expected):
    assert verdict(image, [entry]) == expected


@pytest.mark.parametrize(
    "step",
    [
        "sed -i 's|app:latest|'$IMAGE'|' k8s/all.yaml",
        'sed -i "s|image:.*|image: $IMAGE|" k8s/all.yaml',
        "kustomize edit set image app=$IMAGE",
    ],
)
def test_an_image_that_the_deploy_replaces_is_not_known(step):
    assert verdict("app:latest", ["registry.example.com"], workflow(step, "kubectl apply -f k8s")) == "skipped"


def test_what_a_replacement_keeps_is_known():
    steps = workflow('sed -i "s|quay.io/app:.*|quay.io/app:$SHA|" k8s/all.yaml', "kubectl apply -f k8s")
    assert [verdict("quay.io/app:1", [entry], steps) for entry in ("quay.io", "ghcr.io")] == ["allowed", "refused"]


def test_init_containers_and_image_volumes_count():
    volumes = [{"name": "model", "image": {"reference": "quay.io/model"}}]
    made = pod(initContainers=[container("wait", image="busybox")], volumes=volumes)
    report = checked(repository(made, policy={"registries": ["registry.example.com"]}), select=[RULE])
    assert [places(one) for one in report.findings] == [[f"k8s/all.yaml:{line}", "gate.yaml:9"] for line in (11, 15)]


@pytest.mark.parametrize(
    ("command", "count"),
    [
        ("kubectl set image deployment/web app=quay.io/app:$SHA", 1),
        ("kubectl set image deployment/web app=registry.example.com/app:$SHA", 0),
        ("kubectl run probe --image=busybox", 1),
        ("kubectl --context kind-test run probe --image=busybox", 0),
    ],
)
def test_images_in_commands_count(command, count):
    files = {"gate.yaml": "policy: {registries: [registry.example.com]}", **workflow(command)}
    assert len(checked(files, select=[RULE]).findings) == count


def test_a_login_in_an_image_is_not_printed():
    web = pod(containers=[container(image="ci:hunter2@docker.io/shop/web:1")])
    [finding] = checked(repository(web, policy={"registries": ["ghcr.io"]}), select=["policy"]).findings
    assert "pulls `…@docker.io/shop/web:1` from `docker.io`" in finding.message
