"""A database's real state. These rules read `model.observed`, which only the `gate db` commands fill."""

RULES: tuple[str, ...] = (
    "orphans",
    "rehearsal-failed",
    "downgrade-failed",
    "downgrade-incomplete",
    "broken-key",
    "unvalidated-constraint",
    "behind",
    "half-applied",
    "drift",
    "never-stamped",
    "unknown-revision",
    "overlapping-stamps",
    "missing-variable",
    "rows-violate",
    "migration-failed",
    "nothing-committed",
    "rows-lost",
    "key-lost",
)
