import re

import pytest

from gate.cli.main import run
from gate.errors import CannotCheck, UsageError
from gate.workflows.graph import graph
from gate.workflows.request import Request, Target
from tests.support import ROOT, as_bytes, in_memory, program

SHOP = {
    str(path.relative_to(ROOT / "examples/shop")): path.read_text()
    for path in (ROOT / "examples/shop").rglob("*")
    if path.is_file() and path.suffix not in (".md", ".pyc")
}
INGRESS = """
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: front}
    spec: {defaultBackend: {service: {name: shop, port: {number: %d}}}}
"""
IMAGE = "registry.example.com/shop"


def drawn(files, in_markdown=False, **request):
    contents = in_memory({path: as_bytes(text) for path, text in files.items()})
    return graph(Request(**request), Target("", contents, "", [], [], None), in_markdown)


def arrows(text):
    """Each as its start, its end, its line and its label."""
    names = dict(re.findall(r'^ *(n\d+)[^\w ]+"([^"<]*)', text, re.M))
    found = re.findall(r'^  (n\d+) ([-.>x]+)(?:\|"(.*)"\|)? (n\d+)$', text, re.M)
    return [(names[start], names[end], line, label) for start, line, label, end in found]


def broken(text):
    return [(start, end, label.rpartition(" ")[2]) for start, end, line, label in arrows(text) if line.endswith("x")]


def edited(path, old, new):
    assert old in SHOP[path]
    return SHOP | {path: SHOP[path].replace(old, new)}


def test_the_chain_of_a_healthy_service():
    text = drawn(SHOP | {"k8s/front.yaml": INGRESS % 80})
    assert {(start, end) for start, end, *_ in arrows(text)} == {
        ("deploy", IMAGE),
        ("deploy", "Deployment/shop"),
        (IMAGE, "Deployment/shop"),
        ("Secret/shop", "Deployment/shop"),
        ("Deployment/shop", "database"),
        ("Deployment/shop", "Service/shop"),
        ("Service/shop", "Ingress/front"),
    }
    assert "listens on 8080" in text
    assert not re.search("✖|⚠|linkStyle", text)


@pytest.mark.parametrize(
    ("files", "start", "end"),
    [
        (edited("k8s/shop.yaml", "selector: {app: shop}", "selector: {app: shops}"), "no pods here", "Service/shop"),
        (edited("k8s/shop.yaml", "targetPort: http", "targetPort: 81"), "Deployment/shop", "Service/shop"),
        (edited("Dockerfile", "USER 10001", "USER nobody"), IMAGE, "Deployment/shop"),
        (SHOP | {"k8s/front.yaml": INGRESS % 81}, "Service/shop", "Ingress/front"),
    ],
)
def test_a_fault_breaks_its_own_link_alone(files, start, end):
    assert [arrow[:2] for arrow in broken(drawn(files))] == [(start, end)]


def test_other_objects_are_drawn_only_when_they_have_a_finding():
    scaler = """
        {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: shop},
         spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %s}, maxReplicas: 3,
                metrics: [{type: Pods, pods: {metric: {name: q}, target: {type: AverageValue, averageValue: 1}}}]}}
    """
    assert "Autoscaler" not in drawn(SHOP | {"k8s/scaler.yaml": scaler % "shop"})
    assert broken(drawn(SHOP | {"k8s/scaler.yaml": scaler % "shop-deployment"})) == [
        ("Deployment/shop-deployment", "HorizontalPodAutoscaler/shop", "wiring/missing-reference")
    ]


def test_a_finding_about_nothing_that_is_drawn_marks_its_file():
    assert re.search(r'"k8s/x.yaml<br>✖ syntax/.*:::error', drawn(SHOP | {"k8s/x.yaml": "kind: [\n"}))


def test_a_secret_shows_what_makes_it():
    maker = "{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: shop}, spec: {}}"
    assert "Secret/shop<br>from ExternalSecret/shop" in drawn(SHOP | {"k8s/secret.yaml": maker})


def test_a_fault_within_an_image_marks_its_box():
    text = drawn(edited("Dockerfile", "COPY app app", "COPY app app\nCOPY absent.txt ."))
    assert re.search(r"Dockerfile<br>✖ image/.*:::error", text)
    assert broken(text) == []


def test_only_the_overlay_that_has_the_fault_is_marked():
    program("kustomize")
    patch = (
        "patches: [{patch: '{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {selector: {app: shops}}}'}]"
    )
    files = {
        "base/shop.yaml": SHOP["k8s/shop.yaml"],
        "base/kustomization.yaml": "resources: [shop.yaml]",
        "good/kustomization.yaml": "resources: [../base]",
        "bad/kustomization.yaml": f"resources: [../base]\n{patch}",
    }
    assert len(broken(drawn(files))) == len(broken(drawn(files, environment="bad"))) == 1
    assert broken(drawn(files, environment="good")) == []
    assert ":::error" not in drawn(files)


def test_names_stay_text_and_values_stay_out():
    files = edited("k8s/shop.yaml", "selector: {app: shop}", """selector: {app: '"]) <b>`x`\\n```'}""")
    files["k8s/secret.yaml"] = "{apiVersion: v1, kind: Secret, metadata: {name: shop}, stringData: {dsn: hunter2x}}"
    _, diagram, listing = re.split(r"(?m)^```(?:mermaid)?\n", drawn(files, in_markdown=True))
    assert "app=#34;#93;#41; #60;b#62;#96;x#96;" in diagram
    assert "hunter2x" not in diagram + listing
    assert all(line.startswith("- ") for line in listing.strip().splitlines())


def test_a_large_picture_keeps_what_is_broken():
    many = {f"k8s/{n}.yaml": SHOP["k8s/shop.yaml"].replace("shop", f"app{n}") for n in range(300)}
    many["k8s/299.yaml"] = many["k8s/299.yaml"].replace("targetPort: http", "targetPort: htp")
    text = drawn(many)
    assert len(arrows(text)) < 500
    assert [arrow[:2] for arrow in broken(text)] == [("Deployment/app299", "Service/app299")]
    assert "more boxes are left out" in text


def test_what_could_not_be_read_is_in_the_picture():
    assert "not checked#58; environment production" in drawn(
        {"gate.yaml": "environments: {production: {kustomize: x}}"}
    )


def test_nothing_to_draw_and_an_unknown_environment():
    with pytest.raises(CannotCheck):
        drawn({"README.md": ""})
    with pytest.raises(UsageError, match="production"):
        drawn(SHOP, environment="staging")


def test_the_command(monkeypatch, capsys):
    monkeypatch.chdir(ROOT / "examples/shop")
    assert run(["graph", "--format", "markdown"]) == 0
    assert capsys.readouterr().out.startswith("```mermaid\nflowchart LR\n")
