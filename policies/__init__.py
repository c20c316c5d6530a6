"""The typed model of a repository, and the rules that judge it. No I/O but its own tables."""
