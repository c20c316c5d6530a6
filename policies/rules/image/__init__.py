"""Faults within a Dockerfile."""

RULES = (
    "user-install-unreachable",
    "install-left-behind",
)
