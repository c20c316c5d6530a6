"""ValidatingAdmissionPolicies and their bindings, applied as the API server applies them."""
