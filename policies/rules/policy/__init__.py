"""What gate.yaml's policy refuses."""

RULES = ("kubectl-forbidden", "spec-loosened", "waiver-invalid", "waiver-expired", "waiver-unused")
