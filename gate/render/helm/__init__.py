"""Helm charts: what goes into one, what comes out, and where each part of that was written."""
