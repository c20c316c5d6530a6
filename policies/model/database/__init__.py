"""A database's schema, the migrations that change it, and what was observed of its real state."""
