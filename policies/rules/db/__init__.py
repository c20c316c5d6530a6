"""A database's real state. These rules read `model.observed`, which only the `gate db` commands fill."""

RULES: tuple[str, ...] = (
    "orphans",
    "behind",
    "never-stamped",
    "unknown-revision",
    "overlapping-stamps",
)
