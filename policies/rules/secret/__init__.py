"""A secret or a placeholder in the open."""

RULES: tuple[str, ...] = ()
