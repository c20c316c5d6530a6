"""Faults within the application's code."""

RULES: tuple[str, ...] = ()
