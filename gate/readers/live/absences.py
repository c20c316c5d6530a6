"""The objects that a kubectl command changes or waits for, and that will not be there."""

from collections.abc import Iterable, Iterator

from gate.clients.cluster.connection import Reply
from gate.readers.clusters.deploys import all_manifests, is_applying
from gate.readers.live.site import Site
from policies.apiserver.nested import as_mapping, at
from policies.apiserver.pods import containers_of
from policies.apiserver.unknowns import is_unknown
from policies.model.kubectl.calls import Call, calls_of
from policies.model.kubectl.invocation import Invocation
from policies.model.kubernetes import POD_SPEC_AT
from policies.model.live import Need
from policies.model.repository import Model
from policies.model.submission import Object

# `get`, `describe` and `wait` are also how a script finds out that something is absent.
_NEEDS_ITS_OBJECT = ("set ", "rollout ", "scale", "patch", "label", "annotate", "expose", "autoscale")
_MAKERS = ("create ", "run", "expose", "autoscale")


def absent_of(model: Model, site: Site, call: Call, needs: Iterable[Need], may_ask: bool) -> Iterator[Need]:
    """`needs` are the call's own. What it may not read is left to the access reviews."""
    if not call.invocation or not call.invocation.name.startswith(_NEEDS_ITS_OBJECT):
        return
    named = [one for one in needs if one.is_sure and one.access.verb == "get" and one.access.name]
    sought = [one for one in named if not one.access.subresource and not _may_be_made(model, call, one.access.name)]
    is_sure = not call.run.job and call.position == 0  # else an earlier job, or another program, may make it
    for need, reply in zip(sought, site.objects([one.access for one in sought], may_ask), strict=True):
        if isinstance(reply, Reply) and reply.status == 404:
            yield need._replace(is_sure=is_sure)
        elif isinstance(reply, Reply) and call.invocation.name == "set image" and len(named) == 1:
            for name in _absent_containers(call.invocation, reply.body):
                yield need._replace(is_sure=is_sure, detail=f"container `{name}`")


def _absent_containers(line: Invocation, workload: Object) -> list[str]:
    if not (path := POD_SPEC_AT.get(workload.get("kind", ""))):
        return []
    present = {"*", *(one.get("name") for _, one in containers_of(as_mapping(at(workload, *path))))}
    names = (word.text.partition("=")[0] for word in line.args if "=" in word.text)
    return [name for name in names if name not in present and not is_unknown(name)]


def _may_be_made(model: Model, call: Call, name: str) -> bool:
    """By an earlier command of its run, or by a controller that names its work after what that applies."""
    manifests = all_manifests(model)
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
