"""Holds a value or a version against its spec. Standard library only, Python 3.8 and later."""
