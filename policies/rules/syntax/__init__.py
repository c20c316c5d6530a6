"""A file that its own tool would not read."""

RULES = ("yaml", "manifest", "dockerfile", "shell", "workflow", "python", "requirements", "unreadable")
