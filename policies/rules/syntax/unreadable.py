from policies.rule import Example
from policies.rules.syntax._faults import fault_rule

RULE = fault_rule(
    "unreadable",
    "A file that is not text to its tool",
    "Docker, the shell and Python do not read UTF-16, which PowerShell's `>` writes.",
    Example("Dockerfile", "F\x00R\x00O\x00M\x00 \x00s\x00c\x00r\x00a\x00t\x00c\x00h\x00\n\x00", "FROM scratch\n"),
)
