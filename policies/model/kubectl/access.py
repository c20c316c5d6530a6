"""What a kubectl command asks of the API server, in the terms of RBAC."""

from collections.abc import Iterator
from typing import NamedTuple

from policies.model.kubectl.invocation import Invocation
from policies.model.kubectl.resources import NAMES_A_POD, targets

_PATCHES = (
    *("annotate", "label", "patch", "edit", "taint", "rollout pause", "rollout restart", "rollout resume"),
    *("set env", "set image", "set resources", "set selector", "set serviceaccount", "set subject"),
)
# The verbs for the objects that it names, after it has got or listed them.
_THEN = {
    **dict.fromkeys(("get", "describe", "expose", "autoscale", "rollout history", "scale"), ()),
    **dict.fromkeys((*_PATCHES, "rollout undo"), ("patch",)),
    **dict.fromkeys(("rollout status", "wait"), ("list", "watch")),
    **dict.fromkeys(NAMES_A_POD, ()),
}
_OF_THE_POD = {
    "logs": ("get", "log"),
    "exec": ("create", "exec"),
    "cp": ("create", "exec"),
    "attach": ("create", "attach"),
    "port-forward": ("create", "portforward"),
}
_CREATES = {"run": "pods", "expose": "services", "autoscale": "horizontalpodautoscalers"}


class Use(NamedTuple):
    verb: str
    type: str  # as kubectl takes it
    name: str = ""
    subresource: str = ""


def uses_of(line: Invocation, given: list[tuple[str, str]]) -> Iterator[Use]:
    """`given` holds the type and name of each object in its `-f` files. What it applies is asked by a dry run."""
    if not line.parsed or line.is_on("local") or line.option("raw"):
        return
    named = [(one.type.text, one.name.text if one.name else "") for one in targets(line)]
    for type, name in (*named, *given):
        yield from _on_object(line, type, name)
    if line.name in _OF_THE_POD:
        pod = next((name for type, name in named if type in ("po", "pod", "pods")), "")
        yield from () if pod or line.name == "cp" else [Use("list", "pods")]
        yield Use(_OF_THE_POD[line.name][0], "pods", pod, _OF_THE_POD[line.name][1])
    if line.dry_run != "client" and (made := _CREATES.get(line.name) or _created(line)):
        yield Use("create", made)
    if line.name == "create job" and (source := line.value("from")):
        yield Use("get", *source.text.split("/")[:2])


def _created(line: Invocation) -> str:
    words = line.name.split()
    return words[1] if words[0] == "create" and words[1:] and words[1] != "token" else ""


def _on_object(line: Invocation, type: str, name: str) -> Iterator[Use]:
    is_sent = line.dry_run != "client"
    if line.name == "delete":
        yield from () if name else [Use("list", type)]
        yield from [Use("delete", type, name)] if is_sent else ()
    elif line.name in _THEN:
        yield Use("get" if name else "list", type, name)
        yield from (Use(verb, type, name) for verb in _THEN[line.name] if is_sent and not _is_spared(line, verb))
    if line.name == "scale" and is_sent:
        verbs = ("get", "update") if line.option("current-replicas") else ("patch",)
        yield from (Use(verb, type, name, "scale") for verb in verbs)
    elif line.name in ("rollout undo", "rollout history"):
        yield Use("list", "replicasets" if type.lower().startswith("deploy") else "controllerrevisions")
    elif line.name == "get" and line.is_on("watch"):
        yield Use("watch", type, name)


def _is_spared(line: Invocation, verb: str) -> bool:
    if line.name == "rollout status":
        return verb == "watch" and bool(line.option("watch")) and not line.is_on("watch")
    return line.name in _PATCHES and bool(line.is_on("list"))
