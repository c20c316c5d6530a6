"""The writes that a container's file system will refuse."""

import posixpath
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from policies.model.accounts import Account, Accounts
from policies.model.contents.tree import UNSEEN, Entry, Tree
from policies.model.contents.view import image_files
from policies.model.files import is_inside
from policies.model.pod.confinement import Confinement, confinements, is_surely_its_image, real_path
from policies.model.repository import Model
from policies.model.source import UNKNOWN, Location
from policies.model.write import Write

# The runtime's own file systems, and the links to the log that nginx's image has.
_ALWAYS_WRITABLE = r"/(dev|proc|sys|var/log/nginx)(/|$)"


class Refusal(NamedTuple):
    write: Write
    path: str
    why: Literal["root", "mount", "user"]
    at: Location | None  # the line that makes it read-only, or that picks the user
    confinement: Confinement | None
    is_sure: bool
    user: str = ""
    folder: str = ""  # for a user: the path, or the folder above it, that it may not write to
    owned_at: Location | None = None


def refusals(model: Model) -> Iterator[Refusal]:
    pods = {id(one.process): one for one in confinements(model)}
    for write in model.writes:
        confinement = pods.get(id(write.process))
        if confinement or not write.process.deployed:
            judge = _Judge(model, write, confinement)
            found = list(map(judge.refusal, write.paths))
            if (first := found[0]) and all(found):
                mask = write.mask()
                if not mask or mask.kind not in ("or", "condition"):
                    yield first._replace(is_sure=first.is_sure and not mask)


class _Judge:
    def __init__(self, model: Model, write: Write, confinement: Confinement | None) -> None:
        self._write, self._pod, self._dockerfile = write, confinement, write.process.dockerfile
        self._is_sure = write.is_sure and bool(confinement) and is_surely_its_image(model, write.process)
        self._given = confinement.setting("runAsUser") if confinement else None
        own = self._dockerfile.final.user if self._dockerfile else None
        user = self._given.text if self._given else own.text if own else ""
        self._account: Account = Accounts().find(user)
        self._tree: Tree | None = None
        self._home = UNKNOWN
        if self._dockerfile:
            image, commands = image_files(self._dockerfile, model.files), write.process.script.commands
            self._tree, self._account = image.at_end(), self._dockerfile.final.accounts.find(user)
            # The script's earlier commands count only where they may have succeeded, as root's do.
            for session in image.running(commands, user) if write.command else ():
                if session.command is write.command:
                    self._tree, self._account, self._home = session.tree, session.account, session.home
                    break

    def refusal(self, written: str) -> Refusal | None:
        write, pod = self._write, self._pod
        if not (path := self._absolute(written)) or re.match(_ALWAYS_WRITABLE, path):
            return None
        mounts = pod.mounts if pod else []
        if any(UNKNOWN in one.path or (write.if_missing and is_inside(one.path, path)) for one in mounts):
            return None
        refusal = Refusal(write, path, "root", None, pod, self._is_sure)
        if mount := pod and pod.mount_over(path):
            may_hold_it = write.if_missing and mount.kind not in ("configMap", "secret", "emptyDir")
            return refusal._replace(why="mount", at=mount.at) if mount.is_read_only and not may_hold_it else None
        # containerd gives a `VOLUME` a folder of its own.
        if self._dockerfile and any(is_inside(path, one) or UNKNOWN in one for one in self._dockerfile.final.volumes):
            return None
        if write.if_missing and not (entry := self._find(path)).is_absent:
            if entry.is_present or not self._is_never_named(path):
                return None
            refusal = refusal._replace(is_sure=False)
        if pod and pod.read_only_root:
            return refusal._replace(at=pod.read_only_root.at)
        return self._for_user(refusal)

    def _for_user(self, refusal: Refusal) -> Refusal | None:
        account, path = self._account, refusal.path
        if (
            account.is_root
            or UNKNOWN in account.name
            or (self._pod and self._given and self._pod.is_unknown(self._given))
        ):
            return None
        folder, entry = self._tree.nearest(path) if self._tree else (path, UNSEEN)
        if self._write.is_roots:
            spellings = (path, "/var" + path, posixpath.dirname(path), path + "/client_temp")
            may_write = any(one.at or one.mode_at for one in map(self._find, spellings))
        else:
            may_write = self._by_id(entry).permits(account, 2) is not False
        own = self._dockerfile.final.user if self._dockerfile else None
        command = self._write.command
        at = command.at if command and command.user else self._given.at if self._given else own.at if own else None
        found = refusal._replace(
            why="user", at=at, user=account.name, folder=folder, owned_at=entry.mode_at or entry.at
        )
        return None if may_write else found

    def _by_id(self, entry: Entry) -> Entry:
        """`runAsUser` gives a number, and `chown` mostly a name. A system account's id is under 1000."""
        uid = self._account.name
        if not (self._dockerfile and uid.isdecimal()):
            return entry
        owner = self._dockerfile.final.accounts.find(entry.owner).uid or ("999" if int(uid) >= 1000 else UNKNOWN)
        return entry._replace(owner=owner) if owner.isdecimal() else entry

    def _absolute(self, path: str) -> str | None:
        """Where only the last name is unknown, the folder stands for it."""
        command = self._write.command
        path = re.sub(r"^~(?=/|$)", self._home.rstrip("/") or "/.", path)
        if (
            UNKNOWN in (name := posixpath.basename(path))
            and not name.startswith(UNKNOWN)
            and not self._write.if_missing
        ):
            path = posixpath.dirname(path) or "."
        found = command.place.absolute(path) if command else path if path.startswith("/") else None
        if not found or re.search(r"[*?{$%]", found):
            return None
        return real_path((self._tree.trace(found).target if self._tree else "") or found)

    def _find(self, path: str) -> Entry:
        return self._tree.find(path) if self._tree else UNSEEN

    def _is_never_named(self, path: str) -> bool:
        """Then a folder of which nothing is known is most likely not there."""
        dockerfile = self._dockerfile
        if (
            not dockerfile
            or not dockerfile.final.accounts.complete
            or not re.match(r"/var/\w+/.|/(?!var|run|usr/[^s]|etc)", path)
        ):
            return False
        said = (
            " ".join(word.text for word in one.words)
            for one in (*dockerfile.commands, *self._write.process.script.commands)
            if one is not self._write.command
        )
        return not any(posixpath.basename(path) in text for text in said)
