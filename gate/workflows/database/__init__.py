"""The `gate db` commands."""
