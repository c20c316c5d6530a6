"""One cluster, for the length of a command. Nothing is asked of it twice."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TypeVar

from gate.clients.cluster.connection import Connection, Reply
from gate.clients.cluster.deadline import Item, Result
from gate.clients.cluster.discovery import Discovery
from gate.clients.cluster.facts import Facts
from gate.clients.cluster.gathering import Surveyor
from gate.clients.cluster.questions import DryRun, Trial, identity_of, is_allowed, try_out
from gate.errors import CannotCheck
from policies.apiserver.unknowns import is_unknown
from policies.model.kubernetes import KubeObject
from policies.model.live import Access

Key = TypeVar("Key")

_NOT_ASKED = CannotCheck("the base revision is never sent")


class Site:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.context, self.namespace = connection.context, connection.namespace
        self.discovery = Discovery(connection)
        self._surveyor = Surveyor(connection, self.discovery)
        self._trials: dict[str, Trial | CannotCheck] = {}
        self._reviews: dict[Access, bool | CannotCheck] = {}
        self._objects: dict[Access, Reply | CannotCheck] = {}

    def facts(
        self, namespace: str, objects: Sequence[KubeObject], every_definition: bool, others: Iterable[str] = ()
    ) -> Facts:
        """It looks into `namespace`, those of the objects, and the `others`."""
        named = {
            namespace,
            *others,
            *(one.namespace for one in objects),
            *(one.name for one in objects if one.kind == "Namespace"),
        }
        namespaces = (name for name in named if name and not is_unknown(name))
        used = {(one.api_version, one.kind) for one in objects}
        return self._surveyor.facts(namespace, namespaces, used, every_definition)

    def trials(self, requests: Iterable[DryRun], may_ask: bool) -> list[Trial | CannotCheck]:
        keyed = [(request.key, request) for request in requests]
        return self._once(self._trials, partial(try_out, self._connection), keyed, may_ask)

    def reviews(self, accesses: Iterable[Access], may_ask: bool) -> list[bool | CannotCheck]:
        keyed = [(access, access) for access in accesses]
        return self._once(self._reviews, partial(is_allowed, self._connection), keyed, may_ask)

    def objects(self, accesses: Iterable[Access], may_ask: bool) -> list[Reply | CannotCheck]:
        return self._once(self._objects, self._get, [(access, access) for access in accesses], may_ask)

    @cached_property
    def identity(self) -> list[str]:
        [names] = self._connection.deadline.each(identity_of, [self._connection])
        return [] if isinstance(names, CannotCheck) else names

    def _get(self, access: Access) -> Reply:
        if not (api := self.discovery.named(access.target)):
            raise CannotCheck(f"the cluster does not serve {access.target}")
        return self._connection.get(api.path(access.namespace, access.name))

    def _once(
        self,
        answers: dict[Key, Result | CannotCheck],
        ask: Callable[[Item], Result],
        keyed: Sequence[tuple[Key, Item]],
        may_ask: bool,
    ) -> list[Result | CannotCheck]:
        new = {key: item for key, item in keyed if may_ask and key not in answers}
        answers.update(zip(new, self._connection.deadline.each(ask, new.values()), strict=True))
        return [answers.get(key, _NOT_ASKED) for key, _ in keyed]
