"""What the deploy's commands need to be allowed."""

from collections.abc import Iterator

from gate.clients.cluster.discovery import Discovery
from gate.readers.clusters.deploys import is_applying
from policies.model.kubectl.access import uses_of
from policies.model.kubectl.calls import Call
from policies.model.kubernetes import KubeObject
from policies.model.live import Access, Need
from policies.model.source import UNKNOWN

_RELEASE_VERBS = ("list", "create", "update")


def needs_of(call: Call, given: list[KubeObject], discovery: Discovery, namespace: str) -> Iterator[Need]:
    """`given` holds the objects in its `-f` files, and `namespace` is where it goes if it names none."""
    command, line, aimed = call.command, call.invocation, call.aim.namespace
    if line and any(line.option(name) for name in ("as", "token", "user", "kubeconfig", "server")):
        return  # it runs as someone else
    places = (command.at, *command.callers)
    namespace = aimed.text if aimed and aimed.known else namespace
    is_sure = not (command.conditional or command.mask or (aimed and not aimed.known) or (line and line.open))
    if not line:
        if is_applying(call) and "HELM_DRIVER" not in command.env.values:
            yield from (
                Need(Access(verb, "", "secrets", "", namespace), "helm", places, is_sure) for verb in _RELEASE_VERBS
            )
        return
    own = {(f"{one.kind}.{one.group}", one.name): one.namespace for one in given}
    for use in uses_of(line, list(own)):
        if api := discovery.named(use.type):
            place = own.get((use.type, use.name)) or namespace
            place = "" if not api.namespaced or line.is_on("all-namespaces") else place
            # A Role may allow only some names.
            is_known = UNKNOWN not in use.name
            access = Access(use.verb, api.group, api.plural, use.subresource, place, use.name if is_known else "")
            yield Need(access, f"kubectl {line.name}", places, is_sure and is_known)
