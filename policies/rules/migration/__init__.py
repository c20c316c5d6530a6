"""Revisions that will fail or do harm, as far as their files show."""

RULES: tuple[str, ...] = ()
