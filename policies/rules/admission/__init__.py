"""What the API server's own validation refuses, with no policy installed."""

RULES = ("api-version", "unknown-field", "wrong-type", "invalid-expression", "invalid-value")
