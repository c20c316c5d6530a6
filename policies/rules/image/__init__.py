"""Faults within a Dockerfile."""

RULES: tuple[str, ...] = ()
