"""A file that its own tool would not read."""

RULES: tuple[str, ...] = ()
