"""The gate's verdict on one-mistake manifests, held against a real API server's."""
