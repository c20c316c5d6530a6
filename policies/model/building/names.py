"""Whether a user's or a group's name is certainly unknown to an image."""

import re
from collections.abc import Sequence
from typing import Literal

from policies.model.accounts import Accounts
from policies.model.base_image import base_image
from policies.model.image import Copy, Stage
from policies.model.shell import Command
from policies.model.source import UNKNOWN
from policies.model.system_packages import SYSTEM_MANAGERS

# Those of some stock image, and those that common packages add under a name that is not their own.
_STOCK = (
    "root daemon bin sys sync games man lp mail news uucp proxy backup list irc nobody www-data guest operator adm ftp "
    "sshd ntp cron users staff nogroup wheel sudo audio video tty dialout shadow disk plugdev src utmp kmem input "
    "netdev ping abuild postgres mysql apache www messagebus ssl-cert crontab syslog nagios tomcat docker"
)
_MAY_ADD_ANY = r"(ba|da|a|z)?sh|.*\.(sh|py)|g?make|dpkg|rpm|python[\d.]*|perl|ansible.*|tar"


def lacks(
    kind: Literal["user", "group"], name: str, accounts: Accounts, stage: Stage, history: Sequence[Copy | Command]
) -> bool:
    """`history` is all that has happened in the stage so far."""
    base = base_image(stage.base.text)
    listed = [one.name for one in accounts.listed] if kind == "user" else [group for group, _ in accounts.groups]
    if not base or not name or name.isdecimal() or UNKNOWN in "".join((name, *listed)):
        return False
    if any(_may_add(step, name) for step in history):
        return False
    if base.system.family == "scratch":
        return name != "root"
    if (kind, name) == ("group", "nobody") and base.system.family in ("debian", "ubuntu"):
        return name not in listed  # theirs is `nogroup`
    is_stock = name in _STOCK.split() or base.system.has("tini") is None or (name == "ubuntu" and not base.is_exact)
    return name not in listed and not is_stock


def _may_add(step: Copy | Command, name: str) -> bool:
    if isinstance(step, Copy):
        landed = {step.landing(source, is_folder) for source in step.sources or ("",) for is_folder in (False, True)}
        is_whole = "/" in landed and any(
            "." not in source.rpartition("/")[2] or ".t" in source for source in step.sources
        )
        return is_whole or UNKNOWN in step.destination or bool(landed & {"/etc", "/etc/passwd", "/etc/group"})
    if step.program in SYSTEM_MANAGERS:
        own = re.sub(r"(?i)^debian-|^_", "", name)  # packages name their accounts after themselves
        return any(own in word or word.startswith(UNKNOWN) or "/" in word for word in step.args)
    is_module = step.program.startswith("python") and ("-m" in step.args or "manage.py" in step.args)
    is_unread = re.fullmatch(_MAY_ADD_ANY, step.program) and not is_module and not step.piped_from
    is_edit = Accounts(complete=True).after(step) == Accounts(complete=False)
    return bool(is_unread) or is_edit or UNKNOWN in step.program or step.words[0].text.startswith(("./", "/tmp/"))
