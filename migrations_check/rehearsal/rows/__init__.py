"""Generates rows that satisfy a schema. The same schema always gets the same rows."""
