"""One version, told differently in two places."""

RULES = ("pin-drift", "file-drift", "cluster-drift", "unsupported", "standard-library", "unquoted")
