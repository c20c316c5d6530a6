"""Environments that Argo CD and Flux deploy."""
