"""A file that its own tool would not read."""

RULES = (
    *("yaml", "manifest", "chart", "kustomization"),
    *("dockerfile", "shell", "workflow", "python", "requirements", "unreadable"),
)
