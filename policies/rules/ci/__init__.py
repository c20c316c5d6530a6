"""Faults within a pipeline."""

RULES: tuple[str, ...] = ()
