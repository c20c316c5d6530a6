"""What gate.yaml's policy refuses."""

RULES = (
    "pod-security",
    "quota",
    "limit-range",
    "registry",
    "kubectl-forbidden",
    "spec-loosened",
    "waiver-invalid",
    "waiver-expired",
    "waiver-unused",
)
