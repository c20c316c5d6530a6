"""Kustomize overlays: what each draws on, its objects, and where each part of those was written."""
