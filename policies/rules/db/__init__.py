"""A database's real state. These rules read `model.observed`, which only the `gate db` commands fill."""

RULES: tuple[str, ...] = (
    "orphans",
    "broken-key",
    "unvalidated-constraint",
    "behind",
    "never-stamped",
    "unknown-revision",
    "overlapping-stamps",
)
