"""A secret or a placeholder in the open."""

RULES = ("fallback", "placeholder", "committed")
