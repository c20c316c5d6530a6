"""Objects that do not fit each other."""

RULES = ("missing-reference", "pod-refused")
