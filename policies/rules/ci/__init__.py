"""Faults within a pipeline."""

RULES = (
    "masked-failure",
    "deploys-regardless",
    "poll-runs-out",
    "unverified-migration",
    "untrusted-text",
)
