"""Small repositories that push and deploy, and what the delivery rules say of them."""

from textwrap import dedent, indent

from policies.registry import load_rule, may_apply, run_rule
from tests.support import model_of

RULES = (
    *("deploy-before-migration", "deploy-before-push", "image-not-pushed", "nothing-rolls-out", "unpushable-image"),
    *("missing-target", "wait-condition", "rollout-not-awaited", "failed-edit", "unfilled-placeholder"),
    "job-reapplied",
)
WEB = "example.com/shop/web"
PUSH = f"docker build --push -t {WEB}:$GITHUB_SHA ."
SET = f"kubectl set image deployment/web web={WEB}:$GITHUB_SHA"
APPLY, WAIT = "kubectl apply -f k8s", "kubectl rollout status deployment/web"
MIGRATE = "alembic upgrade head"


def workload(name="web", image=f"{WEB}:1.0", kind="Deployment", container="", metadata="", pod=""):
    labels = f"  selector: {{matchLabels: {{app: {name}}}}}\n" if kind != "Job" else ""
    return (
        f"apiVersion: {'batch' if kind == 'Job' else 'apps'}/v1\nkind: {kind}\n"
        f"metadata:\n  name: {name}\n  {metadata}\nspec:\n{labels}  template:\n"
        f"    metadata: {{labels: {{app: {name}}}}}\n    spec:\n      {pod}\n      containers:\n"
        f"        - name: {name}\n          image: {image}\n          {container}\n"
    )


SHOP = {"Dockerfile": "FROM python:3.12\nCOPY . .\n", "requirements.txt": "", "k8s/web.yaml": workload()}
OVERLAY = {
    "k8s/kustomization.yaml": "resources: [web.yaml]\n",
    "live/kustomization.yaml": "resources: [../k8s]\nnamespace: shop\nnamePrefix: live-\n",
    "stage/kustomization.yaml": "resources: [../k8s]\nnamespace: stage\n",
}
CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\nappVersion: '1.0'\n",
    "chart/values.yaml": f"image:\n  repository: {WEB}\n  tag: latest\n",
    "chart/templates/web.yaml": workload(image='"{{ .Values.image.repository }}:{{ .Values.image.tag }}"').replace(
        "name: web", "name: {{ .Release.Name }}-web", 1
    ),
}


def job(*steps, **settings):
    """A step is a script, or YAML if it starts with `- `."""
    items = (step if step.startswith("- ") else "- run: |\n" + indent(dedent(step), "    ") for step in steps)
    head = "".join(f"{key.rstrip('_')}: {value}\n" for key, value in settings.items())
    return f"runs-on: ubuntu-latest\n{head}steps:\n- uses: actions/checkout@v4\n" + "\n".join(items) + "\n"


def github(on="{push: {branches: [main]}}", file="deploy", **jobs):
    body = "".join(f"  {name}:\n{indent(text, '    ')}" for name, text in jobs.items())
    return {f".github/workflows/{file}.yml": f"on: {on}\njobs:\n{body}"}


def steps(*scripts):
    return github(deploy=job(*scripts))


def gitlab(stages, **jobs):
    """Each job is its settings in flow style, then its script's lines."""
    text = f"stages: [{stages}]\n"
    for name, (settings, *lines) in jobs.items():
        script = "\n".join(lines).replace("GITHUB_SHA", "CI_COMMIT_SHA")
        text += f"{name}:\n  <<: {{{settings}}}\n  script:\n    - |\n{indent(script, ' ' * 6)}\n"
    return {".gitlab-ci.yml": text}


def found(files):
    model = model_of(SHOP | files)
    rules = (load_rule(f"ci/{name}") for name in RULES if may_apply(f"ci/{name}", model))
    return [finding for rule in rules for finding in run_rule(rule, model)]


def verdict(files):
    """The rules that fire, each with `?` after it if it only warns."""
    return " ".join(one.rule.removeprefix("ci/") + "?" * (one.severity == "warning") for one in found(files))
