"""Objects that do not fit each other."""

RULES: tuple[str, ...] = ()
