"""Revisions that will fail or do harm, as far as their files show."""

# These judge only the revisions that a change brings or edits.
OF_CHANGES = (
    "blocking-lock",
    "dropped-in-use",
    "edited-revision",
    "leaves-orphans",
    "never-validated",
    "not-null-without-default",
    "rebuild-cascades",
    "refused-in-transaction",
    "schema-conflict",
    "unchecked-constraint",
    "unsupported-alter",
)
RULES: tuple[str, ...] = (
    "cycle",
    "duplicate-id",
    "id-too-long",
    "missing-parent",
    "multiple-heads",
    "unloadable-revision",
    *OF_CHANGES,
)
