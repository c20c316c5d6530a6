"""What gate.yaml's policy refuses."""

RULES = ("kubectl-forbidden",)
