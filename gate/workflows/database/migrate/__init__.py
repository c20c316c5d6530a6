"""`gate db migrate`. `run` starts it, and `step` is one migration between a baseline and a check."""
