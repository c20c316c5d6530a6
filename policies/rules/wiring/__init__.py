"""Objects that do not fit each other."""

RULES = (
    "missing-reference",
    "container-script",
    "pod-refused",
    "idle-override",
    "unread-value",
    "run-as-non-root",
    "invalid-image-name",
    "resource-unit",
)
