"""`gate db rehearse`. `run` starts it, and a `take` is one try on a fresh database."""
