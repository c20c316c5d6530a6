"""kubectl commands that fail, or that do harm."""

RULES: tuple[str, ...] = ()
