"""A version that is told differently in two places."""

RULES: tuple[str, ...] = ()
