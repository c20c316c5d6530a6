import pytest

from tests.deliveries import (
    APPLY,
    CHART,
    OVERLAY,
    PUSH,
    SET,
    WAIT,
    WEB,
    found,
    github,
    gitlab,
    job,
    steps,
    verdict,
    workload,
)
from tests.support import program

OTHER, SAME, EDIT, LEFT = "image-not-pushed", "nothing-rolls-out", "failed-edit", "unfilled-placeholder"
ABSENT = "unpushable-image"
BUILD, LATEST = PUSH.replace(" --push", ""), PUSH.replace("$GITHUB_SHA", "latest")
FLOATING = {"k8s/web.yaml": workload(image=f"{WEB}:latest")}
TEMPLATE = {"k8s/web.yaml": workload(image=WEB + ":${TAG}")}
FILL = "envsubst < k8s/web.yaml | kubectl apply -f -"
SEED = {"k8s/seed.yaml": workload("seed", WEB + ":$GITHUB_SHA", "Job")}
SEEDS = "envsubst < k8s/seed.yaml | kubectl apply -f -"


def sets(tag):
    return SET.replace("$GITHUB_SHA", tag)


def edits(script, flags="-i"):
    return steps(PUSH, f"sed {flags} {script} k8s/*.yaml", APPLY, WAIT)


def action(tags, push="true"):
    return f"- uses: docker/build-push-action@v6\n  with: {{push: {push}, tags: '{tags}'}}"


def described(rule, tag):
    metadata = f"- {{uses: docker/metadata-action@v5, id: meta, with: {{images: {WEB}, tags: '{rule}'}}}}"
    return steps(metadata, action("${{ steps.meta.outputs.tags }}"), sets(tag), WAIT)


def handed(value):
    output = f"- {{id: v, run: 'echo \"tag={value}\" >> $GITHUB_OUTPUT'}}"
    build = job(PUSH, output, outputs="{tag: '${{ steps.v.outputs.tag }}'}")
    return github(build=build, deploy=job(sets("${{ needs.build.outputs.tag }}"), WAIT, needs="build"))


def on_gitlab(tag):
    build = "docker build -t $CI_REGISTRY_IMAGE:$CI_COMMIT_SHORT_SHA .", "docker push -a $CI_REGISTRY_IMAGE"
    deploy = f"kubectl set image deploy/web web=$CI_REGISTRY_IMAGE:{tag}"
    return gitlab("build, deploy", a=("stage: build", *build), b=("stage: deploy", deploy, WAIT))


CASES = {
    "one commit, two spellings": (steps(PUSH, sets("${{ github.sha }}"), WAIT), ""),
    "from git": (steps(PUSH, sets("$(git rev-parse HEAD)"), WAIT), ""),
    "short by bash": (steps(PUSH, sets("${GITHUB_SHA::7}"), WAIT), OTHER),
    "short by cut": (steps(PUSH, sets("$(echo $GITHUB_SHA | cut -c1-7)"), WAIT), OTHER),
    "both short": (
        steps(PUSH.replace("$GITHUB_SHA", "${GITHUB_SHA:0:8}"), sets("$(git rev-parse --short HEAD)"), WAIT),
        "",
    ),
    "latest deployed": (steps(PUSH, sets("latest"), WAIT), OTHER),
    "latest pushed": (steps(LATEST, SET, WAIT), OTHER),
    "an unknown tag": (steps(PUSH, sets("$(cat VERSION)"), WAIT), ""),
    "a job's output": (handed("$GITHUB_SHA"), ""),
    "a job's short output": (handed("${GITHUB_SHA::7}"), OTHER),
    "metadata's prefix": (described("type=sha", "$GITHUB_SHA"), OTHER),
    "metadata, matched": (described("type=sha", "sha-${GITHUB_SHA::7}"), ""),
    "metadata, long": (described("type=sha,format=long,prefix=", "$GITHUB_SHA"), ""),
    "GitLab, long": (on_gitlab("$CI_COMMIT_SHA"), OTHER),
    "GitLab, short": (on_gitlab("${CI_COMMIT_SHA:0:8}"), ""),
    "never edited": (steps(PUSH, APPLY, WAIT), OTHER),
    "a release pins it": (
        steps(PUSH, APPLY, WAIT) | github("release", "r", r=job(action(WEB + ":${{ github.ref_name }}"))),
        "",
    ),
    "apply, then set": (steps(PUSH, APPLY, SET, WAIT), ""),
    "set, then apply": (steps(PUSH, SET, APPLY, WAIT), OTHER),
    "a script may edit": (steps(PUSH, "python tools/stamp.py", APPLY, WAIT), ""),
    "a newer commit": (steps(PUSH, "git pull", APPLY, WAIT), ""),
    "a container may edit": (steps(PUSH, 'docker run -v "$PWD:/work" example.com/stamp', APPLY, WAIT), ""),
    "an action may edit": (steps(PUSH, "- uses: acme/replace-tokens@v1", APPLY, WAIT), ""),
    "never pushed": (steps(BUILD, SET, WAIT), OTHER),
    "push: false": (steps(action(WEB + ":${{ github.sha }}", "false"), SET, WAIT), OTHER),
    "retagged": (
        steps("docker build -t web .", f"docker tag web {WEB}:$GITHUB_SHA\ndocker push {WEB}:$GITHUB_SHA", SET, WAIT),
        "",
    ),
    "promoted": (steps(LATEST, f"crane tag {WEB} $GITHUB_SHA", SET, WAIT), ""),
    "compose": (
        {"compose.yaml": f"services: {{web: {{build: ., image: '{WEB}:latest'}}}}"}
        | steps("docker compose push", SET, WAIT),
        OTHER,
    ),
    "yq": (
        steps(PUSH, f"yq -i '.spec.template.spec.containers[0].image = \"{WEB}:v2\"' k8s/web.yaml", APPLY, WAIT),
        OTHER,
    ),
    "sed": (edits('"s|web:1.0|web:$GITHUB_SHA|"'), ""),
    "sed with a group": (edits(r'"s#(image: .*web):[0-9.]+#\1:$GITHUB_SHA#"', "-Ei"), ""),
    "sed with no -i": (edits('"s|web:1.0|web:$GITHUB_SHA|"', ""), OTHER),
    "sed misses": (edits('"s|web:latest|web:$GITHUB_SHA|"'), EDIT),
    "sed misses a setting": (edits('"s|web:1.0|web:$GITHUB_SHA|; s|DEBUG|INFO|"'), EDIT + "?"),
    "sed in single quotes": (edits("'s|web:1.0|web:$GITHUB_SHA|'"), LEFT),
    "all of sed in single quotes": (edits("'s|$IMAGE:1.0|$IMAGE:$GITHUB_SHA|'"), EDIT),
    "a slash in the value": (edits(f'"s/image: .*/image: {WEB}:$GITHUB_SHA/"'), EDIT),
    "slashes escaped": (
        steps(PUSH, f'I={WEB}:$GITHUB_SHA\nsed -i "s/image: .*/image: ${{I//\\//\\\\/}}/" k8s/*', APPLY, WAIT),
        "",
    ),
    "sed on a dollar": (TEMPLATE | edits('"s|\\${TAG}|$GITHUB_SHA|g"'), ""),
    "no envsubst": (TEMPLATE | steps(PUSH, APPLY, WAIT), LEFT),
    "exported": (TEMPLATE | steps(PUSH, f"export TAG=$GITHUB_SHA\n{FILL}", WAIT), ""),
    "not exported": (TEMPLATE | steps(PUSH, f"TAG=$GITHUB_SHA\n{FILL}", WAIT), LEFT),
    "exported a step earlier": (TEMPLATE | steps(PUSH, "export TAG=$GITHUB_SHA", FILL, WAIT), LEFT),
    "handed on": (TEMPLATE | steps(PUSH, "echo TAG=$GITHUB_SHA >> $GITHUB_ENV", FILL, WAIT), ""),
    "a project's variable": (TEMPLATE | gitlab("deploy", a=("stage: deploy", FILL, WAIT)), ""),
    "filled elsewhere": (TEMPLATE | steps(PUSH, "TAG=$GITHUB_SHA envsubst <k8s/web.yaml >out.yaml", APPLY, WAIT), LEFT),
    "filled in place": (TEMPLATE | steps(PUSH, "TAG=1 envsubst <k8s/web.yaml >k8s/web.yaml", APPLY, WAIT), EDIT),
    "filled and moved": (
        TEMPLATE | steps(PUSH, "TAG=$GITHUB_SHA envsubst <k8s/web.yaml >t\nmv t k8s/web.yaml", APPLY, WAIT),
        "",
    ),
    "filled in a loop": (
        TEMPLATE | steps(PUSH, "for f in k8s/*; do TAG=$GITHUB_SHA envsubst <$f >t; mv t $f; done", APPLY, WAIT),
        "",
    ),
    "a script's own variable": (
        {"k8s/web.yaml": workload(container="args: [sh, -c, 'serve $PORT']")} | steps(FILL, WAIT),
        LEFT + "?",
    ),
    "latest again": (FLOATING | steps(LATEST, APPLY, WAIT), SAME),
    "latest, restarted": (FLOATING | steps(LATEST, APPLY, "kubectl rollout restart deploy/web", WAIT), ""),
    "latest, stamped": (FLOATING | steps(LATEST, APPLY, "kubectl set env deploy/web AT=$GITHUB_SHA", WAIT), ""),
    "a cached tag, restarted": (
        {"k8s/web.yaml": workload(image=f"{WEB}:live")}
        | steps(LATEST.replace("latest", "live"), "kubectl rollout restart deploy/web", WAIT),
        SAME + "?",
    ),
    "another tag pushed": (steps(BUILD, f"docker push {WEB}", SET, WAIT), ABSENT),
    "built in another job": (github(a=job(BUILD), b=job(f"docker push {WEB}:$GITHUB_SHA", needs="a")), ABSENT),
    "loaded": (github(a=job(BUILD), b=job("docker load -i a.tar", f"docker push {WEB}:$GITHUB_SHA", needs="a")), ""),
    "left in buildx": (
        steps("- uses: docker/setup-buildx-action@v3", action(WEB, "false"), f"docker push {WEB}"),
        ABSENT,
    ),
    "a ref as the tag": (steps(action(WEB + ":${{ github.ref }}")), ABSENT),
    "a shell's variable in an action": (steps(action(WEB + ":$GITHUB_SHA")), ABSENT),
    "a Job again": (SEED | steps(PUSH, SEEDS), "job-reapplied"),
    "a Job, deleted first": (SEED | steps(PUSH, "kubectl delete job/seed --ignore-not-found", SEEDS), ""),
}
LIVE = "kubectl apply -k live\nkubectl rollout status -n shop deploy/live-web"
HELM = "helm upgrade --install shop chart --wait"
RENDERED = {
    "kustomize edit": (OVERLAY | steps(PUSH, f"cd live; kustomize edit set image {WEB}={WEB}:$GITHUB_SHA", LIVE), ""),
    "the other overlay": (OVERLAY | steps(PUSH, f"cd stage; kustomize edit set image {WEB}:$GITHUB_SHA", LIVE), OTHER),
    "kustomize and sed": (
        OVERLAY
        | steps(
            PUSH,
            'kustomize build live | sed "s/:1.0/:${GITHUB_SHA::7}/" | kubectl apply -f -',
            "kubectl rollout status -n shop deploy/live-web",
        ),
        OTHER,
    ),
    "--set": (CHART | steps(PUSH, HELM + " --set image.tag=$GITHUB_SHA"), ""),
    "--set, never read": (CHART | steps(PUSH, HELM + " --set imageTag=$GITHUB_SHA"), OTHER),
    "--set, short": (CHART | steps(PUSH, HELM + " --set-string image.tag=${GITHUB_SHA::7}"), OTHER),
    "no --set": (CHART | steps(PUSH, HELM), OTHER),
    "values edited": (CHART | steps(PUSH, 'sed -i "s/tag: .*/tag: $GITHUB_SHA/" chart/values.yaml', HELM), ""),
    "helm, latest again": (CHART | steps(LATEST, HELM), SAME),
    "helm, stamped": (CHART | steps(LATEST, HELM + " --set podAnnotations.at=$GITHUB_SHA"), ""),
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


def test_a_message_spells_both_tags():
    (finding,) = found(CASES["short by bash"][0])
    assert finding.message == (
        f"the job deploys `{WEB}:{{commit:7}}`, but what is pushed is `{WEB}:{{commit}}`, "
        "so its pods cannot pull their image"
    )
