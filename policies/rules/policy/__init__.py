"""What gate.yaml's policy refuses."""

RULES = (
    "pod-security",
    "admission-policy",
    "hardening",
    "quota",
    "limit-range",
    "registry",
    "refused",
    "permission",
    "stale-snapshot",
    "kubectl-forbidden",
    "spec-loosened",
    "waiver-invalid",
    "waiver-expired",
    "waiver-unused",
)
