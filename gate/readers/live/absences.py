"""The objects that a kubectl command changes or waits for, and that will not be there."""

from collections.abc import Iterable, Iterator

from gate.readers.live.deploys import is_applying
from gate.readers.live.site import Site
from policies.apiserver.unknowns import is_unknown
from policies.model.kubectl.applied import Manifests
from policies.model.kubectl.calls import Call, calls_of
from policies.model.live import Need
from policies.model.repository import Model

# `get`, `describe` and `wait` are also how a script finds out that something is absent.
_NEEDS_ITS_OBJECT = ("set ", "rollout ", "scale", "patch", "label", "annotate", "expose", "autoscale")
_MAKERS = ("create ", "run", "expose", "autoscale")


def absent_of(model: Model, site: Site, call: Call, needs: Iterable[Need], may_ask: bool) -> Iterator[Need]:
    """`needs` are the call's own. What it may not read is left to the access reviews."""
    if not call.invocation or not call.invocation.name.startswith(_NEEDS_ITS_OBJECT):
        return
    named = [one for one in needs if one.is_sure and one.access.verb == "get" and one.access.name]
    sought = [one for one in named if not one.access.subresource and not _may_be_made(model, call, one.access.name)]
    for need, is_absent in zip(sought, site.absences([one.access for one in sought], may_ask), strict=True):
        if is_absent is True:
            # An earlier job, or a program other than kubectl, may make it.
            yield need._replace(is_sure=not call.run.job and call.position == 0)


def _may_be_made(model: Model, call: Call, name: str) -> bool:
    """By an earlier command of its run, or by a controller that names its work after what that applies."""
    manifests = Manifests(model, [one for environment in model.environments for one in environment.objects])
    for earlier in (one for one in calls_of(call.run) if one.position < call.position):
        if earlier.invocation and earlier.invocation.name.startswith(_MAKERS):
            return True
        if is_applying(earlier):
            given = manifests.given_to(earlier)
            is_all_known = given and len(earlier.files) == 1
            is_for_operator = any("." in one.group and not one.group.endswith(".k8s.io") for one in given)
            names = (one.name for one in given)
            if not is_all_known or is_for_operator or any(is_unknown(one) or name.startswith(one) for one in names):
                return True
    return False
