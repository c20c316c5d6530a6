"""Secrets and placeholders that are written out."""

from typing import NamedTuple

from policies.model.source import Location


class SecretLiteral(NamedTuple):
    at: Location
