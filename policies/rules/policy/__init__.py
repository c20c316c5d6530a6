"""What gate.yaml's policy refuses."""

RULES: tuple[str, ...] = ()
