"""What the API server's own validation refuses, with no policy installed."""

RULES: tuple[str, ...] = ()
