"""A variable that is told differently in two places."""

RULES = (
    "missing-variable",
    "service-variable",
    "assumed-name",
    "service-link",
    "value-shape",
    "region",
    "unexpanded-reference",
    "stray-characters",
    "unusable-value",
)
