import pytest

from tests.objects import container, pod, repository
from tests.support import checked, rules_of, workflow

APPLY = "kubectl apply -f k8s"
SKAFFOLD = "apiVersion: skaffold/v4beta6\nkind: Config\nbuild:\n  artifacts:\n    - image: %s\n"
AZURE = "- uses: Azure/k8s-deploy@v5\n  with: {manifests: k8s, images: '%s:${{ github.sha }}'}"


def report(image, beside):
    files = repository(pod(containers=[container(image=image)]), policy={"registries": ["ghcr.io"]})
    return checked(files | beside, select=["policy"])


@pytest.mark.parametrize(
    "image, beside",
    [
        ("web", workflow("""yq -i '.spec.containers[0].image = strenv(IMAGE)' k8s/all.yaml""", APPLY)),
        ("web", workflow("kubectl set image -f k8s/all.yaml app=ghcr.io/web:1 --local -o yaml | kubectl apply -f -")),
        ("web", {"skaffold.yaml": SKAFFOLD % "web"}),
        ("web", workflow(AZURE % "web")),
        ("ko://example.com/cmd/web", {}),
        ("$image", workflow("envsubst < k8s/all.yaml | kubectl apply -f -")),
    ],
)
def test_an_image_that_a_tool_fills_in_is_skipped(image, beside):
    found = report(image, beside)
    assert (found.findings, ["filled in" in gap.why for gap in found.skipped]) == ([], [True])


@pytest.mark.parametrize(
    "beside",
    [
        workflow("""yq 'select(.spec.containers[0].image == "web")' k8s/all.yaml""", APPLY),
        workflow("""yq -i '.image.tag = "1"' values.yaml""", APPLY),
        workflow("kubectl set image deployment/other app=ghcr.io/web:1", APPLY),
        {"skaffold.yaml": SKAFFOLD % "worker"},
        workflow(AZURE % "worker"),
    ],
)
def test_one_that_it_leaves_alone_is_judged(beside):
    assert rules_of(report("web", beside).findings) == ["policy/registry"]


def test_envsubst_fills_in_names_in_lower_case_too():
    files = repository(pod("web-$branch"))
    assert checked(files).verdict == "blocked"
    assert (
        checked(files | workflow("envsubst < k8s/all.yaml | kubectl apply -f -"), select=["admission"]).findings == []
    )
