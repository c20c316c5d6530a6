"""Holds a catalog against what should be in it: by the models, and by a replay of the revisions."""
