"""The one report type, and its output formats."""
