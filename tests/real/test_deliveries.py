"""What the delivery rules say will happen, on a real node and a real engine."""

import pytest

from tests.deliveries import steps, verdict, workload

SERVER = {
    "Dockerfile": 'FROM busybox:1\nCMD ["httpd", "-f", "-p", "8000"]',
    "k8s/web.yaml": workload(image="web:1", container="imagePullPolicy: Never"),
}
APPLY = "kubectl apply -f k8s -n shop"
# The rule, a command that it refuses, what kubectl says to that, and the command's twin.
COMMANDS = [
    ("missing-target", "rollout status deploy/web-app", "NotFound", "rollout status deploy/web"),
    ("missing-target", "rollout status statefulset/web", "NotFound", "rollout status deploy/web"),
    (
        "wait-condition",
        "wait deploy/web --for=condition=ready --timeout=1s",
        "timed out",
        "wait deploy/web --for=condition=available --timeout=1s",
    ),
    ("missing-target", "set image deploy/web app=web:2", "unable to find container", "set image deploy/web web=web:2"),
]


def test_waits_and_changes_on_a_running_deployment(node):
    deployed = node.deploy(SERVER)
    assert deployed.outcome() == "Ready"
    running = deployed.items("deployments")[0]
    same = running["spec"]["template"]["spec"]["containers"][0]["image"]
    assert deployed.kubectl("set", "image", "deploy/web", f"web={same}").returncode == 0
    assert deployed.items("deployments")[0]["metadata"]["generation"] == running["metadata"]["generation"]
    for rule, bad, error, good in COMMANDS:
        assert rule in verdict(SERVER | steps(APPLY, f"kubectl -n shop {bad}")).split()
        assert rule not in verdict(SERVER | steps(APPLY, f"kubectl -n shop {good}"))
        assert error in deployed.kubectl(*bad.split()).stderr
        assert deployed.kubectl(*good.split()).returncode == 0
    # The last one gave it an image that does not exist, and only a wait tells.
    assert deployed.kubectl("rollout", "status", "deploy/web", "--timeout=1s").returncode == 1


def test_a_job_takes_no_new_image_until_it_is_deleted(node):
    def seed(tag):
        return workload(
            "seed", f"example.invalid/web:{tag}", "Job", "imagePullPolicy: Never", pod="restartPolicy: Never"
        )

    deployed = node.deploy({"k8s/seed.yaml": seed("a")})
    assert "field is immutable" in deployed.kubectl("apply", "-f", "-", stdin=seed("b")).stderr
    deployed.kubectl("delete", "job", "seed")
    assert deployed.kubectl("apply", "-f", "-", stdin=seed("b")).returncode == 0


@pytest.mark.parametrize("name", ["web:refs/heads/main", "Shop/Web:1", "web:$GITHUB_SHA"])
def test_the_engine_refuses_these_names(engine, name):
    files = {"Dockerfile": "FROM busybox:1\n"}
    assert "invalid reference format" in engine.build(files, name).stdout
    assert engine.build(files).returncode == 0


def test_a_push_needs_the_very_tag(engine):
    """The engine greets the registry first, so a web server on its loopback plays one."""
    registry = 'FROM busybox:1\nCOPY ok /www/v2/index.html\nCMD ["httpd", "-f", "-h", "/www", "-p", "127.0.0.1:5000"]'
    assert engine.build({"Dockerfile": registry, "ok": "{}"}, "127.0.0.1:5000/web:built").returncode == 0
    container = engine.docker("run", "--detach", "--network=host", "127.0.0.1:5000/web:built").strip()
    try:
        with pytest.raises(AssertionError, match="does not exist"):
            engine.docker("push", "127.0.0.1:5000/web:latest")
    finally:
        engine.docker("rm", "--force", container)
