"""What stands twice in a release. One major version of Helm takes it, and the other refuses the install."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from gate.readers.reading import Reading
from policies.model.kubernetes import KubeObject
from policies.model.node import Node
from policies.model.source import UNKNOWN

HOOK = "helm.sh/hook"
_Item = TypeVar("_Item")
# Server-side apply tells the items of these lists apart by these fields, each with its default.
_LIST_KEYS = {"env": {"name": ""}, "ports": {"containerPort": "", "protocol": "TCP"}}


def warn_of_repeats(reading: Reading, objects: Sequence[KubeObject]) -> None:
    own = [one for one in objects if HOOK not in one.node["metadata"]["annotations"]]
    named = (one for one in own if one.node["metadata"]["name"] and one.kind != "CustomResourceDefinition")
    for one in _repeated(named, lambda one: (one.group, one.kind, one.namespace, one.name)):
        message = f"{one.subject} is rendered twice: Helm 3 refuses to install that, and Helm 4 keeps only one"
        reading.refuse("chart", message, "Give each a name of its own.", one.node["metadata"]["name"].at, sure=False)
    for one in own:
        for field, keys in _LIST_KEYS.items():
            for item in (item for container in one.containers() for item in _repeated_items(container[field], keys)):
                name = item[next(iter(keys))]
                message = f"{one.subject} has `{name.text}` twice in one container's `{field}`, which Helm 4 refuses"
                reading.refuse("chart", message, "Keep only one of them.", name.at, sure=False)


def _repeated_items(items: Node, keys: dict[str, str]) -> Iterator[Node]:
    return _repeated(items, lambda item: tuple(item[key].text or default for key, default in keys.items()))


def _repeated(items: Iterable[_Item], identity: Callable[[_Item], tuple[str, ...]]) -> Iterator[_Item]:
    seen: set[Hashable] = set()
    for item in items:
        if (own := identity(item)) in seen and UNKNOWN not in "".join(own):
            yield item
        seen.add(own)
