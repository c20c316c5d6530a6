"""One cluster, for the length of a command. Nothing is asked of it twice."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from gate.clients.cluster.connection import Connection
from gate.clients.cluster.discovery import Api, Discovery
from gate.clients.cluster.facts import Facts, Object
from gate.clients.cluster.gathering import Surveyor
from gate.clients.cluster.questions import Trial, identity_of, is_allowed, try_apply, try_create
from gate.errors import CannotCheck
from policies.apiserver.unknowns import is_unknown
from policies.model.kubernetes import KubeObject
from policies.model.live import Access

_NOT_ASKED = CannotCheck("the base revision is never sent")


class Request(NamedTuple):
    api: Api
    namespace: str
    body: Object
    is_create: bool = False  # whether or not one of that name is there
    is_builtin: bool = True

    @property
    def key(self) -> str:
        return json.dumps((self.namespace, self.is_create, self.body), sort_keys=True)


class Site:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.context, self.namespace = connection.context, connection.namespace
        self.discovery = Discovery(connection)
        self._surveyor = Surveyor(connection, self.discovery)
        self._trials: dict[str, Trial | CannotCheck] = {}
        self._reviews: dict[Access, bool | CannotCheck] = {}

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

    def trials(self, requests: Iterable[Request], may_ask: bool) -> list[Trial | CannotCheck]:
        keyed = [(request.key, request) for request in requests]
        new = {key: request for key, request in keyed if may_ask and key not in self._trials}
        self._trials.update(zip(new, self._connection.deadline.each(self._try, new.values()), strict=True))
        return [self._trials.get(key, _NOT_ASKED) for key, _ in keyed]

    def reviews(self, accesses: Sequence[Access], may_ask: bool) -> list[bool | CannotCheck]:
        new = {access: None for access in accesses if may_ask and access not in self._reviews}
        answers = self._connection.deadline.each(lambda access: is_allowed(self._connection, access), new)
        self._reviews.update(zip(new, answers, strict=True))
        return [self._reviews.get(access, _NOT_ASKED) for access in accesses]

    @cached_property
    def identity(self) -> list[str]:
        [names] = self._connection.deadline.each(identity_of, [self._connection])
        return [] if isinstance(names, CannotCheck) else names

    def _try(self, request: Request) -> Trial:
        asked = (self._connection, request.api, request.namespace, request.body)
        return try_create(*asked) if request.is_create else try_apply(*asked, request.is_builtin)
