"""Times the gate beside its peers."""
