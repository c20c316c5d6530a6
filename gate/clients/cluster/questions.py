"""Would the cluster take this object, and may this identity do that?"""

from typing import NamedTuple

from gate.clients.cluster.connection import ACCESS_REVIEWS, IDENTITY_REVIEWS, Connection, Reply, is_segment
from gate.clients.cluster.discovery import Api
from gate.clients.cluster.facts import Object
from gate.clients.cluster.merging import applier_of, merge_patch
from gate.errors import CannotCheck
from policies.model.live import Access

_OPTIONS = {"fieldValidation": "Strict", "fieldManager": "gate"}


class Trial(NamedTuple):
    reply: Reply
    present: Object | None = None  # with a Secret's values
    may_read: bool = True

    @property
    def is_name_taken(self) -> bool:
        """It is the last thing that the server finds, so all else took the object."""
        return self.reply.status == 409 and self.reply.body.get("reason") == "AlreadyExists"


def try_create(connection: Connection, api: Api, namespace: str, body: Object) -> Trial:
    return Trial(connection.create(api.path(namespace), body, _OPTIONS))


def try_apply(connection: Connection, api: Api, namespace: str, body: Object, is_builtin: bool) -> Trial:
    """As a create or as an update, whichever the deploy would be."""
    metadata = body.get("metadata")
    name = metadata.get("name") if isinstance(metadata, dict) else None
    if not isinstance(name, str) or not is_segment(name):
        return try_create(connection, api, namespace, body)
    path = api.path(namespace, name)
    found = connection.get(path)
    if found.status == 404:
        return try_create(connection, api, namespace, body)
    if found.status not in (200, 403):
        raise CannotCheck(f"the cluster answered a request for it with status {found.status}")
    present = found.body if found.is_ok else None
    # Applied on the server under another name than its deployer's, it would keep the fields that the change removes.
    if present and not applier_of(present):
        return Trial(
            connection.patch(path, merge_patch(present, body, is_builtin), "merge-patch+json", _OPTIONS), present
        )
    options = {**_OPTIONS, "fieldManager": applier_of(present or {}) or "gate", "force": "true"}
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
