import pytest

from tests.policies.rules.image.support import reported
from tests.policies.rules.image.test_user_install_unreachable import WORKING
from tests.support import places


def deployed(pod="{}", container="{}"):
    return {
        "gate.yaml": "services: {shop: {image: example.com/shop, dockerfile: Dockerfile}}",
        "k8s/pod.yaml": f"""
            apiVersion: v1
            kind: Pod
            metadata: {{name: shop}}
            spec:
              securityContext: {pod}
              containers:
                - {{name: web, image: "example.com/shop:1", securityContext: {container}}}
                - {{name: twin, image: "example.com/shop:1", securityContext: {container}}}
            """,
    }


@pytest.mark.parametrize(
    ("contexts", "line"), [({"pod": "{runAsUser: 1000}"}, 5), ({"container": "{runAsUser: 1000}"}, 7)]
)
def test_run_as_user_overrides_a_root_image(contexts, line):
    [finding] = reported(WORKING["root-throughout"], **deployed(**contexts))
    assert finding.severity == "error"
    assert f"k8s/pod.yaml:{line}" in places(finding)


@pytest.mark.parametrize(
    ("name", "contexts"),
    [
        ("root-throughout", {"pod": "{runAsUser: 1000}", "container": "{runAsUser: 0}"}),
        ("copied-home", {"pod": "{runAsUser: 10001}"}),
        ("shared", {"pod": "{runAsUser: 1000}"}),
    ],
)
def test_run_as_user_that_reaches_the_packages(name, contexts):
    assert reported(WORKING[name], **deployed(**contexts)) == []
