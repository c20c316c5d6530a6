"""Would the cluster take this object, and may this identity do that?"""

import json
from typing import NamedTuple

from gate.clients.cluster.connection import ACCESS_REVIEWS, IDENTITY_REVIEWS, Connection, Reply, is_segment
from gate.clients.cluster.discovery import Api
from gate.clients.cluster.merging import applier_of, merge_patch
from gate.errors import CannotCheck
from policies.apiserver.nested import as_mapping
from policies.model.live import Access
from policies.model.submission import Object

_MANAGER = "gate"


class DryRun(NamedTuple):
    api: Api
    namespace: str
    body: Object
    is_create: bool = False  # whether or not one of that name is there
    is_builtin: bool = True
    is_lax: bool = False  # an unknown field is only warned of

    @property
    def key(self) -> str:
        return json.dumps((self.namespace, self.is_create, self.is_lax, self.body), sort_keys=True)


class Trial(NamedTuple):
    reply: Reply
    present: Object | None = None  # with a Secret's values
    may_read: bool = True

    @property
    def is_name_taken(self) -> bool:
        """It is the last thing that the server finds, so all else took the object."""
        return self.reply.status == 409 and self.reply.body.get("reason") == "AlreadyExists"


def try_out(connection: Connection, request: DryRun) -> Trial:
    """As a create or as an update, whichever the deploy would be."""
    api, namespace, body = request.api, request.namespace, request.body
    options = {"fieldValidation": "Warn" if request.is_lax else "Strict", "fieldManager": _MANAGER}
    name = as_mapping(body.get("metadata")).get("name")
    path = api.path(namespace, name) if not request.is_create and isinstance(name, str) and is_segment(name) else None
    if not path or (found := connection.get(path)).status == 404:
        return Trial(connection.create(api.path(namespace), body, options))
    if found.status not in (200, 403):
        raise CannotCheck(f"the cluster answered a request for it with status {found.status}")
    present = found.body if found.is_ok else None
    applier = applier_of(present or {})
    # Applied on the server, it could not be lax, and under another name than its deployer's it would keep the fields
    # that the change removes.
    if present and (request.is_lax or not applier):
        patch = merge_patch(present, body, request.is_builtin)
        return Trial(connection.patch(path, patch, "merge-patch+json", options), present)
    options |= {"fieldManager": applier or _MANAGER, "force": "true"}
    return Trial(connection.patch(path, body, "apply-patch+yaml", options), present, found.is_ok)


def is_allowed(connection: Connection, access: Access) -> bool:
    attributes = {key: value for key, value in access._asdict().items() if value}
    reply = connection.create(ACCESS_REVIEWS, {"spec": {"resourceAttributes": attributes}})
    if not reply.is_ok:
        raise CannotCheck(f"the cluster answered an access review with status {reply.status}")
    return reply.body.get("status", {}).get("allowed") is True


def identity_of(connection: Connection) -> list[str]:
    """The user's name and groups; none, if the cluster will not say."""
    reply = connection.create(IDENTITY_REVIEWS, {})
    user = reply.body["status"].get("userInfo", {}) if reply.is_ok else {}
    return list(filter(None, (user.get("username"), *user.get("groups", ()))))
