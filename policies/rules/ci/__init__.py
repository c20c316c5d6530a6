"""Faults within a pipeline."""

RULES = ("masked-failure", "poll-runs-out", "unverified-migration", "untrusted-text")
