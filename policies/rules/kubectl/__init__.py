"""kubectl commands that fail, or that do harm."""

RULES = (
    "unknown-command",
    "unknown-flag",
    "deprecated",
    "flag-value",
    "flag-combination",
    "arguments",
    "missing-file",
    "missing-object",
    "namespace-conflict",
    "wrong-target",
    "destructive",
)
