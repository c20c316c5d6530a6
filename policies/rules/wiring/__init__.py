"""Objects that do not fit each other."""

RULES = (
    "missing-reference",
    "container-script",
    "pod-refused",
)
