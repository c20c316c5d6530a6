"""What common packages depend on, and the names under which they are imported.

`scripts/generate_package_table.py` writes packages.tsv. packages-import-names.tsv adds the well-known import names
that no wheel of its input showed and that a package's own name does not suggest.
"""

import os
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from assertions.versions import Versions, parse_versions
from policies.model.packages import normalise

Need = tuple[str, tuple[str, ...]]  # a package and its extras


class Known(NamedTuple):
    oldest: str  # the first release that the table has seen
    imports: str
    # Each is `name[extra+extra]`, with `@after:before` when releases at those versions lack it.
    needs: str
    extras: str

    def dependencies(self, extras: tuple[str, ...], versions: str) -> Iterator[Need]:
        """Those of the newest release that `versions` allows, which pip takes; of any release, for `?`."""
        for listed in self.needs.split():
            need, _, span = listed.partition("@")
            after, _, before = span.partition(":")
            if not span or _may_be(versions, f">{after}" if after else ">=0", f"<{before}" if before else ">=0"):
                yield _need(need)
        for listed in self.extras.split() if extras else ():
            extra, _, needs = listed.partition("=")
            yield from map(_need, needs.split(",")) if extra in extras else ()

    def covers(self, extras: tuple[str, ...], versions: str) -> bool:
        return _may_be(versions, f">={self.oldest}") and all(f" {extra}=" in " " + self.extras for extra in extras)


def known(package: str) -> Known | None:
    row = _rows("packages.tsv").get(package)
    return Known(*row.split("\t")) if row else None


@cache
def import_names(package: str) -> list[str]:
    """Empty when they are not known."""
    entry = known(package)
    return [*(entry.imports.split() if entry else ()), *_rows("packages-import-names.tsv").get(package, "").split()]


def providers(dotted_name: str) -> list[str]:
    """The well-known packages that hold this module, the likeliest first."""
    parts = dotted_name.split(".")
    for count in range(min(len(parts), 4), 0, -1):
        prefix = ".".join(parts[:count])
        found = _by_import_name().get(prefix, [])
        if known(namesake := normalise(prefix)) and not import_names(namesake) and (count == 1 or parts[0] in _SHARED):
            found = [*found, namesake]
        if found:
            return sorted(found, key=lambda package: (package != namesake, len(package), package))
    return []


def may_provide(package: str, dotted_name: str) -> bool:
    """By the table where it knows, and else by the habits of naming: `python-x`, `pyx` and `x-sdk` all give `x`."""
    if names := import_names(package):
        return any(f"{dotted_name}.".startswith(f"{name}.") or name.startswith(f"{dotted_name}.") for name in names)
    top = normalise(dotted_name.partition(".")[0])
    if package.startswith("types-") or package.endswith("-stubs"):
        return False
    if top == re.sub(r"-?python-?|-", "", package):
        return True
    if top in _SHARED or ("." in dotted_name and top == package.partition("-")[0]):
        return package.startswith(top) and _shares_namespace(package, dotted_name)
    core = core_name(package)
    squashed, wanted = package.replace("-", ""), top.replace("-", "")
    if squashed.startswith(wanted) or core.startswith(top):
        return True
    is_alike = all(word in squashed for word in top.split("-")) or (len(core) > 3 and core.replace("-", "") in wanted)
    return is_alike and not providers(dotted_name)


@cache
def core_name(package: str) -> str:
    return re.sub(r"^(?:python3?-|py-?|django-)|-?(?:py|python|\d+)$", "", package)


_SHARED = ("google", "azure")  # namespaces in which each package has a branch of its own


def _shares_namespace(package: str, dotted_name: str) -> bool:
    others = providers(dotted_name) if dotted_name.partition(".")[0] in _SHARED else []
    return not others or package in others or not known(package)


def _may_be(versions: str, *clauses: str) -> bool:
    allowed, wanted = parse_versions(versions or ">=0"), parse_versions(",".join(clauses))
    if not allowed or not allowed.spans or not wanted:
        return True
    start, end = allowed.spans[-1]
    is_open = end[0] > 10**12
    return wanted.overlaps(Versions((((10**12, *start[1:]) if is_open else start, end),)))


def _need(text: str) -> Need:
    name, _, extras = text.rstrip("]").partition("[")
    return name, tuple(filter(None, extras.split("+")))


@cache
def _rows(table: str) -> dict[str, str]:
    with open(os.path.join(os.path.dirname(__file__), "../tables", table), encoding="utf-8") as file:
        return dict(line.split("\t", 1) for line in file.read().splitlines())


@cache
def _by_import_name() -> dict[str, list[str]]:
    by_name: dict[str, list[str]] = {}
    generated = ((package, row.split("\t", 2)[1]) for package, row in _rows("packages.tsv").items())
    for package, names in (*generated, *_rows("packages-import-names.tsv").items()):
        for name in names.split():
            by_name.setdefault(name, []).append(package)
    return by_name
