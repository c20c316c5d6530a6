"""A database's real state: catalog, foreign keys, revisions, rehearsal."""
