import re
from collections.abc import Iterator

from policies.model.delivery import Deliveries, Rollout, Slip
from policies.model.repository import Model
from policies.model.source import UNKNOWN, Location
from policies.rule import Example, Finding, Rule, Severity
from policies.rules.ci import _deliveries as shared

_WORDS = {
    "idle": (
        "a pattern of this `sed` matches nothing in the manifests, so they are deployed without its value",
        "Make the pattern match the manifest as it stands at this point of the job.",
    ),
    "delimiter": (
        "a value in this `sed` holds its delimiter, `{}`, so sed refuses the command",
        "Use another delimiter, as in `s#old#new#`.",
    ),
    "emptied": (
        "the redirect empties the manifest before `{}` reads it, so nothing of it is deployed",
        "Write to another file, or pipe the output to `kubectl apply -f -`.",
    ),
}


def check(model: Model) -> Iterator[Finding]:
    reported: set[object] = set()
    for rollout in model.deliveries.rollouts:
        slips = [(_matters(model.deliveries, rollout, slip), slip) for slip in _first_of_each(rollout)]
        for matters, slip in sorted(slips, key=lambda pair: not pair[0]):
            if slip.at not in reported:
                reported.add(slip.at)
                message, fix = _WORDS[slip.kind]
                places = (
                    slip.at,
                    _manifest_line(rollout, slip).labelled("the manifest"),
                    rollout.at.labelled("deploys it"),
                )
                severity: Severity = "error" if matters else "warning"
                yield Finding(message.format(slip.text), fix, f"job {rollout.job.id}", places, severity)


def _first_of_each(rollout: Rollout) -> list[Slip]:
    return list({(slip.at, slip.text): slip for slip in reversed(rollout.slips) if slip.kind in _WORDS}.values())


def _matters(deliveries: Deliveries, rollout: Rollout, slip: Slip) -> bool:
    """An idle `sed` breaks the deploy if it leaves a placeholder, or was to bring in the new image."""
    if slip.kind != "idle" or any(one.kind == "placeholder" and one.is_vital for one in rollout.slips):
        return True
    images = [one.image for one in shared.final_images(deliveries, rollout)]
    if any(map(shared.placeholder_of, images)):
        return True
    pushed = [image.text for push in deliveries.pushes for image in push.images]
    own = [image for image in images if any(shared.is_same_repository(image, other) for other in pushed)]
    if own and not any(shared.may_be_image(image, other) for image in own for other in pushed):
        return True
    is_stale = any(UNKNOWN not in shared.parts(image)[1] for image in own or images)
    sets_tag = re.search(f"(?:image|[tT]ag): .*{UNKNOWN}|[^ :]:[^ /]*{UNKNOWN}", slip.text)
    return is_stale and (bool(sets_tag) or any(shared.parts(image)[1] == slip.text for image in pushed))


def _manifest_line(rollout: Rollout, slip: Slip) -> Location:
    """An image's, since that is what a deploy most often edits."""
    images = (one.written.at for one in rollout.images if one.dockerfile or len(rollout.images) == 1)
    return next(images, slip.other)


_EDIT, _APPLY = 'sed -i "s|web:%s|web:$GITHUB_SHA|" k8s/web.yaml', "kubectl apply -f k8s"

RULE = Rule(
    "ci/failed-edit",
    "error",
    "A `sed` or a redirect does not make its change to a deployed manifest",
    "sed exits 0 when its pattern matches nothing. That is an error if a placeholder or the old image stays, and "
    "otherwise a warning. A value with a `/` in `s/old/new/`, and `envsubst < FILE > FILE`, are errors.",
    Example(
        ".github/workflows/deploy.yml",
        shared.script(_EDIT % "latest", _APPLY),
        shared.script(_EDIT % "1.0", _APPLY),
        shared.WEB,
    ),
    check,
)
