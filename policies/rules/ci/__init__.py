"""Faults within a pipeline."""

RULES = (
    "masked-failure",
    "deploys-regardless",
    "poll-runs-out",
    "unverified-migration",
    "untrusted-text",
    "empty-value",
    "filtered-need",
    "skipped-deploy",
    "overlapping-deploys",
    "cancelled-deploy",
    "missing-checkout",
    "missing-artifact",
    "missing-tool",
    "missing-access",
)
