from collections.abc import Iterator

from policies.model.delivery import Rollout, Slip
from policies.model.repository import Model
from policies.model.symbols import spelled
from policies.rule import Example, Finding, Rule, example_deployment
from policies.rules.ci import _deliveries as shared
from policies.wording import some_of


def check(model: Model) -> Iterator[Finding]:
    for rollout in (one for one in model.deliveries.rollouts if not shared.has_failed_edit(one)):
        left = [slip for slip in rollout.slips if slip.kind == "placeholder"]
        for one in shared.final_images(model.deliveries, rollout):
            if found := shared.placeholder_of(one.image):
                left.append(Slip("placeholder", one.written.at, found, one.written.at))
        if left:
            yield _left(rollout, sorted(left, key=lambda slip: not slip.is_vital))
        blanks = [slip for slip in rollout.slips if slip.kind in ("unset", "unexported")]
        for at in dict.fromkeys(slip.at for slip in blanks):
            own = [slip for slip in blanks if slip.at == at]
            yield _blank(rollout, [slip for slip in own if slip.is_vital or slip.kind == "unexported"] or own)


def _names(slips: list[Slip]) -> str:
    return some_of(f"`{spelled(slip.text)}`" for slip in slips)


def _left(rollout: Rollout, slips: list[Slip]) -> Finding:
    outcome = "which makes no valid image or name" if slips[0].is_vital else "and the container receives that text"
    return Finding(
        f"nothing replaces {_names(slips)} before {shared.called(rollout.when)}, {outcome}",
        "Fill it in on the way, with `envsubst` or with `sed` and double quotes, and deploy that output.",
        f"job {rollout.job.id}",
        (slips[0].at, rollout.at.labelled("deploys it as it stands"), *rollout.when.places[1:]),
        "error" if slips[0].is_vital else "warning",
    )


def _blank(rollout: Rollout, slips: list[Slip]) -> Finding:
    is_assigned = slips[0].kind == "unexported"
    lack = "the script sets and does not export" if is_assigned else "this step does not have"
    return Finding(
        f"`envsubst` puts nothing in the place of {_names(slips)}, which {lack}",
        "Export it." if is_assigned else "Set it in `env`, or list the variables to replace: `envsubst '$IMAGE'`.",
        f"job {rollout.job.id}",
        (slips[0].at, slips[0].other.labelled("becomes empty")),
        "error" if is_assigned or slips[0].is_vital else "warning",
    )


_APPLY = "envsubst < k8s/web.yaml | kubectl apply -f -"

RULE = Rule(
    "ci/unfilled-placeholder",
    "error",
    "A manifest is deployed with a placeholder that nothing fills in",
    "kubectl expands no `${TAG}`, and `envsubst` replaces a variable that is not exported with nothing, also one that "
    "was meant for a script or for nginx. It is an error in an image, a name or a host, and a warning in a setting. "
    "A file that an unknown action or program may have edited is not judged.",
    Example(
        ".github/workflows/deploy.yml",
        shared.script("TAG=$GITHUB_SHA", _APPLY),
        shared.script("export TAG=$GITHUB_SHA", _APPLY),
        {"k8s/web.yaml": example_deployment('image: "example.com/web:${TAG}"')},
    ),
    check,
)
