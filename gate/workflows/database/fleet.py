"""Several databases or tenants in one run: which shard takes what, and one report of them all."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from hashlib import blake2b
from typing import NamedTuple

from gate.report.report import Report
from migrations_check.address import Address
from migrations_check.database import Database
from policies.rule import Finding, Gap


class Shard(NamedTuple):
    """What it takes follows from names alone, so shards that see the catalog at different times still agree."""

    number: int = 0  # from 0
    total: int = 1

    def divide(self, addresses: Sequence[Address]) -> tuple[list[Address], "Shard"]:
        """The databases that it opens, and its part of each. With enough of them, it takes some whole."""
        if self.total == 1 or len(addresses) < self.total:
            return list(addresses), self
        return sorted(addresses, key=lambda one: (repr(one), one.url))[self.number :: self.total], Shard()

    def takes(self, tenant: str, check: str) -> bool:
        digest = blake2b(ascii((tenant, check)).encode(), digest_size=8).digest()
        return int.from_bytes(digest) % self.total == self.number


def tenants_of(database: Database, patterns: Sequence[str]) -> tuple[list[str], list[Gap]]:
    """With no pattern there is one, with no name: the whole database."""
    if not patterns:
        return [""], []
    schemas = database.schemas()
    matches = {
        pattern: [pattern] if pattern in schemas else [name for name in schemas if fnmatchcase(name, pattern)]
        for pattern in patterns
    }
    why = "there is no such schema that this user can see"
    gaps = [Gap(f"the schema {pattern}", why, is_needed=True) for pattern, names in matches.items() if not names]
    return sorted({name for names in matches.values() for name in names}), gaps


def labelled(report: Report, label: str) -> Report:
    """Each line says which database or tenant it is of."""
    if not label:
        return report

    def findings(listed: Sequence[Finding]) -> list[Finding]:
        return [one._replace(message=f"{label}: {one.message}", database=label) for one in listed]

    def gaps(listed: Sequence[Gap]) -> list[Gap]:
        is_named = re.compile(rf" {re.escape(label)}(\.|$)").search
        return [one if is_named(one.what) else one._replace(what=f"{one.what} in {label}") for one in listed]

    return report._replace(
        findings=findings(report.findings),
        preexisting=findings(report.preexisting),
        waived=findings(report.waived),
        unverified=gaps(report.unverified),
        skipped=gaps(report.skipped),
        notes=[f"{label}: {note}" for note in report.notes],
    )


def combined(reports: Sequence[Report]) -> Report:
    return Report(
        [finding for report in reports for finding in report.findings],
        list(dict.fromkeys(gap for report in reports for gap in report.unverified)),
        list(dict.fromkeys(gap for report in reports for gap in report.skipped)),
        sum((Counter(report.checked) for report in reports), Counter()),
        [finding for report in reports for finding in report.preexisting],
        [finding for report in reports for finding in report.waived],
        lambda at: next(filter(None, (report.line_at(at) for report in reports)), None),
        [note for report in reports for note in report.notes],
        any(report.is_of_migration for report in reports),
    )
