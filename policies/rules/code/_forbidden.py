"""`packages.forbid` in gate.yaml."""

import re
from typing import NamedTuple

from policies.model.code import Import
from policies.model.package_table import import_names, providers
from policies.model.packages import normalise
from policies.model.source import Location
from policies.model.spec import Spec


class Ban(NamedTuple):
    written: str  # a package's name, or the name that it is imported under
    versions: str  # empty for all
    at: Location

    def names_package(self, package: str) -> bool:
        is_import_name = package in providers(self.written) and normalise(self.written) not in providers(self.written)
        return package == normalise(self.written) or is_import_name

    def names_import(self, found: Import) -> bool:
        if self.versions or not found.is_outside:
            return False
        names = (self.written, *(import_names(normalise(self.written)) or [self.written.lower().replace("-", "_")]))
        return any(f"{target}.".startswith(f"{name}.") for target in found.targets for name in names)


def bans(spec: Spec) -> list[Ban]:
    split = ((re.split(r"(?=[=<>~!])", each.text, maxsplit=1), each.at) for each in spec.forbidden_packages)
    return [Ban(name.strip(), "".join(versions), at) for (name, *versions), at in split]
