"""`gate db verify` against the queries that it replaces."""
