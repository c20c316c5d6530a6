"""Around a migration: the lock, the baseline, the test of the rows, the command, and what changed."""
