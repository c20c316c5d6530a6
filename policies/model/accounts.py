"""The users of an image, as its `/etc/passwd` lists them."""

import posixpath
from typing import NamedTuple

from policies.model.arguments import Arguments
from policies.model.shell import Command
from policies.model.source import UNKNOWN

_FIRST_UID, _LAST_UID = 1000, 60000
_USERADD = "-b --base-dir -c --comment -d --home-dir --home -e -f -g --gid -G --groups -k -K -p -s --shell -u --uid"
_VALUED = {
    "useradd": _USERADD,
    "usermod": _USERADD + " -l --login",
    "adduser": "-h --home -u --uid -g --gecos --comment --gid -G --ingroup -s --shell -k",
    **dict.fromkeys(("groupadd", "addgroup"), "-g --gid -K -p"),
}
_EDITORS = ("userdel", "deluser", "groupdel", "delgroup", "groupmod", "newusers", "systemd-sysusers")


def account_arguments(command: Command) -> Arguments:
    return Arguments(command.args, _VALUED.get(command.program, ""))


def makes_only_group(command: Command) -> bool:
    given = account_arguments(command)
    is_debians = command.program == "adduser" and given.has("--group") and not given.has("--system")
    return is_debians or command.program in ("groupadd", "addgroup")


def makes_own_group(command: Command) -> bool:
    """Whether a new user gets a group of the same name."""
    given = account_arguments(command)
    if command.program == "useradd":
        return not given.has("-g", "--gid", "-N", "--no-user-group")
    is_plain = not given.has("-S", "--system", "-G", "--ingroup", "--gid")
    return command.program == "adduser" and (is_plain or given.has("--group"))


class Account(NamedTuple):
    name: str
    uid: str  # empty for a system account whose id the system picks
    home: str

    @property
    def is_root(self) -> bool:
        return self.uid == "0"


ROOT = Account("root", "0", "/root")


class Accounts(NamedTuple):
    listed: tuple[Account, ...] = ()
    complete: bool = False  # no other account has a user's id
    system_home: str = UNKNOWN  # what `adduser --system` gives; empty for the usual one under /home
    groups: tuple[tuple[str, str], ...] = ()  # each name with its id, which is empty if the system picks it

    def find(self, user: str) -> Account:
        """The account for what `USER` takes. An id that is not listed runs all the same, with `/` as its home."""
        name = user.partition(":")[0] or "root"
        if found := next((one for one in (*reversed(self.listed), ROOT) if name in (one.name, one.uid)), None):
            return found if name != UNKNOWN else Account(name, UNKNOWN, UNKNOWN)
        if not name.isdecimal():
            return Account(name, UNKNOWN, UNKNOWN)
        may_be_listed = not self.complete or int(name) < _FIRST_UID or any(UNKNOWN in one.uid for one in self.listed)
        return Account(name, name, UNKNOWN if may_be_listed else "/")

    def after(self, command: Command) -> "Accounts":
        program = command.program
        if program not in _VALUED:
            files = {*command.args, *(file.text for file in command.writes)}
            edits = program in _EDITORS or {"/etc/passwd", "/etc/group"} & files
            return self._replace(complete=False) if edits else self
        given = account_arguments(command)
        if makes_only_group(command):  # with two names it only joins a group
            made = [(name, given.value("-g", "--gid")) for name in given.operands if len(given.operands) == 1]
            return self._replace(groups=(*self.groups, *made))
        if not given.operands or (program == "adduser" and self._lists(given.operands[0])):
            return self  # `adduser name group` only joins a group
        name = given.operands[0]
        before = self.find(name) if program == "usermod" else self._new(name, program, given)
        home = given.value("-d", "--home-dir", "--home", "-h") or before.home
        account = Account(given.value("-l", "--login") or name, given.value("-u", "--uid") or before.uid, home)
        groups = (*self.groups, (name, account.uid)) if makes_own_group(command) else self.groups
        return self._replace(listed=(*(one for one in self.listed if one.name != name), account), groups=groups)

    def _lists(self, name: str) -> bool:
        return any(one.name == name for one in self.listed)

    def _new(self, name: str, program: str, given: Arguments) -> Account:
        home = posixpath.join(given.value("-b", "--base-dir") or "/home", name)
        if program == "adduser" and given.has("--system"):
            return Account(name, "", self.system_home or home)
        if given.has("-r", "--system", "-S"):
            return Account(name, "", home)
        if not self.complete or any(UNKNOWN in one.uid for one in self.listed):
            return Account(name, UNKNOWN, home)
        taken = (int(one.uid) for one in self.listed if one.uid.isdecimal() and int(one.uid) < _LAST_UID)
        return Account(name, str(max((_FIRST_UID - 1, *taken)) + 1), home)
