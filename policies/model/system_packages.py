"""What a command asks of a distribution's package manager."""

import re
from typing import NamedTuple

from policies.model.arguments import Arguments
from policies.model.shell import Command

SYSTEM_MANAGERS = ("apt", "apt-get", "apk", "dnf", "microdnf", "yum")


class PackageRequest(NamedTuple):
    verb: str
    names: tuple[str, ...]  # without their versions
    group: str  # the name by which apk can remove them together


def package_request(command: Command) -> PackageRequest:
    given = Arguments(command.args, "-o -t --virtual -X --repository --setopt")
    verb, *operands = given.operands or [""]
    names = tuple(re.split(r"[=<>~@]", operand)[0] for operand in operands)
    return PackageRequest(verb, names, given.value("-t", "--virtual") if command.program == "apk" else "")
