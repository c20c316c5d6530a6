"""Disposable databases, and the rows that they hold: from a dump, or generated."""
