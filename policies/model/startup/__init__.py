"""Whether a container's command, probes and hooks start."""
