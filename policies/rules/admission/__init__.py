"""What the API server's own validation refuses, with no policy installed."""

RULES = (
    "api-version",
    "unknown-field",
    "wrong-type",
    "crd-rule",
    "invalid-expression",
    "invalid-value",
    "immutable-field",
    "refused",
)
