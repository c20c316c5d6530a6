"""Which Dockerfile a container's image comes from."""

import json

import pytest

from tests.support import model_of, workflow

APP = 'FROM debian\nCMD ["run"]\n'
ROOT = {"Dockerfile": APP}
TWO = {"orders/Dockerfile": APP, "billing/Dockerfile": APP}
STAGES = {"Dockerfile": 'FROM debian AS api\nCMD ["api"]\nFROM debian AS worker\nCMD ["work"]\n'}
BOTH = workflow("docker build --target api -t x/api .", "docker build -t x/worker .")


def pods(**images):
    def pod(name, listed):
        containers = [{"name": f"c{number}", "image": image} for number, image in enumerate(listed.split())]
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {"containers": containers}}

    return "\n---\n".join(json.dumps(pod(*each)) for each in images.items())


def links(files):
    """For each container, its Dockerfile, with `?` if that is only inferred."""
    processes = [process for process in model_of(files).processes if process.deployed]
    return " ".join(one.dockerfile.path + "?" * one.inferred if one.dockerfile else "-" for one in processes)


@pytest.mark.parametrize(
    ("files", "images", "expected"),
    [
        (ROOT, {"a": "r.io/x/shop:1"}, "Dockerfile"),
        (ROOT, {"shop-api": "me/shop"}, "Dockerfile"),
        (ROOT, {"backup": "vendor/curl-ssl"}, "Dockerfile?"),
        (ROOT, {"a": "tensorflow/tensorflow"}, "-"),
        (ROOT, {"a": "${IMAGE}"}, "Dockerfile"),
        (ROOT, {"a": "r.io/x/shop:1", "b": "axllent/mailpit redis:7"}, "Dockerfile - -"),
        (ROOT, {"shop": "r.io/x/shipper r.io/x/shop"}, "- Dockerfile"),
        (ROOT, {"api": "r.io/x/api", "web": "r.io/x/web"}, "- -"),
        (ROOT | {"go.mod": "module r.io/x/api\n"}, {"api": "r.io/x/api", "web": "r.io/x/web"}, "Dockerfile -"),
        (ROOT | {"package.json": '{"name": "@x/web"}'}, {"api": "r.io/x/api", "web": "r.io/x/web"}, "- Dockerfile"),
        ({"tools/Dockerfile": APP}, {"a": "r.io/x/shop"}, "tools/Dockerfile?"),
        ({"Dockerfile": "FROM vendor/shop:1\nCMD run\n"}, {"a": "vendor/shop:1"}, "-"),
        (STAGES, {"a": "r.io/x/shop"}, "Dockerfile?"),
        (ROOT | workflow("docker build -t r.io/x/tool ."), {"a": "r.io/x/shop"}, "-"),
        (ROOT | workflow("docker build -t r.io/x/shop ."), {"a": "IMAGE_PLACEHOLDER"}, "Dockerfile"),
        (STAGES | BOTH, {"api": "x/api", "worker": "x/worker"}, "- Dockerfile"),
        (STAGES | BOTH | {"go.mod": "module x/api\n"}, {"api": "x/api"}, "-"),
        (TWO, {"a": "r.io/x/orders"}, "orders/Dockerfile?"),
        (TWO, {"orders": "r.io/x/orders"}, "orders/Dockerfile"),
        (TWO, {"a": "x/orders", "b": "x/billing"}, "orders/Dockerfile billing/Dockerfile"),
        (TWO, {"a": "x/shop-orders", "b": "x/shop-billing"}, "orders/Dockerfile billing/Dockerfile"),
        (TWO, {"a": "x/orders-api", "b": "x/billing-api"}, "orders/Dockerfile billing/Dockerfile"),
        (TWO, {"a": "x/orders-db", "b": "x/billing-db"}, "- -"),
        (TWO, {"a": "vendor/mock-orders"}, "-"),
        (TWO, {"orders": "x/orders x/old-orders"}, "orders/Dockerfile -"),
        (TWO | workflow("docker build -t ${{ vars.R }}/pay billing"), {"a": "r.io/pay"}, "billing/Dockerfile"),
    ],
)
def test_by_names(files, images, expected):
    assert links(files | {"k8s/all.yaml": pods(**images)}) == expected


@pytest.mark.parametrize(
    ("images", "expected"), [({"pay": "x/pay"}, "billing/Dockerfile"), ({"a": "x/p", "b": "x/q"}, "- -")]
)
def test_by_the_folder_that_holds_both(images, expected):
    assert links(TWO | {"billing/k8s/all.yaml": pods(**images)}) == expected


CART = {
    "Dockerfile": APP + "EXPOSE 3000\n",
    "package.json": '{"name": "cart"}',
    "main.js": 'app.get("/health", h);\nconnect(process.env.REDIS_URL, "http://flags:8080");\n',
}


@pytest.mark.parametrize(
    ("image", "port", "path", "variables", "expected"),
    [
        ("ghcr.io/x/shop", 3000, "/health", "REDIS_URL", "Dockerfile"),
        ("ghcr.io/x/shop", 8080, "/health", "REDIS_URL", "Dockerfile"),
        ("ghcr.io/x/shop", 3000, "/health", "REDIS_URI", "Dockerfile"),
        ("ghcr.io/x/cart-v2", 8080, "/health", "", "Dockerfile"),
        ("ghcr.io/vendor/flags", 8080, "/health", "REDIS_URL FLAGS_DIR FLAGS_LOG", "Dockerfile?"),
        ("ghcr.io/vendor/flags", 8080, "/livez", "", "-"),
    ],
)
def test_the_only_image_must_fit_the_only_dockerfile(image, port, path, variables, expected):
    env = [{"name": name, "value": "a"} for name in variables.split()]
    fields = {"env": env, "readinessProbe": {"httpGet": {"port": port, "path": path}}}
    manifest = pods(web=image).replace('"image"', json.dumps(fields)[1:-1] + ', "image"')
    assert links(CART | {"k8s/all.yaml": manifest}) == expected


@pytest.mark.parametrize(("port", "expected"), [(3000, "Dockerfile Dockerfile"), (80, "Dockerfile -")])
def test_namesake_of_a_build_under_another_owner(port, expected):
    other = pods(b="docker.io/other/cart").replace('"image"', f'"ports": [{{"containerPort": {port}}}], "image"')
    manifests = {"k8s/all.yaml": pods(a="ghcr.io/x/cart") + "\n---\n" + other}
    assert links(CART | workflow("docker build -t ghcr.io/x/cart .") | manifests) == expected
